"""Bayesian averaging over which terms are present and how large they are.

A structure is a set of terms with independent N(0, τ²σ²) effects, σ being the noise sd. A single
eigendecomposition gives its marginal likelihood and posterior at every τ on a grid; σ is integrated out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector

SCALES = np.geomspace(0.01, 100, 24)
SPREAD = 0.8


def scale_prior(typical: float, negligible: float = 0.0) -> Vector:
    """Log prior over SCALES: the smallest with chance `negligible`, or else a t distribution on log τ."""
    weights = (1 + (np.log(SCALES / typical) / SPREAD) ** 2 / 4) ** -2.5
    weights *= (1 - negligible) / weights.sum()
    weights[0] += negligible
    log_weights: Vector = np.log(weights)
    return log_weights


@dataclass(frozen=True, eq=False)
class Structures:
    """Several structures of one size.

    `terms` is (structures, size) and `log_prior` (structures, scales). `vectors` diagonalise each one's
    Gram matrix, and `variances` (structures, scales, size) are the posterior's along them, in units of σ².
    """

    terms: Indices
    log_prior: Matrix
    vectors: Matrix
    variances: Matrix
    log_penalty: Matrix

    @classmethod
    def of(cls, gram: Matrix, terms: Indices, sizes: Vector, log_prior: Matrix) -> Self:
        """`sizes` (structures,) multiplies the prior sd of each structure's terms."""
        sizes = sizes[:, None, None]
        values, vectors = np.linalg.eigh(gram[terms[:, :, None], terms[:, None, :]] * sizes**2)
        growth = 1 + SCALES[:, None] ** 2 * np.maximum(values, 0)[:, None, :]
        variances = SCALES[:, None] ** 2 / growth
        return cls(terms, log_prior, sizes * vectors, variances, np.log(growth).sum(axis=2) / 2)

    def rotate(self, scores: Matrix) -> Matrix:
        """(structures, size, r), from scores of shape (all terms, r)."""
        return self.vectors.mT @ scores[self.terms]

    def log_weights(self, scores: Matrix, squares: float, freedom: float) -> Matrix:
        """(structures, scales, r): log prior plus the log Bayes factor against having no such terms."""
        explained = np.minimum(self.variances @ self.rotate(scores) ** 2 / squares, 1 - 1e-12)
        return (self.log_prior - self.log_penalty)[:, :, None] - freedom / 2 * np.log1p(-explained)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Posterior `weights`, one (structures, scales, r) array per family, for r sets of outcomes."""

    families: list[Structures]
    weights: list[Matrix]
    scores: Matrix

    @classmethod
    def of(cls, families: list[Structures], scores: Matrix, squares: float, freedom: float) -> Self:
        logs = [family.log_weights(scores, squares, freedom) for family in families]
        top = np.max([log.max(axis=(0, 1)) for log in logs], axis=0)
        weights = [np.exp(log - top) for log in logs]
        total = sum(weight.sum(axis=(0, 1)) for weight in weights)
        return cls(families, [weight / total for weight in weights], scores)

    def means(self) -> Matrix:
        """(all terms, r): the posterior mean effects."""
        means = np.zeros(self.scores.shape)
        for family, weights in zip(self.families, self.weights, strict=True):
            shrunk = (family.variances.mT @ weights) * family.rotate(self.scores)
            np.add.at(means, family.terms, family.vectors @ shrunk)
        return means

    def inclusion(self) -> Vector:
        """Each term's posterior chance of being present, given the first set of outcomes."""
        chances = np.zeros(len(self.scores))
        for family, weights in zip(self.families, self.weights, strict=True):
            np.add.at(chances, family.terms, weights[:, :, 0].sum(axis=1, keepdims=True))
        return chances

    def covariance(self, noise: float) -> Matrix:
        """The effects' posterior covariance given the first outcomes, within and between structures."""
        mean = self.means()[:, 0]
        covariance = -np.outer(mean, mean)
        for family, weights in zip(self.families, self.weights, strict=True):
            weights = weights[:, :, :1]
            centres = (family.variances * family.rotate(self.scores).mT[:, :1]) @ family.vectors.mT
            within = (family.vectors * (weights.mT @ family.variances)) @ family.vectors.mT
            cells = family.terms[:, :, None], family.terms[:, None, :]
            np.add.at(covariance, cells, noise**2 * within + (weights * centres).mT @ centres)
        return covariance

    def draw(self, rng: np.random.Generator, noise: Vector) -> Matrix:
        """(all terms, draws) from the posterior given the first set of outcomes, one per noise sd."""
        draws = np.zeros((len(self.scores), len(noise)))
        chosen = rng.choice(len(self.families), len(noise), p=[w[:, :, 0].sum() for w in self.weights])
        for index in np.unique(chosen):
            family, weights = self.families[index], self.weights[index][:, :, 0]
            columns = np.flatnonzero(chosen == index)
            cells = rng.choice(weights.size, len(columns), p=weights.ravel() / weights.sum())
            structures, scales = np.divmod(cells, len(SCALES))
            rotated = family.rotate(self.scores)[structures, :, 0]
            variances = family.variances[structures, scales]
            normals = rng.standard_normal(variances.shape) * noise[columns, None]
            for structure in np.unique(structures):
                own, vectors = structures == structure, family.vectors[structure]
                # Turned first, so that the eigenvectors' arbitrary signs leave no trace in the draw.
                turned = normals[own] @ vectors / np.linalg.norm(vectors, axis=0)
                along = variances[own] * rotated[own] + np.sqrt(variances[own]) * turned
                draws[family.terms[structure, :, None], columns[own]] = vectors @ along.T
        return draws
