"""Give people arms under the current plan, once each."""

import hmac
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal.columns import recast
from armwise.journal.study import people
from armwise.journal.study.entries import Assigned, Planned
from armwise.options.study import AssignOptions
from armwise.study.ledger import Ledger
from armwise.study.people import identity, members
from armwise.study.people.members import DOUBLE, Allocation, blobs
from armwise.study.people.roster import (
    arm_frame,
    differing,
    distinct,
    named,
    read_roster,
    strata_codes,
    tell_unusual,
)
from armwise.study.settings import Roster
from armwise.study.setup import covariates
from armwise.study.setup.modelling import features
from armwise.tables import read_table


def assign(ledger: Ledger, options: AssignOptions) -> pd.DataFrame:
    settings, plan = ledger.settings, ledger.plan
    if plan is None:
        raise ArmwiseError(
            "There is no plan to assign by. Make one first: `plan --effect D` or `plan --size N`."
        )
    model = ledger.model_of(plan)
    needed = named(*settings.id, *settings.covariates, *settings.strata, settings.cluster, settings.eligible)
    table = read_table(options.table, needed, **ledger.reading(options))
    planned = {column.name: column for column in model.columns}
    columns = [
        replace(planned.get(column.name, column), missing=column.missing)
        for column in covariates.settle(ledger, table)
    ]
    listed = read_roster(settings, columns, table, table.ids(settings.id, unique=False))
    roster, places = distinct(table, listed)
    identity.refuse_withdrawn(ledger, table.source, roster.ids)
    given = _already_given(ledger, table.source, roster)
    if len(new := given.unsettled):
        newcomers = roster.take(new) if len(new) < len(roster) else roster
        identity.refuse_respelled(ledger, table.source, newcomers)
        given.settle(new, _enrol(ledger, plan, table.source, newcomers))
        tell_unusual(model.columns, newcomers)
    if repeats := len(roster) - len(new):
        warn(f"{repeats:,} of these people had been assigned before, and keep the arm they got then.")
    arms = given.arms[places]
    return arm_frame(settings, listed.ids, arms, probability=given.chances[places, arms])


def _already_given(ledger: Ledger, source: str, roster: Roster) -> Allocation:
    known, given = members.find(ledger, roster.ids), Allocation.open(*roster.available.shape)
    if len(known):
        ours = [wave for wave, origin, _ in people.waves(ledger.journal.sql) if origin == "assigned"]
        if (theirs := ~np.isin(known.waves, ours)).any():
            raise ArmwiseError(
                f"{source}: id {listing(known.roster.ids[theirs])} got an arm in the pilot or elsewhere, and "
                "cannot be assigned again. Remove those rows, or give new people ids of their own."
            )
        identity.refuse_strangers(source, known, roster)
        given.settle(known.places, known.allocation)
    return given


def _enrol(ledger: Ledger, plan: Planned, source: str, roster: Roster) -> Allocation:
    wave = people.open_wave(ledger.journal.sql, "assigned", ledger.number("plan"))
    counts, given = ledger.count(), Allocation.open(*roster.available.shape)
    _restore_retracted(ledger, roster, given)
    if ledger.settings.cluster:
        _join_clusters(ledger, roster, given)
    room = _room_after(ledger, ledger.room(plan.capacity, counts), roster, given)
    if len(rows := given.unsettled):
        drawn = _draw(ledger, plan, wave, roster.take(rows) if len(rows) < len(roster) else roster, room)
        given.settle(rows, Allocation(drawn.arms, _tidy(drawn.probabilities), _tidy(drawn.planned)))
    entry = ledger.journal.append("assign", Assigned(source, wave, len(roster)))
    members.add(ledger, entry, wave, roster, given)
    if (enrolled := ledger.enrolled(counts) + len(roster)) > plan.size:
        warn(f"{enrolled:,} people have now been assigned under a plan for {plan.size:,}.")
    return given


def _restore_retracted(ledger: Ledger, roster: Roster, given: Allocation) -> None:
    """Retracting an assignment must not be a way to draw again for the same person."""
    if not ledger.number("retract"):
        return
    before = members.find(ledger, identity.former(ledger, roster.ids), retracted=True)
    same = ~before.withdrawn & ~np.isnan(before.chances).any(axis=1)
    for rows in differing(before.roster, roster.take(before.places)).values():
        same &= ~rows
    given.settle(before.places[same], before.allocation.take(same))


def _join_clusters(ledger: Ledger, roster: Roster, given: Allocation) -> None:
    """A latecomer gets the arm of their cluster."""
    codes, labels = pd.factorize(roster.clusters)
    clusters = Allocation.open(len(labels), len(ledger.arms))
    restored = given.arms >= 0
    clusters.settle(codes[restored], given.take(restored))
    for code, arm, *chances in people.find_clusters(ledger.journal.sql, labels.tolist()):
        clusters.arms[code] = arm
        clusters.chances[code], clusters.planned[code] = (np.frombuffer(part, DOUBLE) for part in chances)
    rows = np.flatnonzero(clusters.arms[codes] >= 0)
    given.settle(rows, clusters.take(codes[rows]))
    if (elsewhere := (clusters.arms >= 0) & np.isnan(clusters.chances).any(axis=1)).any():
        warn(
            f"Cluster {listing(labels[elsewhere], 3)} got its arm in the pilot or elsewhere. Its new people "
            "get that arm too, with no new draw."
        )


def _room_after(ledger: Ledger, room: Vector, roster: Roster, given: Allocation) -> Vector:
    """The places left once those who inherit an arm have theirs."""
    rows = np.flatnonzero(given.arms >= 0)
    arms = given.arms[rows]
    room = room - np.bincount(arms, minlength=len(room))
    for barred, why in (
        (~roster.available[rows, arms], "they are not eligible for"),
        (room[arms] < 0, "is full"),
    ):
        if barred.any():
            raise ArmwiseError(
                f"Id {listing(roster.ids[rows[barred]], 3)} must get the arm already drawn for them or their "
                f'cluster, "{ledger.arms[arms[barred][0]]}", which {why}. Leave them out, or lift that limit.'
            )
    return room


def _draw(ledger: Ledger, plan: Planned, wave: int, roster: Roster, room: Vector) -> contextual.Assignment:
    sql, (strata, keys) = ledger.journal.sql, _strata(ledger, roster)
    totals = np.zeros((2, len(keys), len(room)))
    for stratum, key in enumerate(keys):
        if stored := people.balance(sql, wave, key):
            totals[:, stratum] = [np.frombuffer(part, DOUBLE) for part in stored]
    drawn = contextual.assign(
        recast(plan.policy, contextual.Policy),
        features(ledger.settings, ledger.model_of(plan), roster),
        ledger.generator(),
        strata=strata,
        tally=contextual.Tally(*totals),
        room=room,
        clusters=pd.factorize(roster.clusters)[0] if ledger.settings.cluster else None,
        names=ledger.arms,
    )
    planned, given = (blobs(part.astype(DOUBLE)) for part in (drawn.tally.planned, drawn.tally.given))
    people.set_balance(sql, wave, zip(keys, planned, given, strict=True))
    return drawn


def _strata(ledger: Ledger, roster: Roster) -> tuple[Indices, list[bytes]]:
    """Each person's stratum, and a key for each stratum that spells out nobody's values."""
    codes, names = strata_codes(ledger.settings, roster)
    secret = str(ledger.settings.seed).encode()
    return codes, [hmac.digest(secret, name.encode(), "sha256") for name in names]


def _tidy(chances: Matrix) -> Matrix:
    """0.35 should be logged as that, and not as the 0.3499999999999975 that a solver leaves."""
    short = chances.round(6)
    return np.where(np.abs(short - chances) <= 1e-12 * short, short, chances)
