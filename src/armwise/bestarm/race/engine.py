"""The race as an `Engine`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from armwise.bestarm.engine import Goal, Proposal, Task, Verdict
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.planning import steps
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.proof import ending
from armwise.bestarm.race.proof.format1 import Wealth
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.standings import Standings, standings
from armwise.core.errors import ArmwiseError
from armwise.core.observations import Observations

MOST_PAIRS = 2_000_000  # Of a pick and another item, when several are sought.


@dataclass(frozen=True)
class RaceEngine:
    """`wealth` is kept only for a search that is judged as it was in format 1."""

    supports: ClassVar[frozenset[str]] = frozenset(
        {"tolerance", "method", "noise", "totals", "per_sheet", "control", "top", "shares", "covariates"}
        | {"require", "min_periods", "trust_model", "new_items", "model"}
    )

    evidence: Evidence
    wealth: Wealth | None = None

    @classmethod
    def begin(cls, task: Task) -> Self:
        problem = Problem.of(task)
        _refuse_conflicts(task.goal, len(problem.entrants))
        return cls(Evidence(problem), None if task.goal.checked else Wealth.opening(problem))

    @property
    def task(self) -> Task:
        return self.evidence.problem.task

    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        return steps.next_round(self.evidence, rng, size, funds).proposal

    def commit(self, round: Proposal) -> Self:
        return self

    def settle(self, round: Proposal, results: Observations) -> Self:
        evidence = self.evidence.settling(Round.of(round, len(self.task.probes)), results)
        return type(self)(evidence, self.wealth and self.wealth.settled(evidence, round))

    def observe(self, results: Observations) -> Self:
        evidence = self.evidence.observing(results)
        return self if evidence is self.evidence else type(self)(evidence, self.wealth)

    def amend(self, task: Task) -> Self:
        before = self.evidence.problem
        problem = Problem.of(task, before)
        return type(self)(
            replace(self.evidence, problem=problem), self.wealth and self.wealth.amended(before, problem)
        )

    @property
    def reason(self) -> str | None:
        return self.verdict.reason

    @cached_property
    def verdict(self) -> Verdict:
        return self.wealth.verdict(self.evidence) if self.wealth else ending.verdict(self.evidence)

    def summarise(self, size: int | None = None) -> Standings:
        return self._standings

    @cached_property
    def outline(self) -> Standings:
        """The standings without their forecast, for a history."""
        return self._standings if self.wealth else standings(self.evidence, forecast=False)

    @cached_property
    def _standings(self) -> Standings:
        return self.wealth.standings(self.evidence) if self.wealth else standings(self.evidence)


def _refuse_conflicts(goal: Goal, items: int) -> None:
    given = {
        "--control": goal.control is not None,
        "--top": goal.top > 1,
        "--require": bool(goal.requirements),
        "--covariates": bool(goal.covariates),
        "--shares": goal.shares is not None,
    }
    if goal.method == "rage" and (option := next(filter(given.__getitem__, given), None)):
        raise ArmwiseError(
            f"--method rage is the paper's method, which has no {option}. Leave one of them out."
        )
    if goal.top > 1 and goal.control is not None:
        raise ArmwiseError(
            "--control asks for one item to replace it, and --top for several. Leave one of them out."
        )
    if goal.top * items > MOST_PAIRS:
        raise ArmwiseError(
            f"The best {goal.top:,} of {items:,} items need {goal.top * items:,} comparisons, and the "
            f"limit is {MOST_PAIRS:,}. Give a smaller --top, or fewer items."
        )
