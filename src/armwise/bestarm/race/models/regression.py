"""Weighted least squares on cells, with an intercept for each sheet, and with any one term added."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armwise.bestarm.race.data.cells import Cells
from armwise.bestarm.race.data.two_way import within_sheets
from armwise.bestarm.race.models.omitted_terms import Term
from armwise.core.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Addition:
    """One more term `shifts` the items' values, and adds `root` @ `root`ᵀ to their covariance.

    `fall` is the fall in the weighted residual squares, on `freedom` degrees of freedom.
    """

    shifts: Vector
    root: Matrix
    fall: float
    freedom: int


class Regression:
    """Directions that the cells have not measured get a variance too large to pass any test."""

    def __init__(self, items: Matrix, probes: Matrix, drift: bool, cells: Cells) -> None:
        self.cells, self.drift, self._roots = cells, drift, np.sqrt(cells.precisions)[:, None]
        total = cells.precisions.sum()
        self.floor = max(1e-9 * cells.precisions.min(), 1e-15 * total)
        self.level = cells.precisions @ cells.means / total * drift
        self.level_variance = drift / total
        items, rows = self._centred(items, probes)
        sizes, axes = np.linalg.eigh(rows.T @ rows)
        self.measured = sizes > self.floor
        self.sizes = np.where(self.measured, sizes, 0)
        self.items, self.rows, self.axes = items @ axes, rows @ axes * self.measured, axes
        self.outcomes = self._weighted(cells.means[:, None] - self.level)[:, 0]
        self.scores = self.outcomes @ self.rows
        self.variances = 1 / np.maximum(self.sizes, self.floor)

    @cached_property
    def values(self) -> Vector:
        values: Vector = self.level + self.items @ (self.scores * self.variances)
        return values

    @cached_property
    def root(self) -> Matrix:
        return self.root_of(self.variances)

    def root_of(self, variances: Vector) -> Matrix:
        """A root of the items' covariance, given the variance along each axis."""
        return np.column_stack(
            [self.items * np.sqrt(variances), np.full(len(self.items), self.level_variance**0.5)]
        )

    @cached_property
    def residuals(self) -> Vector:
        """Each cell's, over its standard error."""
        residuals: Vector = self.outcomes - self.rows @ (self.scores * self.variances)
        return residuals

    def adding(self, term: Term) -> Addition:
        items, rows = self._centred(term.items, term.probes)
        aliases = self.variances[:, None] * (self.rows.T @ rows)
        rows = rows - self.rows @ aliases
        sizes, axes = np.linalg.eigh(rows.T @ rows)
        measured = sizes > 1e3 * self.floor
        axes = axes / np.sqrt(np.where(measured, sizes, self.floor))
        root, scores = (items - self.items @ aliases) @ axes, self.residuals @ rows @ axes * measured
        return Addition(root @ scores, root, float(scores @ scores), int(measured.sum()))

    def influences(self, items: Indices, rival: int) -> Matrix:
        """The weight of each cell's mean in each item's estimate, less the rival's if there is one."""
        targets = self.items[items] - self.items[rival] * (rival >= 0)
        weights: Matrix = (targets * self.variances) @ (self.rows * self._roots).T
        weights += self.cells.precisions * self.level_variance * (rival < 0)
        return weights

    def _centred(self, items: Matrix, probes: Matrix) -> tuple[Matrix, Matrix]:
        rows, weights = probes[self.cells.points], self.cells.precisions
        return items - weights @ rows / weights.sum() * self.drift, self._weighted(rows)

    def _weighted(self, rows: Matrix) -> Matrix:
        centred = within_sheets(rows, self.cells.sheets, self.cells.precisions) if self.drift else rows
        weighted: Matrix = centred * self._roots
        return weighted
