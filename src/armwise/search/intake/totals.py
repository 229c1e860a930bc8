"""`record` for totals: a table's periods, each stored with the round that it settles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError, warn
from armwise.core.observations import Observations, groups
from armwise.journal.searches import Totals
from armwise.options.search import RecordOptions
from armwise.search.intake import double_counting
from armwise.search.intake.changes import Changes
from armwise.search.intake.matching import require
from armwise.search.intake.runs import find_runs
from armwise.search.intake.values import read_single, read_totals
from armwise.search.sheets import COUNT, RUN, SHARE, N
from armwise.search.state.ledger import Ledger
from armwise.search.state.periods import Periods
from armwise.search.state.replay import Replay
from armwise.search.state.rows import stored, with_covariates_filled
from armwise.tables import Labels, Table, period_order, read_periods

ROUND_GROWTH = 4


def record_totals(
    replay: Replay, table: Table, options: RecordOptions, whole: Callable[[], Table]
) -> tuple[int | None, Changes]:
    """Store the table if it adds anything. `whole` reads it again, with all its columns."""
    ledger, before = replay.ledger, replay.ledger.periods
    _check_kind(ledger, table)
    cumulative = _declared(before, options)
    labels, rows, blank = _read(ledger, table, options, whole)
    numbered = rows.marked(sheets=before.numbered(labels)[rows.sheets])
    changes = _compare(ledger, table.source, numbered, options.correct) + Changes(blank=blank)
    if not changes.new + changes.corrected and cumulative == before.cumulative:
        return None, changes
    # Repeated rows are stored too, so that they stand if the entry that first gave them is retracted.
    known = dict(zip(before.labels, before.rounds, strict=True))
    rounds, named = tuple(map(known.get, labels)), options.period is not None
    totals = Totals(
        table.source, labels, rounds, rows.sheets, stored(rows), changes.corrected, cumulative, named
    )
    after, sheet = before.including(totals, rows), ledger.open_sheet
    double_counting.check_steps(after, ledger.outcomes[0], table.source)
    double_counting.check_subtotals(after, len(before.labels), table.source)
    ledger.periods = replace(before, cumulative=cumulative, named=after.named, begun=True)
    known |= _assign_rounds(replay, after, first=len(before.labels) + 1)
    entry = ledger.append("totals", replace(totals, rounds=tuple(map(known.get, labels))))
    asked = sheet.issued.counts.sum() if sheet and sheet.issued.counts is not None else None
    double_counting.check_undeclared(
        before, after, asked, table.source, lambda: replay.loop.engine.verdict.certified
    )
    return entry, changes


def _check_kind(ledger: Ledger, table: Table) -> None:
    if ledger.cases:
        raise ArmwiseError(f"{table.source} holds totals, but --cases needs a row for each item and case.")
    if not ledger.runs.blank.all() or len(ledger.extras):
        raise ArmwiseError(
            f"{table.source} holds totals, but this search has single results, which they might repeat. "
            "Give one row for each run, or start a search with --totals."
        )
    if RUN in table and not ledger.by_totals:
        raise ArmwiseError(
            f"{table.source} is a sheet of single runs, each of which is one measurement. Give a run's "
            "share of successes as its outcome, without --trials, or start a search with --totals."
        )


def _declared(periods: Periods, options: RecordOptions) -> bool | None:
    """Whether totals are running totals, from now on."""
    if (
        None not in (options.cumulative, periods.cumulative)
        and options.cumulative != periods.cumulative
        and not options.correct
    ):
        raise ArmwiseError(
            f"The totals so far were declared {'running' if periods.cumulative else 'not to be running'} "
            "totals. To read all of them the other way, give --correct as well."
        )
    return periods.cumulative if options.cumulative is None else options.cumulative


def _read(
    ledger: Ledger, table: Table, options: RecordOptions, whole: Callable[[], Table]
) -> tuple[tuple[str, ...], Observations, int]:
    """The table's periods in order; its totals, with their places among those; and its blank rows."""
    single = options.trials is None and N not in table
    if single and COUNT in table and SHARE in table:
        raise _no_sizes(table)
    rows = (
        read_single(ledger, table, options.correct) if single else read_totals(ledger, table, options.trials)
    )
    filled = ~rows.pending
    if not filled.any():
        return (), rows[filled], len(table)
    own = table.take(filled)
    names, points = _keys(ledger, own, options.period)
    codes, distinct = pd.factorize(names)
    labels = tuple(period_order(distinct.tolist()))
    rows = rows[filled].marked(points=points, sheets=pd.Index(labels).get_indexer(pd.Index(distinct))[codes])
    first, cells = groups(rows.sheets, rows.points)
    if single and len(first) == len(rows):
        raise _no_sizes(table)
    if not single and len(first) < len(rows):
        rows = rows[
            double_counting.segments(own, whole().take(filled), rows, cells, options.period is not None)
        ]
    rows = with_covariates_filled(rows)
    return labels, rows.pooled(rows.sheets, rows.points), len(table) - len(own)


def _no_sizes(table: Table) -> ArmwiseError:
    return ArmwiseError(
        f"{table.source} does not say how many measurements each total holds. For successes, name the "
        f'column of attempts with --trials. For means, give the columns "{N}" and "sd".'
    )


def _keys(ledger: Ledger, table: Table, period: str | None) -> tuple[Labels, Indices]:
    """Each row's period and probe. Without --period, a filled sheet is a period of its own."""
    probes, known = ledger.catalog.probes, ledger.periods.labels
    named = all(name in table for name in probes.id_names)
    labels = np.full(len(table), "", dtype=object) if period is None else read_periods(table, period, known)
    if RUN not in table or (period is not None and named):
        return labels, require(table, probes)
    _, rows = find_runs(ledger, table)
    found, strays = np.append(ledger.runs.points, 0)[rows], np.flatnonzero(rows < 0)
    if len(strays):
        found[strays] = require(table.take(strays), probes)
    return ledger.sheet_names(rows) if period is None else labels, found


def _compare(ledger: Ledger, source: str, rows: Observations, correct: bool) -> Changes:
    new, changed, _ = ledger.periods.compare(rows)
    if changed.any() and not correct:
        row = int(changed.argmax())
        raise ArmwiseError(
            f'{source}: "{ledger.catalog.probes.ids[rows.points[row]]}" already has other totals for '
            f"{ledger.periods.title(rows.sheets[row])}. To replace them, give --correct. If these are from a "
            "later period, put its name or date in a column, and give --period."
        )
    first = groups(rows.sheets, rows.points)[0]
    return Changes.of(new[first], changed[first], rows.failed[first])


def _assign_rounds(replay: Replay, periods: Periods, first: int) -> dict[str, int | None]:
    """The round that each new period settles: one whose bets were placed without its totals."""
    ledger, loop, rounds = replay.ledger, replay.loop, dict[str, int | None]()
    standing, stale = periods.standing, double_counting.stale_copies(periods, first)
    places = pd.Series(periods.own.sheets).groupby(periods.own.sheets).indices
    sizes = np.bincount(
        periods.own.sheets, periods.own.counts * periods.own.measured, len(periods.labels) + 1
    )
    for rank, number in ((rank, number) for rank, number in enumerate(standing) if number >= first):
        label, own = (
            periods.labels[number - 1],
            periods.own[np.asarray(places.get(number, []), dtype=np.int64)],
        )
        rounds[label] = None
        if periods.cumulative and (later := [other for other in standing[rank:] if other < first]):
            # It was part of a later period's running totals, and so of that one's round.
            rounds[label] = periods.rounds[later[0] - 1]
            continue
        if number in stale:
            warn(
                f"The totals of {periods.title(number)} are exactly those of {periods.title(stale[number])}, "
                "so they do not count toward a certificate. If they are the same data, retract this entry."
            )
        elif ledger.settings.kind != "factors":
            # The periods of a long table share rounds, each a fraction as long as all before it.
            size = max(int(sizes[standing[rank : rank + max(rank // ROUND_GROWTH, 1)]].sum()), 1)
            if loop.left() is not None or loop.open_round(size, True, replay.keep) is not None:
                rounds[label] = ledger.latest("round")
        if len(own):
            replay.deliver(own, rounds[label])
    return rounds
