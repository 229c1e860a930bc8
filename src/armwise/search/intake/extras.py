"""Rows without a run number: which of them were recorded before, and which are further measurements."""

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.core.errors import warn
from armwise.core.observations import Observations
from armwise.journal.searches import Extras
from armwise.search.intake.changes import Changes
from armwise.search.intake.values import spelled
from armwise.search.state.ledger import Ledger
from armwise.search.state.rows import stored
from armwise.tables import Labels, Table

_RUN = ["group", "point", "case"]


def resent(ledger: Ledger, results: Observations) -> Indices:
    """For a table that has lost its run numbers, the recorded run that each row repeats, or -1.

    Whole numbers agree by chance, so they count only where the table holds all that was recorded of a sheet.
    A shared case is run once, so it names its run whatever the value.
    """
    runs, found = ledger.runs, np.full(len(results), -1)
    held = np.flatnonzero(runs.measured if ledger.cases else ~runs.blank)
    new, old = _keyed("", results), _keyed("", runs.observations(held)).set_index(held)
    here, there = _pair(new, old, _RUN if ledger.cases else [*_RUN, "value"])
    if ledger.cases or 2 * np.count_nonzero(results.means[here, 0] % 1 > 0) > len(results):
        found[here] = there
        return found
    for _, sheet in old.groupby(runs.sheets[held]) if len(here) else ():
        here, there = _pair(new[found < 0], sheet, [*_RUN, "value"])
        if len(there) == len(sheet) and (len(sheet) > 1 or len(results) == 1):
            found[here] = there
    return found


def match_extras(
    ledger: Ledger, table: Table, groups: Labels, scope: Labels | None, results: Observations, correct: bool
) -> tuple[Extras, Changes]:
    """Match rows to the extras in hand: within each period, or across the sheets in `scope`."""
    held = ledger.extras
    given = _keyed(groups if scope is None else "", results)
    old = _keyed(held.groups if scope is None else "", held.rows)
    old = old[pd.Index(held.groups).isin(pd.unique(groups if scope is None else scope))]
    repeats, twins = _pair(given, old, [*_RUN, "value"])
    changed, replaced = _pair(given.drop(repeats), old.drop(twins), _RUN)
    if len(changed) and not correct:
        raise table.error(
            int(changed[0]),
            ledger.settings.outcome,
            f"this extra row is already recorded as {spelled(held.rows.means[replaced[0], 0])}. To replace "
            "that, give --correct. If it is a further measurement, keep both rows in the table, or give "
            "--period.",
        )
    keys, groups = ledger.next_extra + np.arange(len(table)), groups.copy()
    keys[changed], keys[repeats], groups[repeats] = held.keys[replaced], held.keys[twins], held.groups[twins]
    new = np.delete(np.arange(len(table)), np.r_[repeats, changed])
    if len(new) and ledger.settings.kind != "factors" and not ledger.cases:
        warn(
            f"No sheet asked for {len(new):,} of the rows in {table.source}. They inform the estimates, but "
            "do not count toward the certificate."
        )
    changes = Changes(len(new), len(changed), len(repeats), 0, int(results.failed[new].sum()), len(new))
    return Extras(keys, groups, stored(results)), changes


def _keyed(groups: Labels | str, rows: Observations) -> pd.DataFrame:
    mantissas, exponents = np.frexp(rows.means)  # Nine digits survive any spreadsheet.
    values = pd.DataFrame(np.ldexp(mantissas.round(9), exponents) + 0.0).fillna(np.inf)
    value = pd.util.hash_pandas_object(values, index=False).to_numpy()
    return pd.DataFrame({"group": groups, "point": rows.points, "case": rows.cases, "value": value})


def _pair(left: pd.DataFrame, right: pd.DataFrame, by: list[str]) -> tuple[Indices, Indices]:
    """Match rows that agree in these columns, one to one."""
    left, right = (
        frame[by].assign(row=frame.index, nth=frame.groupby(by).cumcount()).astype({"group": object})
        for frame in (left, right)
    )
    pairs = left.merge(right, on=[*by, "nth"])
    return pairs["row_x"].to_numpy(dtype=np.int64), pairs["row_y"].to_numpy(dtype=np.int64)
