"""Plain arms: every item has a mean of its own and is measured directly. Work is linear in the items."""

from collections.abc import Callable

import numpy as np

from armwise.bestarm.race.geometry import Contrasts
from armwise.bestarm.race.posterior import Belief, shrink
from armwise.core.arrays import Indices, Mask, Matrix, Vector


class Arms:
    """The `Geometry` of an A/B/n test."""

    def __init__(self, size: int) -> None:
        self.drift = True
        self.direct = np.arange(size)
        self.size = self.rank = size

    def believe(self, means: Vector, precisions: Vector) -> Belief:
        seen = precisions > 0
        centre = 0.0
        if seen.any():
            weights = 1 / (1 / precisions[seen] + 1 / precisions[seen].mean())
            centre = weights @ means[seen] / weights.sum()
        effects, variances = shrink((means - centre) * precisions, precisions, outliers=True)
        return self._independent(centre + effects, variances)

    def fit(self, means: Vector, precisions: Vector, origin: int | None = None) -> Belief:
        variances = np.divide(1, precisions, out=np.full(self.size, np.inf), where=precisions > 0)
        return self._independent(means, variances)

    def _independent(self, values: Vector, variances: Vector) -> Belief:
        return Belief(values, variances, np.empty((self.size, 0)), values, variances)

    def rivals(self, belief: Belief, items: Indices, ranking: Indices) -> Indices:
        # One rival for all, so that its runs serve every bet and it is on every sheet.
        rivals: Indices = np.where(items == ranking[0], ranking[1], ranking[0])
        return rivals

    def survey(self, items: Indices, costs: Vector, usable: Mask, runs: int) -> Vector:
        counts = np.zeros(self.size)
        counts[items] = runs / len(items)
        return counts

    def design(
        self,
        items: Indices,
        rivals: Indices,
        precisions: Vector,
        variances: Vector,
        costs: Vector,
        usable: Mask,
        resize: Callable[[float], float],
    ) -> Vector:
        runs = np.zeros(self.size)
        for rival in set(rivals.tolist()):
            own, allowed = items[rivals == rival], 1 / precisions[rivals == rival]
            share = _rival_share(allowed, variances[own] * costs[own], variances[rival] * costs[rival])
            runs[own] = np.maximum(runs[own], variances[own] / (allowed - share))
            runs[rival] = max(runs[rival], variances[rival] / share)
        total = float(runs.sum())
        return runs * (resize(total) / total)

    def contrasts(self, items: Indices, rivals: Indices, probes: Indices, precisions: Matrix) -> Contrasts:
        """Compare each pair within the sheets that hold both, and weigh the sheets by their precision."""
        pairs = np.column_stack([rivals, items])
        columns = np.minimum(np.searchsorted(probes, pairs), len(probes) - 1)
        both = precisions[:, columns] * (probes[columns] == pairs)
        weights = both.prod(2) / np.maximum(both.sum(2), 1e-300)
        weights /= np.maximum(weights.sum(0), 1e-300)
        return Contrasts(weights[:, :, None] * np.array([1.0, -1.0]), columns)


def _rival_share(allowed: Vector, prices: Vector, rival_price: float) -> float:
    """The variance u to leave in the shared rival's mean: it minimises p₀/u + Σ pᵢ/(allowedᵢ − u)."""
    smallest = allowed.min()
    odds = 1.0
    for _ in range(4):
        # At the optimum, u / (smallest − u) equals the expression below, which varies little with u.
        share = smallest * odds / (1 + odds)
        odds = np.sqrt(rival_price / (prices @ ((smallest - share) / (allowed - share)) ** 2))
    return float(smallest * odds / (1 + odds))
