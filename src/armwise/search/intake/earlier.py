"""Read results from before the search, which steer it and settle nothing."""

from typing import Unpack

import numpy as np

from armwise.core.errors import ArmwiseError, warn
from armwise.journal.runs import Earlier
from armwise.search.intake.matching import identifying, locate, read_settings
from armwise.search.intake.outcomes import read_means, read_single
from armwise.search.sheets import SD, N
from armwise.search.state.ledger import Ledger
from armwise.tables import Reading, Source, Table, find_name, read_table


def record_earlier(ledger: Ledger, source: Source, **reading: Unpack[Reading]) -> Table:
    """Store the rows that can be used. Returns the table as read."""
    settings, probes = ledger.settings, ledger.catalog.probes
    known = identifying(probes) + ([] if probes.features else list(probes.cells))
    totals = [] if find_name(N, [*known, *probes.cells, settings.outcome]) else [N, SD]
    optional = list(dict.fromkeys(known + totals))
    table = read_table(
        source, [settings.outcome], optional=optional, what="the earlier results", shared=True, **reading
    )
    rows = read_means(table, settings) if totals and N in table else read_single(ledger, table)
    if settings.kind == "factors" and all(name in table for name in probes.feature_names):
        points = read_settings(table, probes.features)
        found, placed = locate(table, probes), ~np.isnan(points).any(axis=1)
    else:
        found = locate(table, probes)
        points, placed = probes.settings[found], found >= 0
    measured = ~np.isnan(rows.means)
    used = measured & placed
    reasons = {"have no outcome": ~measured, "match no item": measured & ~placed}
    left_out = {f"earlier rows that {why}": int(mask.sum()) for why, mask in reasons.items() if mask.any()}
    summary = "; ".join(f"{count:,} {why}" for why, count in left_out.items())
    if not used.any():
        raise ArmwiseError(
            f"{table.source} has no row that can be used: {summary}. Fix it, or leave out --earlier."
        )
    if left_out:
        warn(f"Left out of {table.source}: {summary}.")
    counts, means, sds = rows.counts[used], rows.means[used], rows.sds[used]
    earlier = Earlier(table.source, found[used], points[used], counts, means, sds, left_out)
    ledger.journal.append("earlier", earlier)
    return table
