"""The poster's click-through experiment, on a user's log or a stand-in for Yahoo's, which is not public."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.simulation.papers.instances import Instance

# The authors' choices: the ridge of the fit, and how far every other item must trail the best.
_RIDGE = 0.01
_LEAST_GAP = 0.01


@dataclass(frozen=True)
class ClickModel:
    """A linear model of click rates: θ, the features of the best item, and those of its possible rivals."""

    theta: Vector
    best: Vector
    rivals: Matrix

    @classmethod
    def of(cls, features: Matrix, theta: Vector) -> Self:
        """Keep the distinct rows whose modelled rate is a probability."""
        rows = np.unique(features, axis=0)
        rates = rows @ theta
        possible = (rates > 0) & (rates < 1)
        rivals = possible & (rates < rates.max(where=possible, initial=0) - _LEAST_GAP)
        if not rivals.any():
            raise ArmwiseError(
                f"No two rows of the click log differ by {_LEAST_GAP} in their fitted click rate, so there "
                "is nothing to search for. Give --features that bear on clicks."
            )
        return cls(theta, rows[np.where(possible, rates, 0).argmax()], rows[rivals])

    @classmethod
    def fit(cls, features: Matrix, clicks: Vector) -> Self:
        """Ridge regression of 0/1 clicks on features, one row per impression."""
        gram = features.T @ features + _RIDGE * np.eye(features.shape[1])
        return cls.of(features, np.linalg.solve(gram, clicks @ features).astype(float))

    @classmethod
    def stand_in(cls) -> Self:
        """Made-up pairs of a reader and an article, each a mix of six kinds, with rates from 1% to 12%."""
        rng = np.random.default_rng(0)
        readers, articles = rng.dirichlet(np.full(6, 0.3), (2, 2000))
        pairs = (readers[:, :, None] * articles[:, None, :]).reshape(-1, 36)
        return cls.of(pairs, rng.uniform(0.01, 0.12, 36))

    def instance(self, n: int, rng: np.random.Generator) -> Instance:
        """The best item and n − 1 rivals drawn at random."""
        items = np.vstack([self.best, rng.choice(self.rivals, n - 1, replace=False)])
        return Instance(items, items, self.theta, "binary")
