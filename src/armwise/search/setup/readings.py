"""How `start` read each column."""

from armwise.results.base import ColumnReading
from armwise.search.state.ledger import Ledger


def readings(ledger: Ledger) -> list[ColumnReading]:
    settings, catalog = ledger.settings, ledger.catalog
    rows = [
        ColumnReading(
            ", ".join(listing.id_names),
            "id",
            f"{len(listing):,} {noun}{', numbered from 1' * listing.numbered}",
        )
        for listing, noun in ((catalog.items, "items"), (catalog.separate_probes, "probes"))
        if listing
    ]
    for column in catalog.columns:
        notes = [column.describe()]
        if column.name in catalog.descriptors:
            notes.append(f"{catalog.descriptors[column.name].shape[1]} descriptors")
        if column.name in settings.per_sheet:
            notes.append("the same throughout a sheet")
        rows.append(ColumnReading(column.name, "model" if catalog.model else "factor", "; ".join(notes)))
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
