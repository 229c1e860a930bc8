"""The default policy: the least uncertainty that holds up on people it was not planned on.

The optimum for a small pool chases that pool's accidents. So the candidates run from equal randomisation,
through the best policy that treats everyone alike, to the optimum, and cross-validation chooses among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, as_features
from armwise.contextual.planning.capacity import as_capacity, even_policy, within
from armwise.contextual.planning.descent import STAGES, Descent
from armwise.contextual.planning.goal import Goal
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.setting import POOL
from armwise.contextual.planning.uncertainty import starting_information
from armwise.core.arrays import Mask, Matrix, Vector, as_count
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# Each stage of the descent is tried at these weights, with the rest on the policy that treats everyone alike.
BLENDS = (0.4, 0.7, 1.0)
CANDIDATES = [(0, 1.0)] + [(stage + 1, weight) for weight in BLENDS for stage in range(len(STAGES))]
# A policy must save this share of the people to be worth more than equal randomisation.
WORTHWHILE = 0.01
# With fewer people than this nobody can be held out; with fewer than FEW, those who are can reject a policy
# but not rank good ones.
TINY = 40
FEW = 100
# Between these numbers of people for each feature, the held-out figures come to count for less.
AMPLE = (30, 100)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The policies worth considering, from the one that treats everyone alike to the boldest.

    `measures` (2, candidates) is how far each lowers the log of the goal's value, and of plain ū, from the
    base policy's.
    """

    policies: list[Policy]
    chances: list[Matrix]
    measures: Matrix
    elasticity: float

    @classmethod
    def of(cls, goal: Goal, base: Policy, limits: Vector, personal: bool = True) -> "Candidates":
        """With their figures on the pool itself. `limits` caps each arm's share.

        Unless `personal`, the policy that treats everyone alike is the only candidate.
        """
        policies = _policies(goal, base, limits, personal)
        even, *chances = (policy.probabilities(goal.pool) for policy in [base, *policies])
        return cls(policies, chances, _gains(goal, goal, [even, *chances]), goal.elasticity(even))

    def validated(self, goal: Goal, base: Policy, limits: Vector, personal: bool = True) -> "Candidates":
        """With figures for fresh people, from a shuffled pool; and unless `personal`, only the first."""
        kept = slice(None if personal else 1)
        measures = self.measures[:, kept]
        if self.savings[kept].max() >= WORTHWHILE and len(goal.pool) >= TINY:
            # Accidents flatter a policy in sample as much as they cost it out of sample, and one planned on
            # half the pool pays double. In a large pool the halves' own noise is most of what they show.
            trust = np.interp(len(goal.pool) / goal.pool.dimension, AMPLE, (2 / 3, 0.4))
            measures = measures - trust * np.maximum(measures - _held_out(goal, base, limits, personal), 0)
        return Candidates(self.policies[kept], self.chances[kept], measures, self.elasticity)

    @property
    def savings(self) -> Vector:
        """How far each lowers log(the people needed)."""
        return np.asarray(self.measures[0] / self.elasticity)

    def policy(self, choice: int) -> Policy:
        stage, weight = CANDIDATES[choice]
        alike, personal = self.policies[0], self.policies[stage]
        if weight == 1:
            return personal
        return replace(
            personal,
            forms=np.concatenate([alike.forms, personal.forms]),
            weights=np.array([1 - weight, weight]),
            offsets=np.concatenate([alike.offsets, personal.offsets]),
        )

    def unevenness(self, available: Mask) -> Vector:
        """By what factor each one's differences between people raise the variance of reweighted arm means."""
        variances = np.array(
            [(available / (blend + 1e-9)).sum(axis=0) + 1e-9 for blend in _blends(self.chances)]
        )
        factors: Vector = (variances / variances[0]).mean(axis=1)
        return factors


def first_best(scores: Matrix) -> int:
    """The plainest candidate among those that differ from the best only by rounding."""
    return int(np.argmax(scores >= scores.max() - 1e-6))


@one_thread()
def optimal_policy(
    pool: Features | ArrayLike,
    size: int,
    ridge: float = 1.0,
    pilot: ArrayLike | None = None,
    floor: float = 0.0,
    *,
    capacity: ArrayLike | None = None,
) -> Policy:
    """The fixed policy that leaves the least ū after `size` more people like `pool`.

    `pool` is (contexts, arms, d) and `pilot` (rows, d). Every arm open to a person gets at least `floor`, and
    an arm's expected total stays within its `capacity`. `is_equal` on the result says when equal
    randomisation will do. A pool of under 40 contexts is taken to list all the kinds of people there are.
    """
    people, size = as_features(pool, "pool"), as_count(size, "size", least=1)
    if not len(people):
        raise ArmwiseError("pool has no contexts. Give at least one.")
    start, places = starting_information(people, ridge, pilot), as_capacity(capacity, people.arms)
    base = even_policy(people.available, size, floor, places)
    sample = people.take(np.random.default_rng(0).permutation(len(people))[:POOL])
    goal = Goal.uncertainty(sample, start, size)
    candidates = Candidates.of(goal, base, places / size).validated(goal, base, places / size)
    worthwhile = np.flatnonzero(candidates.savings >= WORTHWHILE)
    if not len(worthwhile):
        return base
    choice = worthwhile[-1] if TINY <= len(people) < FEW else first_best(candidates.savings)
    return within(candidates.policy(choice), people, places / size)


def _policies(goal: Goal, base: Policy, limits: Vector, personal: bool) -> list[Policy]:
    """The best policy that treats everyone alike, then the stages toward the optimum."""
    *_, alike = Descent(goal, base, limits, personal=False).stages()
    return [alike, *Descent(goal, base, limits, personal=True).stages()] if personal else [alike]


def _held_out(goal: Goal, base: Policy, limits: Vector, personal: bool) -> Matrix:
    """Plan on each half of the pool, and measure on the other.

    The halves are never pooled: each one's policy would make up for the other's accidents and be praised for
    it. A half's own accidents cost more the more a policy depends on the person; they cost twice that in a
    quarter, so a jackknife over its two quarters takes that cost out.
    """
    estimates = []
    for first in 0, 1:
        planned, judged = goal.take(slice(first, None, 2)), goal.take(slice(1 - first, None, 2))
        policies = [base, *_policies(planned, base, limits, personal)]
        chances = [policy.probabilities(judged.pool) for policy in policies]
        quarters = [
            _gains(judged, judged.take(rows), [each[rows] for each in chances])
            for rows in (slice(0, None, 2), slice(1, None, 2))
        ]
        estimates.append(2 * _gains(judged, judged, chances) - np.mean(quarters, axis=0))
    estimate: Matrix = np.mean(estimates, axis=0)
    return estimate


def _gains(judged: Goal, enrolled: Goal, chances: list[Matrix]) -> Matrix:
    """(2, candidates): the fall in the log of each value, from the first `chances` to blends of the rest."""
    even, *added = map(enrolled.added, chances)
    logs = np.log([judged.values(judged.start.plus(each)) + 1e-100 for each in [even, *_blends(added)]])
    gains: Vector = (logs[0] - logs[1:]).T
    return gains


def _blends(by_stage: list[Matrix]) -> Iterator[Matrix]:
    for stage, weight in CANDIDATES:
        if stage < len(by_stage):
            yield weight * by_stage[stage] + (1 - weight) * by_stage[0]
