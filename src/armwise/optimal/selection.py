"""Which candidates and targets go into a working set."""

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector
from armwise.optimal.algebra import information, pivots, triangle
from armwise.optimal.problem import Problem
from armwise.optimal.targets import Pairs
from armwise.optimal.ties import descending, highest

FEW = 128  # Up to this many candidates or targets all start in the working set, and half as many all stay.


def first_targets(problem: Problem) -> Indices:
    """All the targets if they are few, and otherwise the hardest under equal weights."""
    targets, room = problem.targets, max(FEW, 4 * problem.rank)
    if targets is None:
        return np.arange(0)
    if problem.unit and isinstance(targets, Pairs) and len(targets.vectors) <= problem.rank:
        keys = targets.ring()  # On plain arms this has the same optimum as all pairs.
    elif len(targets) <= room:
        keys = targets.keys()
    else:
        keys = diverse(*targets.above(np.eye(problem.rank), 0.0), room)
    sizes = np.abs(targets.take(keys)).max(axis=1)
    return np.compress(sizes > 1e-30 * sizes.max(), keys)


def first_candidates(problem: Problem, keys: Indices, start: Vector | None) -> tuple[Indices, Mask]:
    """What looks best under equal weights, with what `start` uses; and which candidates may be added."""
    room = max(FEW, 40 * problem.rank)
    allowed = np.ones(len(problem.candidates), dtype=bool) if problem.upper is None else problem.upper > 0
    everyone = np.flatnonzero(allowed)
    if len(everyone) <= room:
        return everyone, allowed
    targets = problem.targets
    scores = problem.norms(np.eye(problem.rank) if targets is None else triangle(targets.take(keys)).T)
    chosen = diverse(everyone, scores[everyone], room)
    # Copies of a row would crowd the working set. Under upper bounds, though, each copy adds room.
    if problem.upper is None and len(_distinct(problem, chosen)) < 0.8 * len(chosen):
        everyone = _distinct(problem, slice(None))
        allowed[:] = False
        allowed[everyone] = True
        chosen = diverse(everyone, scores[everyone], room)
    if start is not None:
        used = np.flatnonzero(start if problem.upper is None else start * problem.upper)
        chosen = np.union1d(_largest(chosen, scores[chosen], room // 4), _largest(used, start[used], room))
    return _spanning(problem, roomy(problem, chosen, scores), allowed), allowed


def diverse(keys: Indices, scores: Vector, count: int) -> Indices:
    """Mostly the highest scores, and a few others: on a fine grid the highest are all neighbours."""
    if len(keys) <= count:
        return keys
    others = np.random.default_rng(0).choice(keys, min(count // 4, 32), replace=False)
    return np.union1d(_largest(keys, scores, count - len(others)), others)


def roomy(problem: Problem, chosen: Indices, scores: Vector) -> Indices:
    """Add the best-scoring candidates until the upper bounds leave the weights room to move."""
    if problem.upper is None:
        return chosen
    order = descending(scores)
    order = order[problem.upper[order] > 0]
    return np.union1d(chosen, order[: np.searchsorted(problem.upper[order].cumsum(), 1.1) + 1])


def _largest(keys: Indices, scores: Vector, count: int) -> Indices:
    """The keys with the highest scores."""
    return keys if len(keys) <= count else keys[highest(scores, count)]


def _distinct(problem: Problem, among: Indices | slice) -> Indices:
    """The places of the first copy of each row, told apart by a random projection."""
    direction = problem.basis @ np.random.default_rng(0).normal(size=problem.rank)
    marks = np.einsum("ij,j->i", problem.candidates[among], direction)  # BLAS would round copies differently.
    if problem.costs is not None:
        marks /= np.sqrt(problem.costs[among])
    return np.sort(np.unique(marks, return_index=True)[1])


def _spanning(problem: Problem, chosen: Indices, allowed: Mask) -> Indices:
    """Add candidates until no direction is left nearly unmeasured."""
    held = 0.0 if problem.held is None else information(problem.held)
    for _ in range(problem.rank):
        values, vectors = np.linalg.eigh(information(problem.rows(chosen)) + held)
        weak = vectors[:, values <= 0.1]
        if not weak.size:
            break
        scores = problem.norms(weak) * allowed
        scores[chosen] = 0
        best = np.flatnonzero(scores)
        if not len(best):
            break
        best = _largest(best, scores[best], 40 * problem.rank)
        chosen = np.union1d(chosen, best[pivots(problem.rows(best) @ weak)])
    return chosen
