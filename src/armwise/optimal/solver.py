"""Optimal designs with a certificate."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Counts, Indices, Matrix, Vector, as_count, as_fraction, as_vector
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal.exchange import improve
from armwise.optimal.layout import one_block
from armwise.optimal.problem import Problem, pose
from armwise.optimal.restricted import spread
from armwise.optimal.rounding import apportion
from armwise.optimal.targets import Pairs
from armwise.optimal.working_set import Solution, optimise

_EXCHANGED = 1000  # Past this many runs, rounding leaves exchange too little to gain.


@dataclass(frozen=True)
class Design:
    """An approximate design: each candidate's share of the budget.

    `efficiency` is a proven lower bound on how this design compares with the best one: N runs of it are worth
    at least `efficiency`·N runs of the best.
    """

    weights: Vector
    value: float
    efficiency: float
    _problem: Problem = field(repr=False)
    _solution: Solution = field(repr=False)

    @property
    def shares(self) -> Vector:
        """Each candidate's share of the runs. Without costs these are the weights."""
        costs = self._problem.costs
        return self.weights if costs is None else spread(self.weights / costs, None)

    @property
    def focus(self) -> tuple[Indices, Vector]:
        """The distribution μ that proves a G or XY efficiency: target rows (XY: pairs), and their masses."""
        keys, targets = self._solution.keys, self._problem.targets
        if isinstance(targets, Pairs):
            keys = np.column_stack(np.divmod(keys, len(targets.vectors)))
        return keys, self._solution.focus

    @one_thread()
    def counts(self, n: int, exchange: bool = True) -> Counts:
        """How often to run each candidate, in `n` runs.

        Every target is estimable whenever `n` is at least the rank, and usually with fewer if that can be
        done. Small designs are then improved by exchange, unless `exchange` is off or the runs have costs.
        """
        problem, solution = self._problem, self._solution
        n = as_count(n, "n")
        if not (exchange and 0 < n <= _EXCHANGED and solution.loss and problem.costs is None):
            return apportion(problem, solution, n)
        runs = improve(problem, solution, one_block(n, self._held(n)), np.random.default_rng(0), 1.0)
        return np.bincount(runs, minlength=len(self.weights))

    def efficiency_of(self, counts: ArrayLike) -> float:
        """A proven lower bound on the efficiency of any counts: 0 if they leave a target inestimable."""
        problem = self._problem
        amounts = _amounts(counts, "counts", len(self.weights))
        used = np.flatnonzero(amounts)
        budget = amounts.sum() if problem.costs is None else amounts @ problem.costs
        rows = problem.settings(used) * np.sqrt(amounts[used] / budget)[:, None]
        return self._solution.rate(problem.exact_loss(np.vstack([rows, self._held(1)])))

    def _held(self, budget: int) -> Matrix:
        held = self._problem.held
        return np.empty((0, self._problem.rank)) if held is None else held * budget**0.5


@one_thread()
def solve(
    X: ArrayLike,
    criterion: str = "D",
    targets: ArrayLike | None = None,
    tol: float = 1e-4,
    *,
    start: ArrayLike | None = None,
    information: ArrayLike | None = None,
    costs: ArrayLike | None = None,
    upper: ArrayLike | None = None,
) -> Design:
    """Find the best weights w on the rows x of X, to an efficiency of at least 1 − `tol`.

    With A = `information` + Σ wᵢxᵢxᵢᵀ / `costs`ᵢ and `targets` y (by default X), the criteria's values are

    - D: log det A
    - A: tr A⁻¹
    - I: the mean of yᵀA⁻¹y
    - G: the largest yᵀA⁻¹y
    - XY: the largest (y − y′)ᵀA⁻¹(y − y′)

    The weights sum to 1 and stay below `upper`. `information` is what is in hand, per unit of the new budget.
    `start` takes the weights of a similar problem. Raises ArmwiseError if the tolerance cannot be proven.
    """
    tol = as_fraction(tol, "tol")
    problem = pose(X, criterion, targets, information, costs, upper)
    if start is not None:
        start = spread(_amounts(start, "start", len(problem.candidates)), None)
    solution = certified(problem, tol, start)
    weights = np.zeros(len(problem.candidates))
    weights[solution.chosen] = solution.weights
    return Design(weights, problem.value(solution.loss), 1 - solution.gap, problem, solution)


def certified(problem: Problem, tol: float, start: Vector | None) -> Solution:
    """A solution that is proven to be within `tol`."""
    size = len(problem.candidates)
    if problem.targets is not None and not problem.targets.vectors.any():
        return Solution(
            np.arange(size), spread(np.ones(size), problem.upper), np.arange(0), np.ones(0), 0.0, 0.0
        )
    solution = _by_equivalence(problem, tol, start) if problem.equivalent else optimise(problem, tol, start)
    if not solution.gap <= tol:
        raise ArmwiseError(
            f"The solver could prove an efficiency of only {1 - solution.gap:.15g}, short of 1 − {tol:g}. "
            f"Rounding errors limit it on this problem: use tol={2 * solution.gap:.1g} or larger."
        )
    return solution


def _by_equivalence(problem: Problem, tol: float, start: Vector | None) -> Solution:
    """Kiefer and Wolfowitz: for the candidates, D-optimal weights are G-optimal, and their own focus."""
    chosen, weights, _, _, loss, bound = optimise(problem.as_determinant(), tol / 2, start)
    return Solution(chosen, weights, chosen, weights, problem.rank * loss / bound, problem.rank)


def _amounts(values: ArrayLike, name: str, size: int) -> Vector:
    amounts = as_vector(values, name, size)
    if amounts.min() < 0 or not amounts.any():
        raise ArmwiseError(f"{name} must hold nonnegative numbers, not all zero.")
    return amounts
