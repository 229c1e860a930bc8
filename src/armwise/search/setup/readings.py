"""How `start` read each column."""

from dataclasses import replace

import numpy as np

from armwise.core.errors import listing as quoted
from armwise.results.base import ColumnReading
from armwise.search.state.ledger import Ledger
from armwise.space import Factor
from armwise.tables import Column


def readings(ledger: Ledger) -> list[ColumnReading]:
    settings, catalog = ledger.settings, ledger.catalog
    rows = [
        ColumnReading(
            ", ".join(listing.id_names),
            "id",
            f"{listing.space.allowed.sum():,} {noun}{', numbered from 1' * listing.numbered}"
            if listing.space.complete
            else "numbered as they are proposed",
        )
        for listing, noun in ((catalog.items, "items"), (catalog.separate_probes, "probes"))
        if listing is not None
    ]
    for column, factor in zip(catalog.columns, catalog.item_space.factors, strict=True):
        if column.name in catalog.items.context:
            values = np.unique(catalog.items.settings[:, catalog.items.feature_names.index(column.name)])
            others = [factor.text(value) for value in values if value != factor.low]
            told = (
                f"earlier results at {quoted(others, 3)}; their relevance is learned" if others else "fixed"
            )
            rows.append(ColumnReading(column.name, "context", told))
            continue
        if column.name in catalog.items.positions and column.name not in catalog.items.cells:
            continue
        notes = [_described(column, factor)]
        if column.name in catalog.descriptors:
            notes.append(f"{catalog.descriptors[column.name].shape[1]} descriptors")
        if column.name in settings.per_sheet:
            notes.append("the same throughout a sheet")
        rows.append(ColumnReading(column.name, "model" if catalog.model else "factor", "; ".join(notes)))
    if (sequence := catalog.items.sequence) is not None:
        rows.append(ColumnReading(sequence, "sequence", f"{len(catalog.items.positions):,} positions vary"))
    on_outcomes = [rule.text for rule in settings.requirements]
    rows += [ColumnReading("", "require", text) for text in catalog.require if text not in on_outcomes]
    rows += [ColumnReading("", "avoid", text) for text in catalog.avoid]
    for body in (ledger.bodies[entry] for entry in ledger.live("earlier")):
        if body.grouped_by:
            told = f"{len(set(body.groups.tolist())):,} groups of earlier results; each may be shifted"
            rows.append(ColumnReading(", ".join(body.grouped_by), "sheet", told))
    if settings.cost:
        rows.append(
            ColumnReading(settings.cost, "cost", f"{catalog.costs.min():g} to {catalog.costs.max():g} a run")
        )
    if ledger.cases:
        rows.append(ColumnReading(ledger.cases.name, "case", f"{len(ledger.cases.ids):,} cases"))
    rows += [ColumnReading(name, "covariate", "number, known before the run") for name in settings.covariates]
    earlier = f"; {ledger.earlier.counts.sum():,.0f} earlier results" if len(ledger.earlier) else ""
    for outcome in ledger.outcomes:
        kind = "number" if outcome.limits is None else "number, {:g} to {:g}".format(*outcome.limits)
        if outcome.binary and outcome.declared:
            kind = "0 or 1" if outcome.event is None else f'"{outcome.event}" counts as 1'
        aim = {"max": "higher is better", "min": "lower is better"}.get(
            str(outcome.aim)
        ) or f"aiming at {outcome.aim:g}"
        limits = [
            rule.text
            for rule in settings.requirements
            if settings.outcome_names[rule.outcome] == outcome.name
        ]
        notes = [kind, *([aim + earlier] if outcome.role == "objective" else []), *limits]
        rows.append(
            ColumnReading(
                outcome.name, "outcome" if outcome.role == "objective" else "also", "; ".join(notes)
            )
        )
    return rows


def _described(column: Column, factor: Factor) -> str:
    if factor.ranged:
        step = "" if factor.step is None else f" in steps of {factor.step:g}"
        return f"range, {factor.low:g} to {factor.high:g}{step}{', on a log scale' * factor.log}"
    if factor.labels is None:
        return replace(column, low=factor.low, high=factor.high).describe()
    return column.with_levels(map(factor.text, sorted(factor.grid()))).describe()
