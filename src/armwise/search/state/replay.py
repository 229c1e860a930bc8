"""Replay a ledger into the search's loop, and store what the loop decides."""

from dataclasses import replace
from functools import partial

import numpy as np

from armwise.bestarm.engine import Engine, Goal, Proposal, Task
from armwise.bestarm.loop import Closed, Decision, Issued, Loop, Opened
from armwise.bestarm.race.models.linear import OutsideSpan
from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError
from armwise.core.observations import PENDING, Observations
from armwise.core.outcomes import Outcome
from armwise.core.requirements import Requirement
from armwise.journal import Entry, generator, searches
from armwise.journal.columns import recast
from armwise.search.plates import choose_wells
from armwise.search.setup.engines import choose_engine
from armwise.search.state.ledger import Ledger, Stage
from armwise.search.state.rows import with_covariates_filled

# Behaviour has a weekly cycle, so fewer days can mislead however many visitors they hold.
USUAL_MIN_PERIODS = 7


class Replay:
    """It goes on from where it was, unless the ledger has changed something that was already replayed."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._key: object = None

    @property
    def loop(self) -> Loop[Engine]:
        ledger, periods = self.ledger, self.ledger.periods
        # A search that had ended in format 1 is judged by today's rules once it goes on.
        goes_on = ledger.latest("round", "amend", "retract") > ledger.latest("upgrade")
        key = (
            ledger.revision,
            ledger.by_totals,
            periods.cumulative,
            periods.merged,
            periods.named,
            periods.whole,
            ledger.latest("upgrade") and goes_on,
        )
        if key != self._key:
            self._key = None
            self._begin(checked=goes_on or not self._had_ended())
            self._key = key
        return self._caught_up()

    @property
    def late(self) -> Indices:
        """The rows of the ledger's runs whose round had been judged when they came."""
        _ = self.loop
        return np.concatenate([np.arange(0), *self._late])

    def task(self, stage: Stage) -> Task:
        ledger, settings, catalog = self.ledger, stage.settings, stage.catalog
        named = USUAL_MIN_PERIODS if settings.min_periods is None else settings.min_periods
        goal = Goal(
            outcomes=recast(settings.outcomes, tuple[Outcome, ...]),
            confidence=settings.confidence,
            tolerance=settings.tolerance,
            budget=settings.budget,
            control=settings.control,
            top=settings.top,
            requirements=recast(settings.requirements, tuple[Requirement, ...]),
            covariates=len(settings.covariates),
            shares=None if settings.shares is None else np.array(settings.shares),
            cases=len(ledger.cases.ids) if ledger.cases else 0,
            method=settings.method,
            totals=ledger.by_totals,
            running=bool(ledger.periods.cumulative),
            min_periods=named if ledger.periods.named else int(ledger.periods.whole),
            trust_model=settings.trust_model,
            checked=self._checked,
        )
        names, held = catalog.space.names, settings.per_sheet
        items, probes = catalog.matrices()
        return Task(
            goal,
            catalog.item_space.without(stage.dropped),
            None if catalog.separate_probes is None else catalog.space,
            None if items is None else (items, probes),
            per_sheet=tuple(names.index(name) for name in held if name in names),
            groups=catalog.probes.groups(held) if held and catalog.space.complete else None,
        )

    def keep(self, decision: Decision) -> None:
        """Store a decision. It reaches the loop as it will in every later replay: from the journal."""
        if isinstance(decision, Opened):
            round = decision.round
            body = searches.Round(decision.totals, round.points, round.counts, round.cases, round.plan or {})
            self.ledger.append("round", body)
        elif isinstance(decision, Issued):
            self.ledger.append("sheet", self._laid_out(decision))
        else:
            self.ledger.append("close", searches.Mark())
        self._caught_up()

    def deliver(self, own: Observations, round: int | None) -> None:
        """Give the loop some periods' own totals."""
        self._delivered.update(own.sheets.tolist())
        if round is None:
            self._loop.observe(own)
        else:
            self._loop.receive_totals(own, last=own.counts @ (own.measured & (own.sheets == own.sheets[-1])))

    def _laid_out(self, sheet: Issued) -> searches.Sheet:
        ledger, runs, plate = self.ledger, sheet.runs, self.ledger.settings.plate
        known = len(ledger.catalog.items)
        added = runs.space.points[known:] if runs.space is not None and len(runs.space) > known else None
        stored = searches.Sheet(
            ledger.latest("round") if sheet.of_round else None, ledger.next_run, runs.points, added=added
        )
        if ledger.by_totals:
            return replace(stored, counts=runs.counts)
        # A stream apart from the one that chose the counts.
        rng = self._loop.streams(self._loop.decisions).spawn(1)[0]
        order = rng.permutation(np.arange(len(runs.points)).repeat(runs.counts))
        return replace(
            stored,
            points=runs.points[order].astype(np.int32),
            cases=None if runs.cases is None else runs.cases[order].astype(np.int32),
            wells=choose_wells(plate, len(order), rng) if plate else None,
        )

    def _had_ended(self) -> bool:
        """Format 1 does not say that a search has ended, so that is found by judging it as it then was."""
        if not (upgrade := self.ledger.latest("upgrade")):
            return False
        then = Replay(Ledger(self.ledger.journal, until=upgrade))
        then._begin(checked=False)
        return then._caught_up().done

    def _begin(self, checked: bool) -> None:
        ledger, self._checked = self.ledger, checked
        task = self.task(ledger.initial)
        try:
            engine = choose_engine(ledger.settings, ledger.cases is not None)[0].begin(task)
        except OutsideSpan as error:
            first, second = ledger.catalog.items.ids[[error.first, error.second]]
            raise ArmwiseError(
                f'No measurement of the probes can tell item "{first}" from item "{second}" under this '
                "model. Add a probe that has the setting in which they differ, or leave one of them out."
            ) from error
        self._loop = Loop(task, engine, partial(generator, ledger.settings.seed))
        self._place, self._round = 0, 0
        self._late: list[Indices] = []
        self._delivered: set[int] = set()
        if len(ledger.periods.superseded) and not ledger.periods.cumulative:
            self._loop.observe(ledger.periods.dated(ledger.periods.superseded), spend=False)

    def _caught_up(self) -> Loop[Engine]:
        ledger, loop = self.ledger, self._loop
        entries, self._place = ledger.log[self._place :], len(ledger.log)
        waiting: dict[int | None, list[int]] = {}
        for number in ledger.periods.standing:
            if number not in self._delivered:
                waiting.setdefault(ledger.periods.rounds[number - 1], []).append(number)

        def deliver(round: int | None) -> None:
            if numbers := waiting.pop(round, None):
                own = ledger.periods.own
                self._delivered.update(numbers)
                if len(own := own[np.isin(own.sheets, numbers)]):
                    self.deliver(own, round)

        deliver(self._round)
        for entry in entries:
            if stage := ledger.stages.get(entry.number):
                task = self.task(stage)
                loop.amend(task, stage.voids) if entry.kind == "amend" else loop.grow(task)
            self._replay(entry)
            deliver(self._round)
        deliver(None)
        return loop

    def _replay(self, entry: Entry) -> None:
        ledger, loop, body = self.ledger, self._loop, self.ledger.bodies[entry.number]
        match entry.kind:
            case "earlier" if not entry.retracted:
                loop.recall(with_covariates_filled(ledger.earlier))
            case "round":
                self._round = entry.number
                loop.apply(Opened(Proposal(body.points, body.counts, body.cases, body.plan), body.totals))
            case "close":
                loop.apply(Closed())
            case "sheet" if entry.retracted:
                loop.sheets, loop.decisions = loop.sheets + 1, loop.decisions + 1
            case "sheet":
                if body.cases is None:
                    runs = Proposal.of(np.bincount(body.points, body.counts).astype(np.int64))
                else:
                    runs = Proposal(
                        body.points.astype(np.int64), np.ones(len(body.points), np.int64), body.cases
                    )
                loop.apply(Issued(runs, of_round=body.round is not None))
            case "results":
                self._receive(entry.number, body)
            case "retract" if ledger.by_totals:
                # Retracted totals may come back under another name, and the open round's bets have seen them.
                loop.seal()

    def _receive(self, entry: int, results: searches.Results) -> None:
        """The runs that date from this entry, with the values that they have now."""
        ledger, runs = self.ledger, self.ledger.runs
        rows = runs.find(results.runs)
        rows = rows[rows >= 0]
        for number in np.flatnonzero(np.bincount(runs.sheets[rows], runs.arrived(rows) == entry)).tolist():
            own = ledger.sheet(number).rows
            arrived, blank = runs.arrived(own), runs.states[own] == PENDING
            back, awaited = (
                own.start + np.flatnonzero(mask)
                for mask in ((arrived == entry) & ~blank, (arrived > entry) | blank)
            )
            rest = runs.observations(awaited).marked(states=PENDING, means=np.nan, covariates=0.0)
            if self._loop.receive(number, with_covariates_filled(runs.observations(back)), rest):
                self._late.append(back)
        if results.extras:
            self._loop.observe(with_covariates_filled(ledger.extras.rows[ledger.extras.entries == entry]))
