"""φ(s, a) for every person and arm, behind the few operations that the statistics need.

A (people, arms, d) tensor is mostly repetition when each column is a person's value times an arm's, and
mostly zeros when each arm has its own coefficients. `Product` and `PerArm` never build it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.optimal import information

# Numbers handled at once, so that the temporaries stay in cache.
BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Features(ABC):
    """`values` has one row per person; `available` (people, arms) says which arms each may be given.

    Results hold a finite number for an arm that is not available: mask it where that matters.
    """

    values: Matrix
    available: Mask

    def __len__(self) -> int:
        return len(self.available)

    @property
    def arms(self) -> int:
        return int(self.available.shape[1])

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    def take(self, rows: slice | NDArray[Any]) -> Self:
        # The planner calls this too often for `replace`.
        fields: dict[str, Any] = dict(
            vars(self), values=np.ascontiguousarray(self.values[rows]), available=self.available[rows]
        )
        return type(self)(**fields)

    def allowing(self, available: Mask) -> Self:
        """The same people with other arms open to them."""
        return replace(self, available=available)

    @abstractmethod
    def chosen(self, arms: Indices) -> Matrix:
        """(people, d): φ(s, arms[s])."""

    @abstractmethod
    def means(self, theta: Vector) -> Matrix:
        """φᵀθ: (people, arms) for θ of shape (d,), and (people, arms, draws) for (d, draws)."""

    @abstractmethod
    def total(self, weights: Vector) -> Vector:
        """(d,): Σ weights[s, a]·φ."""

    @abstractmethod
    def moment(self, weights: Vector) -> Matrix:
        """Σ weights[s, a]·φφᵀ: (d, d), or its diagonal blocks (arms, b, b) for `PerArm`."""

    @abstractmethod
    def forms(self, matrix: Matrix) -> Matrix:
        """φᵀ·matrix·φ as quadratic forms in `values`, which no change of φ's basis affects."""

    def scores(self, forms: Matrix) -> Matrix:
        """(people, arms): each arm's quadratic form at each person's `values`."""
        scores, stacked = np.empty((self.arms, len(self))), forms.reshape(-1, forms.shape[2])
        for rows, columns in self._blocks():
            halves = (stacked @ columns).reshape(*forms.shape[:2], -1)
            np.einsum("apn,pn->an", halves, columns, out=scores[:, rows])
        return scores.T

    def quadratic(self, matrix: Matrix) -> Matrix:
        """(people, arms): φᵀ·matrix·φ, for a matrix laid out as `moment` returns it."""
        return self.scores(self.forms(matrix))

    def gram(self, arms: Indices) -> Matrix:
        """Σ φφᵀ when person s is given arms[s], laid out as `moment` returns it."""
        return self.moment(np.eye(self.arms)[arms])

    def _moments_by_arm(self, weights: Vector) -> Matrix:
        width = self.values.shape[1]
        moments = np.zeros((self.arms, width, width))
        if len(self) * moments.size > BLOCK * self.arms and np.count_nonzero(weights) <= len(self):
            # With one arm a person, nearly all of the products below would be by zero.
            for arm, column in enumerate(weights.T):
                moments[arm] = information(self.values[column != 0], column[column != 0])
            return moments
        for rows, columns in self._blocks():
            weighted = (weights[rows].T[:, None] * columns).reshape(self.arms * width, -1)
            moments += (weighted @ self.values[rows]).reshape(moments.shape)
        return moments

    def _blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Some rows, and their values with the people along the fast axis."""
        step = max(128, BLOCK // (self.arms * self.values.shape[1]))
        for first in range(0, len(self), step):
            yield slice(first, first + step), np.ascontiguousarray(self.values[first : first + step].T)


@dataclass(frozen=True, eq=False)
class Dense(Features):
    """Any features: `values` is φ itself, (people, arms, d)."""

    @property
    def dimension(self) -> int:
        return int(self.values.shape[2])

    def chosen(self, arms: Indices) -> Matrix:
        return self.values[np.arange(len(self)), arms]

    def means(self, theta: Vector) -> Matrix:
        return (self._rows @ theta).reshape(len(self), self.arms, *theta.shape[1:])

    def total(self, weights: Vector) -> Vector:
        return weights.ravel() @ self._rows

    def moment(self, weights: Vector) -> Matrix:
        (used,) = weights.ravel().nonzero()
        return information(self._rows.take(used, axis=0), weights.take(used))

    def forms(self, matrix: Matrix) -> Matrix:
        return matrix

    def scores(self, forms: Matrix) -> Matrix:
        rows = self._rows
        scores, step = np.empty(len(rows)), max(256, BLOCK // rows.shape[1])
        for first in range(0, len(rows), step):
            block = rows[first : first + step]
            np.vecdot(block @ forms, block, out=scores[first : first + step])
        return scores.reshape(self.available.shape)

    @property
    def _rows(self) -> Matrix:
        return self.values.reshape(-1, self.values.shape[2])


@dataclass(frozen=True, eq=False)
class Product(Features):
    """φ(s, a) = values[s] @ loadings[a], with `values` (people, p) and `loadings` (arms, p, d)."""

    loadings: Matrix

    @classmethod
    def of(cls, people: Matrix, column: Indices, arms: Matrix, available: Mask | None = None) -> Self:
        """φ_j(s, a) = people[s, column[j]] · arms[a, j]."""
        loadings = np.zeros((len(arms), people.shape[1], len(column)))
        loadings[:, column, np.arange(len(column))] = arms
        if available is None:
            available = np.ones((len(people), len(arms)), dtype=bool)
        return cls(np.ascontiguousarray(people, dtype=float), available, loadings)

    @classmethod
    def per_arm(cls, covariates: Matrix, arms: int, available: Mask | None = None) -> Self:
        """The default model: for each arm in turn, an intercept and one slope per covariate."""
        people = np.column_stack([np.ones(len(covariates)), covariates])
        width = people.shape[1]
        return cls.of(people, np.tile(np.arange(width), arms), np.eye(arms).repeat(width, axis=1), available)

    @property
    def dimension(self) -> int:
        return int(self.loadings.shape[2])

    def chosen(self, arms: Indices) -> Matrix:
        rows = np.empty((len(self), self.dimension))
        for arm, loading in enumerate(self.loadings):
            rows[arms == arm] = self.values[arms == arm] @ loading
        return rows

    def means(self, theta: Vector) -> Matrix:
        return np.tensordot(self.values, self.loadings @ theta, axes=(1, 1))

    def total(self, weights: Vector) -> Vector:
        return np.tensordot(weights.T @ self.values, self.loadings)

    def moment(self, weights: Vector) -> Matrix:
        loaded = self._moments_by_arm(weights) @ self.loadings
        return np.tensordot(self.loadings, loaded, axes=([0, 1], [0, 1]))

    def forms(self, matrix: Matrix) -> Matrix:
        return self.loadings @ matrix @ self.loadings.mT


@dataclass(frozen=True, eq=False)
class PerArm(Features):
    """Each arm has coefficients of its own: block a of φ(s, a) is values[s] @ bases[a], and the rest is 0.

    Information is then block diagonal, so 40 arms cost 40 small inverses and not one large one.
    """

    bases: Matrix

    @property
    def dimension(self) -> int:
        return self.arms * int(self.bases.shape[2])

    def chosen(self, arms: Indices) -> Matrix:
        rows = np.zeros((len(self), self.arms, self.bases.shape[2]))
        for arm, basis in enumerate(self.bases):
            rows[arms == arm, arm] = self.values[arms == arm] @ basis
        return rows.reshape(len(self), self.dimension)

    def means(self, theta: Vector) -> Matrix:
        slopes = self.bases @ theta.reshape(self.arms, self.bases.shape[2], -1)
        return np.tensordot(self.values, slopes, axes=(1, 1)).reshape(len(self), self.arms, *theta.shape[1:])

    def total(self, weights: Vector) -> Vector:
        return ((weights.T @ self.values)[:, None] @ self.bases).ravel()

    def moment(self, weights: Vector) -> Matrix:
        return self.bases.mT @ self._moments_by_arm(weights) @ self.bases

    def forms(self, matrix: Matrix) -> Matrix:
        return self.bases @ matrix @ self.bases.mT


def as_features(features: Features | ArrayLike, name: str) -> Features:
    """Check a (contexts, arms, d) array, in which an arm that a context lacks is masked."""
    if isinstance(features, Features):
        return features
    try:
        array: np.ma.MaskedArray[Any, Any] = np.ma.asarray(features, dtype=float)
    except (TypeError, ValueError):
        raise ArmwiseError(
            f"{name} must be an array of numbers, shaped (contexts, arms, d). "
            "Where a context lacks an arm, mask that arm with numpy.ma."
        ) from None
    if array.ndim != 3 or 0 in array.shape[1:]:
        raise ArmwiseError(f"{name} must be shaped (contexts, arms, d), not {array.shape}.")
    values, available = np.ascontiguousarray(array.data), np.ones(array.shape[:2], dtype=bool)
    if np.ma.is_masked(array):
        available &= ~np.ma.getmaskarray(array).any(axis=2)
        values = np.where(available[:, :, None], values, 0.0)
    if not np.isfinite(values).all():
        context, arm, _ = np.argwhere(~np.isfinite(values))[0]
        raise ArmwiseError(
            f"{name} has NaN or infinity at context {context}, arm {arm}. "
            "Fill it in, or mask the arm with numpy.ma if that context lacks it."
        )
    if not available.any(axis=1).all():
        context = np.argmin(available.any(axis=1))
        raise ArmwiseError(f"{name} has every arm masked at context {context}. Leave that context out.")
    return Dense(values, available)


def equal_shares(available: Mask) -> Matrix:
    """(people, arms): equal randomisation among the arms open to each person."""
    shares: Vector = available / available.sum(axis=1, keepdims=True)
    return shares


def normalised(odds: Matrix) -> Matrix:
    """Each row scaled to sum to 1. A row of zeros stays so."""
    shares: Matrix = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-300)
    return shares
