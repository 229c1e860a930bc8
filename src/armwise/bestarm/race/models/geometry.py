"""What a search needs to know of how items and probes relate. `Arms` and `Linear` are the two answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from armwise.bestarm.race.data.cells import Cells, Sample
from armwise.bestarm.race.models.posterior import Posterior
from armwise.bestarm.race.proof.bounds import Contrasts
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Indices, Mask, Matrix, Vector

NO_RIVAL = -1  # In place of a rival: the item's own level is what matters.
STEPS, CLOSE_ENOUGH = 25, 1.03


@dataclass(frozen=True)
class Needs:
    """Pairs still to be told apart: the precision that should finish each, and the precision in hand."""

    items: Indices
    rivals: Indices
    wanted: Vector
    held: Vector

    def __getitem__(self, which: Indices | Mask) -> "Needs":
        return Needs(*(values[which] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Needs"]) -> "Needs":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class Geometry(Protocol):
    """`drift` says whether sheets can afford an intercept each; `direct` is each item's own probe, or −1."""

    drift: bool
    direct: Indices
    size: int  # The number of probes.
    rank: int  # The number of parameters.

    def posterior(self, sample: Sample) -> Posterior:
        """Estimates that are shrunk together."""

    def fit(self, cells: Cells, aligned: Vector, origin: int | None = None) -> Posterior:
        """Least squares, given the cells and each probe's mean free of the sheets' shifts.

        An item has infinite variance if its value, or its difference from item `origin`, cannot be estimated.
        """

    def planned_contrasts(self, sample: Sample, rounds: Sequence[Round]) -> Contrasts:
        """Unbiased estimates of each planned rival's lead over its item, from that round's cells alone."""

    def survey(self, items: Indices, costs: Vector, usable: Mask, runs: int) -> Vector:
        """About this many runs, to learn about all the items alike."""

    def design(
        self,
        items: Indices,
        rivals: Indices,
        precisions: Vector,
        variances: Vector,
        costs: Vector,
        usable: Mask,
        resize: Callable[[float], float],
    ) -> Vector:
        """The cheapest runs that estimate each pair with its precision, their total changed by `resize`."""


def cheapest(probes: Indices, loads: Matrix, costs: Vector, have: Vector) -> Vector:
    """About the cheapest counts n ≥ `have` for which each row's Σ loads / n[probes] is at most 1.

    Each row's Lagrange multiplier takes the step that would be exact if no other row shared its probes.
    """
    prices, counts = np.sqrt(loads * costs[probes]).sum(1) ** 2, have
    for _ in range(STEPS):
        pulls = np.bincount(probes.ravel(), (loads * prices[:, None]).ravel(), len(costs))
        counts = np.maximum(np.sqrt(pulls / costs), have)
        sums = (loads / np.maximum(counts, 1e-300)[probes]).sum(1)
        if sums.max() < CLOSE_ENOUGH and prices @ sums * CLOSE_ENOUGH >= prices.sum():
            break
        prices = prices * np.clip(sums, 1e-3, 1e3) ** 2
    return counts
