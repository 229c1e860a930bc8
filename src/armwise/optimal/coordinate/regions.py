"""Where a run may move next: to other rows of a list, or along lines through a space of ranges.

Points lie along the last axis. Their neighbours come along a new axis before it, and the first is the point
itself, as is any that would break a rule.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix

MOST_MOVES = 32  # Where a run has more moves than this, each sweep weighs a sample of them.
MOST_BLOCK_MOVES = 8
SHORT_STEP = 0.3  # Each step along a range comes with one that is this share of it.


class Region(Protocol):
    held: Sequence[int]
    """The factors that keep one setting within a block."""

    def starts(self, pins: Matrix, blocks: Indices, count: int, rng: np.random.Generator) -> Matrix:
        """Random designs, as (runs, count, factors). Held settings come from `pins`, where not NaN."""

    def neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        """Moves of the free factors: leaps across the region, or steps of about this share of a range."""

    def block_neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        """Moves of the held factors, which are alike for runs that share their settings."""

    def mirrored(self, points: Matrix) -> Matrix:
        """The opposite points, low for high."""


def sample_of(moves: Matrix | Indices, most: int, rng: np.random.Generator) -> Indices:
    return np.arange(len(moves)) if len(moves) <= most else rng.choice(len(moves), most, replace=False)


def staying(points: Matrix, near: Matrix, legal: Mask) -> Matrix:
    return np.where(legal[..., None], near, points[..., None, :])


class Rows:
    """A list of candidates. Each of its `points` has one more column, which holds its row."""

    def __init__(self, points: Matrix, held: Sequence[int], rng: np.random.Generator) -> None:
        self.points, self.held = np.column_stack([points, np.arange(len(points))]), held
        self.levels = np.column_stack([np.unique(own, return_inverse=True)[1] for own in points.T])
        self.counts = self.levels.max(axis=0) + 1
        # A row is found by a sum of its levels with random weights, which wraps around.
        self.weights: Indices = rng.integers(1 << 62, size=int(points.shape[1]))
        self.keys: Indices = self.levels @ self.weights
        self.by_key = np.argsort(self.keys, kind="stable")
        plot_keys: Indices = self.levels[:, held] @ self.weights[list(held)]
        self.plot_keys, self.plots, self.sizes = np.unique(plot_keys, return_inverse=True, return_counts=True)
        self.by_plot = np.lexsort((rng.permutation(len(points)), self.plots))
        free = [at for at in range(points.shape[1]) if at not in held]
        changes = [(at, shift) for at in free for shift in range(1, min(self.counts[at], MOST_MOVES))]
        self.changes = np.array(changes, dtype=np.int64).reshape(-1, 2)

    def starts(self, pins: Matrix, blocks: Indices, count: int, rng: np.random.Generator) -> Matrix:
        plots = rng.integers(len(self.sizes), size=(blocks.max() + 1, count))[blocks]
        for run in np.flatnonzero(~np.isnan(pins[:, 0])):
            plots[run] = self.plots[(self.points[:, self.held] == pins[run, self.held]).all(axis=1).argmax()]
        return self.points[self._members(plots, 1, rng)[..., 0]]

    def neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        """Rows with the same held settings: all if they are few, or else some that differ in one factor."""
        rows = points[..., -1].astype(np.int64)
        if self.sizes.max() <= MOST_MOVES:
            return self._listed(rows, self._members(self.plots[rows], self.sizes.max(), rng))
        factors, shifts = self.changes[sample_of(self.changes, MOST_MOVES, rng)].T
        levels = self.levels[rows][..., factors]
        keys = (
            self.keys[rows, None]
            + ((levels + shifts) % self.counts[factors] - levels) * self.weights[factors]
        )
        others = self._members(self.plots[rows], len(factors) + 4, rng)
        others[..., : len(factors)] = self._find(keys, others[..., : len(factors)])
        return self._listed(rows, others)

    def block_neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        rows, shifts = points[..., -1].astype(np.int64), np.arange(1, len(self.sizes))
        own = self.plots[rows, None]
        plots = (own + shifts[sample_of(shifts, MOST_BLOCK_MOVES, rng)]) % len(self.sizes)
        keys = self.keys[rows, None] - self.plot_keys[own] + self.plot_keys[plots]
        return self._listed(rows, self._find(keys, self._members(plots, 1, rng)[..., 0]))

    def mirrored(self, points: Matrix) -> Matrix:
        rows = points[..., -1].astype(np.int64)
        return self.points[self._find((self.counts - 1 - self.levels[rows]) @ self.weights, rows)]

    def _members(self, plots: Indices, count: int, rng: np.random.Generator) -> Indices:
        """Rows with each of these held settings, all different if there are enough."""
        sizes, firsts = self.sizes[plots, None], (self.sizes.cumsum() - self.sizes)[plots, None]
        return np.asarray(self.by_plot[firsts + (rng.integers(sizes) + np.arange(count)) % sizes])

    def _find(self, keys: Indices, otherwise: Indices) -> Indices:
        rows = self.by_key[np.searchsorted(self.keys, keys, sorter=self.by_key) % len(self.keys)]
        return np.where(self.keys[rows] == keys, rows, otherwise)

    def _listed(self, rows: Indices, others: Indices) -> Matrix:
        return np.take(self.points, np.concatenate([rows[..., None], others], axis=-1), axis=0)
