"""The Gaussian process given the results, at one value of its parameters, by expectation propagation.

Each result is stood in for by a *site*: a normal observation of its latent value, chosen so that the
posterior has the mean and variance that it would have under the result's true likelihood.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm

from armwise.bestarm.screen.model.kernel import Kernel
from armwise.bestarm.screen.model.links import Link, Tilted
from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.model.training import Training
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import whitener

_BLOCK = 2**15  # entries of the kernel at a time, to stay in cache
_WHOLE = 500  # results whose covariance is not worth cutting into blocks


class Normal(NamedTuple):
    """Independent normal distributions or observations."""

    mean: Vector
    variance: Vector


class Posterior:
    """A sheet's shift is a random effect on the latent scale. It moves the link's floor and bends as well, so
    each result sees the link slid along the diagonal by its sheet's entry in `slides`.

    Predictions are for the mean of this search's sheets. The results cannot tell that from the level of all
    points, and their doubt about it would otherwise widen every interval.
    """

    def __init__(self, results: Training, kernel: Kernel, link: Link, sites: Normal, slides: Vector) -> None:
        self.results, self.kernel, self.link, self.sites, self.slides = results, kernel, link, sites, slides
        blocks = [results.points] if len(results) <= _WHOLE else self._blocks(results.points)
        covariance = np.vstack([kernel(block, results.points) for block in blocks])
        np.add(covariance, kernel.shift, out=covariance, where=results.sheets[:, None] == results.sheets)
        covariance.flat[:: len(results) + 1] += sites.variance
        self.whitener = whitener(covariance)
        self.weights = self.whitener @ (sites.mean @ self.whitener)

    @cached_property
    def cavities(self) -> Normal:
        """The distribution of each result's latent value from all the others."""
        precision = np.einsum("ij,ij->i", self.whitener, self.whitener)
        variance = np.maximum(1 / precision - self.sites.variance, 1e-8)
        return Normal(self.sites.mean - self.weights / precision, variance)

    @cached_property
    def own_sheets(self) -> Indices:
        """This search's sheets, or the earlier ones while it has none."""
        return np.unique(self.results.sheets[~self.results.earlier | self.results.earlier.all()])

    @cached_property
    def _typical(self) -> tuple[float, Vector, float]:
        """The variance of their mean shift, its covariance with each result, and their mean slide."""
        variance = self.kernel.shift / len(self.own_sheets)
        own = np.isin(self.results.sheets, self.own_sheets)
        return variance, variance * own, float(self.slides[self.own_sheets].mean())

    @cached_property
    def log_masses(self) -> Vector:
        """The log density of each result given all the others, up to a constant."""
        return self.tilt(self.link, self.slides).log_mass

    def sheet_contrasts(self) -> Normal:
        """Unshrunk least-squares estimates of the own sheets' shifts, rotated so that they are independent.

        The variances are those of their errors alone: `kernel.shift` is taken out.
        """
        members = (self.results.sheets[:, None] == self.own_sheets).astype(float)
        whitened = members.T @ self.whitener
        precisions, rotation = np.linalg.eigh(whitened @ whitened.T)
        errors = np.maximum(1 / precisions - self.kernel.shift, 0)
        return Normal(self.weights @ members @ rotation / precisions, errors)

    def tilt(self, link: Link, slides: Vector) -> Tilted:
        return link.tilt(self.results, *self.cavities, slides[self.results.sheets])

    def moved(self, kernel: Kernel, link: Link, slides: Vector, pace: float = 0.7) -> "Posterior":
        """The posterior at other parameters, after one sweep of expectation propagation.

        The sites go only `pace` of the way, since over many sweeps they would overshoot together.
        """
        old, new = self.sites, _sites(self.cavities, self.tilt(link, slides))
        kept, taken = (1 - pace) / old.variance, pace / new.variance
        sites = Normal((kept * old.mean + taken * new.mean) / (kept + taken), 1 / (kept + taken))
        return Posterior(self.results, kernel, link, sites, slides)

    def extended(self, results: Training, own: Indices) -> "Posterior":
        """The posterior given more results, of which this one has the rows `own`, in one factorisation."""
        mean, variance = self.marginals(results.points)
        shifts = self.kernel.shift * np.bincount(self.results.sheets, self.weights, len(self.slides))
        mean += shifts[results.sheets] - shifts[self.own_sheets].mean() + self._typical[2]
        mean[own], variance[own] = self.cavities
        tilted = self.link.tilt(results, mean, variance, self.slides[results.sheets])
        return Posterior(results, self.kernel, self.link, _sites(Normal(mean, variance), tilted), self.slides)

    def means(self, points: Points) -> Vector:
        return (
            np.concatenate([self._cross(block) @ self.weights for block in self._blocks(points)])
            - self._typical[2]
        )

    def marginals(self, points: Points) -> Normal:
        means, explained = [], []
        for block in self._blocks(points):
            cross = self._cross(block)
            means.append(cross @ self.weights - self._typical[2])
            whitened = self._whiten(cross)
            explained.append(np.einsum("ij,ij->i", whitened, whitened))
        return Normal(
            np.concatenate(means),
            np.maximum(self.kernel.variance + self._typical[0] - np.concatenate(explained), 1e-10),
        )

    def joint(self, points: Points) -> tuple[Vector, Matrix]:
        """Mean and covariance of the latent values of a few points."""
        cross = self._cross(points)
        mean = cross @ self.weights - self._typical[2]
        whitened = self._whiten(cross)
        return mean, self.kernel(points, points) + self._typical[0] - whitened @ whitened.T

    def _cross(self, points: Points) -> Matrix:
        cross = self.kernel(points, self.results.points)
        cross += self._typical[1]
        return cross

    def _whiten(self, cross: Matrix) -> Matrix:
        if not len(cross):
            return cross
        return np.asarray(dtrmm(1.0, self.whitener, cross.T, trans_a=1, overwrite_b=1).T)

    def _blocks(self, points: Points) -> list[Points]:
        rows = max(_BLOCK // len(self.results), 128)
        return [points[start : start + rows] for start in range(0, len(points) or 1, rows)]


def _sites(cavities: Normal, tilted: Tilted) -> Normal:
    mean, variance = cavities
    # A result that widens the posterior would need a negative variance. It gets a huge one instead.
    learned = np.clip(1 - tilted.variance / variance, 1e-3, 1 - 1e-7)
    return Normal(mean + (tilted.mean - mean) / learned, np.maximum(variance * (1 / learned - 1), 1e-9))
