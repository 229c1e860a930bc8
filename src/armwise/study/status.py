"""Where a study stands, and how its columns were read."""

import numpy as np
import pandas as pd

from armwise.core.errors import listing
from armwise.journal import Journal
from armwise.journal.study import people
from armwise.journal.study.entries import Assigned, Intake, Planned, Recruited, Scheduled, Withdrawal
from armwise.journal.study.findings import Learned, Look
from armwise.results.base import ColumnReading
from armwise.results.study import StudyStatus
from armwise.study.ledger import Ledger
from armwise.study.setup.covariates import is_seen
from armwise.study.setup.modelling import without_rare
from armwise.tables import Column, describe_outcome

ENTRIES = 200


def status(ledger: Ledger, show_seed: bool) -> StudyStatus:
    journal, pilot = ledger.journal, ledger.latest("pilot", Intake)
    counts, outcomes, withdrawn = ledger.count(), ledger.count("with outcome"), ledger.count("withdrawn")
    lacking, room = counts - outcomes - withdrawn, ledger.room(ledger.capacity, counts)
    waves = people.waves(journal.sql)
    by_arm = {
        "arm": ledger.arms,
        "people": counts.sum(axis=0),
        "outcomes": outcomes.sum(axis=0),
        "pending": lacking[1:].sum(axis=0),
        "withdrawn": withdrawn.sum(axis=0),
        "places": np.where(np.isfinite(room), room, np.nan),
    }
    by_wave = [
        (wave, source, int(counts[wave].sum()), int(outcomes[wave].sum())) for wave, source, _ in waves
    ]
    entries = [
        (number, time, kind, _what(journal, number, kind), bool(retracted))
        for number, time, kind, retracted in people.latest_entries(journal.sql, ENTRIES)
    ]
    left_out = {"no arm": pilot.no_arm if pilot else 0, "no outcome": int(lacking[0].sum())}
    return StudyStatus(
        people=int(counts.sum()),
        pilot=int(counts[0].sum()),
        assigned=int(counts[1:].sum()),
        outcomes=int(outcomes.sum()),
        pending=int(lacking[1:].sum()),
        withdrawn=int(withdrawn.sum()),
        planned=ledger.plan.size if ledger.plan else None,
        enrolled=ledger.enrolled(counts),
        rule=ledger.rule,
        arms=pd.DataFrame(by_arm),
        waves=pd.DataFrame(by_wave, columns=["wave", "source", "people", "outcomes"]),
        entries=pd.DataFrame(entries, columns=["entry", "time", "kind", "what", "retracted"]),
        entry_count=journal.next_number() - 1,
        left_out={reason: number for reason, number in left_out.items() if number},
        seed=ledger.settings.seed if show_seed else None,
        about=ledger.about(),
    )


def readings(ledger: Ledger) -> list[ColumnReading]:
    settings, arms = ledger.settings, ledger.settings.arms
    pilot = ledger.latest("pilot", Intake)
    no_arm = f"; {pilot.no_arm:,} blank" if pilot and pilot.no_arm else ""
    described = {column.name: _described(column, len(arms.names)) for column in ledger.columns}
    rows = [
        (", ".join(settings.id), "id", "text, kept as typed"),
        (arms.column.name, "arm", f"{len(arms.names)} arms: {listing(arms.names, 5)}{no_arm}"),
        *(
            (column.name, "factor" if column.name in arms.headers else "attribute", column.describe())
            for column in arms.columns[1:]
        ),
        *((outcome.name, "outcome", _outcome(ledger, slot)) for slot, outcome in enumerate(ledger.outcomes)),
        (settings.censored, "censoring", _censoring(ledger)),
        *((name, "covariate", described[name]) for name in settings.covariates),
        (settings.probability, "probability", "the chance of the arm received"),
        (settings.cluster, "cluster", "people who share a label share an arm"),
        *((name, "stratum", "arms are balanced within each value") for name in settings.strata),
        (settings.eligible, "eligible", 'arms with ";" between them; blank means all'),
    ]
    return [ColumnReading(name, role, reading) for name, role, reading in rows if name]


def _outcome(ledger: Ledger, slot: int) -> str:
    outcome, values = ledger.measured[slot], people.values(ledger.journal.sql, slot)[1]
    text = describe_outcome(outcome)
    if values and not outcome.binary:
        kind, semicolon, rest = text.partition(";")
        text = f"{kind}, {min(values):.6g} to {max(values):.6g}{semicolon}{rest}"
    if slot:
        return text
    if (pilot := ledger.latest("pilot", Intake)) and pilot.outcomes < pilot.people:
        text += f"; {pilot.people - pilot.outcomes:,} blank"
    return f"{text}; {'lower' if outcome.minimize else 'higher'} is better"


def _censoring(ledger: Ledger) -> str:
    mark = ledger.measured[-1]
    return f'"{mark.event or 1}" means that the event was {"not seen" if mark.minimize else "seen"}'


def _described(column: Column, arms: int) -> str:
    if not is_seen(column):
        return f"no values yet; {column.blanks:,} blank" if column.rows else "no values yet"
    rare = len(column.levels or ()) - len(without_rare(column, arms).levels or ())
    return column.describe() + (f"; {rare:,} too rare so far for effects of their own" if rare else "")


def _what(journal: Journal, number: int, kind: str) -> str:
    match kind:
        case "pilot" | "record":
            intake = journal.body(number, Intake)
            parts = {"added": intake.people, "outcomes": intake.outcomes, "corrected": intake.corrected}
            said = [f"{many:,} {what}" for what, many in parts.items() if many]
            return ", ".join([*said, f"from {intake.source}"])
        case "plan":
            plan = journal.body(number, Planned)
            return f"size {plan.size:,}, {plan.method}"
        case "recruit":
            recruited = journal.body(number, Recruited)
            return f"{recruited.size:,} of {recruited.candidates:,}, from {recruited.source}"
        case "schedule":
            scheduled = journal.body(number, Scheduled)
            return f"a list of {scheduled.arms.size:,}"
        case "assign":
            assigned = journal.body(number, Assigned)
            return f"{assigned.people:,} in wave {assigned.wave}, from {assigned.source}"
        case "learn":
            learned = journal.body(number, Learned)
            return f"{learned.rows:,} rows, {learned.method}"
        case "look":
            look = journal.body(number, Look)
            return f"at {look.information:,} outcomes, {'final' if look.final else 'interim'}"
        case "withdraw":
            return f"id {journal.body(number, Withdrawal).id}"
        case "retract":
            return f"entry {journal.body(number, dict)['retracts']}"
    return ""
