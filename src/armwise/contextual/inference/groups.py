"""Sums and means within waves, arms or clusters."""

import numpy as np

from armwise.contextual.features import Floats, Integers


def sums_by(codes: Integers, values: Floats, count: int) -> Floats:
    """(count, columns): the sum of the rows of `values` that have each code."""
    width = values.shape[1]
    cells = (codes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).reshape(count, width).astype(float)


def means_by(codes: Integers, values: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the mean of `values` over the rows that share its code."""
    totals = np.bincount(codes, values if weights is None else values * weights)
    return totals[codes] / np.bincount(codes, weights)[codes]


def ranks(codes: Integers) -> Integers:
    """The same groups, numbered from 0 with no gaps. `codes` are small and not negative."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
