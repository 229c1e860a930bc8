"""The equivalent index of Jörke et al., Algorithm 2, and the planner that it initialises."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, as_features
from armwise.contextual.planning.certificate import at_least_as_certain, largest_uncertainty
from armwise.contextual.planning.planner import phases, planner_policy
from armwise.contextual.planning.policy import Policy, equal_policy
from armwise.contextual.planning.uncertainty import Information, starting_information
from armwise.core.arrays import as_count, as_fraction
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# The lower bound is tested at steps this far apart.
GRID = 1.02
# The planner's own steps must tie with themselves, whatever the order of summation.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Index:
    """What a pilot is worth, in people assigned by the planner (ñ).

    `estimate` has no offset, `paper` has that of Eq. 2, and `lower` is at most the true index with
    probability 1 − δ. If `capped`, the pilot beat the planner's whole run, and is worth at least the
    estimate.
    """

    estimate: float
    lower: float
    paper: float
    capped: bool


@one_thread()
def equivalent_index(
    pilot: ArrayLike | None,
    offline: Features | ArrayLike,
    evaluation: Features | ArrayLike,
    size: int,
    ridge: float = 1.0,
    delta: float = 0.05,
) -> Index:
    """Measure `pilot` (rows, d) against the planner's run through `offline` for a study of `size` people.

    `offline` and `evaluation` are (contexts, arms, d). The bounds need evaluation contexts that are
    independent of the pilot and of the offline contexts.
    """
    run = _checked_run(offline, evaluation, size, ridge)
    held, delta = starting_information(run.offline, ridge, pilot), as_fraction(delta, "delta")
    if np.array_equal(held.matrix, run.start.matrix):
        return Index(0.0, 0.0, 0.0, capped=False)
    steps = run.index(held)
    lower, paper = run.lower(held, delta), run.index(held, run.offset(delta))
    return Index(run.alpha * steps, run.alpha * lower, run.alpha * paper, capped=steps == len(run.offline))


@one_thread()
def sampler_planner(
    offline: Features | ArrayLike,
    size: int,
    ridge: float = 1.0,
    pilot: ArrayLike | None = None,
    evaluation: Features | ArrayLike | None = None,
    delta: float = 0.05,
) -> Policy:
    """Algorithm 1 for a study of `size` people in all (N), from M ≥ N `offline` contexts (contexts, arms, d).

    With a `pilot` (rows, d) it starts from the pilot's information and skips as many steps as the pilot's
    index, offset included. That index is measured on `evaluation`, or else on the offline contexts.
    """
    run = _checked_run(offline, evaluation, size, ridge)
    held, delta = starting_information(run.offline, ridge, pilot), as_fraction(delta, "delta")
    skipped = 0 if pilot is None else run.index(held, run.offset(delta))
    return planner_policy(
        run.offline.take(slice(skipped, None)), held, run.alpha, equal_policy(run.offline.arms)
    )


class PlannerRun:
    """The planner without a pilot, run only as far as it is asked about."""

    def __init__(self, offline: Features, evaluation: Features, alpha: float, ridge: float) -> None:
        self.offline, self.evaluation, self.alpha = offline, evaluation, alpha
        self.start = Information.ridge(offline, ridge)
        self._phases = phases(offline, self.start, alpha)
        self._shares, self._known = np.empty((len(offline), offline.arms)), 0
        self._last = 0, self.start

    def after(self, steps: int) -> Information:
        """Σ once `steps` contexts are in."""
        while self._known < steps:
            shares = next(self._phases).shares
            self._shares[self._known : self._known + len(shares)] = shares
            self._known += len(shares)
        first, information = self._last if self._last[0] <= steps else (0, self.start)
        added = self.offline.take(slice(first, steps)).moment(self.alpha * self._shares[first:steps])
        self._last = steps, information.plus(added)
        return self._last[1]

    def offset(self, delta: float) -> float:
        """The offset of Eq. 2, with the range of the uncertainties where Hoeffding's inequality puts it."""
        spread = largest_uncertainty(self.start, self.offline, self.evaluation)
        return 2 * spread * float(np.sqrt(np.log(8 * len(self.offline) / delta) / (2 * len(self.evaluation))))

    def index(self, held: Information, offset: float = 0.0) -> int:
        """The most steps that leave the planner no more certain than `held`, by `offset` (m̃)."""
        target = (held.uncertainties(self.evaluation).mean() + offset) * (1 - ROUNDING)

        def overtaken(steps: int) -> bool:
            return bool(self.after(steps).uncertainties(self.evaluation).mean() < target)

        high = 1
        while high <= len(self.offline) and not overtaken(high):
            high *= 2
        steps = range(min(high, len(self.offline) + 1))
        return bisect_left(steps, True, lo=high // 2 + 1, key=overtaken) - 1

    def lower(self, held: Information, delta: float) -> int:
        """Test upward until the first failure. The truth is monotone, so that needs no union bound."""
        own = held.uncertainties(self.evaluation)
        spread, steps = largest_uncertainty(held, self.offline, self.evaluation), 0
        while steps < len(self.offline):
            more = min(max(steps + 1, int(steps * GRID)), len(self.offline))
            if not at_least_as_certain(own, self.after(more).uncertainties(self.evaluation), spread, delta):
                break
            steps = more
        return steps


def _checked_run(
    offline: Features | ArrayLike, evaluation: Features | ArrayLike | None, size: int, ridge: float
) -> PlannerRun:
    contexts, size = as_features(offline, "offline"), as_count(size, "size", least=1)
    others = contexts if evaluation is None else as_features(evaluation, "evaluation")
    if size > len(contexts):
        raise ArmwiseError(
            f"size is {size:,}, but offline has only {len(contexts):,} contexts and the planner needs "
            "one for each person. Give more contexts, or use optimal_policy."
        )
    if not len(others) or others.dimension != contexts.dimension:
        raise ArmwiseError(
            f"evaluation has {len(others):,} contexts of {others.dimension} features, but needs at least one "
            f"context of {contexts.dimension} features, like offline."
        )
    return PlannerRun(contexts, others, size / len(contexts), ridge)
