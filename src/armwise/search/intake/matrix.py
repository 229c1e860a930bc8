"""Results on shared cases as a matrix: a row for each item and a column for each case, or the other way."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.core.observations import groups
from armwise.journal.searches import Cases
from armwise.search.setup.catalog import Listing
from armwise.search.state.runs import differs
from armwise.tables import Table, find_name, match_labels, split_ids
from armwise.tables.table import as_cells


@dataclass(frozen=True)
class _Melted(Table):
    """A matrix with a row for each cell. Its messages name the cell's own column, which `across` holds."""

    across: str = ""

    def error(self, row: int, name: str | None, problem: str) -> ArmwiseError:
        return super().error(row, self.cells[self.across][row], problem)


def as_rows(table: Table, items: Listing, cases: Cases, outcome: str) -> Table:
    """A matrix, with a row for each filled cell. A table with a column for the outcome is left as it is."""
    if outcome in table:
        return table
    names = np.array(table.names, dtype=object)
    by_case, by_item = match_labels(names, cases.ids), match_labels(names, items.ids)
    # Items and cases can share names, as when both are numbered.
    upright = bool((by_case >= 0).any()) and not ((by_item >= 0).any() and cases.name in table)
    found, keys = (by_case, items.id_names) if upright else (by_item, (cases.name,))
    held = list(keys) if all(key in table for key in keys) else [name for name in names[:1] if found[0] < 0]
    if not held or (found < 0).all():
        raise ArmwiseError(
            f'{table.source} has no column "{outcome}". Give a row for each result, with '
            f"{listing([*items.id_names, cases.name, outcome])}; or a matrix, whose first column names the "
            f"items and whose other columns are the cases, such as {listing(cases.ids[:2])}."
        )
    known, kind = ([*held, *items.cells], "case") if upright else ([*held, *cases.columns], "item")
    if others := [name for name in names[found < 0] if not find_name(name, known)]:
        warn(f"Left out of {table.source}: the columns {listing(others, 4)}, which name no {kind}.")

    parts = [table.cells[name] for name in names[found >= 0]]
    if len({part.dtype for part in parts}) > 1:
        parts = [as_cells(part.tolist()) for part in parts]
    rows, places = np.tile(np.arange(len(table)), len(parts)), found[found >= 0].repeat(len(table))
    down, across = table.ids(held)[rows], (cases.ids if upright else items.ids)[places]
    cells = split_ids(down if upright else across, items.id_names)
    cells |= {cases.name: across if upright else down, outcome: np.concatenate(parts)}
    changed: dict[str, Any] = {"cells": cells, "lines": table.lines[rows], "header": tuple(cells)}
    melted = _Melted(
        **{part.name: getattr(table, part.name) for part in fields(table)} | changed,
        across=cases.name if upright else items.id_names[0],
    )
    return melted.take(melted.texts(outcome) != "")


def refuse_repeats(table: Table, points: Indices, cases: Indices, values: Matrix, column: str) -> None:
    """A pair has one result. A point of -1 is left out anyway."""
    first, which = groups(points, cases)
    table.refuse(
        differs(values, values[first[which]]).any(axis=1) & (points >= 0),
        column,
        "is in the table twice for this item, with different results. Keep one, give their mean, or list "
        "each repeat as a case of its own.",
    )
