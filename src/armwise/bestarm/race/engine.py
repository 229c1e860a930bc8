"""The race as an `Engine`."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.engine import Proposal, Task, Verdict
from armwise.bestarm.race import ending, evidence, steps
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.noise import NoiseOption
from armwise.bestarm.race.problem import Problem, pose
from armwise.bestarm.race.rounds import Bets, Round
from armwise.bestarm.race.sheets import Sheet, least_skew
from armwise.bestarm.race.standings import Standings, standings
from armwise.core.observations import EARLIER, Observations
from armwise.core.outcomes import Outcome


@dataclass(frozen=True)
class RaceEngine:
    supports: ClassVar[frozenset[str]] = frozenset(
        {"tolerance", "method", "noise", "totals", "per_sheet", "control", "top", "shares", "covariates"}
        | {"require", "min_periods", "model"}
    )

    task: Task
    evidence: Evidence

    @classmethod
    def begin(cls, task: Task) -> Self:
        goal = task.goal
        items, probes = task.terms or (len(task.items), None)
        problem = pose(
            items,
            probes,
            delta=1 - goal.confidence,
            noise=_noise(goal.outcome),
            tolerance=goal.tolerance,
            budget=goal.budget,
            method=goal.method,
            costs=task.probes.costs,
            minimize=goal.outcome.minimize,
            check=task.terms is not None,
        )
        return cls(task, evidence.begin(problem)).amend(task)

    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        pending = max(self.evidence.funds - funds, 0.0) if funds < np.inf else 0.0
        round = steps.next_round(self.evidence, rng, size, pending)
        return Proposal.of(round.counts, _plan(round))

    def commit(self, round: Proposal) -> Self:
        return self

    def settle(self, round: Proposal, results: Observations) -> Self:
        if self.task.groups is not None and not self.task.goal.totals:
            # An intercept for each sheet would swallow the effect of a setting held within sheets.
            results = results.marked(sheets=results.sheets.min())
        bets = _round(round, len(self.task.probes))
        return replace(self, evidence=steps.settle(self.evidence, bets, self._sheets(results)))

    def observe(self, results: Observations) -> Self:
        results = results[results.measured | results.failed]
        if not len(results):
            return self
        spend = bool(results.sources[0] != EARLIER)
        return replace(self, evidence=evidence.observe(self.evidence, self._sheets(results), spend))

    def amend(self, task: Task) -> Self:
        goal, dropped = task.goal, np.flatnonzero(~task.items.allowed).tolist()
        changed = evidence.amend(self.evidence, goal.tolerance, goal.budget, dropped, _noise(goal.outcome))
        return type(self)(task, changed)

    @property
    def reason(self) -> str | None:
        return self.verdict.reason

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(**vars(ending.verdict(self.evidence)))

    def summarise(self, size: int | None = None) -> Standings:
        return self._standings

    @cached_property
    def _standings(self) -> Standings:
        return standings(self.evidence)

    def _sheets(self, results: Observations) -> list[Sheet]:
        """Blank runs count as failed, so that selective blanks are noticed."""
        size, totals = len(self.task.probes), self.task.goal.totals
        cells = results.outcome(0)
        cells = cells.pooled(cells.sheets, cells.points)
        lost, sheets = results[~results.measured], []
        for label in np.unique(results.sheets):
            own, failed = cells[cells.sheets == label], lost.per_point(size, lost.sheets == label)
            skews = least_skew(own.means[:, 0], own.sds[:, 0]) * (totals and (cells.means >= 0).all())
            guessed = np.nan_to_num(skews * own.squares[:, 0] ** 1.5 / np.sqrt(own.counts))
            cubes = np.where(np.isnan(own.cubes[:, 0]), guessed, own.cubes[:, 0])
            probes = np.union1d(own.points, np.flatnonzero(failed))
            table = np.zeros((4, len(probes)))
            table[:, probes.searchsorted(own.points)] = own.counts, own.means[:, 0], own.squares[:, 0], cubes
            counts, means, squares, cubes = table
            named = None if totals or results.sources[0] == EARLIER else int(label)
            sheets.append(Sheet(size, probes, counts, means, squares, cubes, failed[probes], named))
        return sheets


def observations(sheet: Sheet) -> Observations:
    counts, nothing = np.r_[sheet.counts, sheet.failed], np.full(len(sheet.probes), np.nan)
    means, squares, cubes = (np.r_[part, nothing] for part in (sheet.means, sheet.squares, sheet.cubes))
    rows = Observations.of(np.tile(sheet.probes, 2), means, counts=counts, squares=squares, cubes=cubes)
    return rows[counts > 0]


def outcome_of(problem: Problem) -> Outcome:
    noise, outcome = (
        problem.noise,
        Outcome("outcome", aim="max" if problem.sign > 0 else "min", sd=problem.noise.sd),
    )
    if noise.binary:
        return replace(outcome, family="binary", declared=True)
    return replace(outcome, family="bounded", declared=True, limits=noise.bounds) if noise.bounds else outcome


def _noise(outcome: Outcome) -> NoiseOption:
    return "binary" if outcome.binary and outcome.declared else outcome.limits or outcome.sd


def _plan(round: Round) -> dict[str, NDArray[Any]]:
    return {
        "drift": np.array(round.drift),
        "nominee": np.array([] if round.nominee is None else [round.nominee], dtype=np.int64),
        "bounds": np.array(round.bounds or [], dtype=float),
        "least": round.least,
        "guesses": round.guesses,
        "variances": round.variances,
    } | vars(round.bets)


def _round(proposal: Proposal, size: int) -> Round:
    plan, counts = proposal.plan or {}, np.zeros(size, dtype=np.int64)
    counts[proposal.points] = proposal.counts
    return Round(
        counts,
        bool(plan["drift"]),
        next(iter(plan["nominee"].tolist()), None),
        tuple(plan["bounds"].tolist()) or None,
        plan["least"],
        plan["guesses"],
        plan["variances"],
        Bets(*(plan[part.name] for part in fields(Bets))),
    )
