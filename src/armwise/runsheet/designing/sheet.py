"""The chosen runs as the user takes them to the bench: in random order, with the candidates' own columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.space import Factor
from armwise.tables import Table, find_name, free_name
from armwise.tables.spaces import values_of


def shuffled(blocks: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """A random order of the runs, and their blocks in that order. Blocks of one size change places too."""
    sizes = np.bincount(blocks)
    names = np.empty(len(sizes), dtype=np.int64)
    names[np.lexsort((rng.permutation(len(sizes)), sizes))] = np.argsort(sizes, kind="stable")
    order = np.lexsort((rng.permutation(len(blocks)), names[blocks]))
    return order, names[blocks][order]


def make_sheet(
    factors: Sequence[Factor],
    points: Matrix,
    blocks: Indices,
    table: Table | None,
    rows: Indices,
    outcome: str | None,
) -> pd.DataFrame:
    """`rows` are the runs' places in the table of candidates, or −1 for a centre point that it lacks."""
    cells: dict[str, Any] = values_of(factors, points)
    if table is not None:
        runs = table.take(rows)
        names = [name for name in runs.names if outcome is None or not find_name(name, [outcome])]
        cells = {
            name: cells[name] if name in cells else np.where(rows < 0, "", runs.labels(name))
            for name in names
        }
    if outcome is not None:
        cells[outcome] = np.nan
    own = {"run": np.arange(len(points)) + 1} | ({"block": blocks + 1} if blocks.any() else {})
    return pd.DataFrame({free_name(name, list(cells)): own[name] for name in own} | cells)
