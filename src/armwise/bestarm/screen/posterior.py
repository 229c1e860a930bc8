"""The Gaussian process given the results, at one value of its parameters, by expectation propagation.

Each result is stood in for by a *site*: a normal observation of its latent value, chosen so that the
posterior has the mean and variance that it would have under the result's true likelihood.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm

from armwise.bestarm.screen.kernel import Kernel
from armwise.bestarm.screen.links import Link, Tilted
from armwise.bestarm.screen.points import Points
from armwise.bestarm.screen.results import Results
from armwise.core.arrays import Matrix, Vector
from armwise.optimal import whitener

_BLOCK = 2**16  # entries of the kernel at a time, to stay in cache


class Normal(NamedTuple):
    """Independent normal beliefs or observations."""

    mean: Vector
    variance: Vector


class Posterior:
    """A sheet's shift is a random effect on the latent scale. It moves the link's floor and bends as well, so
    each result sees the link slid along the diagonal by its sheet's entry in `slides`.
    """

    def __init__(self, results: Results, kernel: Kernel, link: Link, sites: Normal, slides: Vector) -> None:
        self.results, self.kernel, self.link, self.sites, self.slides = results, kernel, link, sites, slides
        covariance = kernel(results.points, results.points)
        covariance += kernel.shift * (results.sheets[:, None] == results.sheets)
        covariance.flat[:: len(results) + 1] += sites.variance
        self.whitener = whitener(covariance)
        self.weights = self.whitener @ (sites.mean @ self.whitener)

    @cached_property
    def cavities(self) -> Normal:
        """The belief about each result's latent value from all the others."""
        precision = np.einsum("ij,ij->i", self.whitener, self.whitener)
        variance = np.maximum(1 / precision - self.sites.variance, 1e-8)
        return Normal(self.sites.mean - self.weights / precision, variance)

    def tilt(self, link: Link, slides: Vector) -> Tilted:
        mean, variance = self.cavities
        slides = slides[self.results.sheets]
        tilted = link.tilt(replace(self.results, means=self.results.means - slides), mean - slides, variance)
        return tilted._replace(mean=tilted.mean + slides)

    def moved(self, kernel: Kernel, link: Link, slides: Vector, pace: float = 0.7) -> "Posterior":
        """The posterior at other parameters, after one sweep of expectation propagation.

        The sites go only `pace` of the way, since over many sweeps they would overshoot together.
        """
        (mean, variance), tilted, old = self.cavities, self.tilt(link, slides), self.sites
        # A result that widens the belief would need a negative variance. It gets a huge one instead.
        learned = np.clip(1 - tilted.variance / variance, 1e-3, 1 - 1e-7)
        new = Normal(mean + (tilted.mean - mean) / learned, variance * (1 / learned - 1))
        kept, taken = (1 - pace) / old.variance, pace / new.variance
        sites = Normal((kept * old.mean + taken * new.mean) / (kept + taken), 1 / (kept + taken))
        return Posterior(self.results, kernel, link, sites, slides)

    def means(self, points: Points) -> Vector:
        return np.concatenate([self._cross(block) @ self.weights for block in self._blocks(points)])

    def marginals(self, points: Points) -> Normal:
        means, explained = [], []
        for block in self._blocks(points):
            cross = self._cross(block)
            means.append(cross @ self.weights)
            whitened = self._whiten(cross)
            explained.append(np.einsum("ij,ij->i", whitened, whitened))
        return Normal(
            np.concatenate(means), np.maximum(self.kernel.variance - np.concatenate(explained), 1e-10)
        )

    def joint(self, points: Points) -> tuple[Vector, Matrix]:
        """Mean and covariance of the latent values of a few points."""
        cross = self._cross(points)
        mean = cross @ self.weights
        whitened = self._whiten(cross)
        return mean, self.kernel(points, points) - whitened @ whitened.T

    def _cross(self, points: Points) -> Matrix:
        return self.kernel(points, self.results.points)

    def _whiten(self, cross: Matrix) -> Matrix:
        return np.asarray(dtrmm(1.0, self.whitener, cross.T, trans_a=1, overwrite_b=1).T)

    def _blocks(self, points: Points) -> list[Points]:
        rows = max(_BLOCK // len(self.results), 256)
        return [points[start : start + rows] for start in range(0, len(points), rows)]
