"""A posterior for the items' values. It chooses bets and designs, and no guarantee rests on it."""

from dataclasses import dataclass

import numpy as np

from armwise.optimal import Indices, Matrix, Vector

SCALES = 12
FLOOR = 0.1
GRID = np.linspace(0, 1, SCALES)
ALIKE = np.eye(SCALES)
# Given the scale that most effects share (a row), a few are far larger. Without them, one outstanding item
# among thousands would be shrunk into the crowd.
_LARGER = np.triu(0.6 ** (np.arange(SCALES) - np.arange(SCALES)[:, None]), 1)
HEAVY_TAILED = (ALIKE + 0.05 * _LARGER) / (1 + 0.05 * _LARGER.sum(1, keepdims=True))


@dataclass(frozen=True)
class Belief:
    """Normal beliefs about items and probes.

    The items' covariance is diag(`own`) + `shared` @ `shared`ᵀ, so that neither plain arms nor a linear model
    needs an items × items matrix.
    """

    values: Vector
    own: Vector
    shared: Matrix
    probe_values: Vector
    probe_variances: Vector

    def spreads(self, items: Indices, rivals: Indices | int) -> Vector:
        """The sd of each rival's lead over its item."""
        shared = self.shared[items] - self.shared[rivals]
        spreads: Vector = np.sqrt(self.own[items] + self.own[rivals] + np.einsum("ij,ij->i", shared, shared))
        return spreads

    def spreads_between(self, items: Indices, rivals: Indices) -> Matrix:
        """The same for every pair, as an (items, rivals) matrix."""
        origin = self.shared[rivals[0]]
        rows, columns = self.shared[items] - origin, self.shared[rivals] - origin
        squares = -2 * rows @ columns.T
        squares += (self.own[items] + np.einsum("ij,ij->i", rows, rows))[:, None]
        squares += self.own[rivals] + np.einsum("ij,ij->i", columns, columns)
        spreads: Matrix = np.sqrt(np.maximum(squares, 1e-200, out=squares), out=squares)
        return spreads


def shrink(scores: Vector, precisions: Vector, kinship: Matrix) -> tuple[Vector, Vector]:
    """Posterior means and variances of effects around 0 whose prior scale is unknown.

    Each effect has an independent estimate, `scores / precisions`. `kinship` gives the chances of an effect's
    own scale (columns) for each shared one (rows). The grid of scales comes from the data, so units cancel.
    """
    seen = precisions > 1e-14 * precisions.max()
    if not seen.any():
        return np.zeros(len(scores)), np.ones(len(scores))
    smallest = FLOOR / precisions[seen].mean()
    largest = 4 * ((scores[seen] / precisions[seen]) ** 2 + 1 / precisions[seen]).max()
    priors = (smallest * (largest / smallest) ** GRID)[:, None]
    variances = priors / (1 + priors * precisions)
    means = variances * scores
    fits = (means * scores + np.log(variances / priors)) / 2
    fits = np.exp(np.maximum(fits - fits.max(0), -600))
    by_shared = kinship @ fits
    chances = np.log(by_shared).sum(1)
    chances = np.exp(chances - chances.max())
    weights = fits * (kinship.T @ (chances[:, None] / by_shared)) / chances.sum()
    mean = (weights * means).sum(0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(0)
