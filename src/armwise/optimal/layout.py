"""What is fixed before any run is chosen: the blocks, and the rows that are already decided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix, as_count
from armwise.core.errors import ArmwiseError

# In a split plot, the variance of the blocks' shifts as a multiple of the noise's (η).
VARIANCE_RATIO = 1.0


@dataclass(frozen=True)
class Layout:
    """Each run's block, the blocks' own columns, and the decided rows.

    `decided` has the model's columns and then the blocks'.
    """

    blocks: Indices
    effects: Matrix
    decided: Matrix

    def rows(self, settings: Matrix) -> Matrix:
        """Every row of the finished experiment, given the model's part of each run."""
        if self.effects.size:
            settings = np.hstack([settings, self.effects[self.blocks]])
        return np.vstack([settings, self.decided]) if len(self.decided) else settings


def block_sizes(blocks: int | Sequence[int], runs: int) -> Indices:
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


def deal(sizes: Indices) -> Indices:
    """Each run's block, so that any stretch of runs is spread evenly over the blocks."""
    turns = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    return np.repeat(np.arange(len(sizes)), sizes)[np.argsort(turns, kind="stable")]


def first_in_block(blocks: Indices) -> Indices:
    """For each run, the first run of its block."""
    _, firsts, which = np.unique(blocks, return_index=True, return_inverse=True)
    return firsts[which]


def one_block(runs: int, decided: Matrix) -> Layout:
    return Layout(np.zeros(runs, dtype=np.int64), np.empty((1, 0)), decided)


def fixed_blocks(blocks: Indices, decided: Matrix, places: Indices) -> Layout:
    """Each block has an unknown shift, and the shifts average to zero over all runs.

    `places` has the block of each decided row. Earlier runs, at −1, are a block only if there are others.
    """
    count = int(np.r_[blocks, places].max()) + 1
    if count == 1:
        return one_block(len(blocks), decided)
    places = np.where(places < 0, count, places)
    roots = np.sqrt(np.bincount(np.r_[blocks, places]))[:, None]
    effects = np.linalg.qr(roots, mode="complete")[0][:, 1:] / roots * np.linalg.norm(roots)
    return Layout(blocks, effects[:count], np.hstack([decided, effects[places]]))


def random_blocks(blocks: Indices, decided: Matrix, places: Indices) -> Layout:
    """A split plot. With a row of prior information on each shift, what is left for the model is XᵀV⁻¹X."""
    effects = np.eye(int(np.r_[blocks, places].max()) + 1)
    prior = np.hstack([np.zeros((len(effects), decided.shape[1])), effects / np.sqrt(VARIANCE_RATIO)])
    return Layout(blocks, effects, np.vstack([np.hstack([decided, effects[places]]), prior]))
