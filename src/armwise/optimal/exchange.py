"""Improve a list of runs by exchange: descend to a local optimum, shake a few runs loose, and repeat."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Indices
from armwise.optimal.algebra import triangle
from armwise.optimal.layout import Layout
from armwise.optimal.local_search import LocalSearch
from armwise.optimal.problem import Problem
from armwise.optimal.rounding import apportion
from armwise.optimal.targets import Listed
from armwise.optimal.working_set import Solution, optimise

# In LocalSearch's units: a second or two. Counting work, not time, keeps a seed's result the same.
_WORK = 4e8
_STUCK = 15  # Shakes without progress before most of the runs are replaced.


def improve(
    problem: Problem,
    solution: Solution,
    layout: Layout,
    rng: np.random.Generator,
    effort: float,
) -> Indices:
    """A candidate for each run, from the rounded solution. With no `effort`, the first local optimum."""
    unused = deepcopy(rng)
    best = runs = np.repeat(
        np.arange(len(problem.candidates)), apportion(problem, solution, len(layout.blocks), rng)
    )
    least = problem.loss_of(runs, layout)
    if not solution.loss or solution.rate(least * len(runs)) > 1 - 2e-5:
        return best
    # A maximum has far more local optima than a smooth loss, so start from the best for those.
    for runs in _smooth_optima(problem, solution, layout, unused, effort):
        if (loss := problem.loss_of(runs, layout)) < least * (1 - 1e-9):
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
            if (loss := problem.exact_loss(layout.rows(search.settings[trial]))) < least * (1 - 1e-9):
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


def tolerance(effort: float) -> float:
    """How closely to solve the approximate problem behind an exact design."""
    return 1e-5 if effort else 0.05


def _smooth_optima(
    problem: Problem,
    solution: Solution,
    layout: Layout,
    rng: np.random.Generator,
    effort: float,
) -> Iterator[Indices]:
    """For G, the very D designs of this seed, at this effort and the default, so it never loses to them.

    Unless D has the same approximate optimum, there follows the best for the targets' mean variance under the
    focus, which has.
    """
    if problem.criterion == "G":
        determinant = problem.as_determinant()
        optimum = optimise(determinant, tolerance(effort), None)
        yield improve(determinant, optimum, layout, deepcopy(rng), effort)
        if 0 < effort < 1:
            yield improve(determinant, optimum, layout, deepcopy(rng), 1.0)
    if problem.minimax and not problem.equivalent:
        assert problem.targets is not None
        targets = Listed(triangle(problem.targets.take(solution.keys) * np.sqrt(solution.focus)[:, None]))
        mean = replace(problem, criterion="I", targets=targets)
        optimum = solution._replace(keys=targets.keys(), focus=np.ones(1))
        yield improve(mean, optimum, layout, rng, effort / 2)
