"""Take in outcomes, and people who were given their arm elsewhere: the pilot's, or external ones."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.contextual.features import Floats, Integers
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal import people
from armwise.results.study import Recorded
from armwise.study.entries import Intake, Roster, Settings
from armwise.study.ledger import Ledger
from armwise.study.people import members
from armwise.study.people.members import Members
from armwise.study.people.roster import distinct, first_rows, named, read_roster, refuse_conflict
from armwise.study.setup import covariates
from armwise.study.setup.arms import read_arms
from armwise.tables import Outcome, Reading, Source, Table, match_labels, read_table

# After this many outcomes of 0 or 1, another value needs the user's word.
SURELY_BINARY = 20


def take_pilot(ledger: Ledger, table: Table) -> None:
    settings = ledger.settings
    no_arm, table, arms = with_arms(settings, table)
    roster = read_roster(settings, ledger.columns, table, table.ids(settings.id))
    outcomes, chances = (
        settings.outcome.read(table),
        _chances(ledger, table, roster, arms, settings.probability),
    )
    seen = ~np.isnan(outcomes)
    body = Intake(table.source, len(roster), int(seen.sum()), 0, no_arm, settings.outcome)
    entry, sql = ledger.journal.append("pilot", body), ledger.journal.sql
    numbers = members.add(ledger, entry, people.open_wave(sql, "pilot", 0), roster, arms, chances)
    people.add_outcomes(sql, entry, zip(numbers[seen].tolist(), outcomes[seen].tolist(), strict=True))


def record(ledger: Ledger, source: Source, correct: bool, **reading: Unpack[Reading]) -> Recorded:
    """Outcomes for people who are in the study."""
    settings = ledger.settings
    arm = settings.arms.column
    table = read_table(source, [*settings.id, settings.outcome.name], optional=[arm.name], **reading)
    ids, outcome = table.ids(settings.id, unique=False), ledger.outcome.updated(table)
    places, unique = pd.factorize(ids)
    values = _one_each(table, ids, places, outcome.read(table), outcome.name)
    known = members.find(ledger, unique)
    if len(known) < len(unique):
        unknown = np.delete(unique, known.places)
        raise ArmwiseError(
            f"{table.source}: the study has nobody with the id {listing(unknown)}. Correct or remove those "
            "rows; for people who were randomised elsewhere, add --external. Nothing was recorded."
        )
    if arm.name in table:
        given = np.full(len(unique), -1)
        np.maximum.at(given, places, match_labels(arm.read(table), ledger.arms))
        if (crossed := (given[known.places] >= 0) & (given[known.places] != known.arms)).any():
            warn(
                f'{table.source} gives another "{arm.name}" than the study did for id '
                f"{listing(known.roster.ids[crossed], 3)}. People are analysed in the arm they were assigned."
            )
    return _store(ledger, table, outcome, known, values[known.places], correct)


def record_external(
    ledger: Ledger, source: Source, correct: bool, probability: str | None, **reading: Unpack[Reading]
) -> Recorded:
    """People who were randomised elsewhere, with any outcomes that they have."""
    settings, outcome = ledger.settings, ledger.outcome
    needed = (*settings.id, settings.arms.column.name, *settings.covariates, settings.cluster, probability)
    optional = named(outcome.name, settings.probability, settings.eligible, *settings.strata)
    table = read_table(source, named(*needed), optional=optional, **reading)
    no_arm, table, arms = with_arms(settings, table)
    ids = table.ids(settings.id, unique=False)
    roster = read_roster(settings, covariates.settle(ledger, table), table, ids)
    chances = _chances(ledger, table, roster, arms, probability or settings.probability)
    once, places = distinct(table, roster)
    firsts = first_rows(places)
    refuse_conflict(table, ids, arms != arms[firsts][places], settings.arms.column.name)
    values = np.full(len(firsts), np.nan)
    if outcome.name in table:
        outcome = outcome.updated(table)
        values = _one_each(table, ids, places, outcome.read(table), outcome.name)
    _admit(ledger, table.source, once, arms[firsts], chances[firsts])
    if no_arm:
        warn(f"{table.source}: {no_arm:,} of the rows have no arm, and were left out.")
    known = members.find(ledger, ids[firsts])
    return _store(ledger, table, outcome, known, values[known.places], correct)


def _admit(ledger: Ledger, source: str, roster: Roster, arms: Integers, chances: Floats) -> None:
    """Add the new ones under the entry that is about to be appended."""
    known = members.find(ledger, roster.ids)
    known = known.take(~known.withdrawn)
    members.refuse_strangers(source, known, roster)
    if (moved := known.arms != arms[known.places]).any():
        raise ArmwiseError(
            f"{source}: id {listing(known.roster.ids[moved], 3)} is in the study already, in another arm. "
            "Correct the table, or `retract` the entry that was wrong."
        )
    new = np.delete(np.arange(len(roster)), members.find(ledger, roster.ids).places)
    if not len(new):
        return
    room = ledger.room(ledger.capacity, ledger.count())
    if (over := np.bincount(arms[new], minlength=len(room)) > room).any():
        warn(f"These people take arm {listing(np.array(ledger.arms)[over])} past its capacity.")
    wave = people.open_wave(ledger.journal.sql, "external", ledger.number("plan"))
    members.add(ledger, ledger.journal.next_number(), wave, roster.take(new), arms[new], chances[new])


def _store(
    ledger: Ledger, table: Table, outcome: Outcome, known: Members, values: Floats, correct: bool
) -> Recorded:
    given = ~np.isnan(values)
    outcome = _still_binary(ledger, table, outcome, values[given], correct)
    if (gone := known.withdrawn & given).any():
        warn(f"Nothing was stored for id {listing(known.roster.ids[gone], 3)}, who withdrew.")
    unchanged = np.isclose(values, known.outcomes, rtol=1e-12, atol=0.0)
    new = given & ~known.observed & ~known.withdrawn
    changed = given & known.observed & ~unchanged
    if changed.any() and not correct:
        row = int(np.argmax(changed))
        raise ArmwiseError(
            f"{table.source} would change the outcome of id {listing(known.roster.ids[changed])}: the first "
            f"is {known.outcomes[row]:.15g} in the study and {values[row]:.15g} here. If the table is right, "
            "add --correct. Nothing was recorded."
        )
    added, entry = int((known.entries == ledger.journal.next_number()).sum()), None
    if (stored := new | changed).any() or added:
        body = Intake(table.source, added, int(new.sum()), int(changed.sum()), 0, outcome)
        entry = ledger.journal.append("record", body)
        rows = zip(known.numbers[stored].tolist(), values[stored].tolist(), strict=True)
        people.add_outcomes(ledger.journal.sql, entry, rows)
    pending = (ledger.count() - ledger.count("with outcome") - ledger.count("withdrawn"))[1:].sum()
    counts = (int(rows.sum()) for rows in (new, changed, unchanged, ~given))
    recorded, corrected, same, blank = counts
    return Recorded(recorded, corrected, same, blank, added, int(pending), entry)


def _still_binary(ledger: Ledger, table: Table, outcome: Outcome, values: Floats, correct: bool) -> Outcome:
    """A 9 among many 0s and 1s is more likely a code for "unknown" than an outcome."""
    if not outcome.binary or np.isin(values, (0, 1)).all():
        return outcome
    if not correct and ledger.count("with outcome").sum() >= SURELY_BINARY:
        read = outcome.read(table)
        table.refuse(
            ~np.isnan(read) & ~np.isin(read, (0, 1)),
            outcome.name,
            "is neither 0 nor 1, as every outcome so far has been. If it means no outcome, name it in "
            "--missing; if the outcome can take other values, add --correct.",
        )
    return replace(outcome, binary=False)


def _one_each(table: Table, ids: NDArray[Any], places: Integers, values: Floats, name: str) -> Floats:
    """Each person's outcome. A blank row beside a filled one is no conflict."""
    rows = np.flatnonzero(~np.isnan(values))
    merged = np.full(places.max() + 1, np.nan)
    merged[places[rows[::-1]]] = values[rows[::-1]]
    refuse_conflict(table, ids, ~np.isnan(values) & (values != merged[places]), name)
    return merged


def with_arms(settings: Settings, table: Table) -> tuple[int, Table, Integers]:
    """How many rows have no arm, the table without them, and the arms of the rest."""
    arms = read_arms(settings.arms, table)
    rows = np.flatnonzero(arms >= 0)
    if not len(rows):
        name = settings.arms.column.name
        raise ArmwiseError(
            f'{table.source}: column "{name}" is blank in every row. Give the arm each person got.'
        )
    return len(table) - len(rows), table.take(rows), arms[rows]


def _chances(ledger: Ledger, table: Table, roster: Roster, arms: Integers, name: str | None) -> Floats:
    """(people, arms): a table gives only the chance of the arm received."""
    rows, chances = np.arange(len(arms)), np.full(roster.available.shape, np.nan)
    if eligible := ledger.settings.eligible:
        advice = "leaves out the arm that this person got. Add that arm, or correct the row."
        table.refuse(~roster.available[rows, arms], eligible, advice)
    if name and name in table:
        logged = table.numbers(name, blank=False)
        advice = "is not the chance of an arm that was given: that is above 0 and at most 1. Correct it."
        table.refuse(~((logged > 0) & (logged <= 1)), name, advice)
        chances[rows, arms] = logged
    return chances
