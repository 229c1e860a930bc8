"""Everything asked for and measured, as one table."""

from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask
from armwise.search.plates import well_names
from armwise.search.sheets import RUN, SD, WELL, N
from armwise.search.state.ledger import Ledger
from armwise.search.state.timeline import Timeline
from armwise.tables import find_name, free_name


def export(ledger: Ledger) -> pd.DataFrame:
    return _totals(ledger) if ledger.by_totals else _single(ledger)


def states(failed: Mask, pending: Mask) -> np.ndarray:
    return np.array(["measured", "failed", "pending"], dtype=object)[failed + 2 * pending]


def _single(ledger: Ledger) -> pd.DataFrame:
    runs, extras, plate = ledger.runs, ledger.extras, ledger.settings.plate
    extra = len(extras.keys)

    def numbered(values: Indices) -> pd.arrays.IntegerArray:
        padded = np.pad(values, (0, len(runs.numbers) + extra - len(values)))
        return pd.arrays.IntegerArray(padded, padded <= 0)

    before: dict[str, Any] = {RUN: numbered(runs.numbers)}
    if plate:
        wells = [sheet.issued.wells for sheet in ledger.sheets if sheet.issued.wells is not None]
        before[WELL] = [name for part in wells for name in well_names(plate, part)] + [""] * extra
    note = np.select([Timeline(ledger).late, runs.corrected], ["late", "corrected"], "").astype(object)
    after = {
        "sheet": numbered(np.r_[runs.sheets, ledger.extra_sheets]),
        "state": states(
            np.r_[runs.failed, np.isnan(extras.values)], np.r_[runs.blank, np.zeros(extra, bool)]
        ),
        "note": np.concatenate([note, np.full(extra, "extra", dtype=object)]),
        "recorded_in": numbered(runs.entries),
    }
    outcome = {ledger.settings.outcome: np.r_[runs.values, extras.values]}
    return _frame(ledger, np.r_[runs.probes, extras.probes], before, outcome, after)


def _totals(ledger: Ledger) -> pd.DataFrame:
    def column(name: str, dtype: type = float) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *(getattr(period, name) for period in ledger.periods)])

    counts, period = column("counts"), free_name("period", list(ledger.catalog.probes.id_names))
    before = {period: [period.label for period in ledger.periods for _ in period.probes]}
    totals = {
        ledger.settings.outcome: np.where(counts > 0, column("means"), np.nan),
        SD: np.where(counts > 1, column("sds"), np.nan),
        N: counts.astype(np.int64),
    }
    return _frame(
        ledger, column("probes", np.int64), before, totals, {"failed": column("failed").astype(np.int64)}
    )


def _frame(
    ledger: Ledger, probes: Indices, before: dict[str, Any], results: dict[str, Any], after: dict[str, Any]
) -> pd.DataFrame:
    """`before` and `results` keep their names, so that the table can be read in again."""
    own = ledger.catalog.probes.table(probes)
    columns = before | {name: own[name] for name in own if not find_name(name, [*before, *results])} | results
    return pd.DataFrame(columns | {free_name(name, list(columns)): values for name, values in after.items()})
