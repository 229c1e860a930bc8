"""How uncertain predictions are, given some information: u(s; Σ) and its mean ū in Jörke et al., Eq. 2."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, as_features
from armwise.core.arrays import Matrix, Vector, as_matrix, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal import information, whitener


@dataclass(frozen=True, eq=False)
class Information:
    """Σ = matrix − lostᵀ·lost, with `matrix` laid out as `Features.moment` returns it.

    `lost` (rows, d) is what goes into estimating nuisance shifts. It is kept apart because it couples the
    arms.
    """

    matrix: Matrix
    lost: Matrix | None = None

    @classmethod
    def ridge(cls, features: Features, ridge: float = 1.0) -> "Information":
        nothing = features.take(slice(0)).moment(np.empty((0, features.arms)))
        return cls(nothing + as_positive(ridge, "ridge") * np.eye(nothing.shape[-1]))

    def plus(self, moment: Matrix) -> "Information":
        return Information(self.matrix + moment, self.lost)

    def variances(self, features: Features) -> Matrix:
        """(people, arms): φᵀΣ⁻¹φ, and 0 for an arm that is not available."""
        return np.maximum(features.quadratic(self.inverse), 0.0) * features.available

    def uncertainties(self, features: Features) -> Vector:
        """(people,): the least certain arm's ‖φ‖ in the norm of Σ⁻¹."""
        largest: Vector = self.variances(features).max(axis=1)
        return np.sqrt(largest)

    @cached_property
    def inverse(self) -> Matrix:
        """Σ⁻¹, or its diagonal blocks."""
        if self.lost is None:
            return self._plain_inverse
        return self._plain_inverse + self._coupling @ self._coupling.mT

    def sandwich(self, moment: Matrix) -> Matrix:
        """Σ⁻¹·moment·Σ⁻¹, or its diagonal blocks."""
        half = self._plain_inverse @ moment
        plain = half @ self._plain_inverse
        if self.lost is None:
            return plain
        coupling, rank = self._coupling, len(self.lost)
        inner = coupling.reshape(-1, rank).T @ (moment @ coupling).reshape(-1, rank)
        cross = (half @ coupling + coupling @ inner / 2) @ coupling.mT
        return plain + cross + cross.mT

    def errors(self, normals: Matrix) -> Matrix:
        """(d, draws) with covariance Σ⁻¹, from standard normals of shape (d + the rows of `lost`, draws)."""
        rows, draws = self.matrix.shape[:-1], normals.shape[1]
        own, shared = np.split(normals, [np.prod(rows)])
        errors = self._root @ own.reshape(*rows, draws)
        return (errors if self.lost is None else errors + self._coupling @ shared).reshape(-1, draws)

    @cached_property
    def _root(self) -> Matrix:
        return whitener(self.matrix) if self.matrix.ndim == 2 else np.array([*map(whitener, self.matrix)])

    @cached_property
    def _plain_inverse(self) -> Matrix:
        return self._root @ self._root.mT

    @cached_property
    def _coupling(self) -> Matrix:
        """V with Σ⁻¹ = matrix⁻¹ + VVᵀ (Woodbury), split into the same blocks."""
        assert self.lost is not None
        rank = len(self.lost)
        solved = self._plain_inverse @ self.lost.T.reshape(*self.matrix.shape[:-1], rank)
        return solved @ whitener(np.eye(rank) - self.lost @ solved.reshape(-1, rank))


@one_thread()
def mean_uncertainty(features: Features | ArrayLike, information: ArrayLike) -> float:
    """Average, over contexts, of the least certain arm's ‖φ‖ in the inverse information norm (ū)."""
    contexts = as_features(features, "features")
    matrix = as_matrix(information, "information", columns=contexts.dimension)
    if not len(contexts) or len(matrix) != contexts.dimension or np.linalg.eigvalsh(matrix)[0] <= 0:
        raise ArmwiseError(
            "ū needs at least one context, and information that is a positive definite (d, d)."
        )
    return float(Information(matrix).uncertainties(contexts).mean())


def starting_information(features: Features, ridge: float, pilot: ArrayLike | None) -> Information:
    """λI plus the information in a pilot's (rows, d) observed features: Σ_init."""
    start = Information.ridge(features, ridge)
    if pilot is None or (isinstance(pilot, list) and not pilot):
        return start
    if start.matrix.ndim == 3:
        raise ArmwiseError("A pilot given as rows needs features that have not been whitened arm by arm.")
    return start.plus(information(as_matrix(pilot, "pilot", columns=features.dimension, empty=True)))
