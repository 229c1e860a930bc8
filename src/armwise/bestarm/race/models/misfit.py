"""Tests of a model: which omitted terms are real, and whether what is left fits."""

from dataclasses import replace

import numpy as np
from scipy import special

from armwise.bestarm.race.data.cells import Sample
from armwise.bestarm.race.data.sheet_variance import typical_precision
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.models.regression import Addition, Regression
from armwise.core.arrays import Indices, Mask, Vector

LEVEL = (
    1e-3  # Each test's false alarms per look. A search looks once a round, for a few dozen rounds at most.
)
MOST_KEPT = 3  # A model that lacks more terms than this is the wrong tool.
CONFIRMATIONS = 4  # The winner's own runs, where the model is tested and the winner can be run.
WILD = 4.5  # In standard errors: a lone result so far from the model is run again before it is believed.
FEW_RUNS = 30


def with_real_terms(model: Linear, sample: Sample) -> tuple[Linear, Regression, list[Addition]]:
    """Add the clearest omitted term while any is clear. Also the last fit, and each other term's effect."""
    while True:
        fit = model.regression(sample.cells)
        additions = [fit.adding(term) for term in model.omitted]
        falls, freedom = np.array([(part.fall, max(part.freedom, 1)) for part in additions]).reshape(-1, 2).T
        real = special.fdtrc(freedom, _freedom(sample), falls / freedom) * len(falls) < LEVEL
        if len(model.kept) == MOST_KEPT or not real.any():
            return model, fit, additions
        model = model.keeping(int(np.where(real, falls - 3 * freedom, -np.inf).argmax()))


class Misfit:
    """The probes' means against the model. No probe gets credit for a small variance shown by a few runs."""

    def __init__(self, model: Linear, sample: Sample, usable: Mask) -> None:
        self.model, self.sample, noise = model, sample, sample.noise
        cells = sample.cells
        self.counts = np.bincount(cells.points, cells.counts, model.size)
        self.variances = np.where(
            self.counts < FEW_RUNS, np.maximum(noise.variances, noise.pooled), noise.variances
        )
        errors = cells.errors * (self.variances / noise.variances)[cells.points] + sample.between.likely
        cells = replace(cells, precisions=1 / errors)
        own = usable[cells.points] & sample.own
        cells = cells[own] if own.any() else cells
        fit = model.regression(cells)
        self.precisions = np.bincount(cells.points, cells.precisions, model.size)
        sums = np.bincount(cells.points, np.sqrt(cells.precisions) * fit.residuals, model.size)
        self.residuals: Vector = sums / np.sqrt(np.maximum(self.precisions, 1e-300))
        self.freedom = (np.count_nonzero(self.precisions) - model.drift - fit.measured.sum()) * own.any()
        self._typical = typical_precision(cells.precisions)

    @property
    def wild(self) -> Indices:
        """The probe that strays most, if it strays far and on a single run."""
        worst: Indices = np.array([np.abs(self.residuals).argmax()])
        return worst[(np.abs(self.residuals[worst]) > WILD) & (self.counts[worst] < 2)]

    def chance(self, averaged: bool) -> float:
        """The F test's p-value: at the likely sheet variance, or `averaged` over what that may be."""
        seen, between = self.precisions > 0, self.sample.between
        if self.freedom < 1:
            return 1.0
        # Skewed outcomes have long tails, which spread the statistic as fewer degrees of freedom would.
        tails = (self._squared_skews[seen] / self.counts[seen]).mean()
        widening = 1 + (between.values - between.likely) * self._typical if averaged else np.ones(1)
        ratios = self.residuals @ self.residuals / self.freedom / np.maximum(widening, 1e-3)
        chances = special.fdtrc(self.freedom / (1 + tails), _freedom(self.sample), ratios)
        return float(chances @ between.chances if averaged else chances[0])

    def beaten(self, item: int, others: Indices, sign: float, tolerance: float) -> bool:
        """Whether another item's own results clearly exceed this one's, by more than the tolerance."""
        own, probes = self.model.direct[item], self.model.direct[others]
        # A mean of a few skewed outcomes is far from normal.
        probes = probes[
            (probes >= 0) & (self.precisions[probes] > 0) & (self.counts >= 4 * self._squared_skews)[probes]
        ]
        if own < 0 or not self.precisions[own]:
            return False
        leads = sign * (self.sample.aligned[probes] - self.sample.aligned[own]) - tolerance
        score = (leads / np.sqrt(1 / self.precisions[probes] + 1 / self.precisions[own])).max(initial=0)
        return bool(score > 0 and len(probes) * special.stdtr(_freedom(self.sample), -score) < LEVEL)

    @property
    def _squared_skews(self) -> Vector:
        if self.sample.bounds == (0, 1):
            return np.maximum(1 / self.variances - 4, 0)
        skews: Vector = self.sample.noise.tails.max() ** 2 / self.variances
        return skews


def _freedom(sample: Sample) -> float:
    """The degrees of freedom behind the variances, halved for their being estimated probe by probe."""
    return max(sample.noise.pooled_freedom / 2, 0.1)
