"""Dealing a round's runs into sheets, within what can be paid for."""

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Counts, Mask, Vector

# Unless a size is asked for, a longer round is split into sheets that a person can still open and fill.
LONGEST_SHEET = 1000


def affords(costs: ArrayLike, funds: float) -> Mask:
    """Whether the funds cover each cost. Ten runs at 0.1 must fit a budget of 1, whatever rounding does."""
    covered: Mask = np.less_equal(costs, funds * (1 + 1e-9))
    return covered


def deal(remaining: Counts, size: int | None, rng: np.random.Generator) -> Counts:
    """The next sheet of a round: `size` of its remaining runs, each probe in proportion.

    Sheets with the same mix of probes lose nothing by having an intercept each.
    """
    if size is None or size >= remaining.sum():
        return remaining.copy()
    return np.minimum(apportion(remaining.astype(float), size, rng), remaining)


def apportion(shares: Vector, total: int, rng: np.random.Generator) -> Counts:
    """Whole numbers that sum to `total`, each its exact share rounded up or down without bias."""
    order = rng.permutation(np.flatnonzero(shares > 0))
    ends = np.cumsum(shares[order])
    ends = np.minimum(np.floor(ends / ends[-1] * total + rng.random()), total).astype(np.int64)
    counts = np.zeros(len(shares), dtype=np.int64)
    counts[order] = ends
    counts[order[1:]] -= ends[:-1]
    return counts


def even_size(remaining: Counts) -> int:
    """Sheets of even length, long enough to share probes, since each has an intercept of its own."""
    total, longest = int(remaining.sum()), max(LONGEST_SHEET, 4 * int(np.count_nonzero(remaining)))
    return -(-total // -(-total // longest))
