"""Exact designs: a list of N runs, with or without replicates, after runs already made, and in blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Indices, Matrix, Vector, as_amount, as_count, as_generator, as_matrix
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal.algebra import information, invert, squared_norms
from armwise.optimal.exchange import improve, tolerance
from armwise.optimal.layout import Layout, block_sizes, deal, fixed_blocks
from armwise.optimal.matching import even_runs, random_runs
from armwise.optimal.problem import Problem, pose
from armwise.optimal.solver import certified
from armwise.optimal.working_set import Solution


@dataclass(frozen=True)
class ExactDesign:
    """The candidate and the block of each run, in order of block.

    `value` is the criterion for the whole experiment's information, not per run. `efficiency` is a proven
    lower bound on how it compares with any list of as many runs under the same rules; the best list may
    itself fall short of 1.
    """

    runs: Indices
    blocks: Indices
    value: float
    efficiency: float
    _problem: Problem = field(repr=False)
    _rows: Matrix = field(repr=False)

    @classmethod
    def of(cls, problem: Problem, solution: Solution, layout: Layout, runs: Indices) -> Self:
        """These runs, in the layout's order. Refuses them if they leave a target inestimable."""
        rows = layout.rows(problem.settings(runs))
        loss = problem.exact_loss(rows)
        if loss == np.inf:
            refuse_too_few(layout)
        return cls(runs, layout.blocks, problem.value(loss), solution.rate(loss * len(runs)), problem, rows)

    @property
    def spare(self) -> int:
        """The degrees of freedom that are left for estimating the noise."""
        return len(self._rows) - len(invert(self._rows, self._rows.shape[1]).singular)

    def variances(self, rows: Matrix) -> Vector:
        """The variance of the prediction at each row in the candidates' span, for noise of variance 1.

        It is NaN where the runs cannot make a prediction.
        """
        inverse, rows = invert(self._rows, self._problem.rank), rows @ self._problem.basis
        return np.where(inverse.estimable(rows), squared_norms(rows, inverse.factor), np.nan)

    @one_thread()
    def runs_to_match(
        self, rng: np.random.Generator, sample: int | None = None
    ) -> tuple[int | None, int | None]:
        """How many runs, spread evenly or drawn at random, are as good. They are spared the cost of blocks.

        None stands for over a hundred times as many or, without replicates, for more than there are
        candidates. If only the first `sample` candidates stand for the space, there is no even spread.
        """
        problem, runs = self._problem, len(self.runs)
        made, loss = self._rows[runs:, : problem.rank], problem.exact_loss(self._rows)
        most = 100 * runs if problem.upper is None else min(100 * runs, len(problem.candidates))
        even = even_runs(problem, made, loss, runs, most) if sample is None else None
        return even, random_runs(
            replace(problem, candidates=problem.candidates[:sample]), made, loss, runs, most, rng
        )


@one_thread()
def exact_design(
    X: ArrayLike,
    runs: int,
    criterion: str = "D",
    targets: ArrayLike | None = None,
    *,
    replicates: bool = True,
    made: ArrayLike | None = None,
    blocks: int | Sequence[int] = 1,
    effort: float = 1.0,
    seed: int | np.random.Generator | None = 0,
) -> ExactDesign:
    """Choose `runs` rows of X for the criterion, as in `solve`.

    `made` holds the rows of runs already made. `blocks` is a number of nearly equal blocks, or their sizes.
    Each block, and with them the runs already made, may shift the outcome by its own unknown amount. `effort`
    scales how long the search goes on; 0 takes the first local optimum and a rougher bound on its efficiency.
    """
    X = as_matrix(X, "X")
    runs = as_count(runs, "runs", least=1)
    made = np.empty((0, X.shape[1])) if made is None else as_matrix(made, "made", X.shape[1], empty=True)
    sizes = block_sizes(blocks, runs)
    effort = as_amount(effort, "effort")
    if not replicates:
        refuse_too_many(runs, len(X))
    problem = pose(X, criterion, targets, information(made) / runs, upper=None if replicates else 1 / runs)
    solution = certified(problem, tolerance(effort), None)
    layout = fixed_blocks(deal(sizes), made @ problem.basis, np.full(len(made), -1))
    design = ExactDesign.of(
        problem, solution, layout, improve(problem, solution, layout, as_generator(seed), effort)
    )
    order = np.lexsort((design.runs, design.blocks))
    return replace(design, runs=design.runs[order], blocks=design.blocks[order])


def refuse_too_many(runs: int, candidates: int) -> None:
    if runs > candidates:
        raise ArmwiseError(
            f"{runs:,} runs without replicates need as many candidates, and there are {candidates:,}. "
            "Allow replicates, or ask for fewer runs."
        )


class TooFewRuns(ArmwiseError):
    """`needed` runs would do, for all that their number alone can tell."""

    def __init__(self, runs: int, needed: int) -> None:
        # Pickle rebuilds an exception from its `args`, as when it leaves a worker process.
        super().__init__(runs, needed)
        self.runs, self.needed = runs, needed

    def __str__(self) -> str:
        given = "1 run is" if self.runs == 1 else f"{self.runs:,} runs are"
        return (
            f"{given} too few to estimate everything asked for. "
            f"Allow {self.needed:,} runs, or simplify the model."
        )


def refuse_too_few(layout: Layout) -> NoReturn:
    width = layout.decided.shape[1]
    needed = invert(layout.decided, width).unseen.shape[1] if len(layout.decided) else width
    raise TooFewRuns(len(layout.blocks), needed)
