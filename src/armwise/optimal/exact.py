"""Exact designs: a list of N runs, with or without replicates, after runs already made, and in blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Indices, Matrix, Vector, as_amount, as_count, as_generator, as_matrix
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal.algebra import information, invert, squared_norms
from armwise.optimal.exchange import improve, tolerance
from armwise.optimal.local_search import Layout
from armwise.optimal.matching import even_runs, random_runs
from armwise.optimal.problem import Problem, pose
from armwise.optimal.rounding import caps
from armwise.optimal.solver import certified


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
    def runs_to_match(self, rng: np.random.Generator) -> tuple[int | None, int | None]:
        """How many runs, spread evenly or drawn at random, are as good. They are spared the cost of blocks.

        None stands for over a hundred times as many or, without replicates, for more than there are
        candidates.
        """
        problem, runs = self._problem, len(self.runs)
        made, loss = self._rows[runs:, : problem.rank], problem.exact_loss(self._rows)
        most = 100 * runs if problem.upper is None else min(100 * runs, len(problem.candidates))
        return even_runs(problem, made, loss, runs, most), random_runs(problem, made, loss, runs, most, rng)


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
    sizes = _block_sizes(blocks, runs)
    effort = as_amount(effort, "effort")
    if not replicates and runs > len(X):
        raise ArmwiseError(
            f"{runs:,} runs without replicates need as many candidates, and there are {len(X):,}. "
            "Allow replicates, or ask for fewer runs."
        )
    problem = pose(X, criterion, targets, information(made) / runs, upper=None if replicates else 1 / runs)
    solution = certified(problem, tolerance(effort), None)
    layout = _layout(sizes, made @ problem.basis, caps(problem, runs, runs))
    listed = improve(problem, solution, layout, as_generator(seed), effort)
    rows = layout.rows(problem.settings(listed))
    loss = problem.exact_loss(rows)
    if loss == np.inf:
        unknown = invert(made @ problem.basis, problem.rank).unseen.shape[1] if len(made) else problem.rank
        raise ArmwiseError(
            f"{runs:,} runs are too few to estimate everything asked for. "
            f"Allow {unknown + layout.effects.shape[1]:,} runs, or simplify the model."
        )
    order = np.lexsort((listed, layout.blocks))
    efficiency = solution.rate(loss * runs)
    return ExactDesign(listed[order], layout.blocks[order], problem.value(loss), efficiency, problem, rows)


def _block_sizes(blocks: int | Sequence[int], runs: int) -> Indices:
    if isinstance(blocks, Sequence | np.ndarray):
        sizes = np.array([as_count(size, "A block's size", least=1) for size in blocks], dtype=np.int64)
        if sizes.sum() != runs:
            raise ArmwiseError(
                f"The blocks hold {sizes.sum():,} runs in all, not {runs:,}. Make the two agree."
            )
        return sizes
    if as_count(blocks, "blocks", least=1) > runs:
        raise ArmwiseError(f"{runs:,} runs cannot fill {blocks:,} blocks. Ask for fewer blocks or more runs.")
    return np.bincount(np.arange(runs) % int(blocks))


def _layout(sizes: Indices, made: Matrix, most: Indices) -> Layout:
    """Deal the runs evenly over the blocks, whose contrasts average to zero over all runs."""
    turns = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    blocks = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(turns, kind="stable")]
    if len(sizes) == 1:
        return Layout(blocks, np.empty((1, 0)), made, most)
    roots = np.sqrt(np.r_[sizes, len(made)] if len(made) else sizes)[:, None]
    effects = np.linalg.qr(roots, mode="complete")[0][:, 1:] / roots * np.linalg.norm(roots)
    held = np.hstack([made, np.tile(effects[-1], (len(made), 1))])
    return Layout(blocks, effects[: len(sizes)], held, most)
