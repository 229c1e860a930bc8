"""An additive fit of probes and sheets to the cells' means."""

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector

STEPS = 40


def within_sheets(columns: Matrix, sheets: Indices, weights: Vector) -> Matrix:
    """Each row less the weighted mean of its sheet's. Rows are in the order of their sheets."""
    starts = np.flatnonzero(np.diff(sheets, prepend=-1))
    means = np.add.reduceat(columns * weights[:, None], starts) / np.add.reduceat(weights, starts)[:, None]
    centred: Matrix = columns - means.repeat(np.diff(starts, append=len(sheets)), axis=0)
    return centred


class TwoWay:
    """Weighted least squares. Without `drift` the sheets have no shifts."""

    def __init__(self, points: Indices, sheets: Indices, weights: Vector, size: int, drift: bool) -> None:
        self.points, self.sheets, self.weights, self.size = points, sheets, weights, size
        self.by_probe, self.by_sheet = np.bincount(points, weights, size), np.bincount(sheets, weights)
        self.drift = drift and len(self.by_sheet) > 1
        self._shares = weights / self.by_probe[points]

    @property
    def freedom(self) -> Vector:
        """About one less each cell's leverage, which is exact if every sheet has the same mix."""
        within = self.weights / self.by_sheet[self.sheets] * self.drift
        freedom: Vector = np.maximum((1 - self._shares) * (1 - within), 0)
        return freedom

    def fit(self, values: Vector) -> tuple[Vector, Vector, Vector]:
        """The probes' means at the level of the average run, the sheets' shifts, and the residuals."""
        shifts = self._shifts(values) if self.drift else np.zeros(len(self.by_sheet))
        aligned = values - shifts[self.sheets]
        means = self._means(aligned)
        return means, shifts, aligned - means[self.points]

    def _means(self, values: Vector) -> Vector:
        return np.bincount(self.points, self._shares * values, self.size).astype(float)

    def _left(self, values: Vector) -> Vector:
        """Each sheet's weighted sum of what the probes' means leave unexplained."""
        return np.bincount(self.sheets, self.weights * (values - self._means(values)[self.points])).astype(
            float
        )

    def _shifts(self, values: Vector) -> Vector:
        """Conjugate gradients. Sheets that share no probe with the others keep a shift of 0."""
        shifts, direction = np.zeros((2, len(self.by_sheet)))
        left, last = self._left(values), np.inf
        enough = 1e-22 * (self.weights @ (values - values[0]) ** 2) + 1e-28 * (self.weights @ values**2)
        for _ in range(STEPS):
            scaled = left / self.by_sheet
            if (size := float(left @ scaled)) <= enough:
                break
            enough = max(enough, 1e-10 * size)
            direction, last = scaled + size / last * direction, size
            change = self._left(direction[self.sheets])
            if (curve := direction @ change) <= 1e-12 * size:
                break
            shifts, left = shifts + size / curve * direction, left - size / curve * change
        centred: Vector = shifts - shifts @ self.by_sheet / self.by_sheet.sum()
        return centred
