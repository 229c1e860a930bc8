"""What a certificate has to show, each as a claim that a mean over the cases exceeds a limit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from armwise.bestarm.engine import Goal
from armwise.core.arrays import Vector
from armwise.core.outcomes import Outcome, zero_or_one


@dataclass(frozen=True)
class Claim:
    """`own` × an item's mean + `other` × a rival's mean > `limit`, for one outcome."""

    kind: Literal["beaten", "fails", "passes"]
    outcome: int
    own: float
    other: float
    limit: float = 0.0

    def excess(self, means: Vector, rival: float) -> Vector:
        return self.own * means + (self.other and self.other * rival) - self.limit

    def least(self, lower: Vector, upper: Vector, rival: int | None) -> Vector:
        """The least excess that these bounds on the means allow."""
        theirs = 0.0 if rival is None else (lower if self.other > 0 else upper)[rival]
        return self.excess(lower if self.own > 0 else upper, theirs)


def claims_of(goal: Goal) -> list[Claim]:
    """That an item is beaten, for each place in the top; then that it fails, and passes, each requirement."""
    sign = goal.outcome.sign
    claims = [Claim("beaten", 0, -sign, sign)] * goal.top
    kinds: tuple[tuple[Literal["fails", "passes"], int], ...] = (("fails", -1), ("passes", 1))
    for kind, turn in kinds:
        for need in goal.requirements:
            side = turn * need.sign
            claims.append(Claim(kind, need.outcome, side, -side * need.control, side * need.limit))
    return claims


def range_of(outcome: Outcome, seen: Vector) -> tuple[float, float]:
    """What a cell can hold. An outcome that was given no range is taken to be 0 or 1, or not to be negative,
    for as long as every result is. Bets that relied on that are void once one is not."""
    if outcome.bounds is not None:
        return outcome.bounds
    seen = seen[~np.isnan(seen)]
    if len(seen) and zero_or_one(seen) and np.ptp(seen):
        return 0.0, 1.0
    return 0.0 if (seen >= 0).all() else -np.inf, np.inf


def least_of(weight: float, low: float, high: float) -> float:
    """The least that `weight` × a value in this range can be."""
    return weight and weight * (low if weight > 0 else high)
