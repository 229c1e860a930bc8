"""A loss that no list of runs can beat, on ranges and in split plots."""

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.optimal.algebra import information, span, triangle
from armwise.optimal.layout import VARIANCE_RATIO
from armwise.optimal.multiplicative import multiply
from armwise.optimal.problem import Problem, pose
from armwise.optimal.solver import certified
from armwise.optimal.working_set import Solution

ROUGH_STEPS = 25


def rough_optimum(problem: Problem, runs: Indices) -> Solution:
    """An approximate optimum, roughly, with the better of its bound and the one that these runs prove.

    It starts on the runs and on the candidates after them, which should be the promising ones.
    """
    if problem.minimax:
        return certified(problem, 0.02, None)
    chosen = np.arange(len(problem.candidates))
    keys = chosen[:0] if problem.targets is None else problem.targets.keys()
    working, own = problem.restrict(chosen, keys), np.bincount(runs, minlength=len(chosen)) / len(runs)
    found, promising = [], (chosen >= runs[0]) + 1e-6
    for share, steps in ((1e-6, 0), (0.7, ROUGH_STEPS)):
        weights, focus, efficiency = multiply(
            working, (1 - share) * own + share * promising / promising.sum(), 2e-3, steps
        )
        loss = float(working.losses(weights)[0][0])
        found.append(Solution(chosen, weights, keys, focus, loss, loss * efficiency))
    return found[1]._replace(bound=max(solution.bound for solution in found))


def split_plot_bound(problem: Problem, solution: Solution, changes: Matrix, smallest: int) -> float:
    """`solution.bound`, raised by what the blocks' shifts must cost.

    `changes` are the differences that a row can make within a block of at least `smallest` runs. What they
    never touch is estimated between the blocks, and so suffers their variance as well as the noise.
    """
    null = span(changes * (np.abs(changes) > 1e-9 * np.abs(changes).max(initial=0))).null
    between = np.linalg.qr(null)[0]
    if not between.size:
        return solution.bound
    if problem.targets is None:
        return float(solution.bound * (1 + smallest * VARIANCE_RATIO) ** (between.shape[1] / problem.rank))
    targets = triangle(problem.targets.take(solution.keys) * np.sqrt(solution.focus)[:, None], between)
    held = None if problem.held is None else information(problem.held @ between)
    plots = pose(problem.candidates @ (problem.basis @ between), "I", targets * np.sqrt(len(targets)), held)
    return solution.bound + smallest * VARIANCE_RATIO * certified(plots, 0.01, None).bound
