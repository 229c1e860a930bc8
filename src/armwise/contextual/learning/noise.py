"""How the noise departs from being alike on every arm and independent between people."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.contextual.inference.groups import intracluster_correlation, means_by
from armwise.contextual.learning.rows import Rows
from armwise.core.arrays import Vector

HIGHEST_CORRELATION = 0.95
# An arm's variance is pulled toward the pooled one as if by this many people.
POOLING = 20
# Variances that stay within this ratio are taken as equal, which saves a second fit.
ALIKE = 2.0


@dataclass(frozen=True)
class Noise:
    """Each arm's sd relative to the pooled one, and the correlation between two people of one cluster."""

    sds: tuple[float, ...]
    correlation: float

    @classmethod
    def guess(cls, rows: Rows) -> Self:
        """A first fit that took people for independent would explain away their clusters' shared noise."""
        return cls((1.0,) * rows.features.arms, 0.0 if rows.clusters is None else 0.5)

    @classmethod
    def of(cls, rows: Rows, residuals: Vector) -> Self:
        residuals = residuals - means_by(rows.waves, residuals)
        squares, arms = (residuals / (residuals.std() or 1.0)) ** 2, rows.features.arms
        variances = (np.bincount(rows.arms, squares, arms) + POOLING) / (
            np.bincount(rows.arms, None, arms) + POOLING
        )
        sds = np.sqrt(variances) if variances.max() > ALIKE * variances.min() else np.ones(arms)
        correlation = intracluster_correlation(residuals / sds[rows.arms], rows.units)
        return cls(tuple(sds.tolist()), min(correlation, HIGHEST_CORRELATION))
