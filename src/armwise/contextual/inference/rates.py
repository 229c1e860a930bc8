"""Score intervals and tests for a combination of rates, which hold down to no events at all.

For two arms these are Miettinen and Nurminen's ("Comparative analysis of two rates"), and for one Wilson's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit

from armwise.core.arrays import Vector

Scale = Literal["difference", "ratio", "odds"]

# Rates are kept this far from 0 and 1, where the constrained fit would jump.
EDGE = 1e-8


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
        pull = self._solve(lambda pull: self._statistic(-side * pull) - quantile)
        return self._combination(-side * pull)

    def statistic(self, null: float) -> float:
        """The size of the score statistic against this value."""
        side = np.sign(self._combination(0.0) - null)
        return self._statistic(
            side * self._solve(lambda pull: side * (null - self._combination(side * pull)))
        )

    def _fitted(self, pull: float) -> Vector:
        """The likeliest rates under a constraint on the combination, whose Lagrange multiplier is `pull`."""
        seen, step = self.rates.clip(EDGE, 1 - EDGE), pull * self.weights / self.people
        if self.scale == "difference":
            start, size = np.where(step < 0, 1 - seen, seen), np.abs(step)
            moved = 2 * start / (1 + size + np.sqrt((1 - size) ** 2 + 4 * size * (1 - start)))
            fitted = np.where(step < 0, 1 - moved, moved)
        else:
            fitted = (seen - step) / (np.maximum(1 - step, EDGE) if self.scale == "ratio" else 1)
        return np.asarray(fitted).clip(1e-300, 1 - 1e-16)

    def _combination(self, pull: float) -> float:
        return float(self.weights @ linked(self._fitted(pull), self.scale))

    def _statistic(self, pull: float) -> float:
        fitted = self._fitted(pull)
        misfit = self.people * (self.rates.clip(EDGE, 1 - EDGE) - fitted) ** 2
        return float(np.sqrt(np.sum(misfit / np.maximum(fitted * (1 - fitted), 1e-200))))

    def _solve(self, rising: Callable[[float], float]) -> float:
        from scipy.optimize import brentq

        if rising(0.0) >= 0:
            return 0.0
        high = float(np.sqrt(self.people.min()) / np.abs(self.weights).max())
        for _ in range(30):
            if rising(high) >= 0:
                return float(brentq(lambda pull: np.arctan(rising(pull)), 0, high, xtol=1e-13, disp=False))
            high *= 4
        return high
