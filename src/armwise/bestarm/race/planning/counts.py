"""From a design to whole runs that fill whole sheets and fit the budget."""

import numpy as np

from armwise.bestarm.dealing import affords, apportion
from armwise.core.arrays import Counts, Vector


def fit_counts(
    wanted: Vector, floors: Vector, costs: Vector, size: int | None, funds: float, rng: np.random.Generator
) -> Counts:
    """Counts near `wanted` and no lower than `floors`, in a multiple of `size`, unless `funds` fall short."""
    step, needed = size or 1, floors.sum()
    total = step * max(round(np.maximum(wanted, floors).sum() / step + 1e-6), int(np.ceil(needed / step)), 1)
    shares = np.maximum(wanted, floors)
    spare = np.maximum(shares * (total / shares.sum()) - floors, 0) + 1e-9 * shares
    counts = floors.astype(np.int64) + apportion(spare, total - int(needed), rng)
    return counts if affords(counts @ costs, funds) else _thin(counts, costs, step, funds, rng)


def _thin(counts: Counts, costs: Vector, step: int, funds: float, rng: np.random.Generator) -> Counts:
    """Thin the runs evenly until the funds cover them."""
    shares = counts * affords(costs, funds)
    if not shares.any():
        return np.zeros_like(counts)
    total = max(int(funds / (shares @ costs) * shares.sum() + 1e-6), 1)
    counts = apportion(shares.astype(float), total - total % step or total, rng)
    while not affords(counts @ costs, funds):
        counts[(counts * costs).argmax()] -= 1
    return counts
