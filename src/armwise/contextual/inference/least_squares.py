"""Weighted least squares with an intercept absorbed for each block, and its small-sample robust errors.

Everything is in whitened rows: a row times the root of its weight. An estimate that is linear in the outcomes
is then `influence @ whitened outcomes`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armwise.contextual.inference.groups import ranks, sums_by
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import information, span
from armwise.optimal.algebra import Span

# A cluster with less leverage than this is corrected to first order, which is then exact to 1 part in 10,000.
SLIGHT_LEVERAGE = 0.01
# Past this many degrees of freedom, leverage no longer changes a t quantile.
AMPLE_FREEDOM = 5000
# Nor does a unit that adds less than this share of a typical one's variance.
SLIGHT_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """`basis` holds orthonormal columns for the design within blocks, and `level` each row's entry in its
    own block's unit column. `centres` are the blocks' mean rows, and `totals` their weights."""

    roots: Vector
    blocks: Indices
    totals: Vector
    centres: Matrix
    span: Span
    basis: Matrix
    level: Vector

    @classmethod
    def of(cls, design: Matrix, blocks: Indices, weights: Vector) -> Self:
        """`blocks` are codes from 0, and each has some weight. A column-major `design` is fastest."""
        roots, totals = np.sqrt(weights), np.bincount(blocks, weights).astype(float)
        centres = np.empty((len(totals), design.shape[1]))
        within = np.empty(design.shape, order="F")
        for column, centre, centred in zip(design.T, centres.T, within.T, strict=True):
            weighted = column * weights
            centre[:] = np.bincount(blocks, weighted) / totals
            np.multiply(column - centre[blocks], roots, out=centred)
            # What rounding leaves of a column that the blocks explain must not pass for a direction.
            if centred @ centred < 1e-20 * (weighted @ column):
                centred[:] = 0
        found = span(within)
        return cls(
            roots, blocks, totals, centres, found, within @ found.basis, roots / np.sqrt(totals)[blocks]
        )

    @property
    def residual_freedom(self) -> int:
        return int(np.count_nonzero(self.roots)) - len(self.totals) - self.span.rank

    @cached_property
    def leverage(self) -> Vector:
        leverage: Vector = np.einsum("ij,ij->i", self.basis, self.basis) + self.level**2
        return leverage

    def solve(self, outcomes: Vector) -> tuple[Vector, Vector]:
        """The columns' coefficients, and the blocks' intercepts."""
        means = np.bincount(self.blocks, self.roots**2 * outcomes) / self.totals
        slopes = self.span.basis @ ((self.roots * (outcomes - means[self.blocks])) @ self.basis)
        return slopes, means - self.centres @ slopes

    def residuals(self, columns: Matrix) -> Matrix:
        """What the fit leaves of each of these columns, whitened."""
        white = columns * self.roots[:, None]
        levels = sums_by(self.blocks, white * self.level[:, None], len(self.totals))
        return white - levels[self.blocks] * self.level[:, None] - self.basis @ (self.basis.T @ white)

    def influence(self, on_slopes: Matrix, on_intercepts: Matrix) -> tuple[Matrix, Matrix]:
        """For k combinations of the coefficients, (columns, k), and of the intercepts, (blocks, k): each
        row's influence through the coefficients, and through its block's mean. NaN if the data cannot tell
        one."""
        targets = on_slopes - self.centres.T @ on_intercepts
        targets[np.abs(targets) < 1e-11 * np.abs(targets).max(axis=0)] = 0
        known = np.where(self.span.contains(targets.T), 1.0, np.nan)
        means = (on_intercepts / np.sqrt(self.totals)[:, None])[self.blocks] * self.level[:, None]
        return self.basis @ (self.span.basis.T @ targets) * known, means

    def corrected(self, influence: Matrix, clusters: Indices | None) -> Matrix:
        """Scaled by (I − H)^(−1/2) in each cluster, to restore what the fit took out of the residuals.

        This is Bell and McCaffrey's CR2, and HC2 without clusters.
        """
        if clusters is None:
            return influence * _inverse_root(1 - self.leverage)[:, None]
        count = int(clusters.max()) + 1
        cells = np.unique(clusters * len(self.totals) + self.blocks, return_inverse=True)[1]
        corrected = influence.copy()
        for column in corrected.T:
            along = sums_by(clusters, self.basis * column[:, None], count)[clusters]
            level = np.bincount(cells, self.level * column)[cells] * self.level
            column += (np.einsum("ij,ij->i", self.basis, along) + level) / 2
        members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1])
        for cluster in np.flatnonzero(np.bincount(clusters, self.leverage) > SLIGHT_LEVERAGE):
            rows = members[cluster]
            levels = (self.blocks[rows, None] == np.unique(self.blocks[rows])) * self.level[rows, None]
            vectors, singular, _ = np.linalg.svd(np.hstack([self.basis[rows], levels]), full_matrices=False)
            growth = _inverse_root(1 - singular**2) - 1
            corrected[rows] = influence[rows] + (vectors * growth) @ (vectors.T @ influence[rows])
        return corrected

    def freedom(self, corrected: Vector, clusters: Indices | None) -> float:
        """Satterthwaite's degrees of freedom for the robust variance, under even and independent noise."""
        units = np.arange(len(corrected)) if clusters is None else clusters
        squares = np.bincount(units, corrected**2)
        if not squares.any():
            return 1.0
        if (rough := squares.sum() ** 2 / (squares @ squares)) > AMPLE_FREEDOM:
            return float(rough)
        # With many arms, most people bear next to nothing on any one contrast.
        bearing = squares > SLIGHT_SHARE * squares.sum() / rough
        rows, squares = bearing[units], squares[bearing]
        units, blocks, corrected = ranks(units[rows]), self.blocks[rows], corrected[rows]
        _, firsts, cells = np.unique(
            units * len(self.totals) + blocks, return_index=True, return_inverse=True
        )
        unit, block = units[firsts], blocks[firsts]
        along = sums_by(units, self.basis[rows] * corrected[:, None], len(squares))
        level = np.bincount(cells, self.level[rows] * corrected)
        taken = np.einsum("ij,ij->i", along, along) + np.bincount(unit, level**2, len(squares))
        between = (
            np.square(information(along)).sum()
            + 2 * np.square(sums_by(block, along[unit] * level[:, None], len(self.totals))).sum()
            + np.square(np.bincount(block, level**2)).sum()
        )
        spread = squares @ (squares - 2 * taken) + between
        return float(max((squares - taken).sum() ** 2 / spread, 1.0)) if spread > 0 else 1.0


def _inverse_root(values: Vector) -> Vector:
    """Where the fit is exact there is no residual to restore."""
    return np.where(values > 1e-9, 1 / np.sqrt(np.maximum(values, 1e-9)), 0.0)
