"""Everything asked for and measured, as one table."""

from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.core.observations import Observations, groups
from armwise.search.plates import well_names
from armwise.search.sheets import RUN, WELL, N, case_columns, sd_columns
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.tables import find_name, free_name

STATES = np.array(["measured", "failed", "pending"], dtype=object)


def export(replay: Replay) -> pd.DataFrame:
    return _totals(replay.ledger) if replay.ledger.by_totals else _single(replay.ledger, replay.late)


def _single(ledger: Ledger, late: Indices) -> pd.DataFrame:
    runs, extras, settings = ledger.runs, ledger.extras, ledger.settings
    rows = Observations.joined([runs.observations(slice(None)), extras.rows])

    def numbered(values: Indices) -> pd.arrays.IntegerArray:
        padded = np.pad(values, (0, len(rows) - len(values)))
        return pd.arrays.IntegerArray(padded, padded <= 0)

    before: dict[str, Any] = {RUN: numbered(runs.numbers)}
    if settings.plate:
        wells = [sheet.issued.wells for sheet in ledger.sheets if sheet.issued.wells is not None]
        before[WELL] = [name for part in wells for name in well_names(settings.plate, part)] + [""] * len(
            extras
        )
    note = np.array(["", "corrected", "extra"], dtype=object)[np.r_[runs.corrected, np.full(len(extras), 2)]]
    note[late] = "late"
    after = {
        "sheet": numbered(rows.sheets),
        "state": STATES[rows.states],
        "note": note,
        "recorded_in": numbered(runs.entries),
    }
    if runs.messages:
        after["message"] = (
            pd.Series(runs.numbers).map(runs.messages).where(runs.failed).reindex(range(len(rows))).fillna("")
        )
    names, values = [*settings.covariates, *settings.outcome_names], np.hstack([rows.covariates, rows.means])
    results = case_columns(ledger.cases, rows.cases) | dict(zip(names, values.T, strict=True))
    return _frame(ledger, rows.points, before, results, after)


def _totals(ledger: Ledger) -> pd.DataFrame:
    """A row for each period and probe. `n` counts the runs that have the first outcome."""
    own, settings, labels = ledger.periods.own, ledger.settings, np.array(ledger.periods.labels, dtype=object)
    first, cells = groups(np.cumsum(np.diff(own.sheets, prepend=0) != 0), own.points)
    totals: dict[str, Any] = {}
    for place, names in enumerate(zip(settings.outcome_names, sd_columns(settings), strict=True)):
        rows = own.marked(sheets=cells).outcome(place)
        rows, figures = rows.pooled(rows.sheets), np.full((3, len(first)), np.nan)
        figures[:, rows.sheets] = rows.means[:, 0], rows.sds[:, 0], rows.counts
        totals |= dict(zip(names, figures, strict=False))
        totals.setdefault(N, np.nan_to_num(figures[2]).astype(np.int64))
    period = {free_name("period", list(ledger.catalog.probes.id_names)): labels[own.sheets[first] - 1]}
    failed = np.bincount(cells, own.counts * own.failed, len(first)).astype(np.int64)
    return _frame(ledger, own.points[first], period, totals, {"failed": failed})


def _frame(
    ledger: Ledger, probes: Indices, before: dict[str, Any], results: dict[str, Any], after: dict[str, Any]
) -> pd.DataFrame:
    """`before` and `results` keep their names, so that the table can be read in again."""
    own = ledger.catalog.probes.table(probes)
    columns = before | {name: own[name] for name in own if not find_name(name, [*before, *results])} | results
    return pd.DataFrame(columns | {free_name(name, list(columns)): values for name, values in after.items()})
