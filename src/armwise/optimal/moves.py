"""What each small change to a list of runs would do to its loss, for all such changes at once.

Replacing a run, and trading two runs between blocks, both add a matrix of rank two to the information. With
p and q the two vectors involved, whitened, the determinant is multiplied by b² − ac, and a target's variance
falls by (2b·yp·yq − c·yp² − a·yq²) / (b² − ac).

- To replace q by p: (a, b, c) = (pp + 1, pq, qq − 1).
- To trade, with p the difference of the runs and q that of their blocks: (a, b, c) = (pp, pq + 1, qq).
"""

import numpy as np

from armwise.core.arrays import Matrix
from armwise.optimal.algebra import dots

Form = tuple[Matrix, Matrix, Matrix]  # The products pp, pq and qq, in shapes that broadcast.


def replacements(runs: Matrix, candidates: Matrix, targets: Matrix | None) -> Matrix:
    """The merit of replacing each run (a row) by each candidate (a column). Above 0 is an improvement."""
    pp, pq, qq = _products(candidates, runs)
    aimed = None if targets is None else _products(candidates @ targets.T, runs @ targets.T)
    return merit((pp + 1, pq, qq - 1), aimed)


def replaced_losses(runs: Matrix, candidates: Matrix, targets: Matrix) -> Matrix:
    """Each target's variance (a row) after replacing run k by candidate k (column k)."""
    form = dots(candidates, candidates) + 1, dots(candidates, runs), dots(runs, runs) - 1
    p, q = targets @ candidates.T, targets @ runs.T
    return dots(targets, targets)[:, None] - merit(form, (p * p, p * q, q * q))


def trades(runs: Matrix, blocks: Matrix, targets: Matrix | None) -> Matrix:
    """The merit of trading each two runs' blocks. A run's whole row is its row of `runs` plus `blocks`."""
    pp, pq, qq = _differences(runs, blocks)
    aimed = None if targets is None else _differences(runs @ targets.T, blocks @ targets.T)
    return merit((pp, pq + 1, qq), aimed)


def merit(form: Form, aimed: Form | None) -> Matrix:
    a, b, c = form
    ratio = b * b
    ratio -= a * c
    if aimed is None:
        ratio -= 1
        return ratio
    pp, pq, qq = aimed
    fall = pq * b
    fall *= 2
    fall -= c * pp
    fall -= a * qq
    fall /= np.maximum(ratio, 1e-12, out=ratio)
    return fall


def _products(p: Matrix, q: Matrix) -> Form:
    return dots(p, p), q @ p.T, dots(q, q)[:, None]


def _differences(runs: Matrix, blocks: Matrix) -> Form:
    """The products of p = runⱼ − runᵢ and q = blockᵢ − blockⱼ."""

    def between(first: Matrix, second: Matrix) -> Matrix:
        half = dots(first, second)[:, None] - first @ second.T
        return half + half.T

    return between(runs, runs), -between(runs, blocks), between(blocks, blocks)
