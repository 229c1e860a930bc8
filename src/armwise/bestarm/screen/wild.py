"""Results so far from all the others that they may be slips of the pen, until a second run says otherwise."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.observations import Observations

GAP = 2.5  # from all the other results, in their ranges
LEAST_OTHERS = 6
MOST_SHARE = 0.05  # of the results; more far-out ones are a feature of the outcome


@dataclass(frozen=True)
class Wild:
    """A far-out result. Once its point is `repeated` and the repeat is ordinary, it is left out for good."""

    point: int
    outcome: int
    value: float
    repeated: bool


def far_out(rows: Observations) -> Mask:
    """Which of one outcome's results stand far from the rest, with no second result of their point there."""
    values, wild = rows.means[:, 0], np.zeros(len(rows), bool)
    for side in (values, -values):
        apart = _apart(side)
        if len(set(rows.points[apart])) == len(apart) and (rows.counts[apart] == 1).all():
            wild[apart] = True
    return wild


def _apart(values: Vector) -> Indices:
    """The few highest values, if a wide gap parts them from the rest."""
    order = np.argsort(-values, kind="stable")
    most = min(max(int(MOST_SHARE * len(values)), 1), len(values) - LEAST_OTHERS)
    if most < 1:
        return order[:0]
    falling = values[order]
    gaps, ranges = falling[:most] - falling[1 : most + 1], falling[1 : most + 1] - falling[-1]
    wide = np.flatnonzero((gaps > GAP * ranges) & (ranges > 0))
    return order[: wide[-1] + 1 if len(wide) else 0]
