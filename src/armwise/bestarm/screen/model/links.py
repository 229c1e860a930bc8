"""How an item's latent value shows in its outcomes.

Effects that add on some hidden scale seldom add on the measured one: yields stop at 0 and level off near 100,
and fitness multiplies. So the Gaussian process lives on a latent scale, and a link leads to the outcome.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

from armwise.bestarm.screen.model.training import Training
from armwise.core.arrays import Matrix, Vector

NO_CEILING = 100.0  # the outcomes span about one unit
# The prior's guess at the sd of the noise, and the sd of its log.
NOISE, SMOOTH_NOISE = (0.07, 0.8), (0.03, 1.5)
LEAST_NOISE = 3e-4

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2
# Where the pieces begin and centre between the floor and 1, and how the two log slopes are spread over them.
_BENDS, _MIDDLES = np.array([0, 0.1, 0.3, 0.65, 0.85]), np.array([0, 0.05, 0.2, 0.47, 0.75, 1, 1])
_LOW_SHARES, _HIGH_SHARES = np.array([1, 0.5, 0, 0, 0]), np.array([0, 0, 0, 0.3, 1])


class Tilted(NamedTuple):
    """A normal distribution of each result's latent value, multiplied by that result's likelihood."""

    log_mass: Vector
    mean: Vector
    variance: Vector


class Curve:
    """A rising piecewise-linear link from a flat floor to a flat ceiling, with normal noise added after it.

    Its parameters are the floor; the log slopes near the floor and at the top, against 1 between; the log sd
    of the noise at the top; and roughly the log ratio of the floor's noise to that. If it is not `floored`,
    the lowest slope goes on for ever. A stack of parameters gives a stack of curves, which can only `tilt`.
    """

    NOISE = slice(3, 4)  # the noise's place among the parameters

    def __init__(self, parameters: Matrix, ceiling: float = NO_CEILING, floored: bool = True) -> None:
        floor, low, high, noise, quiet = (parameters[..., place, None] for place in range(5))
        floor, self.ceiling, self.floored = np.minimum(floor, min(0.5, ceiling - 0.1)), ceiling, floored
        bends = floor + (1 - floor) * _BENDS
        rising = np.count_nonzero(bends.reshape(-1, len(_BENDS))[0] < ceiling - 1e-3)
        self._top = high
        flat, slopes = np.zeros_like(floor), np.exp(low * _LOW_SHARES + high * _HIGH_SHARES)
        self.heights = _join(bends[..., :rising], flat + ceiling)
        self.slopes = _join(slopes[..., :1] * (not floored), slopes[..., :rising], flat)
        widths = (self.heights[..., 1:] - self.heights[..., :-1]) / slopes[..., :rising]
        # The curve passes through (0, bends[2]) whatever its shape, which keeps the parameters apart.
        start = (floor - 1) * (0.1 / slopes[..., :1] + 0.2 / slopes[..., 1:2])
        self.knots = _join(start, widths).cumsum(axis=-1)
        self.edges = _join(flat - 1e6, self.knots, flat + 1e6)
        self.intercepts = _join(floor, self.heights) - self.slopes * _join(start, self.knots)
        # The square puts noise in proportion to the outcome, a ratio of 0, within the prior's reach.
        ratio, middles = np.exp(quiet - 1.5 * np.minimum(quiet, 0) ** 2), _MIDDLES[: rising + 2]
        self.noises = LEAST_NOISE**2 + (np.exp(noise) * (middles + (1 - middles) * ratio)) ** 2

    @staticmethod
    def prior(results: Training, smooth: bool) -> tuple[Vector, Vector]:
        """Means and sds of the parameters' normal priors. On a `smooth` space the noise may well be nil."""
        floor = min(np.quantile(results.means, 0.15), 0.06)
        # A guess at the noise, which gives way to the replicates' own as they grow in number.
        freedom, (sd, doubt) = results.freedom.sum(), SMOOTH_NOISE if smooth else NOISE
        guess = np.log(sd**2 * np.median(results.counts))
        seen = np.log(1e-5 + results.squares.sum() / max(freedom, 1))
        noise = (10 * guess + freedom * seen) / (10 + freedom) / 2
        return np.array([floor, -0.4, -0.2, noise, -0.1]), np.array([0.15, 0.6, 0.8, doubt, 0.6])

    @property
    def steepness(self) -> float:
        """From 0 where outcomes level off at the top, as under a ceiling, to 1 where they still climb."""
        return float(expit(4 * self._top[0] + 2))

    def start(self, results: Training) -> tuple[Vector, Vector]:
        """Rough latent observations and their variances."""
        latent = np.interp(results.means, self.heights, self.knots)
        return latent, self.noises[-1] / results.counts + 0.02 * (results.means < self.heights[1])

    def outcome(self, latent: Matrix) -> Matrix:
        piece = np.searchsorted(self.knots, latent)
        return np.asarray(self.intercepts[piece] + self.slopes[piece] * latent)

    def latent(self, outcome: float) -> float:
        """The latent value at which the curve passes this outcome; infinite if it never does."""
        if outcome < self.heights[0] and not self.floored:
            return float((outcome - self.intercepts[0]) / self.slopes[0])
        return float(np.interp(outcome, self.heights, self.knots, left=-np.inf, right=np.inf))

    def expected(self, mean: Vector, variance: Vector) -> Vector:
        """The mean outcome of items whose latent values are normal."""
        sd = np.sqrt(variance)[:, None]
        z = (mean[:, None] - self.knots) / sd
        hinges = sd * (z * ndtr(z) + _density(z))
        return np.asarray(self.intercepts[0] + self.slopes[0] * mean + hinges @ np.diff(self.slopes))

    def noise(self, latent: float) -> tuple[float, float]:
        """The variance of one run at this latent value: in the outcome, and carried to the latent scale."""
        piece = np.clip(np.searchsorted(self.knots, latent), 1, len(self.knots) - 1)
        return self.noises[piece], self.noises[piece] / self.slopes[piece] ** 2

    def log_mass(self, results: Training, mean: Vector, variance: Vector, slides: Matrix) -> Matrix:
        """That of `tilt` alone, for each curve of a stack and its row of `slides`."""
        log_mass, centre, sd = self._pieces(results, mean, variance, slides)
        below = (
            ndtr((self.edges[..., None, :-1] - centre) / sd),
            ndtr((self.edges[..., None, 1:] - centre) / sd),
        )
        peak = log_mass.max(axis=-1, keepdims=True)
        masses = np.exp(log_mass - peak) * (below[1] - below[0])
        total = masses.sum(axis=-1)
        if total.min() > 1e-7:
            return np.asarray(peak[..., 0] + np.log(total))
        return self.tilt(results, mean, variance, slides).log_mass

    def tilt(self, results: Training, mean: Vector, variance: Vector, slides: Matrix) -> Tilted:
        """Exact, since on each piece of the curve the product is a truncated normal.

        Each result sees the curve slid along the diagonal by its entry in `slides`.
        """
        log_mass, centre, sd = self._pieces(results, mean, variance, slides)
        edges = self.edges[..., None, :]
        inside, offset, narrowing = _truncated(
            (edges[..., :-1] - centre) / sd, (edges[..., 1:] - centre) / sd
        )
        return _mix(log_mass + inside, centre + sd * offset + slides[..., None], sd**2 * narrowing)

    def _pieces(
        self, results: Training, mean: Vector, variance: Vector, slides: Matrix
    ) -> tuple[Matrix, Matrix, Matrix]:
        """The product's log mass, mean and sd if each piece of the curve went on for ever."""
        slopes, intercepts, noise = (
            part[..., None, :] for part in (self.slopes, self.intercepts, self.noises)
        )
        mean, variance = (mean - slides)[..., None], variance[:, None]
        noises = noise / results.counts[:, None]
        spread = noises + slopes**2 * variance
        miss = (results.means - slides)[..., None] - intercepts - slopes * mean
        replicates = results.freedom[:, None] * np.log(noise) + results.squares[:, None] / noise
        log_mass = -(miss**2 / spread + np.log(spread) + replicates) / 2
        return log_mass, mean + variance * slopes * miss / spread, np.sqrt(variance * noises / spread)


class Probit:
    """Binary outcomes, with chance Φ(stretch·latent): the stretch scales the kernel's priors."""

    ceiling, floored, steepness = NO_CEILING, True, 0.5
    NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(20)

    def __init__(self, stretch: float) -> None:
        self.stretch = stretch

    def start(self, results: Training) -> tuple[Vector, Vector]:
        """Each result's own share on the latent scale: rare events are too far to reach from the middle."""
        share = (results.counts * results.means + 0.5) / (results.counts + 1)
        z = ndtri(share)
        variance = share * (1 - share) / results.counts / _density(z) ** 2
        return (z + (results.means - share) / _density(z)) / self.stretch, variance / self.stretch**2

    def outcome(self, latent: Matrix) -> Matrix:
        return np.asarray(ndtr(self.stretch * latent))

    def latent(self, outcome: float) -> float:
        return float(ndtri(np.clip(outcome, 0, 1)) / self.stretch)

    def expected(self, mean: Vector, variance: Vector) -> Vector:
        return self.outcome(mean / np.sqrt(1 + self.stretch**2 * variance))

    def noise(self, latent: float) -> tuple[float, float]:
        z = np.clip(self.stretch * latent, -6, 6)
        variance = float(ndtr(z) * ndtr(-z))
        return variance, float(variance / (self.stretch * _density(z)) ** 2)

    def tilt(self, results: Training, mean: Vector, variance: Vector, slides: Vector) -> Tilted:
        """By Gauss–Hermite quadrature around the mode, which Newton's method finds.

        A chance cannot be added to, so a sheet's shift stays on the latent scale, and `slides` are all 0.
        """
        wins, losses = results.counts * results.means, results.counts * (1 - results.means)
        own, doubt = self.start(results)
        mode = self.stretch * (mean + (own - mean) * variance / (variance + doubt))
        mean, variance = self.stretch * mean, self.stretch**2 * variance
        for _ in range(8):
            up, down = (np.exp(-(z**2) / 2 - _LOG_ROOT_TAU - log_ndtr(z)) for z in (mode, -mode))
            precision = 1 / variance + wins * up * (up + mode) + losses * down * (down - mode)
            mode = mode + (wins * up - losses * down - (mode - mean) / variance) / precision
        z = mode[:, None] + self.NODES / np.sqrt(precision)[:, None]
        log_mass = wins[:, None] * log_ndtr(z) + losses[:, None] * log_ndtr(-z)
        log_mass += np.log(self.WEIGHTS) + (self.NODES**2 - (z - mean[:, None]) ** 2 / variance[:, None]) / 2
        log_mass -= np.log(precision * variance)[:, None] / 2 + _LOG_ROOT_TAU
        return _mix(log_mass, z / self.stretch, np.zeros_like(z))


Link = Curve | Probit


def _join(*parts: Matrix) -> Matrix:
    return np.concatenate(parts, axis=-1)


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
    peak = log_mass.max(axis=-1, keepdims=True)
    shares = np.exp(log_mass - peak)
    total = shares.sum(axis=-1)
    mean = (shares * means).sum(axis=-1) / total
    variance = (shares * (variances + (means - mean[..., None]) ** 2)).sum(axis=-1) / total
    return Tilted(peak[..., 0] + np.log(total), mean, variance)
