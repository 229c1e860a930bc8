"""Take in outcomes, and people who were given their arm elsewhere: the pilot's, or external ones."""

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal.columns import Outcome, recast
from armwise.journal.study import people
from armwise.journal.study.entries import Intake
from armwise.options.study import RecordOptions
from armwise.results.study import Recorded
from armwise.study.ledger import Ledger
from armwise.study.people import identity, members, outcomes
from armwise.study.people.members import Allocation
from armwise.study.people.roster import distinct, first_rows, named, read_roster, refuse_conflict
from armwise.study.people.scheduling import listed_chances
from armwise.study.settings import Roster, Settings
from armwise.study.setup import covariates
from armwise.study.setup.arms import arm_codes, read_arms
from armwise.tables import Table, read_table


def take_pilot(ledger: Ledger, table: Table, vouched: bool) -> None:
    settings = ledger.settings
    no_arm, table, arms = with_arms(settings, table)
    roster = read_roster(settings, ledger.columns, table, table.ids(settings.id))
    batch = outcomes.read_batch(ledger, table, roster.ids, np.arange(len(roster)), vouched)
    allocation = _allocation(ledger, table, roster, arms, settings.probability)
    seen, measured = int((~np.isnan(batch.values[:, 0])).sum()), recast(batch.measured, tuple[Outcome, ...])
    entry = ledger.journal.append("pilot", Intake(table.source, len(roster), seen, 0, no_arm, measured))
    numbers = members.add(ledger, entry, people.open_wave(ledger.journal.sql, "pilot", 0), roster, allocation)
    outcomes.add_values(ledger, entry, numbers, batch.values)


def record(ledger: Ledger, options: RecordOptions) -> Recorded:
    if options.probability and not options.external:
        raise ArmwiseError("--probability is for people who were randomised elsewhere. Add --external.")
    return (_record_external if options.external else _record_members)(ledger, options)


def _record_members(ledger: Ledger, options: RecordOptions) -> Recorded:
    settings, names = ledger.settings, [outcome.name for outcome in ledger.measured]
    # Several outcomes may come in several tables.
    needed, headers = names if len(ledger.outcomes) == 1 else [], settings.arms.headers
    table = read_table(
        options.table, [*settings.id, *needed], optional=[*names, *headers], **ledger.reading(options)
    )
    if not any(outcome.name in table for outcome in ledger.outcomes):
        raise ArmwiseError(f"{table.source} has none of the columns {listing(names)}. Check its first row.")
    ids = table.ids(settings.id, unique=False)
    places, unique = pd.factorize(ids)
    batch = outcomes.read_batch(ledger, table, ids, places, options.correct)
    known = members.find(ledger, unique)
    if len(known) < len(unique):
        unknown = np.delete(unique, known.places)
        raise ArmwiseError(
            f"{table.source}: the study has nobody with the id {listing(unknown)}."
            f"{identity.suggestion(ledger, unknown)} Correct or remove those rows; for people who were "
            "randomised elsewhere, add --external. Nothing was recorded."
        )
    if all(name in table for name in headers):
        given = np.full(len(unique), -1)
        np.maximum.at(given, places, arm_codes(settings.arms, table))
        if (crossed := (given[known.places] >= 0) & (given[known.places] != known.arms)).any():
            warn(
                f"{table.source} gives another {listing(headers)} than the study did for id "
                f"{listing(known.roster.ids[crossed], 3)}. People are analysed in the arm they were assigned."
            )
    covariates.name_missing(ledger, table)
    return outcomes.store(ledger, batch, known, options.correct)


def _record_external(ledger: Ledger, options: RecordOptions) -> Recorded:
    """People who were randomised elsewhere, with any outcomes that they have."""
    settings, names = ledger.settings, [outcome.name for outcome in ledger.measured]
    needed = (
        *settings.id,
        *settings.arms.headers,
        *settings.covariates,
        settings.cluster,
        options.probability,
    )
    optional = named(*names, settings.probability, settings.eligible, *settings.strata)
    table = read_table(options.table, named(*needed), optional=optional, **ledger.reading(options))
    no_arm, table, arms = with_arms(settings, table)
    ids = table.ids(settings.id, unique=False)
    roster = read_roster(settings, covariates.settle(ledger, table), table, ids)
    allocation = _allocation(ledger, table, roster, arms, options.probability or settings.probability)
    if np.isnan(allocation.chances).all() and (listed := listed_chances(ledger, roster)) is not None:
        advice = (
            "has no chance under the plan that the list was drawn from. Correct it, or give --probability."
        )
        table.refuse(listed[np.arange(len(arms)), arms] == 0, settings.arms.headers[0], advice)
        allocation = Allocation(arms, listed, listed)
    once, places = distinct(table, roster)
    firsts = first_rows(places)
    refuse_conflict(table, ids, arms != arms[firsts][places], settings.arms.column.name)
    batch = outcomes.read_batch(ledger, table, ids, places, options.correct)
    _admit(ledger, table.source, once, allocation.take(firsts))
    if no_arm:
        warn(f"{table.source}: {no_arm:,} of the rows have no arm, and were left out.")
    known, sql = members.find(ledger, once.ids), ledger.journal.sql
    recorded = outcomes.store(ledger, batch, known, options.correct)
    if recorded.entry:
        external = [wave for wave, source, _ in people.waves(sql) if source == "external"]
        again = np.isin(known.waves, external) & (known.entries < recorded.entry) & ~known.withdrawn
        people.relist(sql, recorded.entry, known.numbers[again].tolist())
    return recorded


def _admit(ledger: Ledger, source: str, roster: Roster, allocation: Allocation) -> None:
    """Add the new ones under the entry that is about to be appended."""
    found, arms = members.find(ledger, roster.ids), allocation.arms
    known = found.take(~found.withdrawn)
    identity.refuse_strangers(source, known, roster)
    if (moved := known.arms != arms[known.places]).any():
        raise ArmwiseError(
            f"{source}: id {listing(known.roster.ids[moved], 3)} is in the study already, in another arm. "
            "Correct the table, or `retract` the entry that was wrong."
        )
    new = np.delete(np.arange(len(roster)), found.places)
    if (gone := identity.withdrew(ledger, roster.ids[new])).any():
        warn(f"Nothing was stored for id {listing(roster.ids[new[gone]], 3)}, who withdrew.")
    if not len(new := new[~gone]):
        return
    identity.refuse_respelled(ledger, source, roster.take(new))
    room = ledger.room(ledger.capacity, ledger.count())
    if (over := np.bincount(arms[new], minlength=len(room)) > room).any():
        warn(f"These people take arm {listing(np.array(ledger.arms)[over])} past its capacity.")
    wave = people.open_wave(ledger.journal.sql, "external", ledger.number("plan"))
    members.add(ledger, ledger.journal.next_number(), wave, roster.take(new), allocation.take(new))


def with_arms(settings: Settings, table: Table) -> tuple[int, Table, Indices]:
    """How many rows have no arm, the table without them, and the arms of the rest."""
    arms = read_arms(settings.arms, table)
    rows = np.flatnonzero(arms >= 0)
    if not len(rows):
        raise ArmwiseError(
            f"{table.source}: column {listing(settings.arms.headers)} is blank in every row. "
            "Give the arm each person got."
        )
    return len(table) - len(rows), table.take(rows), arms[rows]


def _allocation(ledger: Ledger, table: Table, roster: Roster, arms: Indices, name: str | None) -> Allocation:
    """A table gives only the chance of the arm received."""
    rows, chances = np.arange(len(arms)), np.full(roster.available.shape, np.nan)
    if eligible := ledger.settings.eligible:
        advice = "leaves out the arm that this person got. Add that arm, or correct the row."
        table.refuse(~roster.available[rows, arms], eligible, advice)
    if name and name in table:
        logged = table.numbers(name, blank=False)
        advice = "is not the chance of an arm that was given: that is above 0 and at most 1. Correct it."
        table.refuse(~((logged > 0) & (logged <= 1)), name, advice)
        chances[rows, arms] = logged
    return Allocation(arms, chances, chances)
