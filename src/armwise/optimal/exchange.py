"""Improve a list of runs by exchange: descend to a local optimum, shake a few runs loose, and repeat."""

from dataclasses import replace

import numpy as np

from armwise.core.arrays import Indices
from armwise.optimal.algebra import triangle
from armwise.optimal.local_search import Layout, LocalSearch
from armwise.optimal.problem import Problem
from armwise.optimal.targets import Listed
from armwise.optimal.working_set import Solution, optimise

_WORK = (
    4e8  # In LocalSearch's units: a second or two. Counting work, not time, keeps a seed's result the same.
)
_STUCK = 15  # Shakes without progress before most of the runs are replaced.


def improve(
    problem: Problem,
    solution: Solution,
    layout: Layout,
    runs: Indices,
    rng: np.random.Generator,
    effort: float,
) -> Indices:
    """A candidate for each run, at least as good as `runs`. With no `effort`, the first local optimum."""
    best, least = runs, problem.exact_loss(layout.rows(problem.settings(runs)))
    if solution.rate(least * len(runs)) > 1 - 2e-5:
        return best
    if problem.minimax:
        # A maximum has far more local optima than a smooth loss, so start from the best for one of those.
        runs = improve(*_smoother(problem, solution), layout, runs, rng, effort / 2)
        if (loss := problem.exact_loss(layout.rows(problem.settings(runs)))) < least:
            best, least = runs, loss
    search = LocalSearch(problem, solution, layout, runs, rng)
    current = trial = np.searchsorted(search.pool, runs)
    merit = record = np.inf
    idle = stuck = 0
    while True:
        trial, trial_merit = search.descend(trial)
        idle, stuck = idle + 1, stuck + 1
        if search.worst(trial) < record * (1 - 1e-9):
            trial, trial_merit = search.polish(trial)
            record, idle, merit = min(record, search.worst(trial)), 0, np.inf
            if (loss := problem.exact_loss(layout.rows(search.settings[trial]))) < least:
                best, least = search.pool[trial], loss
        # No list beats the approximate optimum, so patience is in proportion to what is left to gain.
        # Ties, as in a factorial grid, make for many more local optima.
        patience = min(2000 * (1 - solution.rate(least * len(runs))), 200) * (4 if search.tied else 1)
        if idle >= round(effort * patience) or search.work > effort * _WORK:
            return best
        if trial_merit < merit * (1 - 1e-9):
            stuck = 0
        if trial_merit < merit * (1 + 1e-9):
            current, merit = trial, trial_merit
        if stuck > _STUCK:
            trial, merit = search.shake(current, len(runs)), np.inf
        else:
            trial = search.shake(current, int(rng.integers(1, 7)))


def _smoother(problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
    """A problem with the same approximate optimum: D, or the targets' mean variance under the focus."""
    if problem.equivalent:
        determinant = replace(problem, criterion="D", targets=None)
        return determinant, optimise(determinant, 1e-5, None)
    assert problem.targets is not None
    targets = Listed(triangle(problem.targets.take(solution.keys) * np.sqrt(solution.focus)[:, None]))
    return replace(problem, criterion="I", targets=targets), solution._replace(
        keys=targets.keys(), focus=np.ones(1)
    )
