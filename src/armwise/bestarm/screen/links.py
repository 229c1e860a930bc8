"""How an item's latent value shows in its outcomes.

Effects that add on some hidden scale seldom add on the measured one: yields stop at 0 and level off near 100,
and fitness multiplies. So the Gaussian process lives on a latent scale, and a link leads to the outcome.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

from armwise.bestarm.screen.results import Results
from armwise.core.arrays import Matrix, Vector

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2
NO_CEILING = 100.0  # the outcomes span about one unit


class Tilted(NamedTuple):
    """A normal belief about each result's latent value, multiplied by that result's likelihood."""

    log_mass: Vector
    mean: Vector
    variance: Vector


class Curve:
    """A rising piecewise-linear link from a flat floor to a flat ceiling, with normal noise added after it.

    Its parameters are the floor; the log slopes near the floor and at the top, against 1 between; the log sd
    of the noise at the top; and roughly the log ratio of the floor's noise to that.
    """

    NOISE = slice(3, 4)  # the noise's place among the parameters

    def __init__(self, parameters: Vector, ceiling: float) -> None:
        floor, low, high, noise, quiet = parameters
        floor, self.ceiling = min(floor, 0.5, ceiling - 0.1), ceiling
        bends = floor + (1 - floor) * np.array([0, 0.1, 0.3, 0.65, 0.85])
        rising = np.count_nonzero(bends < ceiling - 1e-3)
        # Where outcomes still climb steeply at the top, higher peaks tend to hide; where they level off, not.
        self.peakiness = float(expit(4 * high + 2))
        self.heights = np.append(bends[:rising], ceiling)
        self.slopes = np.array([0, *np.exp([low, low / 2, 0, 0.3 * high, high])[:rising], 0])
        knots = np.cumsum([0, *(np.diff(self.heights) / self.slopes[1:-1])])
        # The curve passes through (0, bends[2]) whatever its shape, which keeps the parameters apart.
        self.knots = knots - (1 - floor) * (0.1 * np.exp(-low) + 0.2 * np.exp(-low / 2))
        self.edges = np.array([-1e6, *self.knots, 1e6])
        self.intercepts = np.array([floor, *(self.heights - self.slopes[1:] * self.knots)])
        middles = np.array([0, 0.05, 0.2, 0.47, 0.75, 1, 1])[: rising + 2]
        # The square puts noise in proportion to the outcome, a ratio of 0, within the prior's reach.
        ratio = np.exp(quiet - 1.5 * min(quiet, 0) ** 2)
        self.noises = 1e-6 + (np.exp(noise) * (middles + (1 - middles) * ratio)) ** 2

    @staticmethod
    def prior(results: Results) -> tuple[Vector, Vector]:
        """Means and sds of the parameters' normal priors."""
        floor = min(np.quantile(results.means, 0.15), 0.06)
        # A guess at the noise, which gives way to the replicates' own as they grow in number.
        freedom = results.freedom.sum()
        guess = np.log(0.07**2 * np.median(results.counts))
        seen = np.log(1e-5 + results.squares.sum() / max(freedom, 1))
        noise = (10 * guess + freedom * seen) / (10 + freedom) / 2
        return np.array([floor, -0.4, -0.2, noise, -0.1]), np.array([0.15, 0.6, 0.8, 0.8, 0.6])

    def start(self, results: Results) -> tuple[Vector, Vector]:
        """Rough latent observations and their variances."""
        latent = np.interp(results.means, self.heights, self.knots)
        return latent, self.noises[-1] / results.counts + 0.02 * (results.means < self.heights[1])

    def outcome(self, latent: Matrix) -> Matrix:
        piece = np.searchsorted(self.knots, latent)
        return np.asarray(self.intercepts[piece] + self.slopes[piece] * latent)

    def expected(self, mean: Vector, variance: Vector) -> Vector:
        """The mean outcome of items whose latent values are normal."""
        sd = np.sqrt(variance)[:, None]
        z = (mean[:, None] - self.knots) / sd
        hinges = sd * (z * ndtr(z) + _density(z))
        return np.asarray(self.heights[0] + hinges @ np.diff(self.slopes))

    def noise(self, latent: float) -> tuple[float, float]:
        """The variance of one run at this latent value: in the outcome, and carried to the latent scale."""
        piece = np.clip(np.searchsorted(self.knots, latent), 1, len(self.knots) - 1)
        return self.noises[piece], self.noises[piece] / self.slopes[piece] ** 2

    def tilt(self, results: Results, mean: Vector, variance: Vector) -> Tilted:
        """Exact, since on each piece of the curve the product is a truncated normal."""
        mean, variance = mean[:, None], variance[:, None]
        noises = self.noises / results.counts[:, None]
        spread = noises + self.slopes**2 * variance
        miss = results.means[:, None] - self.intercepts - self.slopes * mean
        centre = mean + variance * self.slopes * miss / spread
        sd = np.sqrt(variance * noises / spread)
        log_mass, offset, narrowing = _truncated(
            (self.edges[:-1] - centre) / sd, (self.edges[1:] - centre) / sd
        )
        log_mass -= (miss**2 / spread + np.log(spread)) / 2
        log_mass -= (
            results.freedom[:, None] * np.log(self.noises) + results.squares[:, None] / self.noises
        ) / 2
        return _mix(log_mass, centre + sd * offset, sd**2 * narrowing)


class Probit:
    """Binary outcomes, with chance Φ(2·latent): the factor gives the kernel's priors a fitting scale."""

    STRETCH = 2.0
    ceiling, peakiness = NO_CEILING, 0.5
    NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(20)

    @staticmethod
    def prior(results: Results) -> tuple[Vector, Vector]:
        return np.empty(0), np.empty(0)

    def start(self, results: Results) -> tuple[Vector, Vector]:
        """Each result's own share on the latent scale: rare events are too far to reach from the middle."""
        share = (results.counts * results.means + 0.5) / (results.counts + 1)
        z = ndtri(share)
        variance = share * (1 - share) / results.counts / _density(z) ** 2
        return (z + (results.means - share) / _density(z)) / self.STRETCH, variance / self.STRETCH**2

    def outcome(self, latent: Matrix) -> Matrix:
        return np.asarray(ndtr(self.STRETCH * latent))

    def expected(self, mean: Vector, variance: Vector) -> Vector:
        return self.outcome(mean / np.sqrt(1 + self.STRETCH**2 * variance))

    def noise(self, latent: float) -> tuple[float, float]:
        z = np.clip(self.STRETCH * latent, -6, 6)
        variance = float(ndtr(z) * ndtr(-z))
        return variance, float(variance / (self.STRETCH * _density(z)) ** 2)

    def tilt(self, results: Results, mean: Vector, variance: Vector) -> Tilted:
        """By Gauss–Hermite quadrature around the mode, which Newton's method finds."""
        wins, losses = results.counts * results.means, results.counts * (1 - results.means)
        own, doubt = self.start(results)
        mode = self.STRETCH * (mean + (own - mean) * variance / (variance + doubt))
        mean, variance = self.STRETCH * mean, self.STRETCH**2 * variance
        for _ in range(8):
            up, down = (np.exp(-(z**2) / 2 - _LOG_ROOT_TAU - log_ndtr(z)) for z in (mode, -mode))
            precision = 1 / variance + wins * up * (up + mode) + losses * down * (down - mode)
            mode = mode + (wins * up - losses * down - (mode - mean) / variance) / precision
        z = mode[:, None] + self.NODES / np.sqrt(precision)[:, None]
        log_mass = wins[:, None] * log_ndtr(z) + losses[:, None] * log_ndtr(-z)
        log_mass += np.log(self.WEIGHTS) + (self.NODES**2 - (z - mean[:, None]) ** 2 / variance[:, None]) / 2
        return _mix(log_mass - np.log(precision * variance)[:, None] / 2, z / self.STRETCH, np.zeros_like(z))


Link = Curve | Probit


def _density(z: Matrix) -> Matrix:
    return np.asarray(np.exp(-(z**2) / 2 - _LOG_ROOT_TAU))


def _truncated(lower: Matrix, upper: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Log mass, mean and variance of a standard normal between bounds, accurate far into either tail."""
    side = np.where(lower + upper > 0, -1.0, 1.0)
    far, near = np.minimum(side * lower, side * upper), np.maximum(side * lower, side * upper)
    log_near = log_ndtr(near)
    log_mass = log_near + np.log(-np.expm1(np.minimum(log_ndtr(far) - log_near, -1e-12)))
    at_far, at_near = (np.exp(np.minimum(-(z**2) / 2 - _LOG_ROOT_TAU - log_mass, 30)) for z in (far, near))
    mean = at_far - at_near
    return log_mass, side * mean, np.clip(1 + far * at_far - near * at_near - mean**2, 1e-9, 1)


def _mix(log_mass: Matrix, means: Matrix, variances: Matrix) -> Tilted:
    peak = log_mass.max(axis=1, keepdims=True)
    shares = np.exp(log_mass - peak)
    total = shares.sum(axis=1)
    mean = (shares * means).sum(axis=1) / total
    variance = (shares * (variances + (means - mean[:, None]) ** 2)).sum(axis=1) / total
    return Tilted(peak[:, 0] + np.log(total), mean, variance)
