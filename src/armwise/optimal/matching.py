"""How many runs an unplanned choice needs to be as informative as a planned one."""

from collections.abc import Callable

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.algebra import information
from armwise.optimal.problem import Problem

_WORK = 3e4  # The cells in a majority's rows.
_WIDE = 4  # Wider rows cost more, and their losses vary less, so they get fewer draws still.
_CELLS = 1e7  # The most that are held at once.
_MAJORITY = (3, 26)  # The least and most random draws that make a majority.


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
    size = len(problem.candidates)
    cost = problem.rank * (runs * max(1, problem.rank / _WIDE) + len(problem.targets or ()))
    draws = 2 * int(np.clip(_WORK / cost, *_MAJORITY)) - 1
    # Each size takes the first runs of the same random sequences, so that more runs never do worse.
    drawn = [rng.permutation(size)[:most] for _ in range(draws)] if problem.upper is not None else None
    sequences = np.empty((draws, 0), dtype=np.int64) if drawn is None else np.array(drawn)

    def usually(count: int) -> bool:
        nonlocal sequences
        if count > sequences.shape[1]:
            sequences = np.hstack([sequences, rng.integers(size, size=(draws, count - sequences.shape[1]))])
        if problem.minimax or draws * count * problem.rank > _CELLS:
            return 2 * sum(_reaches(problem, own[:count], made, loss) for own in sequences) > draws
        return 2 * int((_losses(problem, sequences[:, :count], made) <= loss * (1 + 1e-9)).sum()) > draws

    return _fewest(usually, runs, most)


def _losses(problem: Problem, lists: Indices, made: Matrix) -> Vector:
    """The smooth losses of many lists at once. A singular list's is merely huge."""
    few = len(problem.candidates) < lists.size
    rows = problem.settings(np.arange(len(problem.candidates)))[lists] if few else problem.settings(lists)
    matrices = rows.mT @ rows + (information(made) + 1e-11 * np.eye(problem.rank))
    if problem.targets is None:
        return np.asarray(np.exp(np.linalg.slogdet(matrices)[1] / -problem.rank))
    moment = information(problem.targets.vectors)
    return np.asarray(np.abs(np.einsum("sij,ij->s", np.linalg.inv(matrices), moment)))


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
