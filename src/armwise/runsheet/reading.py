"""What `design` and `fit` both take from a table: named columns, settings, a model, and a sheet's blocks."""

from collections.abc import Sequence

import numpy as np

from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError, listing
from armwise.regression.terms import Products
from armwise.space import Factor
from armwise.tables import Column, Encoder, Formula, Table, find_name
from armwise.tables.spaces import column_of, read_points


def named_columns(wanted: Sequence[str], names: Sequence[str], table: Table, purpose: str) -> list[str]:
    """Each name as the table spells it."""
    if wanted and (whole := find_name(",".join(wanted), names)):
        return [whole]  # A command line has split one name at its commas.
    found = {name: find_name(name, names) for name in wanted}
    if unknown := [name for name, own in found.items() if own is None]:
        raise ArmwiseError(
            f"{table.source} has no column {listing(unknown)} {purpose}. Its columns are {listing(names)}."
        )
    return list(dict.fromkeys(filter(None, found.values())))


def read_settings(table: Table, columns: Sequence[Column]) -> tuple[tuple[Factor, ...], Matrix]:
    """The rows as points, none of which may lack a number."""
    factors, points = read_points(table, columns)
    for row, at in np.argwhere(np.isnan(points))[:1]:
        raise table.error(row, columns[at].name, "a number is needed here. Fill it in.")
    return factors, points


def expand(formula: Formula, factors: Sequence[Factor]) -> Products:
    """The products of factors that span the formula."""
    places = {factor.name: at for at, factor in enumerate(factors)}
    columns = [column_of(own) if own.categorical else Column(own.name, low=own.low) for own in factors]
    found = {}
    for block in Encoder.fit(formula, columns, standardize=False).blocks:
        pieces = ((places[part.name], part.form == "log") for part in block.parts for _ in range(part.power))
        found[tuple(sorted(pieces))] = block.term
    return found


def block_column(table: Table, taken: Sequence[str]) -> str | None:
    """The column in which a run sheet has its blocks. It is "block no" where the user had a "block"."""
    found = (find_name(name, table.names) for name in ("block no", "block"))
    return next((name for name in found if name is not None and name not in taken), None)
