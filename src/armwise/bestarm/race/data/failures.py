"""Runs that fail may be the bad ones, so an excess of failures casts doubt on the results that are left."""

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector

SUSPECT, CLEAR = (
    1.65,
    3.5,
)  # In standard errors: an excess that delays a certificate, and one that refuses it.
FEWEST = 5  # Fewer failures than this are never a clear excess.
BROKEN = 20  # Failures without a success, after which a probe is taken not to work.


class Failures:
    """From each row's probe, sheet and runs, and whether those failed."""

    def __init__(self, points: Indices, sheets: Indices, counts: Vector, lost: Mask, size: int) -> None:
        self.points, self.sheets, self.counts, self.lost, self.size = points, sheets, counts, lost, size
        self.failed, self.measured = (np.bincount(points, counts * rows, size) for rows in (lost, ~lost))
        self.broken: Mask = (self.failed >= BROKEN) & (self.measured == 0)

    def excess(self, among: Mask) -> Vector:
        """How far each probe's failures exceed these probes' on the same sheets (Mantel-Haenszel)."""
        if not self.failed.any():
            return np.zeros(self.size)
        counts = self.counts * among[self.points]
        tried = np.bincount(self.sheets, counts)[self.sheets]
        rates = np.bincount(self.sheets, counts * self.lost)[self.sheets] / np.maximum(tried, 1)
        cells = np.unique(self.sheets * self.size + self.points, return_inverse=True)[1]
        others = (tried - np.bincount(cells, counts)[cells]) / np.maximum(tried - 1, 1)
        surplus = np.bincount(self.points, counts * (self.lost - rates), self.size)
        variance = np.bincount(self.points, counts * others * rates * (1 - rates), self.size)
        # Bernstein's form, since a few failures where hardly any were expected are far from normal.
        scores: Vector = surplus / np.sqrt(variance + np.abs(surplus) / 3 * (variance < 10) + 1e-9)
        return scores

    def clear(self, among: Mask) -> Mask:
        limit = np.sqrt(CLEAR**2 + 2 * np.log(max(among.sum() / 2, 1)))
        return np.asarray((self.excess(among) > limit) & (self.failed >= FEWEST))
