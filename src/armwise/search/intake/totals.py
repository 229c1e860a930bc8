"""`record` for totals: a table's periods, each stored with the round that it settles."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise import bestarm
from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.runs import Period, Totals
from armwise.search.intake import cumulative as running
from armwise.search.intake.matching import require
from armwise.search.intake.outcomes import Rows, differs, read_means, read_single, read_successes
from armwise.search.intake.periods import check_dates, in_order, is_copy, read_periods, rows_of, title
from armwise.search.intake.runs import Changes, find_runs
from armwise.search.sheets import COUNT, RUN, SHARE, N
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Racing
from armwise.search.state.timeline import Timeline
from armwise.tables import Labels, Table


def record_totals(
    ledger: Ledger,
    racing: Racing | None,
    table: Table,
    *,
    correct: bool,
    period: str | None,
    trials: str | None,
    cumulative: bool | None,
) -> tuple[int | None, Changes]:
    """Store what the table adds. Returns the new entry, if there is one."""
    if not ledger.runs.blank.all() or len(ledger.extras.keys):
        raise ArmwiseError(
            f"{table.source} holds totals, but this search has single results, which they might repeat. "
            "Give one row for each run, or start a search with --totals."
        )
    if RUN in table and not ledger.by_totals:
        raise ArmwiseError(
            f"{table.source} is a sheet of single runs, each of which is one measurement. Give a run's "
            "share of successes as its outcome, without --trials, or start a search with --totals."
        )
    restated = _restated(ledger, cumulative, correct)
    periods, blank = _read(ledger, table, period, trials)
    check_dates(table.source, [period.label for period in periods], list(ledger.given))
    periods, changes = _compare(ledger, table.source, periods, correct)
    changes += Changes(blank=blank)
    if not periods and not restated:
        return None, changes
    totals = Totals(table.source, (), changes.corrected, cumulative if restated else ledger.cumulative)
    staged = Ledger(ledger.journal, replace(totals, periods=tuple(periods)))
    running.check_declared(staged, table.source)
    running.check_subtotals(staged, {new.label for new in periods}, table.source)
    for new in periods:
        staged = Ledger(ledger.journal, totals)
        totals = replace(totals, periods=(*totals.periods, replace(new, round=_round(staged, racing, new))))
    entry = ledger.journal.append("totals", totals)
    after = Ledger(ledger.journal)
    running.check_undeclared(ledger, after, table.source, decisive=bool(racing and racing.is_done(after)))
    return entry, changes


def _restated(ledger: Ledger, cumulative: bool | None, correct: bool) -> bool:
    if cumulative is None or cumulative == ledger.cumulative:
        return False
    if ledger.cumulative is not None and not correct:
        raise ArmwiseError(
            f"The totals so far were declared {'running' if ledger.cumulative else 'not to be running'} "
            "totals. To read all of them the other way, give --correct as well."
        )
    return True


def _read(ledger: Ledger, table: Table, period: str | None, trials: str | None) -> tuple[list[Period], int]:
    """The table's periods in order, and the number of its blank rows."""
    settings, single = ledger.settings, trials is None and N not in table
    if trials is not None:
        rows = read_successes(table, settings, trials)
    elif single and COUNT in table and SHARE in table:
        raise _no_sizes(table)
    else:
        rows = read_single(ledger, table) if single else read_means(table, settings)
    filled = np.flatnonzero(rows.filled)
    if not len(filled):
        return [], len(table)
    labels, probes = _keys(ledger, table.take(filled), period)
    groups = pd.Series(filled).groupby(labels).indices
    if single and not pd.MultiIndex.from_arrays([labels, probes]).has_duplicates:
        raise _no_sizes(table)
    periods = []
    for label in in_order([str(label) for label in groups]):
        own, which = filled[groups[label]], probes[groups[label]]
        periods.append(
            _added_up(label, which, rows, own) if single else _as_given(table, label, which, rows, own)
        )
    return periods, len(table) - len(filled)


def _no_sizes(table: Table) -> ArmwiseError:
    return ArmwiseError(
        f"{table.source} does not say how many measurements each total holds. For successes, name the "
        f'column of attempts with --trials. For means, give the columns "{N}" and "sd".'
    )


def _keys(ledger: Ledger, table: Table, period: str | None) -> tuple[Labels, Indices]:
    """Each row's period and probe. Without --period, a filled sheet is a period of its own."""
    probes = ledger.catalog.probes
    named = all(name in table for name in probes.id_names)
    labels = np.full(len(table), "", dtype=object) if period is None else read_periods(table, period)
    if RUN not in table or (period is not None and named):
        return labels, require(table, probes)
    _, rows = find_runs(ledger, table)
    found, strays = np.append(ledger.runs.probes, 0)[rows], np.flatnonzero(rows < 0)
    if len(strays):
        found[strays] = require(table.take(strays), probes)
    return ledger.sheet_names(rows) if period is None else labels, found


def _as_given(table: Table, label: str, probes: Indices, rows: Rows, own: Indices) -> Period:
    distinct, first, which = np.unique(probes, return_index=True, return_inverse=True)
    kept = own[first]
    clash = differs(rows.means[own], rows.means[kept][which]) | (rows.counts[own] != rows.counts[kept][which])
    if clash.any():
        raise table.error(
            int(own[clash.argmax()]),
            None,
            "this item has other totals for the same period higher up. If the rows are different days, name "
            "that column with --period. If they are parts of one total, add them up.",
        )
    counts, lost = rows.counts[kept], rows.failed[kept]
    means, sds = (np.where(lost, 0, values[kept]) for values in (rows.means, rows.sds))
    return Period(
        label, None, distinct, counts * ~lost, means, sds, np.full(len(kept), np.nan), counts * lost
    )


def _added_up(label: str, probes: Indices, rows: Rows, own: Indices) -> Period:
    distinct, which = np.unique(probes, return_inverse=True)
    order = np.argsort(rows.means[own])  # So that the same rows in another order give the same sums.
    sums = bestarm.Sheet.from_runs(which[order], rows.means[own[order]], len(distinct))
    sds = np.sqrt(sums.squares / np.maximum(sums.counts - 1, 1))
    skews = sums.cubes * np.sqrt(sums.counts) / np.where(sums.squares > 0, sums.squares, np.inf) ** 1.5
    return Period(label, None, distinct, sums.counts, sums.means, sds, skews, sums.failed)


def _compare(
    ledger: Ledger, source: str, periods: list[Period], correct: bool
) -> tuple[list[Period], Changes]:
    """The rows of each period that are new or changed."""
    kept, changes = [], Changes()
    for period in periods:
        old = ledger.given.get(period.label, rows_of(period, np.arange(0)))
        _, here, there = np.intersect1d(period.probes, old.probes, return_indices=True)
        new, changed = ~np.isin(period.probes, old.probes), np.zeros(len(period.probes), dtype=bool)
        for part in ("counts", "means", "sds", "failed"):
            changed[here] |= differs(getattr(period, part)[here], getattr(old, part)[there])
        if changed.any() and not correct:
            raise ArmwiseError(
                f'{source}: "{ledger.catalog.probes.ids[period.probes[changed.argmax()]]}" already has other '
                f"totals for {title(period)}. To replace them, give --correct. If these are from a later "
                "period, put its name or date in a column, and give --period."
            )
        changes += Changes.of(new, changed, failed=period.counts == 0)
        kept += [rows_of(period, new | changed)] if (new | changed).any() else []
    return kept, changes


def _round(ledger: Ledger, racing: Racing | None, period: Period) -> int | None:
    """The round that a period settles: one whose bets were placed without its totals."""
    if period.label in ledger.period_rounds:
        return ledger.period_rounds[period.label]
    if not ledger.cumulative and (twin := next((p for p in ledger.periods if is_copy(period, p)), None)):
        warn(
            f"The totals of {title(period)} are exactly those of {title(twin)}, so they do not count toward "
            "a certificate. If they are the same data, retract this entry."
        )
        return None
    if racing is None:
        return None
    timeline = Timeline(ledger)
    if timeline.current is not None:
        return timeline.current
    size = period.counts.sum()
    if ledger.cumulative:
        size -= ledger.tallies[0][period.probes].sum()
    opened = racing.open_round(timeline, max(int(size), 1), totals=True)
    return opened and opened[0]
