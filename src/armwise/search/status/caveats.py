"""What the reader of any search's answer must be told: what was changed, and what was left out."""

from armwise.core.errors import listing
from armwise.core.observations import Observations
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.progress import summary

FAILED_RUNS = "runs that failed"


def cautions(ledger: Ledger) -> list[str]:
    notes, runs = [], ledger.runs
    if corrected := runs.numbers[runs.corrected].tolist():
        notes.append(
            f"Results were corrected after they were first recorded, for runs {_numbers(corrected)}."
        )
    if rows := sum(ledger.bodies[number].corrected for number in ledger.live("totals")):
        notes.append(f"Totals were corrected after they were first recorded, in {rows:,} rows.")
    if gone := [entry for entries in ledger.entries.values() for entry in entries if entry.retracted]:
        latest = "; ".join(f"entry {entry.number} ({summary(ledger, entry)})" for entry in gone[-3:])
        notes.append(f"Retracted: {latest}{f'; and {len(gone) - 3} more' if len(gone) > 3 else ''}.")
    if ledger.dropped:
        notes.append(
            f"The answer is only about the items that were kept. Dropped: "
            f"{listing(ledger.catalog.items.ids[ledger.dropped])}."
        )
    if any(ledger.bodies[number].outcomes for number in ledger.restarts):
        notes.append("The declared noise was changed, and every result has been judged again.")
    if ledger.settings.tolerance != ledger.initial.settings.tolerance:
        notes.append(
            f"The tolerance was raised from {ledger.initial.settings.tolerance:g} "
            f"to {ledger.settings.tolerance:g}."
        )
    return notes


def left_out(ledger: Ledger, results: Observations) -> dict[str, int]:
    """Rows that are not in the estimates."""
    counts = {
        why: rows for number in ledger.live("earlier") for why, rows in ledger.bodies[number].left_out.items()
    }
    return counts | ({FAILED_RUNS: failed} if (failed := int(results.counts @ results.failed)) else {})


def uncounted(replay: Replay) -> dict[str, int]:
    """Rows that settled no round."""
    ledger = replay.ledger
    counts = {
        "late results": len(replay.late),
        "extra results": len(ledger.extras),
        "earlier results": int(ledger.earlier.counts.sum()),
    }
    return {
        f"{what}, in the estimates but not the certificate": rows for what, rows in counts.items() if rows
    }


def _numbers(runs: list[int]) -> str:
    return listing(runs).replace('"', "")
