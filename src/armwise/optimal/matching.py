"""How many runs an unplanned choice needs to be as informative as a planned one."""

from collections.abc import Callable

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.optimal.problem import Problem


def even_runs(problem: Problem, made: Matrix, loss: float, runs: int, most: int) -> int | None:
    """About the fewest runs, taken at equal steps down the list of candidates, that reach `loss`."""

    def enough(size: int) -> bool:
        steps = (2 * np.arange(size) + 1) * len(problem.candidates) // (2 * size)
        return _reaches(problem, steps, made, loss)

    return _fewest(enough, runs, most)


def random_runs(
    problem: Problem, made: Matrix, loss: float, runs: int, most: int, rng: np.random.Generator
) -> int | None:
    """About the fewest runs, drawn at random, that reach `loss` half of the time."""
    targets = 0 if problem.targets is None else len(problem.targets)
    majority = int(np.clip(3e6 / (problem.rank * (runs + targets)), 3, 51))

    def usually(size: int) -> bool:
        votes = [0, 0]
        while max(votes) < majority:
            drawn = rng.choice(len(problem.candidates), size, replace=problem.upper is None)
            votes[_reaches(problem, drawn, made, loss)] += 1
        return votes[True] == majority

    return _fewest(usually, runs, most)


def _reaches(problem: Problem, runs: Indices, made: Matrix, loss: float) -> bool:
    chosen, counts = np.unique(runs, return_counts=True)
    rows = problem.settings(chosen) * np.sqrt(counts)[:, None]
    return problem.exact_loss(np.vstack([rows, made])) <= loss * (1 + 1e-9)


def _fewest(enough: Callable[[int], bool], low: int, most: int) -> int | None:
    """The least size from `low` to `most` that is enough, to within 1%, or None."""
    high = low
    while not enough(high):
        if high >= most:
            return None
        low, high = high + 1, min(2 * high, most)
    while high - low > high // 100:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle + 1, high)
    return high
