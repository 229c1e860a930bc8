"""Read a table's outcomes, judge them against those in hand, and store them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.core.outcomes import Outcome
from armwise.journal import columns
from armwise.journal.columns import recast
from armwise.journal.study import people
from armwise.journal.study.entries import Intake
from armwise.results.study import Recorded
from armwise.study.ledger import Ledger, is_code
from armwise.study.people.members import Members
from armwise.study.people.roster import refuse_conflict
from armwise.tables import (
    Table,
    as_text,
    learn_outcome,
    likely_codes,
    match_labels,
    read_outcome,
    refuse_codes,
)

# After this many outcomes of 0 or 1, another value needs the user's word.
SURELY_BINARY = 20
# New values are judged against this many in hand, and against them all only if one looks like a code.
SAMPLE = 5_000


@dataclass(frozen=True)
class Batch:
    """A table's `values`, (people, measured), and how the study reads outcomes once it has seen them."""

    source: str
    measured: tuple[Outcome, ...]
    values: Matrix


def read_batch(ledger: Ledger, table: Table, ids: NDArray[Any], places: Indices, vouched: bool) -> Batch:
    """`places` gives each row's person. Values that look like codes pass only if `vouched` for."""
    measured, values = [], np.full((len(table), len(ledger.measured)), np.nan)
    for slot, before in enumerate(ledger.measured):
        outcome = learn_outcome(before, table)
        if outcome.name in table:
            column = values[:, slot] = read_outcome(outcome, table)
            table.refuse(outcome.impossible(column), outcome.name, _impossible(outcome))
            if not vouched and outcome.event is None:
                _refuse_doubtful(ledger, slot, outcome, table, column)
        measured.append(outcome)
    if ledger.settings.censored:
        _pair_times(table, measured[0].name, ledger.settings.censored, values)
    merged = np.full((places.max() + 1, len(measured)), np.nan)
    for outcome, column, once in zip(measured, values.T, merged.T, strict=True):
        # A blank row beside a filled one is no conflict.
        rows = np.flatnonzero(~np.isnan(column))[::-1]
        once[places[rows]] = column[rows]
        refuse_conflict(table, ids, ~np.isnan(column) & (column != once[places]), outcome.name)
    return Batch(table.source, tuple(measured), merged)


def store(ledger: Ledger, batch: Batch, known: Members, correct: bool) -> Recorded:
    """Store every value given, so that retracting an earlier table takes none of this one's away."""
    values = batch.values[known.places]
    if (gone := known.withdrawn & ~np.isnan(values).all(axis=1)).any():
        warn(f"Nothing was stored for id {listing(known.roster.ids[gone], 3)}, who withdrew.")
    blank, values = np.isnan(values).all(axis=1), np.where(known.withdrawn[:, None], np.nan, values)
    stale = [_newly_missing(ledger, slot, outcome) for slot, outcome in enumerate(batch.measured)]
    before = np.where(np.transpose([np.isin(known.numbers, part) for part in stale]), np.nan, known.measured)
    new, changed = _changes(ledger, batch.source, known, before, values, correct)
    sql, entry = ledger.journal.sql, ledger.journal.next_number()
    added, blanked = int((known.entries == entry).sum()), len(np.unique(np.concatenate(stale)))
    named = any(now.missing != old.missing for now, old in zip(batch.measured, ledger.measured, strict=True))
    recorded, corrected = int((new & ~changed).sum()), int(changed.sum())
    if stored := bool(recorded or corrected or added or named):
        for slot, part in enumerate(stale):
            people.add_outcomes(sql, entry, slot, ((person, np.nan) for person in part.tolist()))
        add_values(ledger, entry, known.numbers, values)
        measured = _families(ledger, batch.measured) if corrected or blanked else batch.measured
        ledger.journal.append(
            "record", Intake(batch.source, added, recorded, corrected, 0, _stored(measured))
        )
    pending = (ledger.count() - ledger.count("with outcome") - ledger.count("withdrawn"))[1:].sum()
    same = int((~(blank | gone | new | changed)).sum())
    counts = recorded, corrected, same, int(blank.sum()), added, int(pending)
    return Recorded(*counts, entry if stored else None, blanked)


def add_values(ledger: Ledger, entry: int, numbers: Indices, values: Matrix) -> None:
    for slot, column in enumerate(values.T):
        seen = ~np.isnan(column)
        rows = zip(numbers[seen].tolist(), column[seen].tolist(), strict=True)
        people.add_outcomes(ledger.journal.sql, entry, slot, rows)


def _stored(measured: tuple[Outcome, ...]) -> tuple[columns.Outcome, ...]:
    return recast(measured, tuple[columns.Outcome, ...])


def _impossible(outcome: Outcome) -> str:
    if outcome.binary:
        return (
            "is neither 0 nor 1. The --censored column has 1 where the event was not seen; for any other "
            "coding, start with --event and the value that means it was seen."
        )
    return "is negative, so it is no time. Fix it, or if it means no outcome name it in --missing."


def _pair_times(table: Table, time: str, censored: str, values: Matrix) -> None:
    """A time means nothing without its mark, nor a mark without its time."""
    timed = ~np.isnan(values[:, 0])
    if (unmarked := timed & np.isnan(values[:, -1])).any():
        text = f'there is a time, but nothing in "{censored}" says whether the event was seen. Fill that in.'
        raise table.error(int(unmarked.argmax()), time, text)
    values[~timed, -1] = np.nan


def _refuse_doubtful(ledger: Ledger, slot: int, outcome: Outcome, table: Table, values: Vector) -> None:
    def in_hand(most: int = -1) -> Vector:
        known = np.array(people.values(ledger.journal.sql, slot, most)[1])
        return known[~is_code(known, outcome.missing)]

    known, name = in_hand(SAMPLE), outcome.name
    if ledger.measured[slot].binary and len(known) >= SURELY_BINARY:
        table.refuse(
            ~np.isnan(values) & ~np.isin(values, (0, 1)),
            name,
            "is neither 0 nor 1, as every outcome so far has been. If it means no outcome, name it in "
            "--missing; if the outcome can take other values, add --correct.",
        )
    if likely_codes(values, known).any():
        refuse_codes(table, name, values, in_hand(), confirm="add --correct")
    # A code among the first few outcomes shows only once there are others to set it against.
    early = likely_codes(np.r_[known, values])[: len(known)] & ~likely_codes(known)
    if early.any() and len(known) < SAMPLE:
        code = as_text(known[early][0])
        raise ArmwiseError(
            f'Beside the values in {table.source}, the {code} recorded earlier in "{name}" looks like a code '
            f"for no value. If it is one, add --missing {name}={code}; if it is real, add --correct."
        )


def _newly_missing(ledger: Ledger, slot: int, outcome: Outcome) -> Indices:
    """The people whose stored value is a code that --missing has only now named."""
    codes = tuple(code for code in outcome.missing if code not in ledger.measured[slot].missing)
    if not codes:
        return np.empty(0, dtype=np.int64)
    numbers, values = map(np.array, people.values(ledger.journal.sql, slot))
    if outcome.event is None:
        stale = is_code(values, codes)
    else:
        named = match_labels([outcome.other or "", outcome.event], codes) >= 0
        stale = named[values.astype(int)]
    return np.asarray(numbers[stale], dtype=np.int64)


def _families(ledger: Ledger, measured: tuple[Outcome, ...]) -> tuple[Outcome, ...]:
    """Once values have been replaced, those left may all be 0 or 1 again, or one label may be free."""
    found = []
    for slot, outcome in enumerate(measured):
        if outcome.other is not None and match_labels([outcome.other], outcome.missing)[0] >= 0:
            outcome = replace(outcome, other=None)
        elif outcome.event is None and not outcome.declared:
            outcome = replace(outcome, family=None).seeing(people.values(ledger.journal.sql, slot)[1])
        found.append(outcome)
    return tuple(found)


def _changes(
    ledger: Ledger, source: str, known: Members, before: Matrix, values: Matrix, correct: bool
) -> tuple[Mask, Mask]:
    """Who has a new value, and who a changed one. Longer follow-up of a censored time is new."""
    differs = ~np.isnan(values) & ~np.isclose(values, before, rtol=1e-12, atol=0.0)
    changed = differs & ~np.isnan(before)
    if ledger.settings.censored:
        followed = (known.censored & (values[:, 0] >= before[:, 0])) | np.isnan(before[:, 0])
        changed[followed, 0] = changed[followed, -1] = False
    if changed.any() and not correct:
        row, slot = np.argwhere(changed)[0]
        raise ArmwiseError(
            f"{source} would change the outcome of id {listing(known.roster.ids[changed.any(axis=1)])}: the "
            f'first is {before[row, slot]:.15g} in the study and {values[row, slot]:.15g} here, in "'
            f'{ledger.measured[slot].name}". If the table is right, add --correct. Nothing was recorded.'
        )
    return np.asarray(differs.any(axis=1)), np.asarray(changed.any(axis=1))
