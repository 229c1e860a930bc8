"""Break near-ties by a seed, so that the processor's rounding errors never choose.

Symmetric problems are full of scores that are equal but for rounding. Each choice among scores first tilts
them by random amounts that are far above rounding errors and far below any difference that matters.
"""

from functools import cache

import numpy as np

from armwise.core.arrays import Indices, Vector

TIE = 1e-6  # Scores that differ by less than this share are tied.
ROUNDING = 1e-13  # The tie where a certificate rests on the choice, and a wider one would weaken it.


def tilt(size: int, rng: np.random.Generator | None = None) -> Vector:
    """Factors just below 1. Without a generator they are the same at every call."""
    return _fixed(int(size).bit_length())[:size] if rng is None else 1 - TIE * rng.random(size)


def descending(scores: Vector, rng: np.random.Generator | None = None) -> Indices:
    """The places of the scores, highest first."""
    return np.argsort(-scores * tilt(len(scores), rng))


def highest(scores: Vector, count: int, rng: np.random.Generator | None = None) -> Indices:
    """The places of the `count` highest scores, highest first."""
    scores = -scores * tilt(len(scores), rng)
    if len(scores) <= count:
        return np.argsort(scores, kind="stable")
    places = np.argpartition(scores, count)[:count]
    return places[np.argsort(scores[places])]


@cache
def _fixed(bits: int) -> Vector:
    return tilt(1 << bits, np.random.default_rng(0))
