"""Give people arms under the current plan, once each."""

import hmac
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.contextual.features import Floats, Integers
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal import people
from armwise.study.entries import Assigned, Planned, Roster
from armwise.study.ledger import Ledger
from armwise.study.people import members
from armwise.study.people.members import DOUBLE, blobs
from armwise.study.people.roster import (
    arm_frame,
    differing,
    distinct,
    first_rows,
    named,
    read_roster,
    tell_unusual,
)
from armwise.study.setup import covariates
from armwise.study.setup.modelling import features
from armwise.tables import Reading, Source, read_table


@dataclass(frozen=True)
class _Arms:
    """Arms in the making: -1 until settled."""

    arms: Integers
    chances: Floats

    @classmethod
    def open(cls, roster: Roster) -> "_Arms":
        return cls(np.full(len(roster), -1), np.full(roster.available.shape, np.nan))

    def settle(self, rows: Integers, arms: Integers, chances: Floats) -> None:
        self.arms[rows], self.chances[rows] = arms, chances

    @property
    def unsettled(self) -> Integers:
        return np.flatnonzero(self.arms < 0)


def assign(ledger: Ledger, source: Source, **reading: Unpack[Reading]) -> pd.DataFrame:
    settings, plan = ledger.settings, ledger.plan
    if plan is None:
        raise ArmwiseError("There is no plan to assign by. Make one first: `plan --size N`.")
    needed = named(*settings.id, *settings.covariates, *settings.strata, settings.cluster, settings.eligible)
    table = read_table(source, needed, **reading)
    planned = {column.name: column for column in plan.model.columns}
    columns = [planned.get(column.name, column) for column in covariates.settle(ledger, table)]
    listed = read_roster(settings, columns, table, table.ids(settings.id, unique=False))
    roster, places = distinct(table, listed)
    given = _already_given(ledger, table.source, roster)
    if len(new := given.unsettled):
        newcomers = roster.take(new) if len(new) < len(roster) else roster
        drawn = _enrol(ledger, plan, table.source, newcomers)
        given.settle(new, drawn.arms, drawn.chances)
        tell_unusual(plan.model.columns, newcomers)
    if repeats := len(roster) - len(new):
        warn(f"{repeats:,} of these people had been assigned before, and keep the arm they got then.")
    arms = given.arms[places]
    return arm_frame(settings, listed.ids, arms).assign(probability=given.chances[places, arms])


def _already_given(ledger: Ledger, source: str, roster: Roster) -> _Arms:
    known, given = members.find(ledger, roster.ids), _Arms.open(roster)
    if len(known):
        ours = [wave for wave, origin, _ in people.waves(ledger.journal.sql) if origin == "assigned"]
        if (theirs := ~np.isin(known.waves, ours)).any():
            raise ArmwiseError(
                f"{source}: id {listing(known.roster.ids[theirs])} got an arm in the pilot or elsewhere, and "
                "cannot be assigned again. Remove those rows, or give new people ids of their own."
            )
        members.refuse_strangers(source, known, roster)
        given.settle(known.places, known.arms, known.chances)
    return given


def _enrol(ledger: Ledger, plan: Planned, source: str, roster: Roster) -> _Arms:
    wave = people.open_wave(ledger.journal.sql, "assigned", ledger.number("plan"))
    counts, given = ledger.count(), _Arms.open(roster)
    _restore_retracted(ledger, roster, given)
    if ledger.settings.cluster:
        _join_clusters(ledger, roster, given)
    room = _room_after(ledger, ledger.room(plan.capacity, counts), roster, given)
    if len(rows := given.unsettled):
        drawn = _draw(ledger, plan, wave, roster.take(rows) if len(rows) < len(roster) else roster, room)
        # 0.35 should be logged as that, and not as the 0.3499999999999975 that a solver leaves.
        short = drawn.probabilities.round(6)
        exact = np.abs(short - drawn.probabilities) <= 1e-12 * short
        given.settle(rows, drawn.arms, np.where(exact, short, drawn.probabilities))
    entry = ledger.journal.append("assign", Assigned(source, wave, len(roster)))
    members.add(ledger, entry, wave, roster, given.arms, given.chances)
    if (enrolled := ledger.enrolled(counts) + len(roster)) > plan.size:
        warn(f"{enrolled:,} people have now been assigned under a plan for {plan.size:,}.")
    return given


def _restore_retracted(ledger: Ledger, roster: Roster, given: _Arms) -> None:
    """Retracting an assignment must not be a way to draw again for the same person."""
    if not ledger.number("retract"):
        return
    before = members.find(ledger, roster.ids, retracted=True)
    same = ~before.withdrawn & ~np.isnan(before.chances).any(axis=1)
    for rows in differing(before.roster, roster.take(before.places)).values():
        same &= ~rows
    given.settle(before.places[same], before.arms[same], before.chances[same])


def _join_clusters(ledger: Ledger, roster: Roster, given: _Arms) -> None:
    """A latecomer gets the arm of their cluster."""
    codes, labels = pd.factorize(roster.clusters)
    clusters = _Arms(np.full(len(labels), -1), np.zeros((len(labels), len(ledger.arms))))
    restored = given.arms >= 0
    clusters.settle(codes[restored], given.arms[restored], given.chances[restored])
    for code, arm, chances in people.find_clusters(ledger.journal.sql, labels.tolist()):
        clusters.arms[code], clusters.chances[code] = arm, np.frombuffer(chances, DOUBLE)
    rows = np.flatnonzero(clusters.arms[codes] >= 0)
    given.settle(rows, clusters.arms[codes[rows]], clusters.chances[codes[rows]])
    if (elsewhere := (clusters.arms >= 0) & np.isnan(clusters.chances).any(axis=1)).any():
        warn(
            f"Cluster {listing(labels[elsewhere], 3)} got its arm in the pilot or elsewhere. Its new people "
            "get that arm too, with no new draw."
        )


def _room_after(ledger: Ledger, room: Floats, roster: Roster, given: _Arms) -> Floats:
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


def _draw(ledger: Ledger, plan: Planned, wave: int, roster: Roster, room: Floats) -> contextual.Assignment:
    sql, (strata, keys) = ledger.journal.sql, _strata(ledger, roster)
    totals = np.zeros((2, len(keys), len(room)))
    for stratum, key in enumerate(keys):
        if stored := people.balance(sql, wave, key):
            totals[:, stratum] = [np.frombuffer(part, DOUBLE) for part in stored]
    drawn = contextual.assign(
        plan.policy,
        features(ledger.settings, plan.model, roster),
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


def _strata(ledger: Ledger, roster: Roster) -> tuple[Integers, list[bytes]]:
    """Each person's stratum, and a key for each stratum that spells out nobody's values."""
    parts = [roster.values[name] for name in ledger.settings.strata]
    combined = np.zeros(len(roster), dtype=np.int64)
    for part in parts:
        codes, levels = pd.factorize(part, use_na_sentinel=False)
        combined = pd.factorize(combined * len(levels) + codes)[0]
    firsts = first_rows(combined)
    texts = np.array(["\n".join(str(part[row]).casefold() for part in parts) for row in firsts], dtype=object)
    merged, texts = pd.factorize(texts)
    secret = str(ledger.settings.seed).encode()
    return merged[combined], [hmac.digest(secret, text.encode(), "sha256") for text in texts]
