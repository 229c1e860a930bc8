"""Smooth functions of a numeric covariate, for effects that bend: thresholds, plateaus and U shapes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector

KNOTS = 10
COSINES = 4
# Each knot averages at least this many people, so that a stored rule holds nobody's own value.
PEOPLE_PER_KNOT = 5


@dataclass(frozen=True, eq=False)
class Curves:
    """Cosines of a person's rank in each of `columns`, where the rank is interpolated between `knots`.

    They are level beyond the outer knots, so an extreme value cannot carry them far.
    """

    columns: Indices
    knots: Matrix

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, dtype=np.int64), np.zeros((0, KNOTS)))

    @classmethod
    def of(cls, values: Matrix, columns: Indices) -> Self:
        if len(values) < KNOTS * PEOPLE_PER_KNOT or not len(columns):
            return cls.none()
        # Bins of equal size, splitting a person if need be, mirror if a covariate is negated.
        edges = np.linspace(0, len(values), KNOTS + 1)[:, None]
        shares = np.diff(np.clip(edges - np.arange(len(values)), 0, 1), axis=0) * KNOTS / len(values)
        return cls(columns, np.sort(values[:, columns].T, axis=1) @ shares.T)

    def expand(self, values: Matrix) -> Matrix:
        """(people, 1 + p + COSINES·columns): a constant, the values, then each column's cosines."""
        expanded = np.empty((1 + values.shape[1] + COSINES * len(self.columns), len(values)))
        expanded[0] = 1
        expanded[1 : 1 + values.shape[1]] = values.T
        cosines = expanded[1 + values.shape[1] :].reshape(len(self.columns), COSINES, len(values))
        for column, knots, terms in zip(self.columns, self.knots, cosines, strict=True):
            terms[0] = np.cos(np.pi * _rank(expanded[1 + column], knots))
            for k in range(1, COSINES):
                terms[k] = 2 * terms[0] * terms[k - 1] - (terms[k - 2] if k > 1 else 1)
        return expanded.T


def _rank(values: Vector, knots: Vector) -> Vector:
    """Knots that coincide, as they do where many people share a value, share their mean rank."""
    apart = np.concatenate([[True], np.diff(knots) > 1e-9 * (knots[-1] - knots[0])])
    group = np.cumsum(apart) - 1
    ranks = np.bincount(group, (np.arange(KNOTS) + 0.5) / KNOTS) / np.bincount(group)
    rank: Vector = np.interp(values, knots[apart], ranks)
    return rank
