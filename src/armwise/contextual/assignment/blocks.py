"""Arms in an order fixed beforehand: permuted blocks of random lengths."""

import numpy as np

from armwise.contextual.assignment.rounding import draw_arms
from armwise.core.arrays import Indices, Matrix, Vector

# The shortest block that holds the shares is sought up to this many people for each arm.
PER_ARM = 6
# Blocks are these multiples of the shortest, or of a longer one only the first two.
MULTIPLES, SHORT = (2, 3, 4), 4


def permuted_blocks(chances: Matrix, size: int, rng: np.random.Generator) -> Indices:
    """(strata, size) arms, for `chances` (strata, arms). Every place has exactly its stratum's chances."""
    blocks = []
    for stratum, shares in enumerate(chances):
        shortest = _shortest(shares)
        lengths = shortest * rng.choice(MULTIPLES if shortest <= SHORT else (1, 2), size // shortest + 1)
        blocks.append(stratum * size + np.searchsorted(np.cumsum(lengths), np.arange(size), side="right"))
    return draw_arms(chances.repeat(size, axis=0), np.concatenate(blocks), rng).reshape(len(chances), size)


def _shortest(shares: Vector) -> int:
    """The length that divides most nearly into whole people."""
    lengths = np.arange(1, PER_ARM * len(shares) + 1)
    people = lengths[:, None] * shares
    return int(lengths[np.argmin((np.abs(people - np.rint(people)).max(axis=1) / lengths).round(9))])
