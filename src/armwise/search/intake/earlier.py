"""Read results from before the search, which steer it and settle nothing."""

import numpy as np

from armwise.core.errors import ArmwiseError, warn
from armwise.journal.searches import Earlier
from armwise.search.intake.matching import identifying, locate, read_settings
from armwise.search.intake.runs import read_cases
from armwise.search.intake.values import read_single, read_totals
from armwise.search.sheets import N, sd_columns
from armwise.search.state.ledger import Ledger
from armwise.search.state.rows import stored
from armwise.tables import Reading, Source, Table, find_name, read_table


def record_earlier(ledger: Ledger, source: Source, reading: Reading) -> Table:
    """Store the rows that can be used. Returns the table as read."""
    settings, probes = ledger.settings, ledger.catalog.probes
    known = identifying(probes) + ([] if probes.features else list(probes.cells))
    known += [
        *settings.outcome_names[1:],
        *settings.covariates,
        *([ledger.cases.name] if ledger.cases else []),
    ]
    totals = [] if find_name(N, [*known, *probes.cells, settings.outcome]) else [N, *sd_columns(settings)]
    optional = list(dict.fromkeys(known + totals))
    table = read_table(
        source, [settings.outcome], optional=optional, what="the earlier results", shared=True, **reading
    )
    rows = read_totals(ledger, table) if totals and N in table else read_single(ledger, table)
    found = locate(table, probes)
    if settings.kind == "factors" and all(name in table for name in probes.feature_names):
        points = read_settings(table, probes)[1]
        placed = ~np.isnan(points).any(axis=1)
    else:
        points, placed = probes.settings[found], found >= 0
    used = rows.measured & placed
    reasons = {"have no outcome": ~rows.measured, "match no item": rows.measured & ~placed}
    left_out = {f"earlier rows that {why}": int(mask.sum()) for why, mask in reasons.items() if mask.any()}
    summary = "; ".join(f"{count:,} {why}" for why, count in left_out.items())
    if not used.any():
        raise ArmwiseError(
            f"{table.source} has no row that can be used: {summary}. Fix it, or leave out --earlier."
        )
    if left_out:
        warn(f"Left out of {table.source}: {summary}.")
    rows = rows.marked(points=found, cases=read_cases(ledger, table))[used]
    ledger.append("earlier", Earlier(table.source, stored(rows), points[used & (found < 0)], left_out))
    return table
