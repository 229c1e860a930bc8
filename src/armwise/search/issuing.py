"""`next`: repeat the open sheet, or choose and store a new one."""

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Counts, as_count
from armwise.core.errors import ArmwiseError, warn
from armwise.journal import generator
from armwise.journal.runs import Issued
from armwise.report.progress import working
from armwise.search.plates import choose_wells
from armwise.search.sheets import sheet_frame
from armwise.search.state import screening
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Racing
from armwise.search.state.timeline import Timeline
from armwise.search.status.caveats import noise_cautions

MOST_IN_TOTALS = 10**12


def next_sheet(ledger: Ledger, racing: Racing | None, size: int | None, new: bool) -> pd.DataFrame:
    size = None if size is None else _checked_size(ledger, size)
    if racing.is_done(ledger) if racing else screening.is_done(ledger):
        issued = _nothing(ledger)
    elif (sheet := ledger.open_sheet) and not new:
        issued = sheet.issued
        if size not in (None, len(issued.probes) if issued.counts is None else issued.counts.sum()):
            warn(
                f"This is {sheet.name} again, since none of it has been recorded. For one of another size, "
                f"add --new; if this one will never be run, first retract entry {sheet.entry}."
            )
    else:
        issued = _issue(ledger, racing, size or ledger.settings.batch)
    return sheet_frame(issued, ledger.catalog.probes, ledger.settings)


def _checked_size(ledger: Ledger, size: int) -> int:
    size, plate = as_count(size, "--size", least=1), ledger.settings.plate
    if plate and size > plate:
        raise ArmwiseError(
            f"--size {size} does not fit on a plate of {plate}. For a second plate, use --new."
        )
    return size


def _issue(ledger: Ledger, racing: Racing | None, size: int | None) -> Issued:
    if ledger.by_totals:
        limits.check(size or 0, MOST_IN_TOTALS, "measurements on a sheet")
    else:
        limits.check(size or 0, limits.ROWS, "runs on a sheet", "Start a search with --totals instead.")
    with working("Choosing runs"):
        chosen = racing.choose(ledger, size) if racing else (None, screening.choose(ledger, size))
    if chosen is None or not chosen[1].any():
        return _nothing(Ledger(ledger.journal))
    if racing and ledger.settings.noise is None:
        for note in noise_cautions(ledger, racing.replay(Timeline(ledger).steps)[-1].standings):
            warn(note)
    issued = _lay_out(ledger, *chosen)
    ledger.journal.append("sheet", issued)
    return issued


def _lay_out(ledger: Ledger, round: int | None, counts: Counts) -> Issued:
    probes, plate = np.flatnonzero(counts), ledger.settings.plate
    if ledger.by_totals:
        return Issued(round, ledger.next_run, probes, counts=counts[probes])
    # A stream apart from the one that chose the counts, which had this entry's number too.
    rng = generator(ledger.settings.seed, ledger.journal.next_number()).spawn(1)[0]
    probes = rng.permutation(probes.repeat(counts[probes])).astype(np.int32)
    return Issued(
        round, ledger.next_run, probes, wells=choose_wells(plate, len(probes), rng) if plate else None
    )


def _nothing(ledger: Ledger) -> Issued:
    """An empty sheet, and the reason for it."""
    pending = ledger.runs.numbers[ledger.pending]
    if len(pending) and ledger.funds < ledger.catalog.costs.min():
        warn(
            f"There is nothing more to run: the rest of the budget is held by {len(pending):,} blank runs, "
            f'from run {pending[0]}. Record them, or write "failed" for those that will not come.'
        )
    else:
        warn("There is nothing more to run: the search has ended. `status` gives the answer.")
    none = np.arange(0)
    return Issued(None, ledger.next_run, none, counts=none if ledger.by_totals else None)
