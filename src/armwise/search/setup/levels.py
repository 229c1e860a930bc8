"""What gives a factor its levels besides a list: the letters of a sequence, and descriptors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing
from armwise.space import Factor
from armwise.tables import Table, find_name, free_name, match_labels

# With more positions than this, a sheet shows the sequence alone.
MOST_POSITIONS_SHOWN = 6
_MUTATION = r"(?:p\.)?(?:[A-Za-z]|[A-Z][a-z]{2})\d+(?:[A-Za-z*]|[A-Z][a-z]{2})"
_MUTATIONS = re.compile(rf"{_MUTATION}(?:[\s:;,/+_-]+{_MUTATION})*")


def find_positions(table: Table, name: str) -> dict[str, int]:
    """The places at which the sequences differ, each under the name of its factor."""
    cells = table.labels(name)
    mutations = np.array([_MUTATIONS.fullmatch(cell) is not None for cell in cells[:100]])
    if mutations.mean() >= 0.5:
        raise table.error(
            int(mutations.argmax()),
            name,
            f'"{cells[mutations.argmax()]}" names a mutation, and is no sequence. Give the whole sequence of '
            "each variant, or give --factors a column of letters for each site.",
        )
    sequences = cells.astype(str)
    length = len(sequences[0])
    table.refuse(
        np.strings.str_len(sequences) != length, name, f"is not {length} long, as the first is. Align them."
    )
    letters = sequences.view("U1").reshape(len(table), -1)
    varying = np.flatnonzero((letters != letters[0]).any(axis=0))
    if not len(varying):
        raise ArmwiseError(
            f'{table.source}: every "{name}" is the same. Give --sequence a column that varies.'
        )
    limits.check(len(varying), limits.TERMS, "positions that vary")
    return {free_name(f"{name} {place + 1}", table.names): place for place in varying.tolist()}


def with_letters(table: Table, name: str, positions: Mapping[str, int]) -> Table:
    """The table with a category for each of these positions in its sequences."""
    width = max(positions.values()) + 1
    letters = table.labels(name).astype(f"U{width}").view("U1").reshape(len(table), width)
    cells = {factor: letters[:, place].astype(object) for factor, place in positions.items()}
    return replace(table, cells=table.cells | cells, declared=table.declared.union(cells))


def with_descriptors(factors: Sequence[Factor], tables: Sequence[Table]) -> tuple[Factor, ...]:
    """Each table has the levels of a factor in its first column, and numbers that describe them."""
    categories = {factor.name: factor for factor in factors if factor.categorical}
    described: dict[str, Factor] = {}
    for table in tables:
        key, *others = table.names
        name = find_name(key, list(categories))
        if name is None or name in described or not others:
            raise ArmwiseError(
                f'{table.source} starts with the column "{key}". A table of descriptors has the levels of '
                "one factor in its first column, and numbers in the others. Give one table for each of "
                f"{listing(categories)} at most."
            )
        levels = np.array(categories[name].labels, dtype=object)
        labels = table.labels(key)
        table.refuse(pd.Index(labels).duplicated(), key, "is described twice. Keep one row.")
        rows = match_labels(levels, labels)
        needed = categories[name].grid().astype(int)
        if len(missing := levels[needed[rows[needed] < 0]]):
            raise ArmwiseError(
                f'{table.source} has no row for {listing(missing)}. Add one for each level of "{name}".'
            )
        used = table.take(rows[rows >= 0])
        known = np.column_stack([used.numbers(other, blank=False) for other in others])
        numbers = np.tile(known.mean(axis=0), (len(levels), 1))
        numbers[rows >= 0] = known
        described[name] = replace(categories[name], descriptors=numbers)
    return tuple(described.get(factor.name, factor) for factor in factors)
