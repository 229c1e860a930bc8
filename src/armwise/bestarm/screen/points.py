"""Items and runs in one list of points, with each factor's levels numbered and placed."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.screen.space import Runs, Space
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError


@dataclass(frozen=True)
class Factor:
    values: Vector  # the distinct settings, ascending; a level is a position in this
    places: Matrix | None  # (levels, k) coordinates about one unit across; None for a plain category
    described: bool  # placed by descriptors, not by its own values

    def distances(self, levels: Indices, others: Indices) -> Matrix:
        if self.places is None:
            return np.asarray(levels[:, None] != others, float)
        squares = sum((axis[levels, None] - axis[others]) ** 2 for axis in self.places.T)
        return np.asarray(np.sqrt(squares))


@dataclass(frozen=True)
class Points:
    """Settings, each as its factors' level numbers. Equal settings, and only they, have equal `ids`."""

    levels: Indices  # (points, factors)
    ids: Indices

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Indices | slice) -> "Points":
        return Points(self.levels[rows], self.ids[rows])

    def __add__(self, other: "Points") -> "Points":
        return Points(np.vstack([self.levels, other.levels]), np.concatenate([self.ids, other.ids]))


def locate(space: Space, runs: Runs) -> tuple[list[Factor], Points, Points]:
    """The factors, the items' points and the runs' points."""
    items, columns = space.settings.shape
    if runs.settings.shape[1] != columns:
        raise ArmwiseError(f"The runs have {runs.settings.shape[1]} factors, but the items have {columns}.")
    factors, levels = [], []
    for column, settings in enumerate(np.vstack([space.settings, runs.settings]).T):
        values, level = np.unique(settings, return_inverse=True)
        factors.append(Factor(values, _places(space, column, values), column in space.descriptors))
        levels.append(level)
    table = np.column_stack(levels)
    points = Points(table, identify(table))
    return factors, points[:items], points[items:]


def identify(levels: Indices) -> Indices:
    """Number the distinct rows from 0. Several times faster than `np.unique(axis=0)`."""
    ids = np.zeros(len(levels), np.int64)
    for column in levels.T:
        if ids.max() >= 2**31:
            ids = np.unique(ids, return_inverse=True)[1]
        ids = ids * (column.max() + 1) + column
    return np.unique(ids, return_inverse=True)[1]


def _places(space: Space, column: int, values: Vector) -> Matrix | None:
    if len(values) == 1:
        return None
    if column in space.numeric:
        # Halfway between value and rank suits even steps and tenfold dilutions alike.
        by_value, by_rank = (values - values[0]) / np.ptp(values), np.linspace(0, 1, len(values))
        return np.asarray((by_value + by_rank)[:, None] / 2)
    if column not in space.descriptors:
        return None
    table = space.descriptors[column]
    if not np.isin(values, np.arange(len(table))).all():
        raise ArmwiseError(
            f"descriptors[{column}] has {len(table)} rows, so the codes must be 0 to {len(table) - 1}."
        )
    table = table[values.astype(int)]
    table = table[:, np.ptp(table, axis=0) > 0]
    standard = (table - table.mean(axis=0)) / table.std(axis=0) / np.sqrt(2 * table.shape[1])
    # Wide tables keep their distances in at most as many columns as there are levels.
    return np.asarray(np.linalg.qr(standard.T, mode="r")).T if table.size else None
