"""A plan for a given number of people: the policy, its shares, and what it gains over equal randomisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from armwise.contextual.learning import Posterior
from armwise.contextual.planning.bisection import smallest
from armwise.contextual.planning.capacity import as_capacity, even_policy, policy_of_shares, within
from armwise.contextual.planning.goal import Goal
from armwise.contextual.planning.openness import study_goal
from armwise.contextual.planning.optimum import TINY, WORTHWHILE, Candidates, first_best
from armwise.contextual.planning.planner import planner_policy
from armwise.contextual.planning.policy import Policy, equal_policy
from armwise.contextual.planning.setting import Setting
from armwise.core.arrays import Vector, as_amount, as_count
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# No study is planned for more people than this.
LARGEST = 10_000_000
# Nor is a size looked for beyond this.
SOUGHT = 1_000_000
# People used where a policy is only tried out, and the fewest steps that the paper's planner takes.
SKETCH = 2_000
# A plan is fitted to as many people as keep one pass over them to about this many multiplications.
EFFORT = 16_000_000
# Fewer columns than this make a pass no cheaper.
NARROW = 9
# Chances that differ between people are harder to audit, so they must save this share of the people as well.
PERSONAL = 0.05
# They are not tried on a pool with fewer people than this for each feature.
PER_FEATURE = 5
# They also widen the reweighted intervals, which lean on no model. Those count this much beside the goal.
REWEIGHTING = 0.25


@dataclass(frozen=True, eq=False)
class Protocol:
    """What the user asks of a plan. `capacity` is the places left per arm; `names` are for messages.

    Without a `floor`, the optimal method leaves each arm a fifth of its equal share, and the others nothing.
    With `focus`, arms that the outcomes in hand put clearly behind get fewer people, even if ū suffers.
    Fixed `shares` take the place of a method.
    """

    method: Literal["optimal", "planner", "equal"] = "optimal"
    floor: float | None = None
    capacity: Vector | None = None
    attrition: float = 0.0
    names: Sequence[str] | None = None
    focus: bool = False
    shares: Vector | None = None

    def __post_init__(self) -> None:
        if self.method not in ("optimal", "planner", "equal"):
            raise ArmwiseError(f'method must be "optimal", "planner" or "equal", not {self.method!r}.')
        if as_amount(self.attrition, "attrition") >= 1:
            raise ArmwiseError(f"attrition must be at least 0 and less than 1, not {self.attrition!r}.")

    def even(self, setting: Setting, size: int) -> Policy:
        """Equal randomisation, as far as the capacities allow; or the fixed shares."""
        if self.shares is not None:
            return self._fixed(setting, self.shares, size)
        floor = 0.0 if self.floor is None and self.method != "optimal" else self.floor
        return even_policy(setting.pool.available, size, floor, self.places(setting), self.names)

    def _fixed(self, setting: Setting, shares: Vector, size: int) -> Policy:
        policy, places = policy_of_shares(shares, equal_policy(len(shares))), self.places(setting)
        if np.isfinite(places).any():
            taken = size * policy.probabilities(setting.pool.take(slice(SKETCH))).mean(axis=0)
            if taken[arm := int(np.argmax(taken - places))] > places[arm] + 1e-6:
                raise ArmwiseError(
                    f'These shares give arm "{self.names[arm] if self.names else arm}" {taken[arm]:,.0f} of '
                    f"{size:,} people, but it has {places[arm]:,.0f} places. Change them, or its capacity."
                )
        return policy

    def places(self, setting: Setting) -> Vector:
        return as_capacity(self.capacity, setting.pool.arms)

    def largest(self, setting: Setting) -> int:
        """The most people for whom the capacities, the floor and eligibility can all be met."""
        self.even(setting, 1)

        def refused(size: int) -> bool:
            try:
                self.even(setting, size)
            except ArmwiseError:
                return True
            return False

        first = smallest(refused, 100, SOUGHT) if refused(SOUGHT) else None
        return SOUGHT if first is None else first - 1


@dataclass(frozen=True, eq=False)
class Plan:
    """`uncertainty` is ū after `size` more people. Equal randomisation does as well with `equal_needs`."""

    size: int
    policy: Policy
    shares: Vector
    uncertainty: float
    equal_needs: int
    equal_suffices: bool


@one_thread()
def make_plan(setting: Setting, protocol: Protocol, size: int, posterior: Posterior | None = None) -> Plan:
    """Plan for `size` more people. A `posterior` weights them by how open their best arm still is."""
    size = as_count(size, "size", least=1)
    if size > LARGEST:
        raise ArmwiseError(f"size is {size:,}, and a plan can be for at most {LARGEST:,} people.")
    people = max(SKETCH, EFFORT // (setting.pool.arms * max(setting.pool.values.shape[-1], NARROW) ** 2))
    goal = study_goal(setting.sample(people), size * (1 - protocol.attrition), posterior, protocol.focus)
    even, limits = protocol.even(setting, size), protocol.places(setting) / size
    policy, value = _choose(setting, protocol, goal, even, size)
    needs, suffices = size, policy is even and protocol.method == "optimal" and protocol.shares is None
    if protocol.shares is not None:
        needs = _equal_needs(goal, Protocol("equal").even(setting, size), value, size)
    elif policy is not even:
        policy, needs = within(policy, setting.pool, limits), _equal_needs(goal, even, value, size)
    whole = Goal.uncertainty(setting.pool, setting.pooled, goal.size)
    probabilities = policy.probabilities(setting.pool)
    shares = np.minimum(probabilities.mean(axis=0), limits)
    return Plan(size, policy, shares, whole.value(whole.after(probabilities)), needs, suffices)


def sketch_policy(
    setting: Setting, protocol: Protocol, size: int, posterior: Posterior | None = None
) -> Policy:
    """Much the same policy as `make_plan` gives, from a sample of the pool."""
    goal = study_goal(setting.sample(SKETCH), size * (1 - protocol.attrition), posterior, protocol.focus)
    return _choose(setting, protocol, goal, protocol.even(setting, size), size)[0]


def default_policy(goal: Goal, even: Policy, limits: Vector, focus: bool = False) -> tuple[Policy, float]:
    """The candidate that saves most people, net of what its complexity costs, and the goal's value then."""

    def scored(candidates: Candidates) -> Vector:
        scores = candidates.savings - REWEIGHTING * np.log(candidates.unevenness(goal.pool.available))
        scores[1:] -= PERSONAL
        return np.where(focus | (candidates.measures[1] >= 0), scores, -np.inf)

    candidates = Candidates.of(
        goal, even, limits, len(goal.pool) >= max(TINY, PER_FEATURE * goal.pool.dimension)
    )
    scores = scored(candidates)
    # What does not win on the people it was fitted to need not be tried on others.
    candidates = candidates.validated(
        goal, even, limits, personal=first_best(scores) > 0 and scores.max() >= WORTHWHILE
    )
    scores = scored(candidates)
    choice, value = first_best(scores), goal.value(goal.after(even.probabilities(goal.pool)))
    if scores[choice] < WORTHWHILE:
        return even, value
    return candidates.policy(choice), value * float(np.exp(-candidates.measures[0, choice]))


def _choose(
    setting: Setting, protocol: Protocol, goal: Goal, even: Policy, size: int
) -> tuple[Policy, float]:
    if protocol.shares is not None:
        protocol = replace(protocol, method="equal")
    if protocol.method == "optimal":
        return default_policy(goal, even, protocol.places(setting) / size, protocol.focus)
    policy = even if protocol.method == "equal" else _paper(setting, protocol, goal, even, size)
    return policy, goal.value(goal.after(policy.probabilities(goal.pool)))


def _paper(setting: Setting, protocol: Protocol, goal: Goal, even: Policy, size: int) -> Policy:
    if (protocol.places(setting) < size).any():
        raise ArmwiseError(
            "The paper's planner knows nothing of capacities. Use the optimal or the equal method."
        )
    steps = int(np.clip(size, SKETCH, 10 * SKETCH))
    offline = goal.pool.take(np.arange(steps) % len(goal.pool))
    return planner_policy(offline, setting.pooled, goal.size / steps, even)


def _equal_needs(goal: Goal, even: Policy, value: float, size: int) -> int:
    each = replace(goal, size=goal.size / size).added(even.probabilities(goal.pool))
    return (
        smallest(lambda people: goal.value(goal.start.plus(people * each)) <= value, size, 1000 * size)
        or 1000 * size
    )
