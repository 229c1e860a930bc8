"""The screen as an `Engine`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from armwise.bestarm.dealing import affords
from armwise.bestarm.engine import Proposal, Task, Verdict
from armwise.bestarm.screen.appraisal import Appraisal, appraise, pick
from armwise.bestarm.screen.batch import allot
from armwise.bestarm.screen.shortlist import Situation
from armwise.bestarm.screen.space import MOST_STEPS, Runs, Space
from armwise.core.observations import EARLIER, SUPERSEDED, Observations

USUAL_SHEETS = 4
LARGEST_USUAL_SHEET = 384
# Under totals each item on a sheet is a variant to set up, so the count is dealt in this many parts.
PARTS = 96
RUNNERS_UP = 4


@dataclass(frozen=True)
class ScreenEngine:
    supports: ClassVar[frozenset[str]] = frozenset({"totals", "per_sheet", "objectives", "require"})

    task: Task
    results: Observations

    @classmethod
    def begin(cls, task: Task) -> Self:
        return cls(task, Observations.none(len(task.goal.outcomes)))

    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        return Proposal.of(allot(self.space, self.runs, size or self.usual_size, rng, funds))

    def commit(self, round: Proposal) -> Self:
        return self

    def settle(self, round: Proposal, results: Observations) -> Self:
        return self.observe(results)

    def observe(self, results: Observations) -> Self:
        return replace(
            self, results=Observations.joined([self.results, results[results.states != SUPERSEDED]])
        )

    def amend(self, task: Task) -> Self:
        return replace(self, task=task)

    @cached_property
    def reason(self) -> str | None:
        """The budget has gone on results that are all back, or what is left buys nothing that works."""
        results, items = self.results, self.task.items
        if items.allowed.sum() == 1:
            return "budget"
        spent = (results.counts * (results.sources != EARLIER)) @ items.costs[results.points]
        funds = (self.task.goal.budget or np.inf) - spent
        if results.pending.any() or affords(items.costs.max(), funds):
            return None
        return None if affords(Situation(self.space, self.runs).least_cost, funds) else "budget"

    @cached_property
    def verdict(self) -> Verdict:
        best = pick(self.space, self.runs)
        return Verdict(int(self.task.items.allowed.argmax()) if best is None else best, False, self.reason)

    def summarise(self, size: int | None) -> Appraisal | None:
        """Findings in which higher is better. They change only when the results do."""
        rng, level = np.random.default_rng(0), self.task.goal.confidence
        return appraise(self.space, self.runs, size or self.usual_size, rng, 1 + RUNNERS_UP, level)

    @property
    def usual_size(self) -> int:
        """A part of the budget that leaves a few chances to learn."""
        goal = self.task.goal
        size = int(np.ceil((goal.budget or 0) / self.task.items.costs.mean() / USUAL_SHEETS))
        return size if goal.totals else min(size, LARGEST_USUAL_SHEET)

    @cached_property
    def space(self) -> Space:
        goal, items = self.task.goal, self.task.items
        bounds = goal.outcome.bounds
        return Space(
            items.points,
            numeric=items.numeric,
            descriptors={
                place: factor.descriptors
                for place, factor in enumerate(items.factors)
                if factor.descriptors is not None
            },
            costs=items.costs,
            per_sheet=self.task.per_sheet,
            binary=goal.outcome.binary,
            dropped=np.flatnonzero(~items.allowed).tolist(),
            steps=PARTS if goal.totals else MOST_STEPS,
            highest=goal.outcome.oriented(np.array(bounds)).max() if bounds else None,
        )

    @cached_property
    def runs(self) -> Runs:
        rows = self.results[np.lexsort((self.results.sheets, self.results.sources))]
        outcomes = self.task.goal.outcome.oriented(rows.means[:, 0])
        settings = self.task.items.points[rows.points]
        return Runs(settings, outcomes, rows.sheets, rows.failed, rows.counts, rows.sds[:, 0])
