"""Random truths for a user's search: smooth in its model or factors, and consistent with its results."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import span
from armwise.simulation.rehearsal.search_copy import SearchCopy

# How a made-up landscape's variance divides among main effects, pairs of factors, and each item's own.
SHARES = (0.5, 0.35, 0.15)


@dataclass(frozen=True)
class Landscape:
    """True means are `level` + `basis` @ w with w standard normal: first the items' rows, then the probes'.

    `seen` rows were observed to average `means`, with standard `errors`.
    """

    level: Vector
    basis: sparse.csr_array
    seen: Indices
    means: Vector
    errors: Vector

    @classmethod
    def of(cls, view: SearchCopy, baseline: float, spread: float, sd: float, informed: bool) -> Self:
        """Items differ from `baseline` with an sd of `spread`. If `informed`, results in hand count too."""
        level, basis = _linear(view) if view.settings.kind == "model" else _free(view)
        seen = np.flatnonzero(informed & (view.counts > 0))
        errors = sd / np.sqrt(view.counts[seen])
        return cls(baseline * level, spread * basis, len(view.catalog.items) + seen, view.means[seen], errors)

    def draw(self, rng: np.random.Generator) -> Vector:
        """A posterior draw: take a prior draw, and fit what it leaves of the data plus fresh noise."""
        means = self.level + self.basis @ rng.standard_normal(self.basis.shape[1])
        if len(self.seen):
            left = (self.means - means[self.seen]) / self.errors + rng.standard_normal(len(self.seen))
            rows = sparse.diags_array(1 / self.errors) @ self.basis[self.seen]
            means += self.basis @ lsqr(rows, left, damp=1.0, atol=1e-10, btol=1e-10, iter_lim=2000)[0]
        return np.asarray(means)


def _linear(view: SearchCopy) -> tuple[Vector, sparse.csr_array]:
    """The nearest that the model comes to a constant, and its terms scaled to count alike."""
    assert view.items is not None and view.probes is not None
    rows = np.vstack([view.items, view.probes])
    white = rows @ span(rows).basis
    variance = white[: len(view.catalog.items)].var(axis=0).sum()
    return white @ white.sum(axis=0), sparse.csr_array(white / np.sqrt(variance or 1.0))


def _free(view: SearchCopy) -> tuple[Vector, sparse.csr_array]:
    """Without a model the probes are the items."""
    basis = own = sparse.eye_array(len(view.catalog.items), format="csr")
    if view.settings.kind == "factors":
        factors = zip(view.catalog.columns, view.catalog.items.settings.T, strict=True)
        mains = [_effects(values, column.levels is None) for column, values in factors]
        pairs = [_products(first, second) for first, second in combinations(mains, 2)] or mains
        groups = [[_matrix(*terms) for terms in group] for group in (mains, pairs)] + [[own]]
        scaled = [
            b * np.sqrt(share / len(group))
            for share, group in zip(SHARES, groups, strict=True)
            for b in group
        ]
        basis = sparse.hstack(scaled, format="csr")
    return np.ones(2 * basis.shape[0]), sparse.vstack([basis, basis], format="csr")


def _effects(values: Vector, numeric: bool) -> tuple[Indices, Matrix]:
    """Each item's (columns, weights): its own level of a category, or a line and a bend in a number."""
    codes = np.unique(values, return_inverse=True)[1]
    if not numeric:
        return codes[:, None], np.ones((len(codes), 1))
    waves = np.cos(np.pi * np.outer((codes + 0.5) / (codes.max() + 1), [1, 2]))
    return np.tile([0, 1], (len(codes), 1)), waves


def _products(first: tuple[Indices, Matrix], second: tuple[Indices, Matrix]) -> tuple[Indices, Matrix]:
    columns = first[0][:, :, None] * (second[0].max() + 1) + second[0][:, None, :]
    weights = first[1][:, :, None] * second[1][:, None, :]
    return columns.reshape(len(columns), -1), weights.reshape(len(columns), -1)


def _matrix(columns: Indices, weights: Matrix) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return sparse.csr_array((weights.ravel(), (rows, np.unique(columns.ravel(), return_inverse=True)[1])))
