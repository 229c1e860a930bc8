"""The default policy: the least uncertainty that holds up on people it was not planned on.

The optimum for a small pool chases that pool's accidents. So the candidates run from equal randomisation,
through the best policy that treats everyone alike, to the optimum, and cross-validation chooses among them.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.descent import STAGES, Descent
from armwise.contextual.features import Features, Flags, Floats, as_features
from armwise.contextual.goal import Goal
from armwise.contextual.limits import as_capacity, even_policy, within
from armwise.contextual.policy import Policy
from armwise.contextual.setting import POOL
from armwise.contextual.uncertainty import Information, starting_information
from armwise.errors import ArmwiseError
from armwise.optimal import as_count

# Each stage of the descent is tried at these weights, with the rest on the policy that treats everyone alike.
BLENDS = (0.3, 0.6, 0.85, 1.0)
CANDIDATES = [(0, 1.0)] + [(stage + 1, weight) for weight in BLENDS for stage in range(len(STAGES))]
# A policy must save this share of the people to be worth more than equal randomisation.
WORTHWHILE = 0.01
# Held-out figures from fewer people than this can reject a policy, but not rank good ones.
FEW = 100
# From this many people on, halves are as good as finer folds.
MANY = 2_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """The policies worth considering, from the one that treats everyone alike to the boldest.

    For each, `values` estimates the goal's value on fresh people, and `savings` is the logarithm of the
    factor by which the base policy needs more people, to first order. It is `harmless` if it leaves plain ū
    no higher than the base policy does.
    """

    policies: list[Policy]
    chances: list[Floats]
    values: Floats
    savings: Floats
    harmless: Flags

    @classmethod
    def of(cls, goal: Goal, base: Policy, limits: Floats) -> "Candidates":
        """The pool must be in random order. `limits` caps each arm's share."""
        even, policies = base.probabilities(goal.pool), _policies(goal, base, limits)
        plain, elasticity = goal.value(goal.after(even)), goal.elasticity(even)
        chances = [policy.probabilities(goal.pool) for policy in policies]
        informations = _informations(goal, chances)
        if (
            np.log(plain / min(map(goal.value, informations))) >= WORTHWHILE * elasticity
            and len(goal.pool) >= 4
        ):
            informations = _informations(goal, _held_out(goal, base, limits))
        values = np.array([*map(goal.value, informations)])
        base_uncertainty, *uncertainties = (
            information.uncertainties(goal.pool).mean() for information in [goal.after(even), *informations]
        )
        harmless = np.array(uncertainties) <= base_uncertainty
        return cls(policies, chances, values, np.log(plain / values) / elasticity, harmless)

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

    def unevenness(self, available: Flags) -> Floats:
        """By what factor each one's differences between people raise the variance of reweighted arm means."""

        def variances(chances: Floats) -> Floats:
            sums: Floats = (available / np.maximum(chances, 1e-9)).sum(axis=0) + 1e-9
            return sums

        alike = self.chances[0]
        blends = (weight * self.chances[stage] + (1 - weight) * alike for stage, weight in CANDIDATES)
        return np.array([np.mean(variances(chances) / variances(alike)) for chances in blends])


def first_best(scores: Floats) -> int:
    """The plainest candidate among those that differ from the best only by rounding."""
    return int(np.argmax(scores >= scores.max() - 1e-6))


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
    randomisation will do.
    """
    people, size = as_features(pool, "pool"), as_count(size, "size", least=1)
    if not len(people):
        raise ArmwiseError("pool has no contexts. Give at least one.")
    start, places = starting_information(people, ridge, pilot), as_capacity(capacity, people.arms)
    base = even_policy(people.available, size, floor, places)
    sample = people.take(np.random.default_rng(0).permutation(len(people))[:POOL])
    candidates = Candidates.of(Goal.uncertainty(sample, start, size), base, places / size)
    worthwhile = np.flatnonzero(candidates.savings >= WORTHWHILE)
    if not len(worthwhile):
        return base
    choice = worthwhile[-1] if len(people) < FEW else first_best(candidates.savings)
    return within(candidates.policy(choice), people, places / size)


def _policies(goal: Goal, base: Policy, limits: Floats) -> list[Policy]:
    """The best policy that treats everyone alike, then the stages toward the optimum."""
    *_, alike = Descent(goal, base, limits, personal=False).stages()
    return [alike, *Descent(goal, base, limits, personal=True).stages()]


def _held_out(goal: Goal, base: Policy, limits: Floats) -> list[Floats]:
    """Each person's probabilities under each of those policies, as planned without them."""
    count = 4 if len(goal.pool) < MANY else 2
    folds = np.arange(len(goal.pool)) % count
    probabilities = np.empty((len(STAGES) + 1, len(goal.pool), goal.pool.arms))
    for fold in range(count):
        left_out = goal.pool.take(folds == fold)
        policies = _policies(goal.take(folds != fold), base, limits)
        probabilities[:, folds == fold] = [policy.probabilities(left_out) for policy in policies]
    return list(probabilities)


def _informations(goal: Goal, probabilities: list[Floats]) -> list[Information]:
    added = [goal.added(chances) for chances in probabilities]
    return [goal.start.plus(weight * added[stage] + (1 - weight) * added[0]) for stage, weight in CANDIDATES]
