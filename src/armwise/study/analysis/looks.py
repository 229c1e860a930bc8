"""Log each look at the outcomes, and work out what it may spend."""

from dataclasses import replace

from armwise.contextual import Looks
from armwise.journal.study.findings import Look
from armwise.study.ledger import Ledger


def take_look(ledger: Ledger, now: Look, with_pilot: bool) -> tuple[list[Look], bool]:
    """The looks since the last final one, ending with this; and whether there was such an earlier final look.

    Looking again at the same outcomes is the same look. A retracted look counts, since it was seen.
    """
    journal = ledger.journal
    stored = [journal.body(entry.number, Look) for entry in journal.entries("look", retracted=True)]
    looks: list[Look] = []
    for look in [*stored, now]:
        counted = look if with_pilot else replace(look, pilot=0)
        new = counted.information > 0 and (not looks or _follows(counted, looks[-1]))
        if new:
            looks.append(counted)
    if new:
        journal.append("look", now)
    start = max((place + 1 for place, look in enumerate(looks[:-1]) if look.final), default=0)
    return looks[start:], start > 0


def spending(looks: list[Look]) -> Looks:
    # Outcomes that were retracted or erased since a look take no information back.
    counts = [max(look.information for look in looks[: place + 1]) for place in range(len(looks))]
    return Looks.of(counts, [look.pilot + look.planned for look in looks])


def _follows(look: Look, last: Look) -> bool:
    if look.information > last.information:
        return True
    return look.events > last.events if last.final else look.final
