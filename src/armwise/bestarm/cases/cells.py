"""The cells of the items × cases table that have been asked for or given. The rest take no memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armwise.core.arrays import Counts, Indices, Mask, Matrix, Vector
from armwise.core.observations import Observations


@dataclass(frozen=True, eq=False)
class Cells:
    """A cell is *claimed* once it is listed here, and *open* until then."""

    shape: tuple[int, int]
    keys: Indices
    """item × the number of cases + case, in order."""
    rounds: Indices
    """The first round that was planned with the cell already claimed, from 0."""
    values: Matrix
    """(cells, outcomes). NaN until it is known; the first value to arrive stands."""
    tries: Counts
    pending: Mask

    @classmethod
    def of(cls, shape: tuple[int, int], claims: Sequence[Indices], results: Observations) -> Self:
        """`claims` are the keys that were claimed before each round, and at last those claimed since."""
        given = results.points * shape[1] + results.cases
        keys, first, rows = np.unique(
            np.concatenate([*claims, given]), return_index=True, return_inverse=True
        )
        rounds = np.searchsorted(np.cumsum([len(part) for part in claims[:-1]]), first, side="right")
        rows, values = rows[len(rows) - len(given) :], np.full((len(keys), results.means.shape[1]), np.nan)
        for column, means in zip(values.T, results.means.T, strict=True):
            fills = np.flatnonzero(results.measured & ~np.isnan(means))[::-1]
            column[rows[fills]] = means[fills]
        tries, pending = (
            np.bincount(rows[which], minlength=len(keys)) for which in (~results.pending, results.pending)
        )
        return cls(shape, keys, rounds, values, tries, pending > 0)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def items(self) -> Indices:
        return self.keys // self.shape[1]

    @cached_property
    def cases(self) -> Indices:
        return self.keys - self.items * self.shape[1]

    @cached_property
    def claimed(self) -> Counts:
        """How many cells of each item are claimed."""
        return np.bincount(self.items, minlength=self.shape[0])

    @property
    def open(self) -> Counts:
        return self.shape[1] - self.claimed

    def find(self, items: Indices, cases: Indices) -> Indices:
        """The row of each cell, or -1 if it is open."""
        keys = items.astype(np.int64) * self.shape[1] + cases
        rows = np.searchsorted(self.keys, keys)
        return np.where(np.append(self.keys, -1)[rows] == keys, rows, -1)

    def of_item(self, item: int) -> Mask:
        """Which cases are claimed for this item."""
        start, end = np.searchsorted(self.items, [item, item + 1])
        mask = np.zeros(self.shape[1], bool)
        mask[self.cases[start:end]] = True
        return mask

    def claiming(self, items: Indices, cases: Indices) -> Self:
        """Only the places of these cells and of those claimed before."""
        return self.of(self.shape, [self.keys, items * self.shape[1] + cases], Observations.none())

    def mean_bounds(self, outcome: int, low: float, high: float) -> tuple[Vector, Vector]:
        """The least and the most that each item's mean can be, whatever its unknown cells hold."""
        known, (size, cases) = ~np.isnan(self.values[:, outcome]), self.shape
        sums = np.bincount(self.items[known], self.values[known, outcome], size)
        unknown = cases - np.bincount(self.items[known], minlength=size)
        least, most = (unknown * np.where(unknown > 0, end, 0.0) for end in (low, high))
        return (sums + least) / cases, (sums + most) / cases


def runs_of(counts: Counts) -> tuple[Indices, Indices]:
    """For runs of these lengths laid end to end, each element's run and its place within it."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
