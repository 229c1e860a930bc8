"""The search as the model sees it: who leads, and how near each item is to changing the answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.claims import Claim
from armwise.bestarm.cases.evidence import Evidence, rounding
from armwise.bestarm.cases.model import Model, fit
from armwise.bestarm.engine import Goal
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# A leader is displaced only by an item that is ahead of it by this many of that item's standard errors.
LOYALTY = 0.5
# An item is clearly ahead of a leader at this many of the leader's standard errors.
CLEARLY = 2.0
# An item is set aside once it has failed this many times as often as it has not, counting one success more.
BROKEN = 20


@dataclass(frozen=True, eq=False)
class Outlook:
    evidence: Evidence
    models: dict[int, Model]
    costs: Vector
    previous: Indices
    """The leaders of the latest round."""
    round: int
    """How many rounds there have been."""
    age: int
    """How many of them came after the latest amendment."""

    @property
    def goal(self) -> Goal:
        return self.evidence.goal

    @property
    def cells(self) -> Cells:
        return self.evidence.cells

    def model(self, outcome: int) -> Model:
        """One that steers nothing is fitted only when it is asked for."""
        return self.models.get(outcome) or fit(self.cells, outcome, None)

    @cached_property
    def broken(self) -> Mask:
        """Items that nearly always fail. They still stand in the way of a certificate."""
        cells = self.cells
        tries, known = (
            np.bincount(cells.items, counts, len(self.costs))
            for counts in (cells.tries, ~np.isnan(cells.values[:, 0]))
        )
        return np.asarray(tries - known >= BROKEN * (known + 1))

    @cached_property
    def eligible(self) -> Mask:
        return np.asarray(self.evidence.allowed & (self.safety >= 0) & ~self.broken)

    @cached_property
    def merits(self) -> Vector:
        """The estimated means of the objective, turned so that higher is better."""
        return np.clip(self.goal.outcome.sign * self.models[0].means, *self.evidence.merit_bounds)

    @property
    def sds(self) -> Vector:
        return self.models[0].sds

    def excess(self, claim: Claim, rival: int | None) -> tuple[Vector, Vector]:
        """By how much each item is expected to bear a claim out, and the sd of that."""
        model = self.models[claim.outcome]
        mean, sd = (0.0, 0.0) if rival is None else (model.means[rival], model.sds[rival])
        return claim.excess(model.means, mean), np.hypot(model.sds, claim.other * sd) + 1e-9 * model.span

    @cached_property
    def safety(self) -> Vector:
        """By how many standard errors each item seems to meet its tightest requirement."""
        safety = np.full(len(self.costs), np.inf)
        for claim in self.evidence.claims:
            if claim.kind == "passes":
                safety = np.minimum(safety, np.divide(*self.excess(claim, self.goal.control)))
        return np.where(self.evidence.fails, -np.inf, np.where(self.evidence.passes, np.inf, safety))

    def best(self, scores: Vector) -> Indices:
        """The top by these scores, of the items that seem to meet the requirements."""
        scores, control = scores.copy(), self.goal.control
        if control is not None and self.goal.top == 1:
            # Below half the tolerance it is easier to keep the control than to show that it is beaten.
            scores[control] += self.goal.tolerance / 2 + rounding(*self.evidence.merit_bounds)
        eligible = np.flatnonzero(self.eligible)
        return eligible[np.argsort(-scores[eligible], kind="stable")[: self.goal.top]]

    @cached_property
    def leaders(self) -> Indices:
        """The rivals for the next bets. One that stays keeps its place, since wealth is kept by place."""
        new = ~np.isin(np.arange(len(self.costs)), self.previous)
        # The more that has been spent on the leaders, the more is lost by changing them.
        invested = self.cells.claimed[self.previous].min(initial=self.goal.cases) / self.goal.cases
        slack = self.goal.tolerance / (1 + self.evidence.guards_control)
        best = self.best(self.merits - new * (LOYALTY * self.sds + invested * slack))
        leaders = np.full(len(best), -1)
        kept = np.flatnonzero(np.isin(self.previous[: len(best)], best))
        leaders[kept] = self.previous[kept]
        leaders[leaders < 0] = best[~np.isin(best, leaders)]
        return leaders

    @cached_property
    def standing(self) -> Mask:
        return self.evidence.standing(self.leaders)

    @cached_property
    def leading(self) -> Mask:
        return np.isin(np.arange(len(self.costs)), self.leaders)

    @cached_property
    def ahead(self) -> Mask:
        """The items that would clearly displace a leader, if they met the requirements."""
        reach = (self.merits + CLEARLY * self.sds)[self.leaders]
        return np.asarray(self.merits > (reach.min() if len(reach) == self.goal.top else np.inf))

    @cached_property
    def shortfalls(self) -> Matrix:
        """(claims, items). Nobody can be beaten for a place that has no leader."""
        beaten = np.full((self.goal.top, len(self.costs)), np.inf)
        beaten[: len(self.leaders)] = self.evidence.shortfalls(self.leaders)
        return np.vstack([beaten, *self.evidence.requirement_shortfalls])

    @cached_property
    def distances(self) -> Vector:
        """How many of its standard errors each item is from entering the answer, or from leaving it."""
        merits, best, sds = self.merits, self.best(self.merits), self.sds + 1e-9 * self.models[0].span
        others = self.eligible.copy()
        others[best] = False
        last = merits[best].min() if len(best) == self.goal.top else -np.inf
        distances = np.hypot(np.maximum(last - merits, 0) / sds, np.minimum(self.safety, 0))
        lead = (merits - merits[others].max(initial=-np.inf)) / sds
        distances[best] = np.minimum(np.abs(lead), self.safety)[best]
        if len(self.anchors) > len(self.leaders):  # The control sets a requirement's limit.
            distances[self.goal.control] = np.abs(self.safety[self.standing]).min()
        return distances

    @cached_property
    def anchors(self) -> Indices:
        """The items that others are compared with."""
        relative = any(need.control for need in self.goal.requirements)
        return np.union1d(self.leaders, [self.goal.control or 0] * relative).astype(np.int64)

    @cached_property
    def unsettled(self) -> Mask:
        """The working items of which something is still to be shown."""
        return np.asarray(self.standing & ~self.broken & ~(self.leading & self.evidence.passes))

    @cached_property
    def wanted(self) -> Mask:
        """The items whose runs can still bear on the answer."""
        wanted = self.unsettled.copy()
        wanted[self.anchors] |= wanted.any()
        return np.asarray(wanted & ~self.broken)
