"""A posterior for the items' values. It chooses rivals and designs, and no guarantee rests on it."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector

SCALES = 12
GRID = np.linspace(0, 1, SCALES)
# The chances of an effect's own scale (a column), given the scale that most effects share (a row).
ALIKE = np.eye(SCALES)
_LARGER = 0.05 * np.triu(0.6 ** (np.arange(SCALES) - np.arange(SCALES)[:, None]), 1)
A_FEW_LARGER = (ALIKE + _LARGER) / (1 + _LARGER.sum(1, keepdims=True))


@dataclass(frozen=True)
class Posterior:
    """Normal estimates of the items.

    The items' covariance is diag(`own`) + `shared` @ `shared`ᵀ, so that neither plain arms nor a linear model
    needs an items × items matrix.
    """

    values: Vector
    own: Vector
    shared: Matrix

    def signed(self, sign: float) -> "Posterior":
        return Posterior(sign * self.values, self.own, self.shared)

    @property
    def sds(self) -> Vector:
        sds: Vector = np.sqrt(self.own + np.einsum("ij,ij->i", self.shared, self.shared))
        return sds

    def spreads(self, items: Indices, rivals: Indices | int) -> Vector:
        """The sd of each rival's lead over its item."""
        shared = self.shared[items] - self.shared[rivals]
        spreads: Vector = np.sqrt(self.own[items] + self.own[rivals] + np.einsum("ij,ij->i", shared, shared))
        return spreads

    def spreads_between(self, items: Indices, rivals: Indices) -> Matrix:
        """The same for every pair, as an (items, rivals) matrix."""
        origin = self.shared[rivals[0]]
        rows, columns = self.shared[items] - origin, self.shared[rivals] - origin
        # Just short of 2, so that rounding errors cannot make two close items look exactly comparable.
        squares = (1e-13 - 2) * rows @ columns.T
        squares += (self.own[items] + np.einsum("ij,ij->i", rows, rows))[:, None]
        squares += self.own[rivals] + np.einsum("ij,ij->i", columns, columns)
        spreads: Matrix = np.sqrt(np.maximum(squares, 1e-200, out=squares), out=squares)
        return spreads


def shrink(scores: Vector, precisions: Vector, outliers: bool) -> tuple[Vector, Vector]:
    """Posterior means and variances of effects around 0, from independent estimates `scores / precisions`.

    Their prior scale is integrated over a grid that comes from the data, so units cancel. `outliers` lets a
    few effects be far larger, so that one outstanding item among thousands is not shrunk into the crowd.
    Without it, rotating effects of equal precision changes nothing.
    """
    seen = precisions > 1e-14 * precisions.max()
    if not seen.any():
        return np.zeros(len(scores)), np.ones(len(scores))
    smallest = 0.05 / precisions[seen].mean()
    squares = (scores[seen] / precisions[seen]) ** 2 + 1 / precisions[seen]
    links, largest = (A_FEW_LARGER, 4 * squares.max()) if outliers else (ALIKE, 2 * squares.sum())
    priors = (smallest * (largest / smallest) ** GRID)[:, None]
    variances = priors / (1 + priors * precisions)
    means = variances * scores
    fits = (means * scores + np.log(variances / priors)) / 2
    fits = np.exp(np.maximum(fits - fits.max(0), -600))
    by_shared = links @ fits
    chances = np.log(by_shared).sum(1)
    chances = np.exp(chances - chances.max())
    weights = fits * (links.T @ (chances[:, None] / by_shared)) / chances.sum()
    mean = (weights * means).sum(0)
    return mean, (weights * (variances + outliers * (means - mean) ** 2)).sum(0)
