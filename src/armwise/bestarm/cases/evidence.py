"""What the bets and the cells prove: who meets the requirements, and who is beaten by the leaders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armwise.bestarm.cases.bets import Bets
from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.claims import Claim, claims_of, range_of
from armwise.bestarm.engine import Goal
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# Means that differ by less than this share of their size differ only by rounding.
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Evidence:
    """A *shortfall* is the log wealth that a claim still lacks: 0 or less once it is shown."""

    goal: Goal
    allowed: Mask
    cells: Cells
    bets: Bets
    dropped: int
    """Items that were dropped while they might still have won."""

    @cached_property
    def claims(self) -> list[Claim]:
        return claims_of(self.goal)

    @cached_property
    def outcomes(self) -> list[int]:
        """Those that bear on the answer."""
        return sorted({claim.outcome for claim in self.claims})

    @cached_property
    def ranges(self) -> Matrix:
        """(outcomes, 2): what a cell can hold."""
        return np.array(list(map(range_of, self.goal.outcomes, self.cells.values.T)), dtype=float)

    def bounds(self, outcome: int) -> tuple[Vector, Vector]:
        """The least and the most that each mean can be."""
        return self.cells.mean_bounds(outcome, *self.ranges[outcome])

    @cached_property
    def merit_bounds(self) -> tuple[Vector, Vector]:
        """The same for the objective, turned so that higher is better."""
        lower, upper = self.bounds(0)
        return (-upper, -lower) if self.goal.outcome.minimize else (lower, upper)

    @cached_property
    def _payoffs(self) -> tuple[Vector, Vector]:
        logs, stakes = self.bets.payoffs(self.cells, self.claims, self.ranges)
        return logs, stakes * self.goal.cases

    @property
    def guards_control(self) -> bool:
        """Whether beating the control is more than follows from being the best."""
        return self.goal.control is not None and self.goal.top == 1 and self.goal.tolerance > 0

    def threshold(self, claim: Claim) -> float:
        """The log wealth that shows a claim. Each kind of error has an equal share of the risk."""
        goal = self.goal
        kinds = 1 + self.guards_control + 2 * bool(goal.requirements)
        ways = {
            "beaten": goal.top**2 * (1 + self.dropped),
            "fails": goal.top * len(goal.requirements) * (1 + self.dropped),
            "passes": len(self.allowed),
        }
        return float(np.log(kinds * ways[claim.kind] / (1 - goal.confidence)))

    @cached_property
    def requirement_shortfalls(self) -> Matrix:
        """(fails or passes, requirements, items). The control stays whatever it fails, so it passes."""
        bets, (logs, stakes), size = self.bets, self._payoffs, len(self.allowed)
        rows = []
        for number, claim in list(enumerate(self.claims))[self.goal.top :]:
            mine = bets.claims == number
            wealth = np.bincount(bets.items[mine], (logs - stakes * claim.limit)[mine], size)
            lower, upper = self.bounds(claim.outcome)
            # A mean that is exactly at the limit passes.
            margin = rounding(lower, upper) * (1 if claim.kind == "fails" else -1)
            certain = claim.least(lower, upper, self.goal.control) > margin
            rows.append(np.where(certain, -np.inf, self.threshold(claim) - wealth))
        shortfalls = np.reshape(rows, (2, len(self.goal.requirements), size))
        if self.goal.control is not None:
            shortfalls[:, :, self.goal.control] = [[np.inf], [-np.inf]]
        return shortfalls

    @cached_property
    def fails(self) -> Mask:
        return np.asarray((self.requirement_shortfalls[0] <= 0).any(axis=0))

    @cached_property
    def passes(self) -> Mask:
        return np.asarray((self.requirement_shortfalls[1] <= 0).all(axis=0) & self.allowed)

    @cached_property
    def margins(self) -> Vector:
        """By how much each item may exceed a leader: the tolerance, but the control must be beaten."""
        margins = np.full(len(self.allowed), self.goal.tolerance)
        if self.guards_control:
            margins[self.goal.control] = 0.0
        return margins

    def shortfalls(self, leaders: Indices) -> Matrix:
        """(leaders, items): for the claim that the item exceeds the leader by no more than its margin."""
        bets, (logs, stakes), size = self.bets, self._payoffs, len(self.allowed)
        lower, upper = self.merit_bounds
        control, margins, rows = self.goal.control, self.margins, []
        # If the item is the best that passes, it is no worse than any rival that passes.
        outranked = self.passes[bets.rivals] & (self.goal.top == 1)
        if self.guards_control:
            outranked &= bets.items != control
        for place, leader in enumerate(leaders):
            # If the claim is false, the item leads each earlier rival by at least this.
            lead = margins[bets.items] + np.where(
                bets.rivals == leader, 0, lower[leader] - upper[bets.rivals]
            )
            earned = np.where(
                outranked | (lead >= 0), logs + stakes * np.maximum(lead, 0), np.minimum(logs, 0)
            )
            wealth = np.bincount(bets.items[bets.claims == place], earned[bets.claims == place], size)
            slack = lower[leader] + margins - upper
            certain = slack >= -rounding(lower, upper)
            if control is not None and self.goal.top == 1:
                certain[control] = slack[control] > rounding(lower, upper)
            rows.append(np.where(certain, -np.inf, self.threshold(self.claims[0]) - wealth))
        return np.reshape(rows, (len(leaders), size))

    def standing(self, leaders: Indices) -> Mask:
        """The leaders, and the items that may yet displace one."""
        beaten = (self.shortfalls(leaders) <= 0).all(axis=0) & (len(leaders) == self.goal.top)
        standing = self.allowed & ~self.fails & ~beaten
        standing[leaders] = True
        return standing

    def certifies(self, leaders: Indices) -> bool:
        """Whether these are the answer. They are fewer than were asked for if all the rest fail."""
        return bool(self.passes[leaders].all() and self.standing(leaders).sum() == len(leaders))


def rounding(lower: Vector, upper: Vector) -> float:
    ends = np.abs(np.append(lower, upper))
    return ROUNDING * float(ends[np.isfinite(ends)].max(initial=0)) + np.finfo(float).tiny.item()
