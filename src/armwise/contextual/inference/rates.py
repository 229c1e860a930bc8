"""Score intervals and tests for a combination of rates, which hold down to no events at all.

For two arms these are Miettinen and Nurminen's ("Comparative analysis of two rates"), and for one Wilson's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit

from armwise.core.arrays import Mask, Matrix, Vector

Scale = Literal["difference", "ratio", "odds"]

# Rates are kept this far from 0 and 1, where the constrained fit would jump.
EDGE = 1e-8
# So many rounds on grids of this size find a multiplier to rounding error.
ROUNDS, POINTS = 8, 128


def linked(means: Vector, scale: Scale) -> Vector:
    """Means on the scale where effects add."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values: Vector = {"difference": np.positive, "ratio": np.log, "odds": logit}[scale](means)
    return values


def link_slopes(means: Vector, scale: Scale) -> Vector:
    if scale == "difference":
        return np.ones(len(means))
    return 1 / (means if scale == "ratio" else means * (1 - means))


@dataclass(frozen=True, eq=False)
class Rates:
    """The combination is `weights @ linked(rates)`.

    `people` are as many independent ones as are as precise.
    """

    rates: Vector
    people: Vector
    weights: Vector
    scale: Scale

    def limit(self, quantile: float, side: int) -> float:
        """The value, below the estimate if `side` is −1, at which the score statistic is `quantile`."""
        pull = self._first(lambda pulls: self._statistics(-side * pulls) >= quantile)
        return float(self._combinations(-side * pull)[0])

    def statistic(self, null: float) -> float:
        """The size of the score statistic against this value."""
        side = np.sign(self._combinations(np.zeros(1))[0] - null)
        pull = self._first(lambda pulls: side * (null - self._combinations(side * pulls)) >= 0)
        return float(self._statistics(side * pull)[0])

    def _fitted(self, pulls: Vector) -> Matrix:
        """The likeliest rates under a constraint on the combination, for each of its Lagrange multipliers."""
        seen, step = self.rates.clip(EDGE, 1 - EDGE), np.outer(pulls, self.weights / self.people)
        if self.scale == "difference":
            start, size = np.where(step < 0, 1 - seen, seen), np.abs(step)
            moved = 2 * start / (1 + size + np.sqrt((1 - size) ** 2 + 4 * size * (1 - start)))
            fitted = np.where(step < 0, 1 - moved, moved)
        else:
            fitted = (seen - step) / (np.maximum(1 - step, EDGE) if self.scale == "ratio" else 1)
        return np.asarray(fitted).clip(1e-300, 1 - 1e-16)

    def _combinations(self, pulls: Vector) -> Vector:
        return linked(self._fitted(pulls), self.scale) @ self.weights

    def _statistics(self, pulls: Vector) -> Vector:
        fitted = self._fitted(pulls)
        misfit = (self.rates.clip(EDGE, 1 - EDGE) - fitted) ** 2 / np.maximum(fitted * (1 - fitted), 1e-200)
        statistics: Vector = np.sqrt(misfit @ self.people)
        return statistics

    def _first(self, reached: Callable[[Vector], Mask]) -> Vector:
        """The least multiplier that reaches a goal.

        Ever finer grids are quicker than importing scipy's solvers.
        """
        pulls: Vector = (
            np.append(0, np.geomspace(1e-6, 1e12, POINTS)) * self.people.min() / np.abs(self.weights).max()
        )
        for _ in range(ROUNDS):
            first = int(np.append(reached(pulls[:-1]), True).argmax())
            pulls = np.linspace(pulls[max(first - 1, 0)], pulls[first], POINTS)
        return pulls[-1:]
