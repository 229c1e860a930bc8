"""Sums and means within waves, arms or clusters."""

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector


def sums_by(codes: Indices, values: Matrix, count: int) -> Matrix:
    """(count, columns): the sum of the rows of `values` that have each code."""
    width = values.shape[1]
    cells = (codes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).reshape(count, width).astype(float)


def means_by(codes: Indices, values: Vector, weights: Vector | None = None) -> Vector:
    """For each row, the mean of `values` over the rows that share its code."""
    totals = np.bincount(codes, values if weights is None else values * weights)
    return totals[codes] / np.bincount(codes, weights)[codes]


def intracluster_correlation(residuals: Vector, clusters: Indices, fitted: float = 1.0) -> float:
    """By analysis of variance, where the residuals' fit used `fitted` degrees of freedom between clusters."""
    sizes, people = np.bincount(clusters), len(residuals)
    count = np.count_nonzero(sizes)
    if not fitted < count < people or not residuals.any():
        return 0.0
    inside = np.square(residuals - means_by(clusters, residuals)).sum()
    between, within = (residuals @ residuals - inside) / (count - fitted), inside / (people - count)
    typical = (people - sizes @ sizes / people) / (count - 1)
    return float(np.clip((between - within) / (between + (typical - 1) * within), 0.0, 1.0))


def ranks(codes: Indices) -> Indices:
    """The same groups, numbered from 0 with no gaps. `codes` are small and not negative."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
