"""A basis in which the pool's second moment under equal randomisation is the identity.

In it a unit ridge weighs as one participant, and units, labels, column order and duplicated columns change
nothing. Directions that nobody has are left out.
"""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.features import Dense, Features, PerArm, Product, equal_shares
from armwise.core.arrays import Matrix, Vector
from armwise.core.threads import one_thread
from armwise.optimal import span

# How much `others` count beside the pool. They only keep directions that the pool lacks in the basis.
OTHERS = 1e-4


@dataclass(frozen=True, eq=False)
class Whitening:
    """`basis` is (d, rank), or (arms, p, rank) when every arm turns out to have coefficients of its own."""

    basis: Matrix

    def __call__(self, features: Features) -> Features:
        if self.basis.ndim == 3:
            return PerArm(features.values, features.available, self.basis)
        if isinstance(features, Product):
            return Product(features.values, features.available, features.loadings @ self.basis)
        return Dense(features.values @ self.basis, features.available)


@one_thread()
def whiten(pool: Features, others: Features | None = None) -> Whitening:
    """Whiten by `pool`, in a basis that also spans `others`."""
    values, weights = pool.values, equal_shares(pool.available) / len(pool)
    if others is not None and len(others):
        values = np.concatenate([values, others.values])
        weights = np.concatenate([weights, equal_shares(others.available) * OTHERS / len(others)])
    if not isinstance(pool, Product):
        return Whitening(span((values * np.sqrt(weights)[:, :, None]).reshape(-1, pool.dimension)).basis)
    roots = _roots(values, weights)
    joint = span((roots @ pool.loadings).reshape(-1, pool.dimension))
    own = [span(root) for root in roots]
    if joint.rank < sum(arm.rank for arm in own):
        return Whitening(joint.basis)
    width = max(arm.rank for arm in own)
    return Whitening(np.array([np.pad(arm.basis, [(0, 0), (0, width - arm.rank)]) for arm in own]))


def _roots(values: Matrix, weights: Vector) -> Matrix:
    """For each arm, a triangle R with RᵀR the weighted second moment of the people's values."""
    roots: dict[bytes, Matrix] = {}
    for column in weights.T:
        if column.tobytes() not in roots:
            roots[column.tobytes()] = np.asarray(np.linalg.qr(values * np.sqrt(column)[:, None], mode="r"))
    return np.array([roots[column.tobytes()] for column in weights.T])
