"""Running totals whose earlier visitors keep converting, so that an increment is not its own visitors'.

Under a steady split the latest totals are still a fair comparison. Their score is cut into blocks that each
add about the same variance, and the blocks stand in for periods.
"""

from dataclasses import replace

import numpy as np

from armwise.core.arrays import Indices, Mask
from armwise.core.observations import ASKED, Observations

BLOCKS = 12
STEADY_MEANS = 1e-3  # Up to this share of the variance may lie between periods that stand alone.
LATE_START = 3  # A first total this many times the usual increment holds several periods.


def in_blocks(cells: Observations) -> tuple[Observations, Indices, Mask] | None:
    """The blocks' cells; the sheet on which each block begins; and the cells that can show sheet variance.

    None if the split has moved, or if the periods can stand as they are.
    """
    width = len(np.unique(cells.points))
    if len(cells) % width or (cells.points.reshape(-1, width) != cells.points[:width]).any():
        return None
    added, means, squares = (part.reshape(-1, width) for part in (cells.counts, cells.means, cells.squares))
    counts, centre, sizes = added.cumsum(0), means[0].mean(), added.sum(1)
    totals, sums = sizes.cumsum()[:, None], (added * (means - centre)).cumsum(0)
    moved = np.abs(counts / totals - counts[-1] / totals[-1]) > 0.01 + 2 / np.sqrt(totals)
    if len(sizes) < 2 or moved.any() or (cells.sources != ASKED).any():
        return None
    spreads = np.maximum((squares + added * (means - centre) ** 2).cumsum(0) - sums**2 / counts, 0)
    pooled = sums.sum(1, keepdims=True) / totals
    between = sizes @ (np.diff(sums.sum(1), prepend=0) / sizes - pooled[-1]) ** 2
    late = sizes[0] >= LATE_START * np.median(sizes[1:])
    if not late and between <= spreads[-1].sum() * (STEADY_MEANS + 3 * len(sizes) / totals[-1, 0]):
        return None
    gained = np.diff(np.maximum.accumulate(spreads.sum(1)), prepend=0) / (spreads.sum(1).max() or 1)
    reached = np.maximum(gained, sizes / totals[-1]).cumsum()
    reached /= reached[-1]
    ends = np.unique(np.minimum(reached.searchsorted(np.linspace(reached[0], 1, BLOCKS + 1)), len(sizes) - 1))
    if len(ends) > 2 and 1 - reached[ends[-2]] < (1 - reached[0]) / BLOCKS / 2:
        ends = np.delete(ends, -2)
    shares = np.diff(reached[ends], prepend=0)
    excess = np.diff((sums - counts * pooled)[ends], axis=0, prepend=0) / np.outer(shares, counts[-1])
    # A late start is as many blocks as it is worth. They agree by construction, which shows nothing.
    copies = np.r_[max(round(min(shares[0] / shares[1:].mean(), 100)), 1), np.ones(len(ends) - 1, np.int64)]
    blocks = np.arange(len(ends)).repeat(copies)
    runs = np.outer(shares / copies, counts[-1])[blocks]
    starts = np.r_[0, ends[:-1] + 1][blocks]
    made = replace(
        cells[(starts[:, None] * width + np.arange(width)).ravel()],
        sheets=np.arange(len(blocks)).repeat(width),
        counts=runs.ravel(),
        means=(centre + pooled[-1] + excess[blocks]).reshape(-1, 1),
        squares=(spreads[-1] / np.maximum(counts[-1] - 1, 1) * np.maximum(runs - 1, 0)).reshape(-1, 1),
    )
    return made, starts, ((blocks > 0) | (not late and copies[0] == 1)).repeat(width)
