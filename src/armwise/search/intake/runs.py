"""`record` for single runs: what in a filled sheet is new, repeated, changed or extra."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.runs import Extras, Results
from armwise.search.intake.matching import require, verify
from armwise.search.intake.outcomes import differs, read_single, spelled
from armwise.search.intake.periods import read_periods
from armwise.search.sheets import RUN
from armwise.search.state.ledger import Ledger
from armwise.tables import Labels, Table

# Larger numbers are barcodes or dates, which later sheets need not count on from.
_HIGHEST_RUN = 1e9


@dataclass(frozen=True)
class Changes:
    """The counts that `Recorded` reports."""

    new: int = 0
    corrected: int = 0
    repeated: int = 0
    blank: int = 0
    failed: int = 0
    extra: int = 0

    @classmethod
    def of(cls, new: Mask, changed: Mask, failed: Mask) -> "Changes":
        repeated = ~new & ~changed
        return cls(int(new.sum()), int(changed.sum()), int(repeated.sum()), failed=int(failed[new].sum()))

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))


def record_runs(
    ledger: Ledger, table: Table, correct: bool, period: str | None
) -> tuple[int | None, Changes]:
    """Store what the table adds. Returns the new entry, if there is one."""
    if RUN not in table and period is None and ledger.pending.any():
        raise ArmwiseError(
            f'{table.source} has no column "{RUN}", which ties each result to its sheet. Keep that column. '
            "For measurements that no sheet asked for, leave its cells empty. For totals, give --trials, or "
            'the columns "n" and "sd".'
        )
    outcomes = read_single(ledger, table)
    numbers, rows = find_runs(ledger, table)
    asked, unasked = (
        np.flatnonzero(outcomes.filled & (rows >= 0)),
        np.flatnonzero(outcomes.filled & (rows < 0)),
    )
    stored, changes = _compare(ledger, table.take(asked), rows[asked], outcomes.means[asked], correct)
    changes += Changes(blank=int((~outcomes.filled).sum()))
    extras = None
    if len(unasked):
        scope = None if period else ledger.sheet_names(rows)
        groups = read_periods(table.take(unasked), period) if period else ledger.sheet_names(rows)[unasked]
        extras, more = _extras(ledger, table.take(unasked), groups, scope, outcomes.means[unasked], correct)
        changes += more
    if not changes.new + changes.corrected:
        return None, changes
    highest = int(numbers[numbers < _HIGHEST_RUN].max(initial=0))
    rows, values = rows[asked[stored]], outcomes.means[asked[stored]]
    results = Results(table.source, ledger.runs.numbers[rows], values, extras, highest)
    return ledger.journal.append("results", results), changes


def find_runs(ledger: Ledger, table: Table) -> tuple[Vector, Indices]:
    """Each row's run number, and its place among the ledger's runs or -1. Refuses another search's sheet."""
    numbers = table.numbers(RUN, words=("extra",)) if RUN in table else np.full(len(table), np.nan)
    valid = (numbers >= 1) & (numbers < 1e15) & (numbers % 1 == 0)
    rows = ledger.find_runs(np.where(valid, numbers, 0).astype(np.int64))
    known = np.flatnonzero(rows >= 0)
    if len(known):
        verify(table.take(known), ledger.catalog.probes, ledger.runs.probes[rows[known]])
    elif not np.isnan(numbers).all():
        raise table.error(
            int(np.isnan(numbers).argmin()),
            RUN,
            "this search has no such run, nor any other in the table. It may come from another search, or "
            "from a sheet that was retracted. To keep its results as extras, empty the run numbers.",
        )
    return numbers, rows


def _compare(
    ledger: Ledger, table: Table, rows: Indices, values: Vector, correct: bool
) -> tuple[Mask, Changes]:
    """Which of these results to store."""
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    table.refuse(
        differs(values, values[first[which]]),
        RUN,
        "is in the table twice, with different outcomes. Keep one. If both were measured, empty the run "
        "number of the second.",
    )
    once = np.bincount(first, minlength=len(rows)) > 0
    old, new = ledger.runs.values[rows], once & ledger.runs.blank[rows]
    changed = once & ~new & differs(values, old)
    if changed.any() and not correct:
        row = int(changed.argmax())
        raise table.error(
            row,
            ledger.settings.outcome,
            f"run {ledger.runs.numbers[rows[row]]} is already recorded as {spelled(old[row])}, not "
            f"{spelled(values[row])}{_others(changed)}. To replace what was recorded, give --correct.",
        )
    return new | changed, Changes.of(new, changed, failed=np.isnan(values))


def _others(changed: Mask) -> str:
    return f", and {changed.sum() - 1:,} more differ" if changed.sum() > 1 else ""


def _extras(
    ledger: Ledger, table: Table, groups: Labels, scope: Labels | None, values: Vector, correct: bool
) -> tuple[Extras | None, Changes]:
    """Match rows without a run to those in hand: within each period, or across the sheets in `scope`."""
    held, probes = ledger.extras, require(table, ledger.catalog.probes)
    given = _keyed(groups if scope is None else "", probes, values)
    old = _keyed(held.groups if scope is None else "", held.probes, held.values)
    old = old[pd.Index(held.groups).isin(pd.unique(groups if scope is None else scope))]
    repeats, twins = _pair(given, old, ["group", "probe", "value"])
    changed, replaced = _pair(given.drop(repeats), old.drop(twins), ["group", "probe"])
    if len(changed) and not correct:
        raise table.error(
            int(changed[0]),
            ledger.settings.outcome,
            f"this extra row is already recorded as {spelled(held.values[replaced[0]])}. To replace that, "
            "give --correct. If it is a further measurement, keep both rows in the table, or give --period.",
        )
    keys = ledger.next_extra + np.arange(len(table))
    keys[changed] = held.keys[replaced]
    stored = np.delete(np.arange(len(table)), repeats)
    new = np.setdiff1d(stored, changed)
    if len(new) and ledger.settings.kind != "factors":
        warn(
            f"No sheet asked for {len(new):,} of the rows in {table.source}. They inform the estimates, but "
            "do not count toward the certificate."
        )
    changes = Changes(len(new), len(changed), len(repeats), 0, int(np.isnan(values[new]).sum()), len(new))
    return Extras(keys[stored], groups[stored], probes[stored], values[stored]) if len(
        stored
    ) else None, changes


def _keyed(groups: Labels | str, probes: Indices, values: Vector) -> pd.DataFrame:
    mantissas, exponents = np.frexp(values)  # Nine digits survive any spreadsheet.
    return pd.DataFrame({"group": groups, "probe": probes, "value": np.ldexp(mantissas.round(9), exponents)})


def _pair(left: pd.DataFrame, right: pd.DataFrame, by: list[str]) -> tuple[Indices, Indices]:
    """Match rows that agree in these columns, one to one."""
    left, right = (
        frame[by]
        .assign(row=frame.index, nth=frame.groupby(by, dropna=False).cumcount())
        .astype({"group": object})
        for frame in (left, right)
    )
    pairs = left.merge(right, on=[*by, "nth"])
    return pairs["row_x"].to_numpy(dtype=np.int64), pairs["row_y"].to_numpy(dtype=np.int64)
