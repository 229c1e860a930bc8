"""`record` for single runs: what in a filled sheet is new, repeated, changed or extra."""

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.core.observations import Observations
from armwise.journal.searches import Results
from armwise.options.search import RecordOptions
from armwise.search.intake.changes import Changes
from armwise.search.intake.extras import match_extras, resent
from armwise.search.intake.matching import as_run, locate, require, unlisted, verify
from armwise.search.intake.values import read_single, spelled
from armwise.search.setup.catalog import Listing
from armwise.search.sheets import RUN
from armwise.search.state.ledger import Ledger
from armwise.search.state.rows import stored
from armwise.search.state.runs import differs
from armwise.tables import Table, match_labels, read_periods

# Larger numbers are barcodes or dates, which later sheets need not count on from.
_HIGHEST_RUN = 1e9


def record_runs(ledger: Ledger, table: Table, options: RecordOptions) -> tuple[int | None, Changes]:
    """Store the table if it adds anything. Returns the new entry, if there is one."""
    period, correct, runs = options.period, options.correct, ledger.runs
    if RUN not in table and period is None and ledger.pending.any():
        raise ArmwiseError(
            f'{table.source} has no column "{RUN}", which ties each result to its sheet. Keep that column. '
            "For measurements that no sheet asked for, leave its cells empty. For totals, give --trials, or "
            'the columns "n" and "sd".'
        )
    results = read_single(ledger, table, confirmed=correct)
    numbers, rows = find_runs(ledger, table)
    unasked = np.flatnonzero(~results.pending & (rows < 0))
    probes, others = _located(ledger, table.take(unasked), results[unasked], correct)
    if len(unasked) and period is None and (rows < 0).all():
        rows[unasked] = resent(ledger, others)
        unasked, others = unasked[rows[unasked] < 0], others[rows[unasked] < 0]
    asked = np.flatnonzero(~results.pending & (rows >= 0))
    probes, points = _really_run(ledger, probes, table.take(asked), rows[asked], correct)
    given = results[asked].marked(points=points, cases=runs.cases[rows[asked]])
    once, changes = _compare(ledger, table.take(asked), rows[asked], given, correct)
    changes += Changes(blank=int(results.pending.sum()))
    extras = None
    if len(unasked):
        scope, own = None if period else ledger.sheet_names(rows), table.take(unasked)
        known = list(dict.fromkeys(ledger.extras.groups))
        groups = read_periods(own, period, known) if period else ledger.sheet_names(rows)[unasked]
        extras, more = match_extras(ledger, own, groups, scope, others, correct)
        changes += more
    if not changes.new + changes.corrected:
        return None, changes
    # Repeated rows are stored too, so that they stand if the entry that first gave them is retracted.
    highest = int(numbers[numbers < _HIGHEST_RUN].max(initial=0))
    added = probes.settings[len(ledger.catalog.probes) :]
    if len(moved := runs.numbers[rows[asked]][points != runs.points[rows[asked]]]):
        more_runs = f" and {len(moved) - 1:,} more" * (len(moved) > 1)
        warn(f"Recorded at other settings than were asked for: run {moved[0]}{more_runs}.")
    body = Results(
        table.source,
        runs.numbers[rows[asked[once]]],
        stored(given[once]),
        extras,
        highest,
        added=added if len(added) else None,
    )
    return ledger.append("results", body), changes


def find_runs(ledger: Ledger, table: Table) -> tuple[Vector, Indices]:
    """Each row's run number, and its place among the ledger's runs or -1. Refuses another search's sheet."""
    numbers = table.numbers(RUN, words=("extra",)) if RUN in table else np.full(len(table), np.nan)
    valid = (numbers >= 1) & (numbers < 1e15) & (numbers % 1 == 0)
    rows = ledger.runs.find(np.where(valid, numbers, 0).astype(np.int64))
    known = np.flatnonzero(rows >= 0)
    if len(known):
        own = table.take(known)
        if ledger.settings.kind != "factors" or ledger.by_totals:
            verify(own, ledger.catalog.probes, ledger.runs.points[rows[known]])
        if ledger.cases and ledger.cases.name in table:
            wrong = (
                match_labels(own.labels(ledger.cases.name), ledger.cases.ids)
                != ledger.runs.cases[rows[known]]
            )
            own.refuse(
                wrong,
                ledger.cases.name,
                "is not the case that this run was given. Was one column sorted alone?",
            )
    elif not np.isnan(numbers).all():
        raise table.error(
            int(np.isnan(numbers).argmin()),
            RUN,
            "this search has no such run, nor any other in the table. It may come from another search, or "
            "from a sheet that was retracted. To keep its results as extras, empty the run numbers.",
        )
    return numbers, rows


def _located(ledger: Ledger, table: Table, results: Observations, sure: bool) -> tuple[Listing, Observations]:
    """With the probe, and any case, that each row names. In a search by factors it may be a new one."""
    probes = ledger.catalog.probes
    if not len(table):
        return probes, results
    points, free = locate(table, probes), np.zeros(len(table), dtype=bool)
    if ledger.settings.kind == "factors" and all(name in table for name in probes.setting_names):
        # The settings alone tell such a point, whatever number its row was copied with.
        free = ~np.append(probes.space.allowed & probes.space.complete, False)[points]
    if not free.all():
        require(table.take(~free), probes)
    if (new := points < 0).any():
        probes, points[new] = probes.with_points(unlisted(table.take(new), probes, sure))
    return probes, results.marked(points=points, cases=read_cases(ledger, table))


def _really_run(
    ledger: Ledger, probes: Listing, table: Table, rows: Indices, sure: bool
) -> tuple[Listing, Indices]:
    """Each run's point. Only a search by factors can use a run made at other settings than it was given."""
    points = ledger.runs.points[rows]
    if ledger.settings.kind != "factors" or not len(rows):
        return probes, points
    issued = np.concatenate([sheet.issued.points for sheet in ledger.sheets])[rows]
    settings = as_run(table, probes, issued, points, sure)
    points = np.where((settings == probes.settings[issued]).all(axis=1), issued, points)
    if (moved := (settings != probes.settings[points]).any(axis=1)).any():
        probes, points[moved] = probes.with_points(settings[moved])
    return probes, points


def read_cases(ledger: Ledger, table: Table) -> Indices:
    if (cases := ledger.cases) is None:
        return np.full(len(table), -1)
    if cases.name not in table:
        raise ArmwiseError(
            f'{table.source} does not say which case each row is. It needs the column "{cases.name}".'
        )
    found = match_labels(table.labels(cases.name), cases.ids)
    table.refuse(found < 0, cases.name, f"is none of the search's cases, which are {listing(cases.ids, 4)}.")
    return found


def _compare(
    ledger: Ledger, table: Table, rows: Indices, given: Observations, correct: bool
) -> tuple[Mask, Changes]:
    """Which rows are the first of their run, and what they change. A blank never erases a value."""
    runs, values = ledger.runs, given.means
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    table.refuse(
        np.any(differs(values, values[first[which]]), axis=1),
        RUN,
        "is in the table twice, with different outcomes. Keep one. If both were measured, empty the run "
        "number of the second.",
    )
    once, old = np.bincount(first, minlength=len(rows)) > 0, runs.values[rows]
    moved = differs(values, old) & (given.failed[:, None] | ~np.isnan(values))
    clash = moved & (runs.failed[rows][:, None] | ~np.isnan(old))
    changed = once & clash.any(axis=1)
    if changed.any() and not correct:
        row = int(changed.argmax())
        place, more = int(clash[row].argmax()), changed.sum() - 1
        raise table.error(
            row,
            ledger.settings.outcome_names[place],
            f"run {runs.numbers[rows[row]]} is already recorded as {spelled(old[row, place])}, not "
            f"{spelled(values[row, place])}{f', and {more:,} more differ' if more else ''}. To replace what "
            "was recorded, give --correct.",
        )
    elsewhere = once & (given.points != runs.points[rows]) & ~np.isnan(old).all(axis=1)
    if elsewhere.any() and not correct:
        problem = "is already recorded at other settings. To replace those, give --correct."
        table.refuse(elsewhere, RUN, problem)
    changed |= elsewhere
    covariates = (differs(given.covariates, runs.covariates[rows]) & ~np.isnan(given.covariates)).any(axis=1)
    new = once & ~changed & (moved.any(axis=1) | (given.failed & runs.blank[rows]))
    return once, Changes.of(new, changed | (once & ~new & covariates & correct), given.failed)
