"""The prior covariance of the latent values: main effects, all interactions, and a nugget.

k(x, x′) = 1 + Σ a_f·e_f + b·Π(1 − w_f + w_f·e_f) + c·[x = x′], where e_f in [0, 1] is the correlation of two
settings of factor f. A context adds its main effect, and multiplies all the rest by 1 − w + w·e, so that w is
the share of the effects that does not carry over. The outcomes seen so far span about one latent unit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from armwise.bestarm.screen.model.points import Axis, Points
from armwise.core.arrays import Indices, Mask, Matrix, Vector

LEVEL_VARIANCE = 1.0  # of the mean of all items
MOST_KEPT = 2**20  # correlations among the results that are kept for the derivatives

# Normal priors, as (mean, sd), on the log of a variance or length and on the logit of a weight.
MAINS = np.log(0.08), 0.9  # of all the factors together
PRODUCT = np.log(0.08), 1.0
SMOOTH_PRODUCT = np.log(0.08), 1.8
NUGGET = np.log(0.003), 1.2
SMOOTH_NUGGET = np.log(1e-6), 1.2  # on a continuum, what a point has of its own cannot be told from noise
SHIFT = np.log(0.0002), 2.0
LENGTH = np.log(0.8), 0.6
RANGE_LENGTH, SHARED_LENGTH = (np.log(0.45), 0.45), 0.6
SMOOTHNESS = np.log(2.0), 1.8
DESCRIBED_JUMP = np.log(0.7), 0.7
CONTEXT_MAIN = {"context": (np.log(0.03), 1.0), "source": (np.log(0.001), 2.0)}
CONTEXT_WEIGHT = {"context": (-0.8, 1.5), "source": (-2.5, 2.0)}
# The most that a factor's prior weight is, and the most that all of them sum to.
WEIGHTS = 0.4, 1.4
RANGE_WEIGHTS = 0.8, 4.0
WEIGHT_SD = 0.6
HEREDITY = 0.9, 0.7
# The sparsity is this times the log of a quarter of the factors. It widens the doubt about each range's
# relevance; and in proportion a relevant range is shorter, and the usual one so many sds less relevant.
SPARSITY, SHORTENING, IRRELEVANCE = 1.2, 0.2, 0.4


class Table(NamedTuple):
    """A factor's correlations with some points, their derivatives by the log length and jump, and rows."""

    correlations: Matrix
    slopes: list[Matrix]
    rows: Indices | slice


class Kernel:
    """Its `parameters` are log a, logit w, and the logs of the lengths, jumps, b, c and a sheet's variance.

    A factor's jump is a further distance between any two of its levels, at right angles to their places.
    """

    def __init__(self, axes: list[Axis], parameters: Vector) -> None:
        count, values = len(axes), np.exp(parameters).tolist()
        self.axes, self.mains, self.weights = axes, values[:count], expit(parameters[count : 2 * count])
        self.places = _places(axes)
        self.scales = {f: [values[place] for place in places] for f, places in self.places.items()}
        self.product, self.nugget, self.shift = values[-3:]
        self.variance = LEVEL_VARIANCE + sum(self.mains) + self.product + self.nugget
        self._contexts = [f for f, axis in enumerate(axes) if axis.contextual]
        self._factors = [f for f, axis in enumerate(axes) if not axis.contextual]
        self._kept: tuple[Points, list[Table]] | None = None

    def __call__(self, points: Points, others: Points) -> Matrix:
        total, product = self._effects(points, others)
        total += product
        for f in self._contexts:
            total *= 1 - self.weights[f] * self._differ(f, points, others)
        for f in self._contexts:
            total += self.mains[f] * ~self._differ(f, points, others)
        total += LEVEL_VARIANCE
        return total

    def keeping(self, points: Points) -> "Kernel":
        """Compute once what the covariance of these points and its derivatives share."""
        if len(points) ** 2 * len(self.axes) <= MOST_KEPT:
            self._kept = points, [self._table(f, points, points, True) for f in range(len(self.axes))]
        return self

    def derivatives(self, points: Points, sheets: Indices) -> Iterator[tuple[int, Matrix]]:
        """Each parameter's position, and a term of the derivative by it of these runs' covariance."""
        count = len(self.axes)
        total, product = self._effects(points, points)
        shared: Matrix | None = None
        for f in self._contexts:
            shared = (1 - self.weights[f] * self._differ(f, points, points)) * (
                1 if shared is None else shared
            )
        for f in self._contexts:
            differ, weight = self._differ(f, points, points), self.weights[f]
            yield f, self.mains[f] * ~differ
            yield count + f, -weight * differ * (total + product) * shared
        for position, derivative in self._effect_derivatives(points, product):
            yield position, derivative if shared is None else derivative * shared
        yield -1, self.shift * (sheets[:, None] == sheets)

    def _effect_derivatives(self, points: Points, product: Matrix) -> Iterator[tuple[int, Matrix]]:
        for f in self._factors:
            correlations, slopes, rows = self._table(f, points, points, True)
            main, weight = self.mains[f], self.weights[f]
            share = product * (weight / (1 - weight + weight * correlations))[rows]
            yield f, (main * correlations)[rows]
            yield len(self.axes) + f, share * ((1 - weight) * (correlations - 1))[rows]
            for position, slope in zip(self.places.get(f, ()), slopes, strict=True):
                yield position, (main + share) * slope[rows]
        yield -3, product
        yield -2, self.nugget * (points.ids[:, None] == points.ids)

    def _effects(self, points: Points, others: Points) -> tuple[Matrix, Matrix]:
        """The main effects with the nugget, and the interactions."""
        total = self.nugget * (points.ids[:, None] == others.ids)
        product = np.full(total.shape, self.product)
        for f in self._factors:
            correlations, _, rows = self._table(f, points, others, False)
            total += (self.mains[f] * correlations)[rows]
            term = self.weights[f] * correlations
            term += 1 - self.weights[f]
            product *= term[rows]
        return total, product

    def _differ(self, f: int, points: Points, others: Points) -> Mask:
        return np.asarray(points.coordinates[:, f, None] != others.coordinates[:, f])

    def _table(self, f: int, points: Points, others: Points, slopes: bool) -> Table:
        if self._kept and self._kept[0] is points is others:
            return self._kept[1][f]
        axis, theirs = self.axes[f], others.coordinates[:, f]
        own, rows = axis.distinct(points.coordinates[:, f])
        if not axis.metric:
            return Table((own[:, None] == theirs).astype(float), [], rows)
        if axis.kind == "range":
            return _hyperbolic(own, theirs, self.scales[f][0], self.scales[f][1], slopes)
        length, jump = self.scales[f]  # Matérn 3/2
        along, across = (
            3 * (axis.distances(own, theirs) / length) ** 2,
            3 * jump**2 * (own[:, None] != theirs),
        )
        scaled = np.sqrt(along + across)
        decay = np.exp(-scaled)
        return Table((1 + scaled) * decay, [along * decay, -across * decay] if slopes else [], rows)


def _hyperbolic(own: Vector, theirs: Vector, length: float, smoothness: float, slopes: bool) -> Table:
    """exp(s − √(s² + (s + 1)·d²/l²)), which runs from the exponential kernel to the Gaussian as s grows.

    It is the characteristic function of a normal-inverse-Gaussian distribution, and so a correlation.
    """
    stretch = np.sqrt(smoothness + 1) / length
    squares = np.square(stretch * own[:, None] - stretch * theirs)
    root = np.sqrt(squares + smoothness**2)
    correlations = np.exp(smoothness - root)
    if not slopes:
        return Table(correlations, [], slice(None))
    ratio = correlations / root
    by_length = ratio * squares
    by_smoothness = smoothness * (correlations - smoothness * ratio - by_length / (2 * smoothness + 2))
    return Table(correlations, [by_length, by_smoothness], slice(None))


def kernel_prior(axes: list[Axis]) -> tuple[Vector, Matrix]:
    """Mean and covariance of the normal prior on a kernel's parameters."""
    places, own = _places(axes), np.array([not axis.contextual for axis in axes])
    count, size = max(own.sum(), 1), 1 + max(map(max, places.values()), default=2 * len(axes) - 1) + 3
    priors = np.empty((size, 2))
    # Each column of `shared` is a standard normal that moves several parameters together.
    shared = np.zeros((size, len(axes) + 2))
    scale, lengths = shared[:, -1], shared[:, -2]
    sparsity = SPARSITY * np.log(max(count / 4, 1))
    for f, axis in enumerate(axes):
        pair = [f, len(axes) + f]
        if axis.contextual:
            priors[pair] = CONTEXT_MAIN[axis.kind], CONTEXT_WEIGHT[axis.kind]
            continue
        most, total = RANGE_WEIGHTS if axis.kind == "range" else WEIGHTS
        priors[pair] = (MAINS[0] - np.log(count), MAINS[1]), (logit(min(most, total / count)), WEIGHT_SD)
        # The variances share a scale, and a factor with a large main effect tends to interact.
        scale[f], shared[pair, f] = 0.9, HEREDITY
        if axis.kind == "range":
            priors[places[f]], lengths[places[f][0]] = (RANGE_LENGTH, SMOOTHNESS), SHARED_LENGTH
            # The more ranges there are, the likelier it is that most of them hardly matter.
            shared[pair, f] *= 1 + sparsity
            shared[places[f][0], f] = -SHORTENING * sparsity
            priors[[*pair, places[f][0]], 0] -= IRRELEVANCE * sparsity * shared[[*pair, places[f][0]], f]
        elif axis.metric:
            # Descriptors never tell all, and a few numbers may really be labels.
            labels = np.log(min(0.15, 3 / axis.factor.count)), 1.2
            priors[places[f]] = LENGTH, DESCRIBED_JUMP if axis.kind == "described" else labels
    smooth = any(axis.factor.continuous for axis in axes)
    priors[-3:] = (SMOOTH_PRODUCT, SMOOTH_NUGGET, SHIFT) if smooth else (PRODUCT, NUGGET, SHIFT)
    scale[-3:-1] = 0.9, 0.7
    return priors[:, 0], np.diag(priors[:, 1] ** 2) + shared @ shared.T


def _places(axes: list[Axis]) -> dict[int, list[int]]:
    """Where among the parameters each metric axis has its length, and its jump or the smoothness."""
    ranges = [f for f, axis in enumerate(axes) if axis.kind == "range"]
    others = [f for f, axis in enumerate(axes) if axis.metric and axis.kind != "range"]
    start = 2 * (len(axes) + len(others))
    places = {f: [2 * (len(axes) + i), 2 * (len(axes) + i) + 1] for i, f in enumerate(others)}
    return places | {f: [start + i, start + len(ranges)] for i, f in enumerate(ranges)}
