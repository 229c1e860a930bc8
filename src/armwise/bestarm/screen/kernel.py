"""The prior covariance of the items' latent values: main effects, all interactions, and each item's quirk.

k(x, x′) = 1 + Σ a_f·e_f + b·Π(1 − w_f + w_f·e_f) + c·[x = x′], where e_f in [0, 1] is the likeness of two
levels of factor f. The latent scale is such that the outcomes seen so far span about one unit.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from armwise.bestarm.screen.points import Factor, Points
from armwise.core.arrays import Indices, Matrix, Vector

LEVEL_VARIANCE = 1.0  # of the mean of all items


class Kernel:
    """Its `parameters` are log a, logit w, and the logs of the lengths, jumps, b, c and a sheet's variance.

    A factor's jump is a further distance between any two of its levels, at right angles to their places.
    """

    def __init__(self, factors: list[Factor], parameters: Vector) -> None:
        count = len(factors)
        self.factors = factors
        self.mains = np.exp(parameters[:count])
        self.weights = expit(parameters[count : 2 * count])
        self.lengths, self.jumps = (
            dict(zip(_placed(factors), part, strict=True))
            for part in np.split(np.exp(parameters[2 * count : -3]), 2)
        )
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
        for f, (likeness, slopes, rows) in enumerate(tables):
            main, weight = self.mains[f], self.weights[f]
            share = weight / (1 - weight + weight * likeness)
            yield f, (main * likeness)[rows]
            yield count + f, product * (share * (1 - weight) * (likeness - 1))[rows]
            for kind, slope in enumerate(slopes):
                position = length_positions[f] + kind * len(self.lengths)
                yield position, (main * slope)[rows] + product * (share * slope)[rows]
        yield -3, product
        yield -2, self.quirk * (points.ids[:, None] == points.ids)
        yield -1, self.shift * (sheets[:, None] == sheets)

    def _likeness(self, f: int, points: Points, others: Points) -> tuple[Matrix, list[Matrix], Indices]:
        """e_f and its derivatives by the log length and jump, for the levels of `points`; and their rows."""
        factor, rows = self.factors[f], points.levels[:, f]
        levels = np.arange(len(factor.values))
        if len(levels) > len(points):
            levels, rows = np.unique(rows, return_inverse=True)
        distances = factor.distances(levels, others.levels[:, f])
        if f not in self.lengths:
            return 1 - distances, [], rows
        # Matérn 3/2.
        along = 3 * (distances / self.lengths[f]) ** 2
        across = 3 * self.jumps[f] ** 2 * (levels[:, None] != others.levels[:, f])
        scaled = np.sqrt(along + across)
        decay = np.exp(-scaled)
        return (1 + scaled) * decay, [along * decay, -across * decay], rows


def kernel_prior(factors: list[Factor]) -> tuple[Vector, Matrix]:
    """Mean and covariance of the normal prior on a kernel's parameters."""
    count, placed = len(factors), len(_placed(factors))
    sizes = [count, count, 2 * placed, 1, 1, 1]
    weight = logit(min(0.4, 1.4 / count))
    mean = np.repeat([np.log(0.08 / count), weight, *np.log([0.8, 0.08, 0.003, 0.0002])], sizes)
    sds = np.repeat([0.9, 0.6, 0.6, 1.0, 1.2, 2.0], sizes)
    for position, f in enumerate(_placed(factors), 2 * count + placed):
        mean[position], sds[position] = _jump_prior(factors[f])
    # The variances share a scale, and a factor with a large main effect tends to interact.
    scale = np.repeat([0.9, 0, 0, 0.9, 0.7, 0], sizes)
    heredity = np.vstack([0.9 * np.eye(count), 0.7 * np.eye(count), np.zeros((2 * placed + 3, count))])
    return mean, np.diag(sds**2) + np.outer(scale, scale) + heredity @ heredity.T


def _jump_prior(factor: Factor) -> tuple[float, float]:
    """Mean and sd of the log jump. Descriptors never tell all, and a few numbers may really be labels."""
    return (np.log(0.7), 0.7) if factor.described else (np.log(min(0.15, 3 / len(factor.values))), 1.2)


def _placed(factors: list[Factor]) -> list[int]:
    return [f for f, factor in enumerate(factors) if factor.places is not None]
