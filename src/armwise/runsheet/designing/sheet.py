"""The chosen runs as the user takes them to the bench: in random order, with the candidates' own columns."""

from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.runsheet.designing.candidates import Candidates
from armwise.runsheet.designing.setup import Setup
from armwise.tables import find_name, free_name
from armwise.tables.spaces import values_of


def make_sheet(
    candidates: Candidates,
    setup: Setup,
    points: Matrix,
    chosen: Indices,
    outcome: str | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The `chosen` rows of `points`, and the centre points."""
    space, table, centres = candidates.space, candidates.table, setup.centres
    order, blocks = _shuffled(np.r_[setup.request.blocks, setup.places], rng)
    cells: dict[str, Any] = values_of(space.factors, np.vstack([points[chosen], centres])[order])
    if table is not None:
        # A candidate's other columns may name it, so a centre point takes them only if it may be repeated.
        found = (
            space.find(centres) if len(centres) and setup.request.replicates else np.full(len(centres), -1)
        )
        rows = np.r_[np.flatnonzero(space.allowed)[chosen], found][order]
        runs = table.take(rows)
        names = [name for name in runs.names if outcome is None or not find_name(name, [outcome])]
        cells = {
            name: cells[name] if name in cells else np.where(rows < 0, "", runs.labels(name))
            for name in names
        }
    if outcome is not None:
        cells[outcome] = np.nan
    own = {"run": np.arange(len(order)) + 1} | ({"block": blocks + 1} if blocks.any() else {})
    return pd.DataFrame({free_name(name, list(cells)): own[name] for name in own} | cells)


def _shuffled(blocks: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """A random order of the runs, and their blocks in that order. Blocks of one size change places too."""
    sizes = np.bincount(blocks)
    names = np.empty(len(sizes), dtype=np.int64)
    names[np.lexsort((rng.permutation(len(sizes)), sizes))] = np.argsort(sizes, kind="stable")
    order = np.lexsort((rng.permutation(len(blocks)), names[blocks]))
    return order, names[blocks][order]
