"""What a design must estimate: a list of targets, or every difference between two of them."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.algebra import BLOCK, dots, information, squared_norms
from armwise.optimal.ties import ROUNDING, TIE, tilt

_CAREFUL = 2048  # Past this many rows, pairs that only tie are skipped, and any of tied partners will do.
_GRAIN = 1e-9  # Rows whose squared lengths are this close, as a share of the largest, come in a fixed order.


@dataclass(frozen=True)
class Listed:
    """Targets given one by one. A target's key is its row."""

    vectors: Matrix

    def __len__(self) -> int:
        return len(self.vectors)

    def keys(self) -> Indices:
        return np.arange(len(self))

    def take(self, keys: Indices) -> Matrix:
        return self.vectors[keys]

    def above(self, factor: Matrix, level: float) -> tuple[Indices, Vector]:
        """The keys and values ‖y @ factor‖² of the targets above `level`."""
        values = squared_norms(self.vectors, factor)
        keys = np.flatnonzero(values > level)
        return keys, values[keys]


@dataclass(frozen=True)
class Pairs:
    """The differences between rows, never all built. Rows i < j have the key i·len(vectors) + j."""

    vectors: Matrix

    def __len__(self) -> int:
        return len(self.vectors) * (len(self.vectors) - 1) // 2

    def keys(self) -> Indices:
        order = np.arange(len(self.vectors))
        return np.flatnonzero(order[:, None] < order)

    def ring(self) -> Indices:
        """Each row paired with the next, and the last with the first."""
        size = len(self.vectors)
        return np.unique(np.r_[np.arange(size - 1) * (size + 1) + 1, size - 1])

    def take(self, keys: Indices) -> Matrix:
        first, second = np.divmod(keys, len(self.vectors))
        return self.vectors[first] - self.vectors[second]

    def above(self, factor: Matrix, level: float) -> tuple[Indices, Vector]:
        """Keys and values of some pairs above `level`. The largest of those is always among them."""
        points = _centred(self.vectors @ factor)
        squares = dots(points, points)
        order = np.argsort((1 - tilt(len(points))) / TIE - np.rint(squares / (_GRAIN * squares.max() or 1)))
        first, second = _farthest(points[order], level)
        # Neighbours in this order add pairs without a common end, which plain arms need: there, every row has
        # the same farthest partner.
        first, second = order[np.r_[first, first[:-1]]], order[np.r_[second, first[1:]]]
        keys = np.unique(np.minimum(first, second) * len(points) + np.maximum(first, second))
        values = squared_norms(self.take(keys), factor)
        return keys[values > level], values[values > level]


def _centred(rows: Matrix) -> Matrix:
    """About their mean or, if many are then shorter, the centre of the sphere that fits them."""
    points: Matrix = rows - rows.mean(axis=0)
    if len(points) <= _CAREFUL:
        return points
    squares = dots(points, points)
    moved: Matrix = points - np.linalg.lstsq(information(points), squares @ points / 2)[0]
    # A pair can be skipped if its two lengths add up to less than the farthest distance.
    before, after = (own.max() + own.mean() for own in np.sqrt([squares, dots(moved, moved)]))
    return moved if after < (1 - TIE) * before else points


def _farthest(points: Matrix, level: float) -> tuple[Indices, Indices]:
    """Pair rows with their farthest partners, skipping what the triangle inequality keeps below `level`.

    The rows come about longest first, and each looks at least at the rows before it.
    """
    squares = dots(points, points)
    lengths = np.sqrt(np.maximum.accumulate(squares[::-1])[::-1])  # The longest from each row on.
    left, right = np.c_[points, np.ones(len(points))], np.vstack([-2 * points.T, squares])
    partners, first = [np.empty(0, dtype=np.int64)], 0
    while first < len(points):
        slack = lengths[0] * (TIE if first < _CAREFUL else -ROUNDING)
        if not (reach := np.count_nonzero(lengths >= np.sqrt(level) - lengths[first] - slack)):
            break
        last = first + max(64, BLOCK // int(reach))
        distances = left[first:last] @ right[:, : min(reach, last)]
        own = distances.argmax(axis=1)
        farthest = distances[np.arange(len(own)), own]
        if first < _CAREFUL:
            own = (distances >= (farthest - ROUNDING * squares[0])[:, None]).argmax(axis=1)
        partners.append(own)
        level, first = max(level, (farthest + squares[first:last]).max()), last
    second = np.concatenate(partners)
    return np.arange(len(second)), second
