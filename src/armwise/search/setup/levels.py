"""The levels of factors: a grid from their list, the letters of a sequence, and descriptors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError, listing
from armwise.tables import Column, Labels, Table, find_name, free_name, match_labels


def as_frame(levels: Mapping[str, Sequence[object]]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(list(values), dtype=object) for name, values in levels.items()})


def grid(table: Table, skip: str) -> pd.DataFrame:
    """Every combination of the levels. The table has a column per factor, or the columns factor and level."""
    factor, level = find_name("factor", table.names), find_name("level", table.names)
    if factor and level:
        owners, cells = table.labels(factor), table.labels(level)
        table.refuse(owners == "", factor, "is empty. Name the factor on every row.")
        rows = {name: np.flatnonzero(owners == name) for name in pd.unique(owners)}
        levels = {name: _levels(table.take(own), level, cells[own]) for name, own in rows.items()}
    else:
        names = [name for name in table.names if find_name(skip, [name]) is None]
        levels = {name: _levels(table, name, table.labels(name)) for name in names}
    sizes = [len(values) for values in levels.values()]
    limits.check(prod(sizes), limits.ITEMS, "combinations of levels", "List fewer levels, or give --items.")
    places = np.indices(sizes).reshape(len(sizes), -1)
    columns = zip(levels.items(), places, strict=True)
    return pd.DataFrame({name: values[place] for (name, values), place in columns})


def with_positions(table: Table, name: str) -> tuple[Table, tuple[str, ...]]:
    """The table with a category for each position at which the sequences differ, and those columns' names."""
    sequences = table.labels(name).astype(str)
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
    cells = {
        free_name(f"{name} {place + 1}", table.names): letters[:, place].astype(object) for place in varying
    }
    return replace(table, cells=table.cells | cells, declared=table.declared.union(cells)), tuple(cells)


def read_descriptors(tables: Sequence[Table], factors: Sequence[Column]) -> dict[str, Matrix]:
    """For each table, the numbers that describe the levels of the factor in its first column."""
    categories = {column.name: column for column in factors if column.levels is not None}
    described: dict[str, Matrix] = {}
    for table in tables:
        key, *others = table.names
        name = find_name(key, list(categories))
        if name is None or name in described or not others:
            raise ArmwiseError(
                f'{table.source} starts with the column "{key}". A table of descriptors has the levels of '
                "one factor in its first column, and numbers in the others. Give one table for each of "
                f"{listing(categories)} at most."
            )
        levels = np.array(categories[name].levels, dtype=object)
        labels = table.labels(key)
        table.refuse(pd.Index(labels).duplicated(), key, "is described twice. Keep one row.")
        rows = match_labels(levels, labels)
        if (rows < 0).any():
            raise ArmwiseError(
                f"{table.source} has no row for {listing(levels[rows < 0])}. Add one for each level of "
                f'"{name}".'
            )
        used = table.take(rows)
        described[name] = np.column_stack([used.numbers(other, blank=False) for other in others])
    return described


def _levels(table: Table, name: str, cells: Labels) -> np.ndarray:
    rows = np.flatnonzero(cells != "")
    if not len(rows):
        raise ArmwiseError(
            f'{table.source}, column "{name}": a factor has no levels. List them, or delete it.'
        )
    table = table.take(rows)
    table.refuse(pd.Index(cells[rows]).duplicated(), name, "is listed twice. Give each level once.")
    if any("," in cell for cell in cells) and Column.learn(name, [table]).levels is None:
        return table.numbers(name)  # Only this table knows that its commas are decimal points.
    return cells[rows]
