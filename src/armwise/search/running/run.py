"""Take a search's sheets and measure them, until it ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, as_count, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.journal.searches import Sheet
from armwise.options.running import RunOptions
from armwise.options.search import RecordOptions
from armwise.report.running import run_bar
from armwise.results.search import SearchStatus
from armwise.search.intake.record import record
from armwise.search.issuing import issue
from armwise.search.running.calls import Answer, Caller, check_possible
from armwise.search.running.command import Command
from armwise.search.running.failures import Watch, failed_before, worth_retrying
from armwise.search.running.storing import Store, Transaction
from armwise.search.running.workers import workers
from armwise.search.sheets import RUN, N, sheet_frame
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.findings import status
from armwise.tables import free_name


@dataclass(frozen=True)
class Batch:
    """Runs to take: their numbers, their probes, and what `measure` is told of each."""

    numbers: Indices
    points: Indices
    failed_before: np.ndarray
    table: pd.DataFrame


def run(transaction: Transaction, options: RunOptions) -> SearchStatus:
    jobs = as_count(options.jobs, "--jobs", least=1)
    left = math.inf if options.limit is None else as_count(options.limit, "--limit", least=1)
    with transaction(False) as replay:
        ledger = replay.ledger
        caller, watch, totals = _caller(ledger, options), Watch(ledger), ledger.by_totals
        batch = _of_runs(ledger, worth_retrying(ledger)) if options.retry and not totals else None

    runs = Store(transaction)

    def latest() -> SearchStatus:
        with transaction(False) as replay:
            return status(replay)

    with workers(caller, jobs, options.processes, options.scheduler) as each, run_bar(latest) as bar:
        while left > 0:
            if batch is None:
                with transaction(True) as replay:
                    batch = _next_batch(replay)
            if batch is None:
                break
            size = int(min(len(batch.numbers), left))
            bar.begin(size)
            with Period(transaction, batch) if totals else runs as store:

                def take(
                    answer: Answer, batch: Batch = batch, keep: Callable[[Answer], None] = store.add
                ) -> None:
                    check_possible(answer, caller.outcomes)
                    keep(answer)
                    bar.advance()
                    at = batch.numbers.searchsorted(answer.run)
                    watch.see(answer, batch.points[at], batch.failed_before[at])

                each(zip(batch.numbers[:size].tolist(), _rows(batch.table[:size]), strict=True), take)
            batch, left = None, left - size
    watch.finish()
    return latest()


def _caller(ledger: Ledger, options: RunOptions) -> Caller:
    measure, timeout = options.measure, options.timeout
    if (measure is None) == (options.command is None) or not (measure is None or callable(measure)):
        raise ArmwiseError("`run` needs one way to measure: a function of a run, or else a --command.")
    if measure is None:
        columns = list(_table(ledger, *[np.arange(0)] * 3).columns)
        timeout = None if timeout is None else as_positive(timeout, "--timeout")
        measure = Command.parse(str(options.command), columns, timeout, local=options.scheduler is None)
    elif timeout is not None:
        raise ArmwiseError(
            "A timeout can only stop a command. Let the function raise an error when its time is up."
        )
    covariates = (
        Outcome(name, role="also", missing=ledger.missing.get(name, ()))
        for name in ledger.settings.covariates
    )
    return Caller(measure, (*ledger.outcomes, *covariates))


def _next_batch(replay: Replay) -> Batch | None:
    """The runs that are still out, or else a new sheet."""
    ledger = replay.ledger
    if replay.loop.done:
        return None
    if ledger.by_totals:
        sheet = ledger.open_sheet.issued if ledger.open_sheet else issue(replay, None)
        if sheet is None or sheet.counts is None:
            return None
        points = np.random.default_rng(sheet.first_run).permutation(sheet.points.repeat(sheet.counts))
        numbers = ledger.measurements + 1 + np.arange(len(points))
        return Batch(numbers, points, np.zeros(len(points), bool), _table(ledger, numbers, points, points))
    out = np.flatnonzero(ledger.pending & ~np.isin(ledger.runs.points, ledger.dropped))
    if not len(out) and issue(replay, None) is not None:
        out = np.arange(ledger.sheets[-1].rows.start, ledger.sheets[-1].rows.stop)
    return _of_runs(ledger, out)


def _of_runs(ledger: Ledger, rows: Indices) -> Batch | None:
    if not len(rows):
        return None
    numbers, points = ledger.runs.numbers[rows], ledger.runs.points[rows]
    return Batch(
        numbers, points, failed_before(ledger, rows), _table(ledger, numbers, points, ledger.runs.cases[rows])
    )


def _table(ledger: Ledger, numbers: Indices, points: Indices, cases: Indices) -> pd.DataFrame:
    """A sheet, without the columns that are there to be filled in."""
    settings = replace(ledger.settings, plate=None)
    table = sheet_frame(Sheet(None, 0, points, cases=cases), ledger.catalog.probes, settings, ledger.cases)
    table[RUN] = numbers
    return table.drop(columns=[*settings.outcome_names, *settings.covariates])


def _rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    names, columns = list(table.columns), [column.tolist() for _, column in table.items()]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


class Period:
    """A search by totals keeps no single runs, so a sheet's results are stored together, as one period."""

    def __init__(self, transaction: Transaction, batch: Batch) -> None:
        self._transaction, self._batch = transaction, batch
        self._answers: list[Answer] = []
        self.add = self._answers.append

    def __enter__(self) -> "Period":
        return self

    def __exit__(self, *_: object) -> None:
        if not any(answer.failure is None for answer in self._answers):
            return
        with self._transaction(True) as replay:
            settings = replay.ledger.settings
            places = self._batch.numbers.searchsorted([answer.run for answer in self._answers])
            table = self._batch.table.iloc[places].drop(columns=RUN)
            values = np.array([answer.values for answer in self._answers], dtype=object)
            values[[answer.failure is not None for answer in self._answers], 0] = "failed"
            table[[*settings.outcome_names, *settings.covariates]] = values
            if not table.duplicated(list(replay.ledger.catalog.probes.id_names)).any():
                table[N] = 1  # One row for each item would be taken for totals that lack their sizes.
            period = free_name("period", list(table.columns))
            table[period] = f"sheet {len(replay.ledger.every('sheet'))}"
            record(replay, RecordOptions(table, period=period, correct=True))
