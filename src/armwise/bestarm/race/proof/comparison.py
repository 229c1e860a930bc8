"""What one outcome's results prove about the items: bounds on their leads and levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armwise.bestarm.race.data.cells import Sample
from armwise.bestarm.race.data.sheet_variance import typical_precision
from armwise.bestarm.race.models import misfit
from armwise.bestarm.race.models.arms import Arms
from armwise.bestarm.race.models.geometry import NO_RIVAL
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.models.posterior import Posterior
from armwise.bestarm.race.models.regression import Addition, Regression
from armwise.bestarm.race.proof.bounds import MANY, Scores
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Mask, Matrix, Vector

USUAL_REACH = 0.7  # A run's weight in the score of a regression, under an even design.
_KNOTS = 24


@dataclass(frozen=True)
class Estimates:
    """Each lies less than its radius above the truth, at every look, but for a stated chance."""

    values: Matrix
    sds: Matrix
    radii: Matrix

    @classmethod
    def of(cls, scores: Scores, radii: Vector) -> "Estimates":
        seen = np.isfinite(radii)
        weight = np.where(seen, scores.weight, 1.0)
        return cls(
            scores.total / weight * seen,
            np.where(seen, np.sqrt(scores.variance), np.inf) / weight,
            radii / weight,
        )


class Comparison:
    """`geometry` is the user's model with any omitted terms that have proved real."""

    def __init__(self, geometry: Arms | Linear, sample: Sample) -> None:
        self.sample = sample
        self.geometry = geometry
        if isinstance(geometry, Linear):
            self.geometry, self._fit, self._additions = misfit.with_real_terms(geometry, sample)

    @cached_property
    def runs(self) -> Vector:
        """Each probe's counted runs."""
        cells = self.sample.counted
        return np.bincount(cells.points, cells.counts, self.geometry.size).astype(float)

    @property
    def gauged(self) -> bool:
        """Whether the noise is known well enough for an interval."""
        sample = self.sample
        return bool(
            sample.noise.pooled_freedom >= 4 and (sample.noise.varied.any() or not sample.estimated_tails)
        )

    @cached_property
    def posterior(self) -> Posterior:
        return self.geometry.posterior(self.sample)

    @cached_property
    def fit(self) -> Posterior:
        """Least squares, on the results that only steer too."""
        return self.geometry.fit(self.sample.cells, self.sample.aligned)

    @cached_property
    def regression(self) -> tuple[Regression, list[Addition]] | None:
        """Under a model: the fit to the counted cells, and what each omitted term would do to it."""
        cells = self.sample.counted
        if isinstance(self.geometry, Arms) or not len(cells.points):
            return None
        if len(cells.points) == len(self.sample.cells.points):
            return self._fit, self._additions
        fit = self.geometry.regression(cells)
        return fit, [fit.adding(term) for term in self.geometry.omitted]

    def versus(self, rival: int, level: float) -> Estimates:
        """Each item's mean less the rival's, or its own level, from all the counted cells."""
        geometry, sample = self.geometry, self.sample
        if isinstance(geometry, Linear):
            return self._regressed(rival, level, [None])
        if rival == NO_RIVAL:
            scores, step = geometry.levels(sample), None
        else:
            terms = geometry.contrasts(sample, rival)
            scores = terms.summed(geometry.size, sample.noise.freedom)
            step = terms.last_step(scores) if sample.stepped and geometry.size <= MANY else None
            scores = replace(scores, total=-scores.total)
        found = Estimates.of(scores, sample.mixture.radii(scores, level, sample.between, step))
        return Estimates(found.values[None], found.sds[None], found.radii[None])

    def with_terms(self, rival: int, level: float) -> Estimates | None:
        """The same under the model with each omitted term in turn, a row for each; None if it has none."""
        if not (self.regression and self.regression[1]):
            return None
        return self._regressed(rival, level, self.regression[1])

    def _regressed(self, rival: int, level: float, additions: Sequence[Addition | None]) -> Estimates:
        assert isinstance(self.geometry, Linear)
        items = self.geometry.items
        if self.regression is None:
            return Estimates(np.zeros((1, len(items))), *np.full((2, 1, len(items)), np.inf))
        fit = self.regression[0]

        def relative(rows: Matrix) -> Matrix:
            return rows if rival == NO_RIVAL else rows - rows[rival]

        values = np.array([relative(fit.values + (part.shifts if part else 0)) for part in additions])
        added = [np.square(relative(part.root)).sum(1) if part else 0.0 * values[0] for part in additions]
        variances = np.square(relative(fit.root)).sum(1) + np.array(added)
        lengths = self.geometry.lengths(relative(items))
        if rival == NO_RIVAL:
            shares = np.bincount(fit.cells.sheets, fit.cells.precisions) / fit.cells.precisions.sum()
            variances += self.sample.shift_variance * (shares @ shares) + np.where(
                self.geometry.anchored, 0, np.inf
            )
            lengths = np.maximum(lengths, 0.5 / np.sqrt(self.geometry.rank))
        sds = np.sqrt(np.maximum(variances, 1e-200))
        return Estimates(values, sds, self.radii(sds, lengths, level))

    def radii(self, sds: Matrix, lengths: Vector | float, level: float) -> Matrix:
        """For least-squares estimates with these standard errors. Many are interpolated."""
        sample, noise, between = self.sample, self.sample.noise, self.sample.between
        logs = np.clip(np.log(noise.pooled) - 2 * np.log(sds / lengths), -25, 45)
        knots = np.unique(logs) if logs.size <= _KNOTS else np.linspace(logs.min(), logs.max(), _KNOTS)
        worth, precision = np.exp(knots), typical_precision(sample.cells.precisions)
        variance, own = worth * noise.pooled, max(1 - between.likely * precision, 1e-6)
        freedom, reach = (
            np.full_like(worth, max(noise.pooled_freedom / 2, 0.1)),
            np.full_like(worth, USUAL_REACH),
        )
        scores = Scores(0 * worth, worth, own * variance, variance * precision, freedom, reach)
        critical = sample.mixture.radii(scores, level, between) / np.sqrt(variance)
        radii: Matrix = sds * np.exp(np.interp(logs, knots, np.log(critical)))
        return radii

    def chase(self, rounds: Sequence[Round], sign: float, allowed: Mask, level: float) -> "Chase":
        """Each item against the rivals that were planned for it."""
        sample, size = self.sample, len(allowed)
        terms = self.geometry.planned_contrasts(sample, rounds)
        scores = terms.summed(size, sample.noise.freedom if isinstance(self.geometry, Arms) else 1.0)
        # A rival that was dropped may be better than all that are left, so it can only speak in an item's
        # favour.
        dropped = terms.by_item(sign * terms.total * ~allowed[terms.rivals], size)
        totals = sign * scores.total - np.maximum(dropped, 0)
        step = terms.last_step(scores, sign) if sample.stepped and allowed[terms.rivals].all() else None
        radii = sample.mixture.radii(scores, level, sample.between, step)
        return Chase(totals, radii, scores.weight, scores.variance, terms.items, terms.rivals, terms.weight)


@dataclass(frozen=True)
class Chase:
    """An item whose total exceeds its radius is not the best. The last three are by term of the totals."""

    totals: Vector
    radii: Vector
    weights: Vector
    variances: Vector
    items: np.ndarray
    rivals: np.ndarray
    parts: Vector

    def weight_against(self, rival: int) -> Vector:
        return np.bincount(self.items, self.parts * (self.rivals == rival), len(self.totals)).astype(float)
