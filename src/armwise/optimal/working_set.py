"""Solve on a few candidates and targets, price the others, add those that violate the certificate, repeat."""

from typing import NamedTuple

import numpy as np

from armwise.optimal.algebra import dots, information, pivots, triangle
from armwise.optimal.arrays import Indices, Vector
from armwise.optimal.multiplicative import multiply
from armwise.optimal.newton import newton
from armwise.optimal.problem import Problem
from armwise.optimal.restricted import Iterate, Restricted, lower_bound, spread
from armwise.optimal.targets import Pairs

_FEW = 128  # Up to this many candidates or targets all start in the working set, and half as many all stay.


class Solution(NamedTuple):
    """Weights on the `chosen` candidates, a focus on the targets `keys`, their loss and a bound on any."""

    chosen: Indices
    weights: Vector
    keys: Indices
    focus: Vector
    loss: float
    bound: float

    @property
    def gap(self) -> float:
        return 1 - self.rate(self.loss)

    def rate(self, loss: float) -> float:
        """The proven efficiency of any design with this loss."""
        return min(float(self.bound / loss), 1.0) if loss else 1.0


class _Prices(NamedTuple):
    """Every candidate's gain, and the targets that are worse than any in the working set."""

    gains: Vector
    keys: Indices
    losses: Vector


def optimise(problem: Problem, tol: float, start: Vector | None) -> Solution:
    """Returns the first solution within `tol`, or the last one if rounding errors put that out of reach."""
    keys = _first_targets(problem)
    chosen, weights = _first_candidates(problem, keys, start)
    working = problem.restrict(chosen, keys)
    iterate = multiply(working, weights, tol, steps=40 if problem.unit else max(10, problem.rank))
    least, inner = np.inf, 1.0
    for _ in range(200):
        solution, prices = _price(problem, working, chosen, keys, iterate)
        if solution.gap <= tol:
            break
        # Dropping only after clear progress rules out cycles.
        chosen, keys, iterate = _revise(problem, working, solution, prices, drop=solution.gap < 0.9 * least)
        if inner <= tol and np.array_equal(chosen, solution.chosen) and np.array_equal(keys, solution.keys):
            break
        least = min(least, solution.gap)
        working = problem.restrict(chosen, keys)
        complete = len(chosen) == len(problem.candidates) and len(keys) == len(problem.targets or ())
        inner = 0.9 * tol if complete else max(0.5 * tol, 0.1 * least**2)
        iterate = newton(working, iterate, inner)
    return solution


def _first_targets(problem: Problem) -> Indices:
    """All the targets if they are few, and otherwise the hardest under equal weights."""
    targets, room = problem.targets, max(_FEW, 4 * problem.rank)
    if targets is None:
        return np.arange(0)
    if problem.unit and isinstance(targets, Pairs) and len(targets.vectors) <= problem.rank:
        keys = targets.ring()  # On plain arms this has the same optimum as all pairs.
    elif len(targets) <= room:
        keys = targets.keys()
    else:
        keys = diverse(*targets.above(np.eye(problem.rank), 0.0), room)
    sizes = np.abs(targets.take(keys)).max(axis=1)
    return keys[sizes > 1e-30 * sizes.max()]


def _first_candidates(problem: Problem, keys: Indices, start: Vector | None) -> tuple[Indices, Vector]:
    """Candidates and weights to begin with: what looks best under equal weights, and what `start` uses."""
    size, targets = len(problem.candidates), problem.targets
    room, factor = max(_FEW, 40 * problem.rank), np.eye(problem.rank)
    allowed = np.arange(size) if problem.upper is None else np.flatnonzero(problem.upper)
    chosen = allowed
    if len(allowed) > room:
        scores = problem.norms(factor if targets is None else triangle(targets.take(keys)).T)
        chosen = diverse(allowed, scores[allowed], room)
        if start is not None:
            used = np.flatnonzero(start[allowed])
            chosen = np.union1d(chosen[: room // 4], _largest(allowed[used], start[allowed][used], room))
        chosen = _spanning(problem, _roomy(problem, chosen, scores))
    weights = np.ones(len(chosen)) if start is None else start[chosen] + 1e-3 / len(chosen)
    return chosen, spread(weights, None if problem.upper is None else problem.upper[chosen])


def _largest(keys: Indices, scores: Vector, count: int) -> Indices:
    """The keys with the highest scores, in no order."""
    return keys if len(keys) <= count else keys[np.argpartition(-scores, count)[:count]]


def diverse(keys: Indices, scores: Vector, count: int) -> Indices:
    """Mostly the highest scores, and a few others: on a fine grid the highest are all neighbours."""
    if len(keys) <= count:
        return keys
    others = np.random.default_rng(0).choice(keys, min(count // 4, 32), replace=False)
    return np.union1d(_largest(keys, scores, count - len(others)), others)


def _roomy(problem: Problem, chosen: Indices, scores: Vector) -> Indices:
    """Add the best-scoring candidates until the upper bounds leave the weights room to move."""
    if problem.upper is None:
        return chosen
    order = np.argsort(-scores)
    order = order[problem.upper[order] > 0]
    return np.union1d(chosen, order[: np.searchsorted(problem.upper[order].cumsum(), 1.1) + 1])


def _spanning(problem: Problem, chosen: Indices) -> Indices:
    """Add candidates until no direction is left nearly unmeasured."""
    for _ in range(problem.rank):
        matrix = information(problem.rows(chosen))
        values, vectors = np.linalg.eigh(
            matrix if problem.held is None else matrix + information(problem.held)
        )
        if values[0] > 0.1:
            break
        scores = problem.norms(vectors[:, values <= 0.1])
        scores[chosen] = 0
        best = np.flatnonzero(scores if problem.upper is None else scores * problem.upper)
        best = _largest(best, scores[best], 40 * problem.rank)
        if not len(best):
            break
        chosen = np.union1d(chosen, best[pivots(problem.rows(best) @ vectors[:, values <= 0.1])])
    return chosen


def _price(
    problem: Problem, working: Restricted, chosen: Indices, keys: Indices, iterate: Iterate
) -> tuple[Solution, _Prices]:
    """The certificate over all candidates and targets."""
    weights, focus, _ = iterate
    losses, slopes = working.losses(weights)
    gains, loss, worst = focus @ slopes, float(focus @ losses), float(losses.max())
    spent = float(gains @ weights)
    harder, values = keys[:0], losses[:0]
    if len(chosen) < len(problem.candidates):
        gains = _gains(problem, working, weights, focus, loss)
    if problem.minimax and problem.targets is not None and len(keys) < len(problem.targets):
        harder, values = problem.targets.above(working.whitener(weights), worst)
    bound = lower_bound(loss, gains, spent, problem.upper)
    return Solution(chosen, weights, keys, focus, values.max(initial=worst), bound), _Prices(
        gains, harder, values
    )


def gains_at(problem: Problem, solution: Solution) -> Vector:
    """Every candidate's gain at a solution."""
    working = problem.restrict(solution.chosen, solution.keys)
    return _gains(problem, working, solution.weights, solution.focus, solution.loss)


def _gains(problem: Problem, working: Restricted, weights: Vector, focus: Vector, loss: float) -> Vector:
    factor = working.whitener(weights)
    if working.targets is None:
        return problem.norms(factor * np.sqrt(loss / len(factor)))
    return problem.norms(factor @ triangle(working.targets * np.sqrt(focus)[:, None], factor).T)


def _revise(
    problem: Problem, working: Restricted, solution: Solution, prices: _Prices, drop: bool
) -> tuple[Indices, Indices, Iterate]:
    """The next working set, and the current solution carried over to it."""
    chosen, weights, keys, focus = solution[:4]
    rank, gains = problem.rank, prices.gains
    free = weights if working.upper is None else weights * (weights < 0.99 * working.upper) + 1e-300
    level = free @ gains[chosen] / free.sum()
    if drop and len(chosen) > max(_FEW // 2, rank):
        rows = (working.rows * np.sqrt(weights)[:, None]) @ working.whitener(weights)
        keep = (dots(rows, rows) > 1 / rank) | (gains[chosen] > 0.99 * level)
        keep[pivots(rows)] = True
        chosen = chosen[keep]
    if drop and problem.minimax and len(keys) > _FEW // 2:
        losses = working.losses(weights)[0]
        keys = keys[losses > 0.7 * (focus @ losses)]
    violates = gains > level if problem.upper is None else (gains > level) & (problem.upper > 0)
    violates[solution.chosen] = False
    violators = np.flatnonzero(violates)
    count = max(32, 4 * rank)
    chosen = _roomy(problem, np.union1d(chosen, diverse(violators, gains[violators], count)), gains)
    keys = np.union1d(keys, diverse(prices.keys, prices.losses, count))
    weights = _carry(solution.chosen, weights, chosen)
    weights = spread(weights + 1e-300, None if problem.upper is None else problem.upper[chosen])
    if problem.minimax:
        focus = _carry(solution.keys, focus, keys)
    return chosen, keys, Iterate(weights, focus / focus.sum(), 1 - solution.gap)


def _carry(old: Indices, values: Vector, new: Indices) -> Vector:
    """Values of sorted `old` keys at the `new` keys, and 0 at those that are not among them."""
    places = np.searchsorted(old, new).clip(max=len(old) - 1)
    return np.where(old[places] == new, values[places], 0.0)
