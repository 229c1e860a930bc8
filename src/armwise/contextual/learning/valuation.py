"""What a learned rule is worth: the best single arm's value, plus a gain measured on held-out people."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armwise.contextual.inference.effects import Effect, Estimate
from armwise.contextual.inference.policy_value import Figure, Scorer
from armwise.contextual.learning.choices import Choices
from armwise.contextual.learning.folds import HeldOut
from armwise.core.arrays import Matrix
from armwise.core.outcomes import Outcome


@dataclass(frozen=True, eq=False)
class Valuation:
    """`whole` scores everyone, whose choices are `final`; `rivals` are the held-out gains on each single arm.

    Scores are oriented. Values are returned in the outcome's own direction, and a positive gain is better.
    """

    whole: Scorer
    held_out: HeldOut | None
    final: Choices
    rivals: dict[int, Figure]
    outcome: Outcome
    alpha: float

    def single(self, mean: Effect | None) -> Estimate | None:
        """The value of giving the best arm to all who can have it. If all can, that is its `mean`."""
        policy = self.final.best()
        if mean is None or (policy[:, self.final.ranking[0]] == 1).all():
            return mean.interval(self.alpha) if mean else None
        figure = self.whole.figure(policy)
        return self._turned(figure.value, *figure.limits(self.alpha))

    def over(
        self, single: Estimate | None, policy: Matrix, in_folds: Callable[[HeldOut], Matrix]
    ) -> tuple[Estimate | None, Estimate | None]:
        """A policy's value and its gain over the `single` arm, given its counterparts in the folds."""
        if single is None or self.held_out is None:
            return None, None
        departure = policy - self.final.best()
        if not departure.any():
            return single, Estimate(0.0, 0.0, 0.0)
        scorer, base = self.held_out.scorer, float(self.outcome.oriented(np.array(single.value)))
        by_fold = in_folds(self.held_out)
        gained = scorer.figure(by_fold - self.held_out.table(Choices.best))
        level = float(np.clip(base + gained.value, *self._bounds()))
        low, high = self._bracket(level - base, gained, self.whole.figure(departure))
        # Nobody knows which arm is truly best, so the lower limit must hold against each of them.
        low = min(low, *(rival.limits(self.alpha)[0] for rival in self.rivals.values()))
        widest = np.ptp(self._bounds())
        value = self._turned(level, *self._bracket(level, scorer.figure(by_fold), self.whole.figure(policy)))
        return value, Estimate(level - base, float(max(low, -widest)), float(min(high, widest)))

    def _bracket(self, value: float, held_out: Figure, whole: Figure) -> tuple[float, float]:
        """Limits that hold for the final rule.

        The folds' rules saw fewer people than the final one, so their figure tends to be too low for it,
        while its score on the people who taught it tends to be too high. The interval spans both.
        """
        (low, high), (below, above) = held_out.limits(self.alpha), whole.margins(self.alpha)
        return min(low, min(value, held_out.value) - below), max(high, max(value, whole.value) + above)

    def _bounds(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.outcome.binary else (-np.inf, np.inf)

    def _turned(self, *figures: float) -> Estimate:
        value, *limits = self.outcome.oriented(np.clip(figures, *self._bounds())).tolist()
        return Estimate(value, *sorted(limits))
