"""The screen as an `Engine`. It refits its models whenever it is asked, so the results are all its state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.dealing import affords
from armwise.bestarm.engine import Proposal, Task, Verdict
from armwise.bestarm.screen.appraisal import Appraisal, appraisal
from armwise.bestarm.screen.batch import choose
from armwise.bestarm.screen.filling import Order
from armwise.bestarm.screen.picking import rank
from armwise.bestarm.screen.situation import Situation
from armwise.core.arrays import Matrix
from armwise.core.observations import EARLIER, SUPERSEDED, Observations
from armwise.core.threads import one_thread

USUAL_SHEETS = 4
LARGEST_USUAL_SHEET = 384
MOST_STEPS = 1536  # that a sheet is filled in
PARTS = 96  # the same under totals, where each item on a sheet is a variant to set up
RUNNERS_UP = 4


@dataclass(frozen=True)
class ScreenEngine:
    supports: ClassVar[frozenset[str]] = frozenset(
        {"totals", "per_sheet", "objectives", "require", "new_items"}
    )

    task: Task
    results: Observations
    steps: int | None = None

    @classmethod
    def begin(cls, task: Task) -> Self:
        return cls(task, Observations.none(len(task.goal.outcomes)))

    @one_thread()
    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        return choose(Situation(self.task, self.results, planning=True), self._order(size, funds), rng)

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
        if items.complete and items.allowed.sum() == 1:
            return "budget"
        spent = (results.counts * (results.sources != EARLIER)) @ items.costs[results.points]
        funds = (self.task.goal.budget or np.inf) - spent
        if results.pending.any() or affords(items.costs.max(initial=1), funds):
            return None
        return None if affords(self.situation.least_cost, funds) else "budget"

    @cached_property
    def verdict(self) -> Verdict:
        """In an open space, the best of the points that have a row."""
        with one_thread():
            ranking = rank(self.situation, 2)
        rows = np.append(ranking.leaders.rows if ranking else [], [*self.situation.candidates[:1], 0])
        return Verdict(int(rows[rows >= 0][0]), False, self.reason)

    @one_thread()
    def summarise(
        self,
        size: int | None,
        top: int = 1 + RUNNERS_UP,
        level: float | None = None,
        rng: np.random.Generator | None = None,
    ) -> Appraisal | None:
        """The findings, which by default change only when the results do."""
        goal, order = self.task.goal, self._order(size, np.inf)
        return appraisal(
            self.situation, order, rng or np.random.default_rng(0), top, level or goal.confidence
        )

    @one_thread()
    def predict(self, settings: Matrix) -> NDArray[np.float64]:
        """(outcomes, 3, points): the true values' means, lower and upper limits."""
        return self.situation.predict(settings, self.task.goal.confidence)

    @cached_property
    def situation(self) -> Situation:
        return Situation(self.task, self.results)

    @property
    def usual_size(self) -> int:
        """A part of the budget that leaves a few chances to learn."""
        goal, costs = self.task.goal, self.task.items.costs
        size = int(np.ceil((goal.budget or 0) / (costs.mean() if len(costs) else 1) / USUAL_SHEETS))
        return size if goal.totals else min(size, LARGEST_USUAL_SHEET)

    def _order(self, size: int | None, funds: float) -> Order:
        size, steps = size or self.usual_size, self.steps or (PARTS if self.task.goal.totals else MOST_STEPS)
        # The margin lets 0.3 buy three runs at 0.1, despite rounding.
        return Order(size, funds * (1 + 1e-9), min(size, steps))
