"""Solve on a few candidates and targets, price the others, add those that violate the certificate, repeat."""

from typing import NamedTuple

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.optimal.algebra import dots, pivots, triangle
from armwise.optimal.multiplicative import multiply
from armwise.optimal.newton import newton
from armwise.optimal.problem import Problem
from armwise.optimal.restricted import Iterate, Restricted, lower_bound, spread
from armwise.optimal.selection import FEW, diverse, first_candidates, first_targets, roomy
from armwise.optimal.ties import ROUNDING, TIE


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
    """Every candidate's gain, and some targets that are worse than any in the working set."""

    gains: Vector
    keys: Indices
    losses: Vector


def optimise(problem: Problem, tol: float, start: Vector | None) -> Solution:
    """Returns the first solution within `tol`, or the last one if rounding errors put that out of reach."""
    keys = first_targets(problem)
    chosen, allowed = first_candidates(problem, keys, start)
    working = problem.restrict(chosen, keys)
    weights = spread(
        np.ones(len(chosen)) if start is None else start[chosen] + 1e-3 / len(chosen), working.upper
    )
    iterate = multiply(working, weights, tol, steps=40 if problem.unit else max(10, problem.rank))
    least, inner = np.inf, np.inf
    for _ in range(200):
        solution, prices = _price(problem, working, chosen, keys, iterate)
        if solution.gap <= tol:
            break
        # Dropping only after clear progress rules out cycles.
        progress, least = solution.gap < 0.9 * least, min(least, solution.gap)
        chosen, keys = _revised(problem, working, solution, prices, allowed, drop=progress)
        grew = len(chosen) > len(solution.chosen) or len(keys) > len(solution.keys)
        if inner <= tol and not (progress or grew):
            break
        working = problem.restrict(chosen, keys)
        complete = len(chosen) == len(problem.candidates) and len(keys) == len(problem.targets or ())
        inner = 0.9 * tol if complete else max(0.5 * tol, 0.1 * least**2)
        iterate = newton(working, _carried(solution, chosen, keys, working), inner)
    return solution


def gain_transform(problem: Problem, solution: Solution) -> Matrix:
    """The T for which a row's gain at a solution is ‖row @ T‖²."""
    working = problem.restrict(solution.chosen, solution.keys)
    return _transform(working, solution.weights, solution.focus, solution.loss)


def _transform(working: Restricted, weights: Vector, focus: Vector, loss: float) -> Matrix:
    factor = working.whitener(weights)
    if working.targets is None:
        return factor * float(np.sqrt(loss / len(factor)))
    return factor @ triangle(working.targets * np.sqrt(focus)[:, None], factor).T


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
        gains = problem.norms(_transform(working, weights, focus, loss))
    if problem.minimax and problem.targets is not None and len(keys) < len(problem.targets):
        harder, values = problem.targets.above(working.whitener(weights), worst)
    bound = lower_bound(loss, gains, spent, problem.upper)
    solution = Solution(chosen, weights, keys, focus, float(values.max(initial=worst)), bound)
    clear = values > worst * (1 + ROUNDING)
    return solution, _Prices(gains, harder[clear], values[clear])


def _level(working: Restricted, weights: Vector, gains: Vector) -> float:
    """The gain that a row must beat to deserve weight: the average where the weights are free to move."""
    free = weights if working.upper is None else weights * (weights < 0.99 * working.upper) + 1e-300
    return float(free @ gains / free.sum())


def _kept(working: Restricted, solution: Solution, gains: Vector, level: float) -> tuple[Indices, Indices]:
    """The working set without the rows and targets that hardly matter at present."""
    chosen, weights, keys, focus = solution[:4]
    rank = working.rows.shape[1]
    if len(chosen) > max(FEW // 2, rank):
        rows = (working.rows * np.sqrt(weights)[:, None]) @ working.whitener(weights)
        keep = (dots(rows, rows) > (1 + TIE) / rank) | (gains[chosen] > 0.99 * level)
        keep[pivots(rows)] = True
        chosen = chosen[keep]
    if working.minimax and len(keys) > FEW // 2:
        losses = working.losses(weights)[0]
        keys = keys[losses > 0.7 * (focus @ losses)]
    return chosen, keys


def _revised(
    problem: Problem, working: Restricted, solution: Solution, prices: _Prices, allowed: Mask, drop: bool
) -> tuple[Indices, Indices]:
    """The next working set."""
    gains, count = prices.gains, max(32, 4 * problem.rank)
    level = _level(working, solution.weights, gains[solution.chosen])
    chosen, keys = _kept(working, solution, gains, level) if drop else (solution.chosen, solution.keys)
    violates = (gains > level * (1 + ROUNDING)) & allowed
    violates[solution.chosen] = False
    violators = np.flatnonzero(violates)
    chosen = roomy(problem, np.union1d(chosen, diverse(violators, gains[violators], count)), gains)
    return chosen, np.union1d(keys, diverse(prices.keys, prices.losses, count))


def _carried(solution: Solution, chosen: Indices, keys: Indices, working: Restricted) -> Iterate:
    """A solution moved to the next working set, where the newcomers have no weight and no focus yet."""

    def carry(old: Indices, values: Vector, new: Indices) -> Vector:
        places = np.searchsorted(old, new).clip(max=len(old) - 1)
        return np.where(old[places] == new, values[places], 1e-300)

    weights = spread(carry(solution.chosen, solution.weights, chosen), working.upper)
    focus = spread(carry(solution.keys, solution.focus, keys), None) if working.minimax else solution.focus
    return Iterate(weights, focus, 1 - solution.gap)
