"""A search's results as plain text, the answer first."""

from armwise.report.text import cases, race, screen
from armwise.report.text.frame import assumed, bullets, count, describe, paragraphs
from armwise.report.text.search_phrases import sentences, tally
from armwise.results.search import Recorded, SearchStatus


@describe.register
def _(result: SearchStatus) -> str:
    wording = screen if result.kind == "factors" else cases if result.cases else race
    parts = [
        *wording.findings(result),
        *result.cautions,
        wording.next_step(result),
        assumed(result.assumptions),
        bullets("Left out:", (f"{reason}: {rows:,}" for reason, rows in result.left_out.items())),
    ]
    if result.pending or any("retract" in part for part in parts):
        entries = result.entries[~result.entries["retracted"].astype(bool)].tail(3)
        listed = map("{}: {}".format, entries["entry"], entries["what"])
        parts.append(bullets("Latest entries, for `retract`:", listed))
    return paragraphs(*parts)


@describe.register
def _(result: Recorded) -> str:
    late = "too late to count toward the certificate"
    among = tally({"failed": result.failed, "not asked for": result.extra, late: result.late})
    stored = [count(result.new, "new row") + (f" ({among})" if among else "")] if result.new else []
    stored += [count(result.corrected, "correction")] if result.corrected else []
    headline = "Nothing new to record."
    if result.entry is not None:
        headline = f"Recorded {' and '.join(stored) or 'how to read the totals'} as entry {result.entry}."
    passed = tally({"already recorded": result.repeated, "blank": result.blank})
    pending = f", and {count(result.pending, 'run')} pending" if result.pending else ""
    step = "It has ended: `status` gives the answer." if result.done else "Go on with `next` or `status`."
    return (
        f"{sentences(headline, passed and f'Rows passed over: {passed}.')}\n\n"
        f"The search has {count(result.measurements, 'measurement')}{pending}. {step}"
    )
