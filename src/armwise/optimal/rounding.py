"""Turn weights into whole numbers of runs, quickly enough for every round of a search."""

import numpy as np
from scipy.linalg import lapack

from armwise.core.arrays import Counts, Indices, Mask, Matrix, Vector
from armwise.optimal.algebra import dots, information, pivots, whitener
from armwise.optimal.problem import Problem
from armwise.optimal.ties import TIE, descending, tilt
from armwise.optimal.working_set import Solution

# Per run. It stands in for a generalised inverse where a design leaves some direction unmeasured.
RIDGE = 1e-8


def caps(problem: Problem, runs: int, budget: float) -> Counts:
    """The most runs that each candidate may have: its upper bound, rounded up."""
    if problem.upper is None:
        return np.full(len(problem.candidates), runs)
    most = problem.upper * (budget if problem.costs is None else budget / problem.costs)
    return np.ceil(most - 1e-9).astype(np.int64)


def apportion(
    problem: Problem, solution: Solution, runs: int, rng: np.random.Generator | None = None
) -> Counts:
    """Counts that sum to `runs`. Every target is estimable if `runs` covers the rows that it rests on.

    Rows that deserve a run are rounded up from slightly less than their due, as in Pukelsheim and Rieder's
    efficient rounding. The runs that this leaves over go, one at a time, wherever they help most.
    """
    chosen = solution.chosen
    costs = np.ones(len(chosen)) if problem.costs is None else problem.costs[chosen]
    shares = solution.weights / costs
    budget = runs / shares.sum()
    shares /= shares.sum()
    rows = problem.settings(chosen)
    most = caps(problem, runs, budget)[chosen]

    needed = _needed(problem, rows, shares)
    counts = np.zeros(len(chosen), dtype=np.int64)
    if len(needed) >= runs:
        counts[needed[:runs]] = 1
    else:
        due = shares * runs >= 1 - TIE
        due[needed] = True
        counts[due] = np.ceil(shares[due] * max(runs - int(due.sum()), 0) - TIE)
        counts[needed] = np.maximum(counts[needed], 1)
        np.minimum(counts, most, out=counts)
        left = runs - int(counts.sum())
        if left > runs / 100 and solution.loss:
            held = None if problem.held is None else information(problem.held) * budget
            targets = None if problem.targets is None else problem.targets.take(solution.keys)
            _complete(counts, left, rows, targets, problem.minimax, held, costs / tilt(len(costs), rng), most)
        else:
            _top_up(counts, left, shares * runs, most, rng)
    every = np.zeros(len(problem.candidates), dtype=np.int64)
    every[chosen] = counts
    return every


def _needed(problem: Problem, rows: Matrix, shares: Vector) -> Indices:
    """Independent rows, heaviest first, that with the information in hand make every target estimable."""
    targets = np.eye(problem.rank) if problem.targets is None else problem.targets.vectors
    sizes = np.abs(targets).max(axis=1, keepdims=True)
    if problem.unit:
        used = np.flatnonzero((np.abs(targets) > 1e-9 * sizes).any(axis=0))
        return used[descending(shares[used])]
    if problem.held is not None:
        unseen = np.linalg.svd(problem.held)[2][len(problem.held) :].T
        if not unseen.size:
            return np.arange(0)
        rows, targets = rows @ unseen, targets @ unseen
    basis = pivots(rows * np.sqrt(shares + 1e-12)[:, None])
    lengths = np.linalg.norm(rows[basis], axis=1, keepdims=True)
    parts = lapack.dgels((rows[basis] / lengths).T, targets.T)[1][: len(basis)]
    used_basis: Mask = (np.abs(parts) > 1e-9 * sizes.T).any(axis=1)
    return basis[used_basis]


def _top_up(counts: Counts, left: int, quotas: Vector, most: Counts, rng: np.random.Generator | None) -> None:
    """Give the runs left over to the rows furthest below their quota."""
    while left > 0:
        short = np.flatnonzero((counts < most) & (counts < quotas))
        if not len(short):  # Rounding errors in quotas of many billions.
            short = quotas.argmax(axis=0, keepdims=True)
        short = short[descending(1 + quotas[short] - counts[short], rng)[:left]]
        counts[short] += 1
        left -= len(short)


def _complete(
    counts: Counts,
    left: int,
    rows: Matrix,
    targets: Matrix | None,
    minimax: bool,
    held: Matrix | None,
    costs: Vector,
    most: Counts,
) -> None:
    """Add runs greedily, by what each takes off the loss for its cost, with rank-one updates."""
    matrix = information(rows, counts.astype(float))
    matrix.flat[:: len(matrix) + 1] += RIDGE * (counts.sum() + left)
    factor = whitener(matrix if held is None else matrix + held)
    # Whitening by each new run in turn keeps these as coordinates in which the information is the identity.
    points = (rows if targets is None else np.vstack([rows, targets])) @ factor
    rows, aims = points[: len(rows)], points[len(rows) :]
    worth = (counts < most) / costs
    for _ in range(left):
        squares = dots(points, points)
        scores, losses = squares[: len(rows)], squares[len(rows) :]
        if targets is not None:
            gains = np.square(aims @ rows.T)
            scores = ((losses / losses.max()) ** 8 @ gains if minimax else gains.sum(axis=0)) / (1 + scores)
        best = ((scores + 1e-300) * worth).argmax()
        counts[best] += 1
        if counts[best] == most[best]:
            worth[best] = 0
        root = (1 + squares[best]) ** 0.5
        points -= (points @ rows[best])[:, None] * (rows[best] / (root * (1 + root)))
