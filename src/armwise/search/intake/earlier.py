"""Read results from before the search, which steer it and settle nothing."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.searches import Cases, Earlier, Settings
from armwise.search.intake.conditions import find_conditions, shared_shifts, with_contexts
from armwise.search.intake.matching import identifying, locate, read_settings
from armwise.search.intake.matrix import as_rows, refuse_repeats
from armwise.search.intake.runs import read_cases
from armwise.search.intake.values import read_single, read_totals
from armwise.search.setup.catalog import Catalog, Listing
from armwise.search.sheets import SD, N, sd_columns
from armwise.search.state.ledger import Ledger
from armwise.search.state.rows import stored
from armwise.tables import Reading, Source, Table, find_name, read_table

# Groups of extra runs are numbered down from -1, so those of earlier runs start well below.
_FIRST_GROUP = 1_000_000


@dataclass(frozen=True)
class Campaign:
    """Earlier rows, and the catalog with the labels and contexts that they bring.

    A row's point is its probe, or -1; with `settings` that hold no NaN it is placed all the same.
    """

    table: Table
    catalog: Catalog
    points: Indices
    settings: Matrix
    totals: bool
    groups: Indices
    grouped_by: tuple[str, ...]


def read_earlier(
    source: Source, catalog: Catalog, settings: Settings, cases: Cases | None, reading: Reading
) -> Campaign:
    probes, screened = catalog.probes, settings.kind == "factors"
    known = [
        *identifying(probes),
        *probes.cells,
        *settings.outcome_names[1:],
        *settings.covariates,
        *(cases.columns if cases else ()),
    ]
    sds = [name for name in sd_columns(settings) if not find_name(name, [*known, settings.outcome])]
    optional = list(dict.fromkeys(known + sds))
    table = read_table(
        source,
        [] if cases else [settings.outcome],
        optional=[settings.outcome, *optional],
        rest=True,
        what="the earlier results",
        shared=True,
        **reading,
    )
    table = as_rows(table, probes, cases, settings.outcome) if cases else table
    others = [name for name in table.names if name not in (settings.outcome, *optional)]
    if size := _size_column(table, others, settings):
        table = replace(table, cells={N if name == size else name: own for name, own in table.cells.items()})
        others.remove(size)
    points = locate(table, probes)
    described = screened and all(name in table for name in probes.setting_names)
    if described:
        probes, given = read_settings(table, probes)
        # A letter that differs where no item's does has no factor to go in.
        given[_mutated_elsewhere(table, probes)] = np.nan
    else:
        given = np.full((len(table), len(probes.features)), np.nan)
    given[points >= 0] = probes.settings[points[points >= 0]]
    values = table.parse(settings.outcome)[0]
    if np.isnan(values).all():
        values = pd.factorize(table.labels(settings.outcome))[0].astype(float)
    # A column that is the same for all items, such as the substrate, may differ in the earlier results.
    constants = [
        name
        for name, own in probes.cells.items()
        if len(own.labels) == 1 and name in table and name not in probes.feature_names
    ]
    identity = given if screened else points[:, None].astype(float)
    conditions = find_conditions(table, others + constants, identity, values)
    if screened:
        probes, contexts = with_contexts(probes, table, conditions)
        points, given = np.where(contexts.any(axis=1), -1, points), np.hstack([given, contexts])
    names, groups = shared_shifts(table, [name for name in conditions if name not in probes.context], values)
    return Campaign(table, catalog.with_probes(probes), points, given, bool(size), groups, tuple(names))


def record_earlier(ledger: Ledger, campaign: Campaign) -> None:
    """Store the rows that can be used. A search by factors also learns from those that failed."""
    table, screened = campaign.table, ledger.settings.kind == "factors"
    rows = read_totals(ledger, table) if campaign.totals else read_single(ledger, table)
    placed = ~np.isnan(campaign.settings).any(axis=1) if screened else campaign.points >= 0
    filled = ~rows.pending if screened else rows.measured
    used = filled & placed
    reasons = {"have no outcome": ~filled, "match no item": filled & ~placed}
    left_out = {f"earlier rows that {why}": int(mask.sum()) for why, mask in reasons.items() if mask.any()}
    summary = "; ".join(f"{count:,} {why}" for why, count in left_out.items())
    if not (used & rows.measured).any():
        raise ArmwiseError(
            f"{table.source} has no row that can be used: {summary or 'all failed'}. Fix it, or leave out "
            "--earlier."
        )
    if left_out:
        warn(f"Left out of {table.source}: {summary}.")
    rows = rows.marked(points=campaign.points, cases=read_cases(ledger, table))
    if ledger.cases:
        refuse_repeats(table, np.where(used, rows.points, -1), rows.cases, rows.means, ledger.cases.name)
    rows = rows[used]
    groups = -_FIRST_GROUP - campaign.groups[used] if campaign.grouped_by else None
    unlisted = campaign.settings[used & (campaign.points < 0)]
    ledger.append(
        "earlier", Earlier(table.source, stored(rows), unlisted, left_out, groups, campaign.grouped_by)
    )


def _size_column(table: Table, others: list[str], settings: Settings) -> str | None:
    """A capital N may be nitrogen. It counts runs only beside an sd, or beside rates of a 0/1 outcome."""
    name = find_name(N, others)
    if name is None or name == N or SD in table:
        return name
    return (
        name
        if settings.outcomes[0].family == "binary" and (table.parse(settings.outcome)[0] % 1 > 0).any()
        else None
    )


def _mutated_elsewhere(table: Table, probes: Listing) -> Indices:
    if probes.sequence is None or probes.sequence not in table:
        return np.arange(0)
    varying = set(probes.positions.values())

    def backbone(sequence: str) -> str:
        return "".join("." if place in varying else letter for place, letter in enumerate(sequence))

    ours = backbone(probes.text(np.arange(1))[probes.sequence][0])
    return np.flatnonzero([backbone(sequence) != ours for sequence in table.labels(probes.sequence)])
