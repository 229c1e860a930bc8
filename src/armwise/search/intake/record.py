"""`record`: read a table of results, and pass it on as single runs or as totals."""

from dataclasses import asdict, replace
from typing import Unpack

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.results.search import Recorded
from armwise.search.intake.matching import identifying
from armwise.search.intake.runs import record_runs
from armwise.search.intake.totals import record_totals
from armwise.search.sheets import COUNT, RUN, SD, SHARE, N
from armwise.search.state import screening
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Racing
from armwise.search.state.timeline import Timeline
from armwise.tables import Reading, Source, Table, as_text, find_name, read_table

MEAN = "mean"  # What a table of totals may call its outcome.


def record(
    ledger: Ledger,
    racing: Racing | None,
    source: Source,
    correct: bool,
    period: str | None,
    trials: str | None,
    cumulative: bool | None,
    **reading: Unpack[Reading],
) -> Recorded:
    period, trials = (None if name is None else as_text(name) for name in (period, trials))
    table = _read(ledger, source, [name for name in (period, trials) if name is not None], reading)
    sized = N in table and RUN not in table and N not in ledger.catalog.probes.cells
    if ledger.by_totals or trials is not None or sized:
        entry, changes = record_totals(
            ledger, racing, table, correct=correct, period=period, trials=trials, cumulative=cumulative
        )
    elif cumulative:
        raise ArmwiseError(f'--cumulative is for totals. Give --trials, or the columns "{N}" and "{SD}".')
    else:
        entry, changes = record_runs(ledger, table, correct, period)
    after = Ledger(ledger.journal)
    late = Timeline(after).late & ledger.runs.blank if racing else np.arange(0)
    return Recorded(
        entry=entry,
        **asdict(changes),
        late=int(late.sum()),
        measurements=after.measurements,
        pending=int(after.pending.sum()),
        done=racing.is_done(after) if racing else screening.is_done(after),
    )


def _read(ledger: Ledger, source: Source, named: list[str], reading: Reading) -> Table:
    outcome, probes = ledger.settings.outcome, ledger.catalog.probes
    needed = [outcome, *named]
    if len({name.casefold() for name in needed}) < len(needed):
        raise ArmwiseError(f'--period, --trials and the outcome "{outcome}" must each be a different column.')
    optional = identifying(probes)
    optional += [name for name in (RUN, COUNT, SHARE, N, SD) if not find_name(name, [*optional, *needed])]
    if ledger.by_totals and not find_name(MEAN, [*optional, *needed]):
        table = read_table(
            source, named, optional=[outcome, MEAN, *optional], what="the data frame", **reading
        )
        if MEAN in table and (outcome not in table or (table.texts(outcome) == "").all()):
            return replace(table, cells=table.cells | {outcome: table.cells[MEAN]})
        if outcome in table:
            return table
    return read_table(source, needed, optional=optional, what="the data frame", **reading)
