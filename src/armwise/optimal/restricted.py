"""The design problem on a working set, and the certificate that every method stops on.

All five criteria take one form: minimise the largest of some losses, each of which halves when the
information doubles. D has the one loss det(A)^(-1/d), A and I have the one loss Σ yᵀA⁻¹y, and G and XY have a
loss yᵀA⁻¹y for each target. The *focus* (μ) is a distribution over the losses. A row's *gain* is the rate at
which weight on that row lowers the focused loss.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.optimal.algebra import dots, information, whitener


class Iterate(NamedTuple):
    """Weights and a focus, with the efficiency that they prove on the working set."""

    weights: Vector
    focus: Vector
    efficiency: float


class Expansion(NamedTuple):
    """The losses at some weights, with what their derivatives need."""

    losses: Vector
    slopes: Matrix  # The gain of each row (a column) for each loss (a row).
    rows: Matrix  # Whitened by the information.
    cross: Matrix | None  # yᵀA⁻¹x for each target and row.


@dataclass(frozen=True)
class Restricted:
    """Rows that span the space, with their targets (None for D), in well-scaled coordinates."""

    rows: Matrix
    targets: Matrix | None
    minimax: bool
    held: Matrix | None
    upper: Vector | None
    unit: bool  # The rows are the identity matrix and nothing is held, so the information is diagonal.

    def whitener(self, weights: Vector) -> Matrix:
        if self.unit:
            return np.diag(weights**-0.5)
        matrix = information(self.rows, weights)
        return whitener(matrix if self.held is None else matrix + self.held)

    def losses(self, weights: Vector) -> tuple[Vector, Matrix]:
        """The losses and their slopes."""
        if self.unit and self.minimax:
            assert self.targets is not None
            gains = np.square(self.targets / weights)
            return gains @ weights, gains
        return self.expand(weights)[:2]

    def expand(self, weights: Vector) -> Expansion:
        factor = self.whitener(weights)
        rows = self.rows @ factor
        if self.targets is None:
            loss = determinant_loss(factor, len(factor))
            return Expansion(loss, dots(rows, rows)[None] * (loss / len(factor)), rows, None)
        targets = self.targets @ factor
        cross = targets @ rows.T
        if self.minimax:
            return Expansion(dots(targets, targets), np.square(cross), rows, cross)
        loss = np.array([np.vdot(targets, targets)])
        return Expansion(loss, np.einsum("ij,ij->j", cross, cross)[None], rows, cross)


def determinant_loss(factor: Matrix, rank: int) -> Vector:
    """The one loss of D, from the information's whitener."""
    loss: Vector = np.exp(2 * np.log(factor.diagonal()).sum(keepdims=True) / rank)
    return loss


def lower_bound(loss: float, gains: Vector, spent: float, upper: Vector | None) -> float:
    """A loss that no design can beat, given one design's focused loss, its gains and `spent` = Σ wᵢ·gainᵢ."""
    if upper is None:
        best = gains.max()
    else:
        order = np.argsort(-gains)
        best = gains[order] @ np.diff(np.minimum(upper[order].cumsum(), 1), prepend=0)
    return float(loss * (loss / (loss - spent + best)))


def spread(scores: Vector, upper: Vector | None) -> Vector:
    """Weights in proportion to positive scores, except where the upper bounds cut them."""
    if upper is None:
        return scores / float(scores.sum())
    order = np.argsort(upper / scores)
    room = 1 - (upper[order].cumsum() - upper[order])
    rates = room / scores[order][::-1].cumsum()[::-1]
    return np.minimum(scores * float(rates.max()), upper)
