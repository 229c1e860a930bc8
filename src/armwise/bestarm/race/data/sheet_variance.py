"""How much an item's mean varies from sheet to sheet, beyond its runs' noise and the sheet's shift."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Vector
from armwise.core.observations import groups

# The prior, on multiples of a typical cell's own error variance. The last stands for "anything at all".
MULTIPLES = np.r_[0, 1.25 * 2.5 ** np.arange(20), 1e30]
# The chance that there is no such variance. Bounds that waste their overshoot have room for a bolder prior.
STEADY, BOLDLY_STEADY = 0.5, 0.7
HIGH = 0.85
MOST_CELLS = 1000
TAIL = 0.15  # The chance of a multiple over m falls as m to this power.
TRAFFIC_TAIL = 1.0  # The same for the first two periods of totals, which are large, and vary less.


@dataclass(frozen=True)
class SheetVariance:
    """A posterior: `values` with their `chances`, and the median."""

    values: Vector
    chances: Vector
    likely: float

    @classmethod
    def none(cls) -> "SheetVariance":
        return cls(np.zeros(1), np.ones(1), 0.0)

    @classmethod
    def of(
        cls, residuals: Vector, errors: Vector, freedom: Vector, steady: float, tail: float
    ) -> "SheetVariance":
        """From cells' residuals, their error variances, and the degrees of freedom that each one carries."""
        values = MULTIPLES / typical_precision(1 / errors)
        prior = np.r_[0, MULTIPLES[1:-1] ** -tail, MULTIPLES[-2] ** -tail * (tail < 1) + 1e-300]
        prior *= (1 - steady) / prior.sum()
        prior[0] = steady
        free = freedom > 1e-9
        errors, freedom, squares = errors[free], freedom[free], residuals[free] ** 2
        if len(errors) > MOST_CELLS:
            # Cells whose errors are within a percent of each other are taken together.
            kinds = groups(np.round(100 * np.log(errors)))[1]
            sums = np.array([np.bincount(kinds, part) for part in (freedom, freedom * errors, squares)])
            freedom, errors, squares = sums[0], sums[1] / sums[0], sums[2]
        totals = errors + values[:, None]
        logs = np.log(prior) - (np.log(totals) @ freedom + (1 / totals) @ squares) / 2
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        kept = chances > 1e-12
        return cls(values[kept], chances[kept], float(values[np.searchsorted(chances[:-2].cumsum(), 0.5)]))

    @property
    def high(self) -> float:
        """A value that it is unlikely to exceed."""
        return float(self.values[np.searchsorted(self.chances.cumsum(), HIGH)])

    def widened(self, squares: Vector, noise: Vector, spread: Vector) -> Vector:
        """Raise squared critical scores z² until exp(−z²/2), averaged over this posterior, is what it was."""
        ratios = (noise + self.likely * spread)[:, None] / (noise[:, None] + np.outer(spread, self.values))
        goals = np.log(self.chances) + squares[:, None] / 2
        halves: Vector = (goals / ratios).max(1)
        for _ in range(4):
            terms = np.exp(np.minimum(goals - halves[:, None] * ratios, 0))
            sums = np.maximum(terms.sum(1), 1)
            halves = halves + np.log(sums) * sums / np.maximum((terms * ratios).sum(1), 1e-200)
        return 2 * halves


def typical_precision(precisions: Vector) -> float:
    """That of the cell which holds a typical run."""
    return float(precisions @ (precisions / precisions.sum()))
