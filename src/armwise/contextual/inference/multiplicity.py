"""p-values that allow for there being several."""

import numpy as np

from armwise.core.arrays import Vector


def holm(p: Vector) -> Vector:
    """Holm's step-down adjustment; a NaN is no test. statsmodels' runs the garbage collector at each call."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
