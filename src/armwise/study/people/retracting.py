"""Take back an entry, unless a later one rests on it."""

import numpy as np

from armwise.core.arrays import as_count
from armwise.core.errors import ArmwiseError
from armwise.journal.study import people
from armwise.study.ledger import Ledger
from armwise.study.people import members

KINDS = ("pool", "plan", "recruit", "assign", "schedule", "record", "learn", "look")


def retract(ledger: Ledger, entry: int) -> None:
    entry, sql = as_count(entry, "the entry"), ledger.journal.sql
    people.hand_over(sql, entry)
    if later := people.later_outcomes(sql, entry):
        raise ArmwiseError(
            f"People added by entry {entry} have outcomes, from entry {', '.join(map(str, later[:8]))}. "
            "Retract that first; or, for someone who has left the study, use `withdraw`."
        )
    waves = [wave for wave, source, plan in people.waves(sql) if (source, plan) == ("assigned", entry)]
    if ledger.count()[waves].any():
        raise ArmwiseError(
            f"People have been assigned under the plan of entry {entry}, so it stays on record. "
            "To change course, `plan` again."
        )
    recruits = [id for id, (chosen_by, *_) in people.recruits(sql).items() if chosen_by == entry]
    if len(members.find(ledger, np.array(recruits, dtype=object))):
        raise ArmwiseError(
            f"People recruited by entry {entry} have been assigned, and the estimates need the chances "
            "logged there. Retract their assignment first."
        )
    ledger.journal.retract(entry, KINDS)
