"""The prior covariance of the items' latent values: main effects, all interactions, and each item's quirk.

k(x, x′) = 1 + Σ a_f·e_f + b·Π(1 − w_f + w_f·e_f) + c·[x = x′], where e_f in [0, 1] is the likeness of two
levels of factor f. The latent scale is such that the outcomes seen so far span about one unit.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from armwise.bestarm.screen.points import Factor, Points
from armwise.optimal import Indices, Matrix, Vector

LEVEL_VARIANCE = 1.0  # of the mean of all items


class Kernel:
    """Its `parameters` are log a, logit w, and the logs of the lengths, b, c and a sheet's variance."""

    def __init__(self, factors: list[Factor], parameters: Vector) -> None:
        count = len(factors)
        self.factors = factors
        self.mains = np.exp(parameters[:count])
        self.weights = expit(parameters[count : 2 * count])
        self.lengths = dict(zip(_placed(factors), np.exp(parameters[2 * count : -3]), strict=True))
        self.product, self.quirk, self.shift = np.exp(parameters[-3:])
        self.variance = float(LEVEL_VARIANCE + self.mains.sum() + self.product + self.quirk)

    def __call__(self, points: Points, others: Points) -> Matrix:
        total = self.quirk * (points.ids[:, None] == others.ids) + LEVEL_VARIANCE
        product = np.full(total.shape, self.product)
        for f, (main, weight) in enumerate(zip(self.mains, self.weights, strict=True)):
            likeness, _, rows = self._likeness(f, points, others)
            total += (main * likeness)[rows]
            product *= (1 - weight + weight * likeness)[rows]
        total += product
        return np.asarray(total)

    def derivatives(self, points: Points, sheets: Indices) -> Iterator[tuple[int, Matrix]]:
        """Each parameter's position, and the derivative by it of the covariance of runs at these points."""
        count = len(self.factors)
        tables = [self._likeness(f, points, points) for f in range(count)]
        product = np.full((len(points), len(points)), self.product)
        for weight, (likeness, _, rows) in zip(self.weights, tables, strict=True):
            product *= (1 - weight + weight * likeness)[rows]
        length_positions = {f: 2 * count + i for i, f in enumerate(self.lengths)}
        for f, (likeness, slope, rows) in enumerate(tables):
            main, weight = self.mains[f], self.weights[f]
            share = weight / (1 - weight + weight * likeness)
            yield f, (main * likeness)[rows]
            yield count + f, product * (share * (1 - weight) * (likeness - 1))[rows]
            if f in length_positions:
                yield length_positions[f], (main * slope)[rows] + product * (share * slope)[rows]
        yield -3, product
        yield -2, self.quirk * (points.ids[:, None] == points.ids)
        yield -1, self.shift * (sheets[:, None] == sheets)

    def _likeness(self, f: int, points: Points, others: Points) -> tuple[Matrix, Matrix, Indices]:
        """e_f and its derivative by the log length, for each level among `points`; and each point's row."""
        factor, rows = self.factors[f], points.levels[:, f]
        levels = np.arange(len(factor.values))
        if len(levels) > len(points):
            levels, rows = np.unique(rows, return_inverse=True)
        distances = factor.distances(levels, others.levels[:, f])
        if f not in self.lengths:
            return 1 - distances, distances, rows
        # Matérn 3/2.
        scaled = distances * (np.sqrt(3) / self.lengths[f])
        decay = np.exp(-scaled)
        return (1 + scaled) * decay, scaled**2 * decay, rows


def kernel_prior(factors: list[Factor]) -> tuple[Vector, Matrix]:
    """Mean and covariance of the normal prior on a kernel's parameters."""
    count, placed = len(factors), len(_placed(factors))
    sizes = [count, count, placed, 1, 1, 1]
    weight = logit(min(0.4, 1.4 / count))
    mean = np.repeat([np.log(0.08 / count), weight, *np.log([0.8, 0.08, 0.003, 0.0002])], sizes)
    covariance = np.diag(np.repeat([0.9, 0.6, 0.6, 1.0, 1.2, 2.0], sizes) ** 2)
    # The variances share a scale, and a factor with a large main effect tends to interact.
    scale = np.repeat([0.9, 0, 0, 0.9, 0.7, 0], sizes)
    heredity = np.vstack([0.9 * np.eye(count), 0.7 * np.eye(count), np.zeros((placed + 3, count))])
    return mean, covariance + np.outer(scale, scale) + heredity @ heredity.T


def _placed(factors: list[Factor]) -> list[int]:
    return [f for f, factor in enumerate(factors) if factor.places is not None]
