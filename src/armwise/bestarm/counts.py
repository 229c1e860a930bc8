"""From a design to whole runs that fill whole sheets and fit the budget."""

import numpy as np

from armwise.bestarm.sheets import apportion
from armwise.optimal import Counts, Vector


def fit_counts(
    wanted: Vector, floors: Vector, costs: Vector, size: int | None, funds: float, rng: np.random.Generator
) -> Counts:
    """Counts near `wanted` and no lower than `floors`, in a multiple of `size`, unless `funds` fall short."""
    step, needed = size or 1, floors.sum()
    total = step * max(round(np.maximum(wanted, floors).sum() / step), int(np.ceil(needed / step)), 1)
    shares = np.maximum(wanted, floors)
    spare = np.maximum(shares * (total / shares.sum()) - floors, 0) + 1e-9 * shares
    counts = floors.astype(np.int64) + apportion(spare, total - int(needed), rng)
    return counts if counts @ costs <= funds else _afford(counts, costs, step, funds, rng)


def _afford(counts: Counts, costs: Vector, step: int, funds: float, rng: np.random.Generator) -> Counts:
    """Thin the runs evenly until the funds cover them."""
    funds *= 1 + 1e-12
    shares = counts * (costs <= funds)
    if not shares.any():
        return np.zeros_like(counts)
    total = max(int(funds / (shares @ costs) * shares.sum()), 1)
    counts = apportion(shares.astype(float), total - total % step or total, rng)
    while counts @ costs > funds:
        counts[(counts * costs).argmax()] -= 1
    return counts
