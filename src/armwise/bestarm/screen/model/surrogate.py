"""One outcome's fitted model, and the questions that it answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from armwise.bestarm.screen.model.fitting import Fit, fit
from armwise.bestarm.screen.model.kernel import SHIFT
from armwise.bestarm.screen.model.links import Link, Probit
from armwise.bestarm.screen.model.points import Axis, Points
from armwise.bestarm.screen.model.posterior import Normal, Posterior
from armwise.bestarm.screen.model.training import Scale, Training
from armwise.core.arrays import Matrix, Vector
from armwise.core.errors import warn

MOST_RESULTS = 4000
_GRID = ndtri((np.arange(16) + 0.5) / 16)

Views = list[tuple[Link, Normal]]


@dataclass(frozen=True)
class Joint:
    """The posterior of some points' latent values, and the latent variance of a run near the top."""

    mean: Vector
    covariance: Matrix
    noise: float

    def deviations(self, draws: int, rng: np.random.Generator) -> Matrix:
        """(draws, points) from the mean, in opposite pairs."""
        jitter = 1e-6 * self.covariance.diagonal() + 1e-11
        half = (
            rng.standard_normal((draws // 2, len(jitter)))
            @ np.linalg.cholesky(self.covariance + np.diag(jitter)).T
        )
        return np.vstack([half, -half])

    def after(self, runs: float) -> tuple[Vector, Vector]:
        """The share of each point's deviation that this many runs of it would reveal, and the sd left."""
        variances = np.maximum(self.covariance.diagonal(), 1e-12)
        revealed = variances / (variances + self.noise / runs)
        return np.sqrt(revealed), np.sqrt(variances * (1 - revealed))


class Surrogate:
    """It is fitted when first asked. Values are those on this search's median sheet."""

    def __init__(self, axes: list[Axis], results: Training, scale: Scale, probit: Probit | None) -> None:
        self.axes, self.results, self.scale, self.probit = axes, results, scale, probit
        self.informed = bool(np.ptp(results.means) > 0)

    @cached_property
    def fit(self) -> Fit:
        if len(self.results) > MOST_RESULTS:
            warn(
                f"There are {len(self.results):,} results, not counting replicates. The model uses "
                f"{MOST_RESULTS:,} of them: the best, and an even spread of the others."
            )
        return fit(self.axes, self.results[self.results.thin(MOST_RESULTS)], self.probit)

    @property
    def posterior(self) -> Posterior:
        """At the most probable parameters."""
        return self.fit.posterior

    @cached_property
    def alternatives(self) -> list[Posterior]:
        return self.fit.alternatives()

    @cached_property
    def offset(self) -> float:
        """The median sheet's slide."""
        return float(np.median(self.posterior.slides[self.posterior.own_sheets]))

    @property
    def sheet_span(self) -> float:
        """From the lowest sheet's slide to the highest, in the user's units."""
        return float(np.ptp(self.posterior.slides[self.posterior.own_sheets])) * self.scale.unit

    def log_score(self) -> float:
        """The summed log density, in the user's units, of each of this search's results given the rest."""
        posterior, rows = self.posterior, self.posterior.results
        slopes = np.abs(self.scale.to_user(rows.means + 1e-3) - self.scale.to_user(rows.means)) / 1e-3
        scores = posterior.log_masses - (1 + rows.freedom) * np.log(slopes)
        return float(scores[~rows.earlier].mean() * np.count_nonzero(~self.results.earlier))

    def joint(self, points: Points) -> Joint:
        mean, covariance = self.posterior.joint(points)
        return Joint(mean, covariance, float(self.posterior.link.noise(mean.max())[1]))

    def views(self, points: Points, averaged: bool = True) -> Views:
        """The points' latent values under each of the plausible parameters, or under the most probable."""
        return [(p.link, p.marginals(points)) for p in (self.alternatives if averaged else [self.posterior])]

    def to_user(self, values: Matrix) -> Matrix:
        return self.scale.to_user(values + self.offset)

    def from_user(self, outcome: float) -> float:
        return float(self.scale.to_model(np.array(outcome))) - self.offset

    def merit(self, views: Views, target: float | None = None) -> Vector:
        """The expected outcome on the model's scale; or less the expected distance from a target."""
        if target is None:
            return np.asarray(np.mean([link.expected(*latent) for link, latent in views], axis=0))
        return np.asarray(-np.abs(outcomes_at(views, _GRID) - self.from_user(target)).mean(axis=1))

    def latent_bounds(self, link: Link, bounds: tuple[float, float]) -> list[float]:
        """The latent values between which the outcome is within these bounds, which may be infinite."""
        ends = sorted(self.scale.sign * end if np.isinf(end) else self.from_user(end) for end in bounds)
        return [end if np.isinf(end) else link.latent(end) for end in ends]

    def chance(self, views: Views, bounds: tuple[float, float]) -> Vector:
        """That each point's true value is within these bounds, in the user's units."""
        if not self.scale.unit:
            return np.full(
                len(views[0][1].mean), float(bounds[0] <= self.scale.to_user(np.zeros(())) <= bounds[1])
            )
        chances = []
        for link, (mean, variance) in views:
            ends = self.latent_bounds(link, bounds)
            # The ratio of the noises carries the drift to the latent scale.
            low, high = (
                (end - mean) / np.sqrt(variance + self.drift / np.divide(*link.noise(end))) for end in ends
            )
            chances.append(ndtr(high) - ndtr(low))
        # Where nothing has a chance, a trace that fades with the distance still tells which comes nearest.
        low, high = np.clip(sorted(self.scale.to_model(np.clip(bounds, -1e150, 1e150))), -1, 2)
        expected = self.merit(views[:1])
        trace = 1e-4 * np.exp(-10 * np.abs(expected - np.clip(expected, low, high)))
        return np.asarray(np.maximum(np.mean(chances, axis=0), trace))

    @property
    def drift(self) -> float:
        """The variance of the typical sheet's level, as far as the sheets have been seen to differ.

        It is doubled because the median of a few sheets varies more than their mean, and few understate it.
        """
        seen = max(self.posterior.kernel.shift - np.exp(SHIFT[0]), 0)
        return 0.0 if self.probit else float(2 * seen / len(self.posterior.own_sheets))


def outcomes_at(views: Views, grid: Vector) -> Matrix:
    """Each point's outcomes at these standard scores under each view."""
    return np.hstack(
        [link.outcome(mean[:, None] + np.sqrt(variance)[:, None] * grid) for link, (mean, variance) in views]
    )
