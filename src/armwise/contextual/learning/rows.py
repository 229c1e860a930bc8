"""The rows that a learner sees: checked, and with nothing left optional but the clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Product
from armwise.contextual.inference.groups import ranks
from armwise.contextual.planning.setting import Held
from armwise.core.arrays import Indices, Mask, Matrix, Vector, as_matrix, as_vector
from armwise.core.errors import ArmwiseError


@dataclass(frozen=True, eq=False)
class Rows:
    """`covariates` says which covariate each column of `features.values` belongs to."""

    features: Product
    covariates: Indices
    arms: Indices
    outcomes: Vector
    waves: Indices
    clusters: Indices | None

    @classmethod
    def of(cls, held: Held, covariates: ArrayLike | None = None) -> Self:
        """All of `held`; an outcome that is missing stays NaN."""
        if not isinstance(held.features, Product):
            raise ArmwiseError(
                "Learning needs features made by Product.of or Product.per_arm. "
                "For a (contexts, arms, d) array use ridge_estimate and greedy_arms."
            )
        width = as_matrix(held.features.values, "features", empty=True).shape[1]
        codes = np.arange(width) if covariates is None else as_vector(covariates, "covariates", width)
        outcomes = np.full(len(held), np.nan) if held.outcomes is None else np.asarray(held.outcomes, float)
        if np.isinf(outcomes).any():
            raise ArmwiseError(
                f"outcomes[{np.isinf(outcomes).argmax()}] is infinite. Mark a missing one by NaN."
            )
        return cls(
            held.features,
            codes.astype(np.int64),
            np.asarray(held.arms, dtype=np.int64),
            outcomes,
            _ranks(np.zeros(len(held)) if held.waves is None else held.waves, "waves"),
            None if held.clusters is None else _ranks(held.clusters, "clusters"),
        )

    def __len__(self) -> int:
        return len(self.arms)

    @property
    def observed(self) -> Mask:
        return ~np.isnan(self.outcomes)

    @property
    def units(self) -> Indices:
        """A code for whatever is independent: each cluster, or else each person."""
        return np.arange(len(self)) if self.clusters is None else self.clusters

    @property
    def given(self) -> Matrix:
        """(people, arms): 1 at the arm that each person received."""
        return np.eye(self.features.arms)[self.arms]

    def received(self, table: Matrix) -> Vector:
        """Each person's entry of a (people, arms) table at the arm that they received."""
        return table[np.arange(len(self)), self.arms]

    def take(self, rows: Mask | Indices) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return type(self)(
            self.features.take(rows),
            self.covariates,
            self.arms[rows],
            self.outcomes[rows],
            self.waves[rows],
            None if self.clusters is None else ranks(self.clusters[rows]),
        )


def _ranks(codes: ArrayLike, name: str) -> Indices:
    return np.unique(as_vector(codes, name), return_inverse=True)[1]
