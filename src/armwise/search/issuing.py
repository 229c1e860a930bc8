"""`next`: repeat the open sheet, or choose and store a new one."""

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import as_count
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.searches import Sheet
from armwise.options.search import NextOptions
from armwise.report.progress import working
from armwise.search.sheets import sheet_frame
from armwise.search.state.replay import Replay
from armwise.search.status.findings import sheet_notes

MOST_IN_TOTALS = 10**12


def next_sheet(replay: Replay, options: NextOptions) -> pd.DataFrame:
    ledger = replay.ledger
    size = None if options.size is None else _checked_size(options.size, ledger.settings.plate)
    if replay.loop.done:
        issued = _nothing(replay)
    elif (sheet := ledger.open_sheet) and not options.new:
        issued = sheet.issued
        if size not in (None, len(issued.points) if issued.counts is None else issued.counts.sum()):
            warn(
                f"This is {sheet.name} again, since none of it has been recorded. For one of another size, "
                f"add --new; if this one will never be run, first retract entry {sheet.entry}."
            )
    else:
        with working("Choosing runs"):
            fresh = issue(replay, size)
        issued = fresh or _nothing(replay)
    return sheet_frame(issued, ledger.catalog.probes, ledger.settings, ledger.cases)


def issue(replay: Replay, size: int | None) -> Sheet | None:
    """Store a new sheet, if there is anything to run."""
    ledger, loop = replay.ledger, replay.loop
    size = size or ledger.settings.batch
    if ledger.by_totals:
        limits.check(size or 0, MOST_IN_TOTALS, "measurements on a sheet")
    else:
        limits.check(size or 0, limits.ROWS, "runs on a sheet", "Start a search with --totals instead.")
    blank, round = loop.overtaken, ledger.latest("round")
    if loop.next_sheet(size, replay.keep) is None:
        return None
    if blank and ledger.latest("round") > round and not ledger.cases:
        warn(
            f"A new round has opened with {blank:,} of the last one's runs still blank. Record them when "
            "they come: they will inform the estimates, though not the certificate."
        )
    for note in sheet_notes(loop.history[-1], ledger):
        warn(note)
    return ledger.sheets[-1].issued


def _checked_size(size: int, plate: int | None) -> int:
    size = as_count(size, "--size", least=1)
    if plate and size > plate:
        raise ArmwiseError(
            f"--size {size} does not fit on a plate of {plate}. For a second plate, use --new."
        )
    return size


def _nothing(replay: Replay) -> Sheet:
    """An empty sheet, and the reason for it."""
    ledger = replay.ledger
    pending = ledger.runs.numbers[ledger.pending]
    if len(pending) and not replay.loop.done:
        warn(
            f"There is nothing more to run until {len(pending):,} blank runs are back, from run {pending[0]}"
            f"{', which hold the rest of the budget' * bool(ledger.settings.budget)}. Record them, or write "
            '"failed" for those that will not come.'
        )
    else:
        warn("There is nothing more to run: the search has ended. `status` gives the answer.")
    none = np.arange(0)
    return Sheet(None, ledger.next_run, none, none if ledger.by_totals else None, cases=none)
