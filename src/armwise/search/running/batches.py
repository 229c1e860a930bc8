"""The runs to take next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.journal.searches import Sheet
from armwise.search.issuing import issue
from armwise.search.running.failures import failed_before
from armwise.search.sheets import RUN, sheet_frame
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay


@dataclass(frozen=True)
class Batch:
    """Runs to take: their numbers, their probes, and what `measure` is told of each."""

    numbers: Indices
    points: Indices
    failed_before: np.ndarray
    table: pd.DataFrame

    def rows(self, count: int) -> Iterator[dict[str, Any]]:
        names, columns = (
            list(self.table.columns),
            [column.tolist() for _, column in self.table[:count].items()],
        )
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def next_batch(replay: Replay) -> Batch | None:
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
        return Batch(numbers, points, np.zeros(len(points), bool), run_table(ledger, numbers, points, points))
    out = np.flatnonzero(ledger.pending & ~np.isin(ledger.runs.points, ledger.dropped))
    if not len(out) and issue(replay, None) is not None:
        out = np.arange(ledger.sheets[-1].rows.start, ledger.sheets[-1].rows.stop)
    return batch_of(ledger, out)


def batch_of(ledger: Ledger, rows: Indices) -> Batch | None:
    if not len(rows):
        return None
    numbers, points = ledger.runs.numbers[rows], ledger.runs.points[rows]
    return Batch(
        numbers,
        points,
        failed_before(ledger, rows),
        run_table(ledger, numbers, points, ledger.runs.cases[rows]),
    )


def run_table(ledger: Ledger, numbers: Indices, points: Indices, cases: Indices) -> pd.DataFrame:
    """A sheet, without the columns that are there to be filled in."""
    settings = replace(ledger.settings, plate=None)
    table = sheet_frame(Sheet(None, 0, points, cases=cases), ledger.catalog.probes, settings, ledger.cases)
    table[RUN] = numbers
    return table.drop(columns=[*settings.outcome_names, *settings.covariates])
