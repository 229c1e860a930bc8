"""The one loop of a search: open a round, deal its sheets, take in results, and let the engine judge.

A certificate is valid only if each round is settled once, on results that were unknown when it was planned.
So a round is judged when all its runs are back, or else when the next round opens after some of them are.
Results that come later only steer. A round of which nothing has been seen stays open, which lets two plates
be in the lab at once.

`Search` replays its journal into a loop; `Race`, `Screen` and `simulate` keep one in memory.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from armwise.bestarm.dealing import affords, deal, even_size
from armwise.bestarm.engine import Engine, Proposal, Task
from armwise.core.arrays import Counts, Indices
from armwise.core.observations import LATE, PENDING, Observations

Judge = TypeVar("Judge", bound=Engine)


@dataclass(frozen=True)
class Opened:
    """A decision: a new round, to be settled by periods of `totals` or else by its own sheets."""

    round: Proposal
    totals: bool


@dataclass(frozen=True)
class Issued:
    """A decision: a sheet, dealt from the latest round unless its engine plans none."""

    runs: Proposal
    of_round: bool


@dataclass(frozen=True)
class Closed:
    """A decision: the open rounds are judged as they stand, which ends the search."""


Decision = Opened | Issued | Closed


@dataclass(eq=False)
class _Round:
    opened: Opened
    decision: int
    results: list[Observations] = field(default_factory=list)
    taken: int = 0  # Runs on its sheets, or in its periods.
    begun: bool = False  # Some result has been seen, even if it was then retracted.
    sealed: bool = False  # It takes no more sheets or periods.
    step: int | None = None  # Where it was settled.
    # Sheets are taken from the counts only when those are asked for, which a replay never does.
    dealt: list[Proposal] = field(default_factory=list)

    def left(self) -> Counts:
        while self.dealt:
            sheet, (keys, order) = self.dealt.pop(), self._index
            np.subtract.at(self._counts, order[keys.searchsorted(_keys(sheet))], sheet.counts)
        return self._counts.copy()

    @cached_property
    def _counts(self) -> Counts:
        return self.opened.round.counts.copy()

    @cached_property
    def _index(self) -> tuple[Indices, Indices]:
        keys = _keys(self.opened.round)
        order = np.argsort(keys, kind="stable")
        return keys[order], order


class Loop(Generic[Judge]):
    """`streams` gives the randomness of the n-th decision. A `keep` stores a decision, then applies it."""

    def __init__(self, task: Task, engine: Judge, streams: Callable[[int], np.random.Generator]) -> None:
        self.task, self.streams = task, streams
        self.decisions = self.sheets = 0
        self.spent = 0.0
        self._steps: list[Callable[[Judge], Judge]] = []
        self._states = [engine]
        self._open: list[_Round] = []
        self._round_of: dict[int, _Round] = {}
        self._blank: dict[int, Observations] = {}
        self._loose = [Observations.none(len(task.goal.outcomes), task.goal.covariates)]
        self._view: Judge | None = None

    @property
    def history(self) -> list[Judge]:
        """The engine at the start, and after each settled round or amendment."""
        for step in self._steps[len(self._states) - 1 :]:
            self._states.append(step(self._states[-1]))
        return self._states

    @property
    def engine(self) -> Judge:
        """All that the verdict rests on. Periods come whole, so they need not wait for their round's end."""
        if self._view is None:
            self._view = self._steered(self.history[-1])
            self._view = self._with_open(self._view) if self.task.goal.totals else self._view
        return self._view

    @property
    def latest(self) -> Judge:
        """The same, with the results in hand of the open rounds."""
        return self.engine if self.task.goal.totals else self._with_open(self.engine)

    @property
    def done(self) -> bool:
        return self.engine.reason is not None

    @property
    def funds(self) -> float:
        """The budget that is neither spent nor promised to a pending run."""
        if self.task.goal.budget is None:
            return np.inf
        return max(self.task.goal.budget - self.spent - sum(map(self._cost, self._blank.values())), 0.0)

    @property
    def overtaken(self) -> int:
        """The blank runs that a new round would make late."""
        begun = [round for round in self._open if round.results]
        return int(
            sum(
                rows.counts.sum() for sheet, rows in self._blank.items() if self._round_of.get(sheet) in begun
            )
        )

    def next_sheet(self, size: int | None, keep: Callable[[Decision], None] | None = None) -> Proposal | None:
        """Issue `size` runs, or as many as suit the round. None if there is nothing to run."""
        keep = keep or self.apply
        left = self.left()
        if left is None or not affords(left.counts @ self.task.probes.costs[left.points], self.funds):
            left = self.open_round(size, self.task.goal.totals, keep)
        if left is None:
            return None
        runs = left if left.plan is None else self.deal(left, size or self._usual_size(left))
        keep(Issued(runs, of_round=left.plan is not None))
        return runs

    def open_round(self, size: int | None, totals: bool, keep: Callable[[Decision], None]) -> Proposal | None:
        """Ask the engine for runs, as if the open rounds were judged as they stand."""
        engine, begun = self.engine, [round for round in self._open if round.results]
        if begun:
            engine = self.history[-1]
            for round in begun:
                engine = self._settlement(round)(engine)
            engine = self._steered(engine)
        proposal = None if engine.reason else engine.propose(self.streams(self.decisions), size, self.funds)
        if proposal is None or not proposal.size:
            if begun and engine.reason and not (engine.reason == "budget" and self._blank):
                keep(Closed())
            return None
        if proposal.plan is not None:
            keep(Opened(proposal, totals))
        return proposal

    def left(self) -> Proposal | None:
        """What the latest round has yet to ask for, if it is still taking sheets or periods."""
        if (round := self._current()) is None:
            return None
        whole = round.opened.round
        if round.opened.totals:
            wanted = whole.size - round.taken
            return replace(whole, counts=deal(whole.counts, wanted, self.streams(round.decision)))
        return replace(whole, counts=round.left())

    def deal(self, left: Proposal, size: int | None) -> Proposal:
        """The next sheet of a round."""
        counts = deal(self._one_setting(left), size, self.streams(self.decisions))
        rows = np.flatnonzero(counts)
        return Proposal(left.points[rows], counts[rows], None if left.cases is None else left.cases[rows])

    def apply(self, decision: Decision) -> None:
        if isinstance(decision, Issued):
            self._issue(decision)
        else:
            self._end_rounds(lambda round: round.begun)
        if isinstance(decision, Opened):
            self._open.append(_Round(decision, self.decisions))
            self._step(lambda engine: engine.commit(decision.round))
        self.decisions += 1

    def receive(self, sheet: int, results: Observations, blank: Observations | None = None) -> bool:
        """Take in runs of a sheet, of which `blank` are still to come. Returns whether they are late."""
        round = self._round_of.get(sheet)
        self._blank.pop(sheet, None)
        self._blank |= {sheet: blank} if blank else {}
        if round is None:
            self.observe(results)
        elif round in self._open:
            self._add(round, results)
            if self._is_complete(round):
                self._settle(round)
        else:
            self.observe(results.marked(sources=LATE))
            if round.step is not None:  # It was judged with these runs blank.
                self._steps[round.step] = self._settlement(round)
                del self._states[round.step + 1 :]
            return True
        return False

    def receive_totals(self, results: Observations, last: float) -> None:
        """Take in periods of the latest round, of which the `last` had this many measurements.

        The round is judged once another such period would overshoot it by more than it now falls short.
        """
        round = self._open[-1]
        self._add(round, results)
        round.taken += int(results.counts @ results.measured)
        if round.taken + last / 2 >= round.opened.round.size:
            self._settle(round)

    def answer(self, results: Observations) -> None:
        """Take in all that will come back of the latest sheet."""
        results = results.marked(sheets=self.sheets)
        if self.task.goal.totals and self._current():
            self.receive_totals(results, last=float(results.counts @ results.measured))
        else:
            self.receive(self.sheets, results)

    def observe(self, results: Observations, spend: bool = True) -> None:
        """Take in rows that belong to no round."""
        self._loose.append(results)
        self.spent += spend * self._cost(results)
        self._view = None

    def recall(self, earlier: Observations) -> None:
        """Take in results from before the search. They use no budget."""
        self._step(lambda engine: engine.observe(earlier))

    def amend(self, task: Task, voids: bool = False) -> None:
        """If the change `voids` the open rounds, their results from now on are late."""
        self._end_rounds(lambda round: voids)
        self.grow(task)

    def grow(self, task: Task) -> None:
        """Go on with a larger space, which does not end a round."""
        self.task = task
        self._step(lambda engine: engine.amend(task))

    def seal(self) -> None:
        """Let the open rounds take no more sheets or periods."""
        for round in self._open:
            round.sealed = True

    def _issue(self, sheet: Issued) -> None:
        runs, goal = sheet.runs, self.task.goal
        if runs.space is not None:
            self.grow(replace(self.task, items=runs.space))
        self.sheets += 1
        if goal.totals:  # Totals owe nothing to a sheet.
            return
        self._blank[self.sheets] = Observations.of(
            runs.points,
            np.full((len(runs.points), len(goal.outcomes)), np.nan),
            sheets=self.sheets,
            counts=runs.counts,
            states=PENDING,
            cases=runs.cases,
            covariates=np.zeros((len(runs.points), goal.covariates)),
        )
        if sheet.of_round:
            round = self._round_of[self.sheets] = self._open[-1]
            round.dealt.append(runs)
            round.taken += runs.size
        self._view = None

    def _current(self) -> _Round | None:
        round = self._open[-1] if self._open else None
        if round is None or round.sealed or round.opened.totals != self.task.goal.totals:
            return None
        return round if round.taken < round.opened.round.size else None

    def _add(self, round: _Round, results: Observations) -> None:
        round.begun = True
        round.results += [results] if len(results) else []
        self.spent += self._cost(results)
        self._view = None

    def _is_complete(self, round: _Round) -> bool:
        dealt = round.sealed or round.taken >= round.opened.round.size
        return dealt and not any(self._round_of.get(sheet) is round for sheet in self._blank)

    def _end_rounds(self, cut_off: Callable[[_Round], bool]) -> None:
        self.seal()
        for round in [round for round in self._open if cut_off(round) or self._is_complete(round)]:
            self._settle(round)

    def _settle(self, round: _Round) -> None:
        self._open.remove(round)
        if round.results:
            round.step = len(self._steps)
            self._step(self._settlement(round))

    def _settlement(self, round: _Round) -> Callable[[Judge], Judge]:
        # Blanks among returned runs are shown to the engine, so that selective ones are noticed.
        returned = {int(part.sheets[0]) for part in round.results}
        blank = [
            rows
            for sheet, rows in sorted(self._blank.items())
            if sheet in returned and not round.opened.totals
        ]
        parts, proposal = [*round.results, *blank], round.opened.round
        return lambda engine: engine.settle(proposal, Observations.joined(parts))

    def _step(self, step: Callable[[Judge], Judge]) -> None:
        self._steps.append(step)
        self._view = None

    def _with_open(self, engine: Judge) -> Judge:
        parts = [part for round in self._open for part in round.results]
        return engine.observe(Observations.joined(parts)) if parts else engine

    def _steered(self, engine: Judge) -> Judge:
        self._loose = [Observations.joined(self._loose)]
        rows = Observations.joined([*self._loose, *self._blank.values()])
        return engine.observe(rows) if len(rows) else engine

    def _cost(self, rows: Observations) -> float:
        return float(rows.counts @ self.task.probes.costs[rows.points])

    def _one_setting(self, left: Proposal) -> Counts:
        """If some settings are held throughout a sheet, the runs that share the commonest."""
        if self.task.groups is None:
            return left.counts
        groups = self.task.groups[left.points]
        return np.where(groups == np.bincount(groups, left.counts).argmax(), left.counts, 0)

    def _usual_size(self, left: Proposal) -> int | None:
        return None if self.task.goal.totals else even_size(self._one_setting(left))


def _keys(runs: Proposal) -> Indices:
    return runs.points if runs.cases is None else (runs.points.astype(np.int64) << 32) + runs.cases
