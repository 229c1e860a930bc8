"""What a policy is to minimise: uncertainty after the study, as a function of the pool's chances."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.planning.uncertainty import Information
from armwise.core.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Goal:
    """The mean over people of max_a weights[s, a]·‖targets(s, a)‖, once `size` people like `pool` are in.

    With the pool as targets and weights of 1, that is ū.
    """

    pool: Features
    start: Information
    size: float
    targets: Features
    weights: Vector

    @classmethod
    def uncertainty(cls, pool: Features, start: Information, size: float) -> "Goal":
        return cls(pool, start, size, pool, np.asfortranarray(pool.available, dtype=float))

    def take(self, rows: slice) -> "Goal":
        pool = self.pool.take(rows)
        targets = pool if self.targets is self.pool else self.targets.take(rows)
        return replace(self, pool=pool, targets=targets, weights=np.asfortranarray(self.weights[rows]))

    def added(self, probabilities: Matrix) -> Matrix:
        """The information that the new people are expected to bring."""
        return self.pool.moment(probabilities) * (self.size / len(self.pool))

    def after(self, probabilities: Matrix) -> Information:
        return self.start.plus(self.added(probabilities))

    def value(self, information: Information) -> float:
        return float(np.sqrt(self._squares(information).max(axis=1)).mean())

    def values(self, information: Information) -> Vector:
        """The value, and plain ū."""
        variances = information.variances(self.pool)
        squares = variances * self.weights**2 if self.targets is self.pool else self._squares(information)
        return np.array([np.sqrt(each.max(axis=1)).mean() for each in (squares, variances)])

    def elasticity(self, probabilities: Matrix) -> float:
        """How fast log(value) falls with log(size): the exchange rate between uncertainty and people."""
        gains = self.pool.scores(self.smoothed(self.after(probabilities), 4.0).forms)
        return max(self.size * float((gains * probabilities).sum(axis=1).mean()), 1e-9)

    def smoothed(self, information: Information, power: float) -> "Smoothed":
        squares = self._squares(information)
        # Someone with nothing to be uncertain about must not get an infinite slope.
        squares += 1e-12 * squares.mean() + 1e-100
        top = squares.max(axis=1)
        ratios = np.maximum(squares / top[:, None], 1e-4)
        terms = ratios ** (power / 2)
        sums, top = terms.sum(axis=1), np.sqrt(top)
        norms = top * sums ** (1 / power)
        slopes = terms / ratios * self.weights**2 * (norms / (sums * top**2))[:, None]
        return Smoothed(self, information, float(norms.mean()), slopes)

    def _squares(self, information: Information) -> Matrix:
        return np.maximum(self.targets.quadratic(information.inverse), 0.0) * self.weights**2


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A goal's `value` with a p-norm for the maximum. `slopes` are twice its derivatives in the variances."""

    goal: Goal
    information: Information
    value: float
    slopes: Matrix

    @cached_property
    def forms(self) -> Matrix:
        """Their scores are how much one more person on each arm lowers log(value)."""
        moment = self.goal.targets.moment(self.slopes) / (2 * self.value * len(self.slopes))
        return self.goal.pool.forms(self.information.sandwich(moment))
