"""Columns that add up to a constant, though they were rounded when typed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwise.core.arrays import Mask, Matrix
from armwise.space import Factor
from armwise.space.constraints import MOST_ROUNDING

_MOST_MISS = 0.05  # Of the narrowest part's range. A sum that varies more than this is a factor of its own.


class Mixture(NamedTuple):
    parts: list[int]
    total: float

    def fits(self, points: Matrix) -> Mask:
        return np.asarray(np.abs(points[:, self.parts].sum(axis=1) / self.total - 1) <= MOST_ROUNDING)


def find_mixtures(factors: Sequence[Factor], points: Matrix) -> list[Mixture]:
    """Each column is regressed on the earlier ones: a mixture's last part has slopes of −1 on the rest."""
    amounts = [at for at, own in enumerate(factors) if not own.categorical and 0 <= own.low < own.high]
    centred = points[:, amounts] - points[:, amounts].mean(axis=0)
    gram, found = centred.T @ centred, []
    free: list[int] = []
    for place, column in enumerate(amounts):
        slopes = (
            np.rint(np.linalg.lstsq(gram[np.ix_(free, free)], gram[free, place])[0]) if free else np.ones(1)
        )
        if slopes.any() and np.isin(slopes, (0, -1)).all():
            parts = [*(amounts[free[at]] for at in np.flatnonzero(slopes)), column]
            sums = points[:, parts].sum(axis=1)
            mixture = Mixture(parts, float(f"{np.sort(sums)[len(sums) // 2]:.12g}"))
            narrowest = np.ptp(points[:, parts], axis=0).min()
            if np.ptp(sums) < 2 * _MOST_MISS * narrowest and mixture.fits(points).all():
                found.append(mixture)
                continue
        free.append(place)
    return found


def exact_sums(points: Matrix, mixtures: Sequence[Mixture]) -> Matrix:
    """With the rounding taken out of each sum, where it would pass for a direction that can be measured."""
    points = points.copy()
    for mixture in mixtures:
        rows = np.ix_(np.flatnonzero(mixture.fits(points)).tolist(), mixture.parts)
        points[rows] *= mixture.total / points[rows].sum(axis=1, keepdims=True)
    return points
