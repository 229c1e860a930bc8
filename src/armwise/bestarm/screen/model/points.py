"""Settings as the model sees them: each factor is an axis, on which a setting has a coordinate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.space import Factor


@dataclass(frozen=True)
class Axis:
    """A `context` is fixed in this search, but varied in earlier ones; `source` marks the earlier results."""

    kind: Literal["category", "described", "numbers", "range", "context", "source"]
    factor: Factor
    table: Matrix | None = None  # distances between the labels of a described category

    @classmethod
    def of(cls, factor: Factor, seen: Vector) -> "Axis":
        if factor.count == 1:
            return cls("context" if (seen != factor.low).any() else "category", factor)
        if not factor.categorical:
            return cls("range" if factor.ranged else "numbers", factor)
        if factor.descriptors is None or not np.ptp(factor.descriptors, axis=0).any():
            return cls("category", factor)
        from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

        table = factor.descriptors[:, np.ptp(factor.descriptors, axis=0) > 0]
        standard = table / table.std(axis=0) / np.sqrt(2 * table.shape[1])
        return cls("described", factor, cdist(standard, standard))

    @property
    def metric(self) -> bool:
        """Whether some settings are nearer than others."""
        return self.kind in ("described", "numbers", "range")

    @property
    def contextual(self) -> bool:
        return self.kind in ("context", "source")

    def coordinates(self, settings: Vector) -> Vector:
        """About one unit across the factor, and fixed by it: a new point moves no other."""
        if self.kind == "numbers":
            # Halfway between value and rank suits even steps and tenfold dilutions alike.
            levels = np.unique(self.factor.grid())
            ranks = np.interp(settings, levels, np.linspace(0, 1, len(levels)))
            return np.asarray(self.factor.to_unit(settings) + ranks) / 2
        return self.factor.to_unit(settings) if self.kind == "range" else settings

    def distinct(self, coordinates: Vector) -> tuple[Vector, Indices | slice]:
        """Coordinates to compute a table for, and each point's row in it."""
        if self.kind == "range" or len(coordinates) < 32:
            return coordinates, slice(None)
        if self.factor.labels is not None and len(self.factor.labels) < len(coordinates):
            return np.arange(len(self.factor.labels), dtype=float), coordinates.astype(np.int64)
        return np.unique(coordinates, return_inverse=True)

    def distances(self, coordinates: Vector, others: Vector) -> Matrix:
        if self.table is not None:
            return self.table[np.ix_(coordinates.astype(np.int64), others.astype(np.int64))]
        return np.asarray(np.abs(coordinates[:, None] - others))


SOURCE = Axis("source", Factor.category("source", ["this search", "earlier"]))


@dataclass(frozen=True)
class Points:
    """Equal settings have equal `ids`, whatever their context."""

    coordinates: Matrix  # (points, axes)
    ids: Indices

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Points":
        return Points(self.coordinates[rows], self.ids[rows])

    def __add__(self, other: "Points") -> "Points":
        return Points(np.vstack([self.coordinates, other.coordinates]), np.append(self.ids, other.ids))


def locate(axes: list[Axis], settings: Matrix, earlier: Mask | bool = False) -> Points:
    """The points of these settings. A last axis may be `SOURCE`, which `earlier` gives."""
    coordinates = np.empty((len(settings), len(axes)))
    for column, axis in enumerate(axes):
        coordinates[:, column] = earlier if axis is SOURCE else axis.coordinates(settings[:, column])
    own = [column for column, axis in enumerate(axes) if not axis.contextual]
    return Points(coordinates, fingerprints(settings[:, own]))


def fingerprints(settings: Matrix) -> Indices:
    """A 64-bit hash of each row, by which points are told apart without a list of them all."""
    hashes = np.zeros(len(settings), np.uint64)
    for column in settings.T:
        hashes ^= (column + 0.0).view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes.view(np.int64)
