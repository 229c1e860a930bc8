"""`record`: read a table of results, and pass it on as single runs or as totals."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.options.search import RecordOptions
from armwise.results.search import Recorded
from armwise.search.intake.changes import Changes
from armwise.search.intake.matching import identifying
from armwise.search.intake.runs import record_runs
from armwise.search.intake.totals import record_totals
from armwise.search.intake.values import remember_missing
from armwise.search.intake.wells import read_by_well
from armwise.search.sheets import COUNT, RUN, SD, SHARE, N, sd_columns
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.tables import Reading, Table, as_text, find_name, read_table

MEAN = "mean"  # What a table of totals may call its outcome.


def record(replay: Replay, options: RecordOptions) -> Recorded:
    ledger = replay.ledger
    period, trials = (None if name is None else as_text(name) for name in (options.period, options.trials))
    options, blank, held = (
        replace(options, period=period, trials=trials),
        ledger.runs.blank,
        ledger.measurements,
    )
    reading = remember_missing(ledger, options.reading, options.correct)
    reading["usual_decimal"] = ledger.settings.decimal
    blanked = held - ledger.measurements
    table = read_by_well(ledger, options, reading)
    if table is None:
        table = _read(ledger, options, reading)
    sized = N in table and RUN not in table and N not in ledger.catalog.probes.cells
    if ledger.by_totals or trials is not None or sized:
        entry, changes = record_totals(
            replay, table, options, partial(_read, ledger, options, reading, rest=True)
        )
    elif options.cumulative:
        raise ArmwiseError(f'--cumulative is for totals. Give --trials, or the columns "{N}" and "{SD}".')
    else:
        entry, changes = record_runs(ledger, table, options)
    return Recorded(
        entry=entry or (ledger.latest("missing") if blanked else None),
        **asdict(changes + Changes(corrected=blanked)),
        late=0 if ledger.cases else int(np.count_nonzero(blank[replay.late])),
        measurements=ledger.measurements,
        pending=int(np.count_nonzero(ledger.pending)),
        done=replay.loop.done,
    )


def _read(ledger: Ledger, options: RecordOptions, reading: Reading, rest: bool = False) -> Table:
    """Any one outcome is enough, since the others may be measured later."""
    settings, outcome, probes = ledger.settings, ledger.settings.outcome, ledger.catalog.probes
    named = [name for name in (options.period, options.trials) if name is not None]
    measures = [*settings.outcome_names, *settings.covariates]
    if any(find_name(name, [*measures, *named[:place]]) for place, name in enumerate(named)):
        raise ArmwiseError(f'--period, --trials and the outcome "{outcome}" must each be a different column.')
    optional = [
        *measures,
        *identifying(probes),
        # Numbered items, such as a grid's, may be named by their settings instead.
        *(probes.cells if probes.numbered and not probes.features else ()),
        *([ledger.cases.name] if ledger.cases else []),
    ]
    own = [RUN, COUNT, SHARE, N, *sd_columns(settings), *([MEAN] if ledger.by_totals else [])]
    own = [name for name in own if not find_name(name, [*optional, *named])]
    read = partial(
        read_table, options.table, optional=optional + own, rest=rest, what="the data frame", **reading
    )
    table = read(named)
    if MEAN in own and MEAN in table and (outcome not in table or (table.texts(outcome) == "").all()):
        return replace(table, cells=table.cells | {outcome: table.cells[MEAN]})
    complete = outcome in table and all(name in table for name in settings.covariates)
    if complete or (
        outcome not in table
        and not ledger.by_totals
        and any(name in table for name in settings.outcome_names)
    ):
        return table
    needed = [] if options.trials or N in table else settings.covariates
    return read([outcome, *needed, *named])
