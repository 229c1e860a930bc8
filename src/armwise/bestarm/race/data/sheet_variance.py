"""How much an item's mean varies from sheet to sheet, beyond its runs' noise and the sheet's shift."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.observations import Observations, groups

# The prior, on multiples of a typical cell's own error variance. The last stands for "anything at all".
MULTIPLES = np.r_[0, 1.25 * 2.5 ** np.arange(20), 1e30]
# The chance that there is no such variance. Bounds that waste their overshoot have room for a bolder prior.
STEADY, BOLDLY_STEADY = 0.5, 0.7
HIGH = 0.85
MOST_CELLS = 1000
TAIL = 0.15  # The chance of a multiple over m falls as m to this power.
TRAFFIC_TAIL = 1.0  # The same for the first two periods of totals, which are large, and vary less.
# A wobble can outlast a period. For how long, as a share of the minimum, and how often. Under the default
# minimum, these make one day's correlation with the next 0.6 and 0.85.
DURATIONS, DURATION_CHANCES = np.array([2, 6]) / 7, np.array([0.9, 0.1])
# The odds of a wobble that lasts and exceeds the noise. They are lower where an item's standard error after
# the minimum is over this share of the outcome's level, since few wobbles exceed a small site's noise.
LASTING, USUAL_WOBBLE = 0.2, 0.005


@dataclass(frozen=True)
class Residuals:
    """Residuals, with their error variances and the degrees of freedom that each one carries.

    `gains` is the share of the sheet variance that each shows, in a row for each duration of wobble. The
    first row is for one that ends with its sheet.
    """

    values: Vector
    errors: Vector
    freedom: Vector
    gains: Matrix

    @classmethod
    def by_cell(cls, residuals: Vector, errors: Vector, freedom: Vector) -> "Residuals":
        return cls(residuals, errors, freedom, np.ones((1, len(errors))))

    def by_frequency(self, points: Indices, sheets: Indices, minimum: float) -> "Residuals":
        """Each probe's series of cells as cosine waves, with a `minimum` of so many sheets.

        The waves are nearly independent under any autoregression. The longer a wobble lasts, the less of it
        shows in the quick ones, while the mean has all of it.
        """
        rows, count = groups(points)[1], int(sheets.max()) + 1
        series = np.zeros((rows.max() + 1, count))
        series[rows, sheets] = self.values / np.sqrt(self.errors)
        powers = np.abs(np.fft.rfft(np.hstack([series, series[:, ::-1]]))[:, 1:count]) ** 2 / (2 * count)
        powers[:, 0] += series.sum(1) ** 2 / count
        freedom = np.bincount(rows, self.freedom + 1e-300)
        errors = freedom / np.bincount(rows, (self.freedom + 1e-300) / self.errors)
        speeds = 2 * np.sin(np.pi / 2 * np.arange(1, count) / count)
        gains = 1 / (1 + np.outer(np.r_[0, DURATIONS * minimum], speeds) ** 2)
        return Residuals(
            np.sqrt(powers * errors[:, None]).ravel(),
            errors.repeat(count - 1),
            freedom.repeat(count - 1) / (count - 1),
            np.tile(gains, len(series)),
        )

    def log_likelihood(self, variances: Vector) -> Matrix:
        """By duration and sheet variance."""
        free = self.freedom > 1e-9
        errors, freedom, squares = self.errors[free], self.freedom[free], self.values[free] ** 2
        gains = self.gains[:, free]
        if len(errors) > MOST_CELLS:
            # Those whose errors are within a percent of each other, and gains a tenth, are taken together.
            first, kinds = groups(np.round(100 * np.log(errors)), np.round(10 * np.log(gains[-1])))
            sums = np.array([np.bincount(kinds, part) for part in (freedom, freedom * errors, squares)])
            freedom, errors, squares, gains = sums[0], sums[1] / sums[0], sums[2], gains[:, first]
        totals = errors + variances[:, None] * gains[:, None]
        logs: Matrix = -(np.log(totals) @ freedom + (1 / totals) @ squares) / 2
        return logs


def prior(steady: float, tail: float) -> Matrix:
    """The chance of each multiple, in one row, for a wobble that ends with its sheet."""
    chances = np.r_[0, MULTIPLES[1:-1] ** -tail, MULTIPLES[-2] ** -tail * (tail < 1)]
    chances *= (1 - steady) / chances.sum()
    chances[0] = steady
    return np.atleast_2d(chances)


def lasting_prior(cells: Observations, errors: Vector, unit: float, minimum: float) -> Matrix:
    """A further row for each duration. An outcome that can be negative has no level, so its sd stands in."""
    levels = cells.means[:, 0] if cells.means.min() >= 0 else np.sqrt(errors * cells.counts)
    level = np.average(levels, weights=cells.counts)
    odds = min(LASTING, (USUAL_WOBBLE * level) ** 2 * minimum / unit)
    # A single period has only a part of the variance, so the least multiple would be lost in the noise.
    chances = np.r_[0, 0, 1 / MULTIPLES[2:]]
    return np.outer(odds * DURATION_CHANCES, chances / chances.sum())


@dataclass(frozen=True)
class SheetVariance:
    """A posterior: `values` with their `chances`, and the median.

    Where a wobble lasts, these are what each sheet adds to the variance of a long sum. `single` is then the
    smaller variance of one sheet alone.
    """

    values: Vector
    chances: Vector
    likely: float
    single: float

    @classmethod
    def none(cls) -> "SheetVariance":
        return cls(np.zeros(1), np.ones(1), 0.0, 0.0)

    @classmethod
    def of(cls, residuals: Residuals, odds: Matrix, unit: float) -> "SheetVariance":
        """From prior `odds`, by duration and multiple of the `unit`."""
        values = MULTIPLES * unit
        logs = np.log(odds + 1e-300) + residuals.log_likelihood(values)
        joint = np.exp(logs - logs.max())
        chances = joint.sum(0) / joint.sum()
        kept, median = chances > 1e-12, np.searchsorted(chances[:-2].cumsum(), 0.5)
        single = values[median] * np.average(residuals.gains.mean(1), weights=joint[:, median] + 1e-300)
        return cls(values[kept], chances[kept], float(values[median]), float(single))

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
