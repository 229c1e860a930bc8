"""What makes one design better than another: its loss, then fewer repeats in a block, then less aliasing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.optimal.layout import Layout

# Shares of one run's information. The first lets a search pass through singular designs; any less, and its
# updates would magnify rounding errors until they chose the moves. The second only keeps a score finite.
RIDGE, SCORING_RIDGE = 1e-3, 1e-7
EQUAL = 2e-6  # Losses this close count as equal efficiency.


class Aliasing(NamedTuple):
    """The omitted terms' columns: at any points, and beside the layout's decided rows.

    `coefficients` turns the search's coordinates into the model's own coefficients, without the constant.
    `foldable` is whether a foldover can clear most of them, as it cannot those of three or more labels.
    """

    columns: Callable[[Matrix], Matrix]
    decided: Matrix
    coefficients: Matrix
    foldable: bool


class Scores(NamedTuple):
    loss: Vector
    """Its logarithm."""
    repeats: Indices
    aliasing: Vector
    """The sum of squares of the alias matrix, which holds the bias that each omitted term would cause."""

    def best(self) -> int:
        """The first of the best designs."""
        among = self.loss <= self.loss.min() + EQUAL
        among &= self.repeats == self.repeats[among].min()
        return int((among & (self.aliasing <= self.aliasing[among].min() * (1 + EQUAL) + EQUAL)).argmax())


@dataclass(frozen=True)
class Objective:
    """`columns` gives points in coordinates where an average run's information is the identity.

    The loss is the summed variance of the `targets`, or that of D if there are none. The blocks that are
    `pinned` keep their held settings.
    """

    columns: Callable[[Matrix], Matrix]
    layout: Layout
    targets: Matrix | None = None
    aliasing: Aliasing | None = None
    replicates: bool = True
    pinned: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        return int(self.layout.decided.shape[1])

    @property
    def rank(self) -> int:
        return self.width - int(self.layout.effects.shape[1])

    @property
    def omitted(self) -> int:
        return 0 if self.aliasing is None else int(self.aliasing.decided.shape[1])

    @cached_property
    def moment(self) -> Matrix:
        assert self.targets is not None
        return self.targets.T @ self.targets

    @cached_property
    def groups(self) -> Indices | None:
        """The sets of runs within which a repeat is forbidden or unwelcome. One block's give pure error."""
        blocks = self.layout.blocks
        return np.zeros_like(blocks) if not self.replicates else blocks if blocks.any() else None

    def rows(self, points: Matrix, runs: Indices | slice = slice(None)) -> Matrix:
        """The whole rows of points that lie along the first axis as these runs do."""
        rows = at_points(self.columns, points)
        if not self.layout.effects.size:
            return rows
        whole = np.empty((*rows.shape[:-1], self.width))
        effects = self.layout.effects[self.layout.blocks[runs]]
        whole[..., : self.rank] = rows
        whole[..., self.rank :] = effects.reshape(len(rows), *[1] * (rows.ndim - 2), -1)
        return whole

    def information(self, rows: Matrix, ridge: float = RIDGE) -> Matrix:
        return np.asarray(products(rows, rows) + (self._in_hand + ridge * np.eye(self.width)))

    def overlap(self, rows: Matrix, points: Matrix) -> Matrix:
        """The products of the rows with the omitted terms' columns."""
        assert self.aliasing is not None
        own = products(rows, at_points(self.aliasing.columns, points))
        return np.asarray(own + self.layout.decided.T @ self.aliasing.decided)

    def loss(self, information: Matrix) -> Vector:
        """Its logarithm, for D up to a constant."""
        if self.targets is None:
            return np.asarray(np.linalg.slogdet(information)[1] / -self.rank)
        inverse = np.linalg.inv(information)[..., : self.rank, : self.rank]
        return np.asarray(np.log(np.einsum("...ij,ij->...", inverse, self.moment)))

    def bias(self, information: Matrix, overlap: Matrix) -> Vector:
        assert self.aliasing is not None
        aliases = self.aliasing.coefficients @ np.linalg.solve(information, overlap)[..., : self.rank, :]
        return np.asarray(np.square(aliases).sum(axis=(-2, -1)))

    def scores(self, points: Matrix) -> Scores:
        """Of designs given as (runs, designs, factors)."""
        rows = self.rows(points)
        information = self.information(rows, SCORING_RIDGE)
        loss = self.loss(information)
        repeats = np.zeros(len(loss), np.int64) if self.groups is None else count_repeats(points, self.groups)
        bias = (
            np.zeros(len(loss))
            if self.aliasing is None
            else self.bias(information, self.overlap(rows, points))
        )
        return Scores(loss if self.replicates else loss + 1e3 * repeats, repeats, bias)

    @cached_property
    def _in_hand(self) -> Matrix:
        return self.layout.decided.T @ self.layout.decided


def at_points(columns: Callable[[Matrix], Matrix], points: Matrix) -> Matrix:
    return columns(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], -1)


def products(first: Matrix, second: Matrix) -> Matrix:
    """The sum over the first axis of the last axes' outer products."""
    *middle, last = range(1, first.ndim)
    return first.transpose(*middle, last, 0) @ second.transpose(*middle, 0, last)


def identities(points: Matrix) -> Indices:
    """A number for each point, which only equal points share."""
    bits = (points.astype(np.float32) + np.float32(0)).view(np.int32).astype(np.int64)
    return np.asarray(bits @ np.random.default_rng(0).integers(1 << 62, size=points.shape[-1]))


def count_repeats(points: Matrix, groups: Indices) -> Indices:
    keys = np.sort(identities(points).T + groups, axis=-1)
    same: Mask = keys[..., 1:] == keys[..., :-1]
    return np.asarray(same.sum(axis=-1).T)
