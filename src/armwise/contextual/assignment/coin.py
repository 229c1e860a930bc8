"""Give people arms: balanced within a call by dependent rounding, and across calls by a biased coin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.assignment.rounding import draw_arms
from armwise.contextual.features import Features, as_features, equal_shares, normalised
from armwise.contextual.inference.groups import sums_by
from armwise.contextual.planning.capacity import as_capacity
from armwise.contextual.planning.policy import Policy, above, softmax
from armwise.contextual.planning.prices import SLACK, prices
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.core.threads import one_thread

# An arm this many people behind has its odds multiplied by e. Uneven chances cost precision when the data are
# reweighted, so past SETTLED people in a stratum the coin eases off.
PATIENCE = 1.5
SETTLED = 40
# Arms with equal chances are drawn evenly, except that none may lead another by more than this many.
LEAD = 2
# The coin leaves an arm at least this share of its planned chance, so no draw can be foreseen.
KEPT = 0.25
# An open arm that the policy never chooses is still better than a full one.
LAST_RESORT = 1e-15


@dataclass(frozen=True, eq=False)
class Tally:
    """(strata, arms): the sum of the planned chances so far, and how many were given each arm."""

    planned: Matrix
    given: Matrix

    @classmethod
    def empty(cls, arms: int) -> "Tally":
        return cls(np.zeros((0, arms)), np.zeros((0, arms)))


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each person's arm, the (people, arms) `probabilities` it was drawn with, and those before the coin."""

    arms: Indices
    probabilities: Matrix
    planned: Matrix
    tally: Tally


@one_thread()
def assign(
    policy: Policy,
    features: Features | ArrayLike,
    rng: np.random.Generator,
    *,
    strata: Indices | None = None,
    tally: Tally | None = None,
    room: ArrayLike | None = None,
    clusters: Indices | None = None,
    names: Sequence[str] | None = None,
) -> Assignment:
    """Draw an arm for each person, or for each of their `clusters`, never filling more than an arm's `room`.

    `strata` and `clusters` are codes from 0, one per person. Pass the returned tally to the next call.
    """
    people = as_features(features, "features")
    room, tally = as_capacity(room, people.arms), tally or Tally.empty(people.arms)
    strata = _as_codes(
        np.zeros(len(people), dtype=np.int64) if strata is None else strata, "strata", len(people)
    )
    planned, members = policy.probabilities(people), np.arange(len(people))
    units = _Units(planned, people.available, strata, np.ones(len(people)))
    if clusters is not None:
        members = np.unique(_as_codes(clusters, "clusters", len(people)), return_inverse=True)[1]
        units = units.merged(members)
    drawn = _draw(policy, units, tally, room, rng)
    if drawn is None:
        scarce = [arm if names is None else names[arm] for arm in np.flatnonzero(room < len(people)).tolist()]
        raise ArmwiseError(
            f"These {len(people):,} people cannot all be placed: the arms open to them "
            f"({listing(scarce)}) have too few places left. Assign fewer people, or plan again with larger "
            "capacities."
        )
    return Assignment(drawn.arms[members], drawn.probabilities[members], drawn.planned[members], drawn.tally)


@dataclass(frozen=True, eq=False)
class _Units:
    """What is randomised: people, or clusters of `sizes` people."""

    planned: Matrix
    available: Mask
    strata: Indices
    sizes: Vector

    def take(self, rows: list[int]) -> "_Units":
        return _Units(self.planned[rows], self.available[rows], self.strata[rows], self.sizes[rows])

    def merged(self, members: Indices) -> "_Units":
        """A cluster gets its members' mean chances, on the arms that are open to them all."""
        _, firsts, sizes = np.unique(members, return_index=True, return_counts=True)
        available = sums_by(members, self.available.astype(float), len(sizes)) == sizes[:, None]
        if not available.any(axis=1).all():
            person = firsts[np.argmin(available.any(axis=1))] + 1
            raise ArmwiseError(
                f"In the cluster of person number {person:,} of these, no arm is open to everyone, and a "
                "cluster gets one arm. Change who is eligible, or leave someone out."
            )
        planned = sums_by(members, self.planned, len(sizes)) / sizes[:, None] * available
        planned += np.maximum(1 - planned.sum(axis=1, keepdims=True), 0.0) * equal_shares(available)
        return _Units(planned, available, self.strata[firsts], sizes.astype(float))


def _draw(
    policy: Policy, units: _Units, tally: Tally, room: Vector, rng: np.random.Generator
) -> Assignment | None:
    count = max(len(tally.planned), units.strata.max(initial=-1) + 1)
    padding = np.zeros((count - len(tally.planned), len(room)))
    tally = Tally(np.vstack([tally.planned, padding]), np.vstack([tally.given, padding]))
    if (room < units.sizes.sum()).any() and np.ptp(units.sizes):
        return _draw_in_turn(policy, units, tally, room, rng)
    places, floors = np.floor(room / units.sizes.max(initial=1.0)), policy.lowest(units.available)
    # Ration first too, or the coin would chase for ever an arm that is behind because it is full.
    fitting = _rationed(units.planned, np.minimum(floors, units.planned), units.available, places)
    if fitting is None:
        return None
    expected, lowest = sums_by(units.strata, fitting, count), np.clip(floors, KEPT * fitting, fitting)
    tilted = _tilted(fitting, units.strata, lowest, tally, expected)
    alike = _alike(fitting, units.strata, tally, expected)[units.strata, None]
    tilted = np.where(alike, _within_lead(tally, expected)[units.strata], tilted)
    probabilities = _rationed(tilted, np.where(alike, 0.0, lowest), units.available, places)
    if probabilities is None:
        return None
    arms = draw_arms(probabilities, units.strata, rng)
    # An expected total may pass a limit by a rounding error, and then once in a great while so does the draw.
    while (np.bincount(arms, minlength=len(room)) > places).any():
        arms = draw_arms(probabilities, units.strata, rng)
    if probabilities is tilted:
        # The rule treats these arms alike, so over all possible histories the chances are as planned.
        probabilities = np.where(alike, fitting, probabilities)
    given = np.bincount(units.strata * len(room) + arms, minlength=expected.size).reshape(expected.shape)
    return Assignment(arms, probabilities, fitting, Tally(tally.planned + expected, tally.given + given))


def _draw_in_turn(
    policy: Policy, units: _Units, tally: Tally, room: Vector, rng: np.random.Generator
) -> Assignment | None:
    """Clusters of unequal size go one at a time, largest first, among the arms that can still hold them."""
    arms, probabilities = np.empty(len(units.sizes), dtype=np.int64), np.empty_like(units.planned)
    room, planned = room.copy(), np.empty_like(probabilities)
    for unit in np.lexsort([rng.random(len(arms)), -units.sizes, units.available.sum(axis=1)]).tolist():
        drawn = _draw(policy, units.take([unit]), tally, room, rng)
        if drawn is None:
            return None
        arms[unit], probabilities[unit], tally = drawn.arms[0], drawn.probabilities[0], drawn.tally
        planned[unit] = drawn.planned[0]
        room[arms[unit]] -= units.sizes[unit]
    return Assignment(arms, probabilities, planned, tally)


def _alike(planned: Matrix, strata: Indices, tally: Tally, expected: Matrix) -> Mask:
    """The strata in which everyone, now and before, has had equal chances of the arms now open."""
    used = expected > 0
    uneven = np.abs(planned - equal_shares(used[strata])).max(axis=1) > 1e-9
    before = np.where(used, tally.planned, tally.planned.max(axis=1, keepdims=True, where=used, initial=0))
    alike: Mask = (np.bincount(strata, uneven, len(used)) == 0) & (np.ptp(before, axis=1) < 1e-6)
    return alike


def _within_lead(tally: Tally, expected: Matrix) -> Matrix:
    """(strata, arms): the most even chances that keep totals within LEAD (Soares and Wu's big stick)."""
    used, coming = expected > 0, np.rint(expected.sum(axis=1, keepdims=True))
    given, arms = tally.given * used, np.maximum(used.sum(axis=1, keepdims=True), 1)
    fewest = given.min(axis=1, keepdims=True, where=used, initial=given.max(initial=0))
    room = np.maximum(
        np.maximum(fewest + LEAD, (given.sum(axis=1, keepdims=True) + coming) / arms) - given, 0
    )
    # One person for each arm with room, and the rest in proportion to the room left.
    first = np.minimum(room * used, 1)
    rest, placed = room * used - first, np.minimum(coming, first.sum(axis=1, keepdims=True))
    return normalised(placed * normalised(first) + (coming - placed) * normalised(rest))


def _tilted(planned: Matrix, strata: Indices, lowest: Matrix, tally: Tally, expected: Matrix) -> Matrix:
    """Lean toward the arms that are behind in each stratum. A large batch makes up the whole shortfall."""
    behind = tally.planned - tally.given
    if np.abs(behind).max(initial=0.0) < 1e-9:
        return planned
    patience = PATIENCE * np.sqrt(np.maximum(tally.given.sum(axis=1, keepdims=True) / SETTLED, 1.0))
    leaning = planned * np.exp(np.clip(behind / (patience + expected), -5, 5))[strata]
    return above(lowest, normalised(np.maximum(normalised(leaning) - lowest, 0.0)))


def _rationed(probabilities: Matrix, lowest: Matrix, available: Mask, places: Vector) -> Matrix | None:
    """The nearest chances whose expected totals fit. Floors hold if they can, and give way if they must."""
    if (probabilities.sum(axis=0) <= places + SLACK * len(available) * (places > 0)).all():
        return probabilities
    available = available & (places > 0)
    if places.sum() < len(available) or not available.any(axis=1).all():
        return None
    for floors in (lowest * (lowest.sum(axis=0) < places), np.zeros_like(lowest)):
        spare = np.maximum(probabilities - floors, 0.0) + LAST_RESORT
        scores = np.asfortranarray(np.where(available, np.log(spare), -np.inf))
        price = prices(scores, np.maximum(1 - floors.sum(axis=1), 0.0), places - floors.sum(axis=0))
        if price is not None:
            return above(floors, softmax(scores - price))
    return None


def _as_codes(codes: Indices, name: str, people: int) -> Indices:
    codes = np.asarray(codes)
    if codes.shape != (people,) or codes.dtype.kind not in "iu" or codes.min(initial=0) < 0:
        raise ArmwiseError(f"{name} must be {people:,} whole numbers from 0 up, one for each person.")
    return codes.astype(np.int64)
