"""Exact designs: a list of N runs, with or without replicates, after runs already made, and in blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from armwise.errors import ArmwiseError
from armwise.optimal.algebra import information, triangle
from armwise.optimal.arrays import Indices, Matrix, as_count, as_matrix
from armwise.optimal.exchange import improve
from armwise.optimal.local_search import Layout
from armwise.optimal.problem import pose
from armwise.optimal.rounding import apportion, caps
from armwise.optimal.solver import certified


@dataclass(frozen=True)
class ExactDesign:
    """The candidate and the block of each run, in order of block.

    `value` is the criterion for the whole experiment's information, not per run. `efficiency` is a proven lower bound
    on how it compares with any list of as many runs under the same rules; the best list may itself fall short of 1.
    """

    runs: Indices
    blocks: Indices
    value: float
    efficiency: float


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

    `made` holds the rows of runs already made. `blocks` is a number of nearly equal blocks, or their sizes. Each
    block, and with them the runs already made, may shift the outcome by its own unknown amount. `effort` scales
    how long the search goes on; 0 takes the first local optimum and a rougher bound on its efficiency.
    """
    X = as_matrix(X, "X")
    runs = as_count(runs, "runs", least=1)
    made = np.empty((0, X.shape[1])) if made is None else as_matrix(made, "made", X.shape[1], empty=True)
    sizes = _block_sizes(blocks, runs)
    if not 0 <= effort < np.inf:
        raise ArmwiseError(f"effort must be a finite number of at least 0, not {effort!r}.")
    if not replicates and runs > len(X):
        raise ArmwiseError(
            f"{runs:,} runs without replicates need as many candidates, and there are {len(X):,}. "
            "Allow replicates, or ask for fewer runs."
        )
    problem = pose(X, criterion, targets, information(made) / runs, upper=None if replicates else 1 / runs)
    solution = certified(problem, 1e-5 if effort else 0.05, None)
    listed = np.repeat(np.arange(len(X)), apportion(problem, solution, runs))
    layout = _layout(sizes, made @ problem.basis, caps(problem, runs, runs))
    if solution.loss:
        listed = improve(problem, solution, layout, listed, np.random.default_rng(seed), effort)
    loss = problem.exact_loss(layout.rows(problem.settings(listed)))
    if loss == np.inf:
        raise ArmwiseError(
            f"{runs:,} runs are too few to estimate everything asked for. "
            f"{problem.rank - np.linalg.matrix_rank(layout.held) + layout.effects.shape[1]:,} would be enough."
        )
    order = np.lexsort((listed, layout.blocks))
    return ExactDesign(listed[order], layout.blocks[order], problem.value(loss), solution.rate(loss * runs))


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
    """Deal the runs evenly over the blocks, and give the blocks contrasts that average to zero over all runs."""
    turns = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    blocks = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(turns, kind="stable")]
    if len(sizes) == 1:
        return Layout(blocks, np.empty((1, 0)), triangle(made), most)
    roots = np.sqrt(np.r_[sizes, len(made)] if len(made) else sizes)[:, None]
    effects = np.linalg.qr(roots, mode="complete")[0][:, 1:] / roots * np.linalg.norm(roots)
    held = np.hstack([made, np.tile(effects[-1], (len(made), 1))])
    return Layout(blocks, effects[: len(sizes)], triangle(held), most)
