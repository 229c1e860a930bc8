"""What a search needs to know of how items and probes relate. `Arms` and `Linear` are the two answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from armwise.bestarm.race.posterior import Belief
from armwise.core.arrays import Indices, Mask, Matrix, Vector


@dataclass(frozen=True)
class Contrasts:
    """Unbiased estimates of rivals' leads over items, as weights on one round's cell means.

    `weights` is (sheets, pairs, k), and `columns` (pairs or 1, k) says which of the round's probes they apply
    to. A pair that the round cannot estimate has zero weights.
    """

    weights: Matrix
    columns: Indices

    def of(self, means: Matrix) -> Vector:
        """Apply the weights to (sheets, probes) means."""
        estimates: Vector = (self.weights * means[:, self.columns]).sum((0, 2))
        return estimates

    def loads(self, counts: Matrix) -> Matrix:
        """(pairs, k): what multiplies each probe's noise variance in each estimate's variance."""
        loads: Matrix = (self.weights**2 / np.maximum(counts, 1)[:, self.columns]).sum(0)
        return loads


class Geometry(Protocol):
    """`drift` says whether sheets can afford an intercept each; `direct` is each item's own probe, or −1."""

    drift: bool
    direct: Indices
    size: int  # The number of probes.
    rank: int  # The number of parameters.

    def believe(self, means: Vector, precisions: Vector) -> Belief:
        """The posterior, given each probe's mean and the precision of that mean."""

    def fit(self, means: Vector, precisions: Vector, origin: int | None = None) -> Belief:
        """The same without a prior: least squares.

        An item has infinite variance if its value, or its difference from item `origin`, cannot be estimated.
        """

    def rivals(self, belief: Belief, items: Indices, ranking: Indices) -> Indices:
        """For each item, the one in `ranking` (best first) to bet on against it."""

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

    def contrasts(self, items: Indices, rivals: Indices, probes: Indices, precisions: Matrix) -> Contrasts:
        """Estimates from cell means of these (sheets, probes) precisions, free of each sheet's intercept."""
