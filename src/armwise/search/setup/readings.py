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
    kind = "number"
    if settings.binary:
        kind = "0 or 1" if settings.event is None else f'"{settings.event}" counts as 1'
    elif settings.bounds:
        kind = "number, {:g} to {:g}".format(*settings.bounds)
    earlier = f"; {ledger.earlier_results:,} earlier results" if ledger.earlier else ""
    direction = "lower" if settings.minimize else "higher"
    return [*rows, ColumnReading(settings.outcome, "outcome", f"{kind}; {direction} is better{earlier}")]
