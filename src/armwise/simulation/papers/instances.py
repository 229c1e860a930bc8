"""Searches whose truth is known: those of Fiez et al., and plain A/B/n tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armwise.core.arrays import Matrix, Vector

Noise = float | Literal["binary"]


class Moments(NamedTuple):
    """One sheet's sample moments per probe, NaN where there are too few measurements to have one."""

    means: Vector
    sds: Vector
    skews: Vector


@dataclass(frozen=True)
class Instance:
    """Items (n, d), probes (m, d) and the true θ. `noise` is a Gaussian sd, or "binary" for 0/1 outcomes."""

    items: Matrix
    probes: Matrix
    theta: Vector
    noise: Noise = 1.0

    @cached_property
    def values(self) -> Vector:
        """Each item's true mean."""
        return self.items @ self.theta

    @cached_property
    def best(self) -> int:
        """The row of the best item."""
        return int(self.values.argmax())

    def regret(self, item: int) -> float:
        """How far this item's true mean falls short of the best."""
        return float(self.values[self.best] - self.values[item])

    def measure(self, counts: ArrayLike, rng: np.random.Generator) -> Moments:
        """Draw a sheet's moments from their sampling distribution, at a cost that ignores the counts."""
        means = self.probes @ self.theta
        if self.noise == "binary":
            return binary_moments(means, counts, rng)
        return gaussian_moments(means, self.noise, counts, rng)


def gaussian_moments(
    means: Vector, sd: float | Vector, counts: ArrayLike, rng: np.random.Generator
) -> Moments:
    """Means and sds are exact in law. The skew, independent of both, is normal with its exact variance."""
    counts = np.asarray(counts)
    n = _at_least(counts, 1)
    sample_means = means + sd * rng.standard_normal(len(n)) / np.sqrt(n)
    n = _at_least(counts, 2)
    sds = sd * np.sqrt(rng.chisquare(np.maximum(counts - 1, 1)) / (n - 1))
    n = _at_least(counts, 3)
    skews = rng.standard_normal(len(n)) * np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return Moments(sample_means, sds, skews)


def binary_moments(rates: Vector, counts: ArrayLike, rng: np.random.Generator) -> Moments:
    """All three moments follow exactly from the number of successes."""
    counts = np.asarray(counts, dtype=np.int64)
    shares = rng.binomial(counts, np.clip(rates, 0, 1)) / _at_least(counts, 1)
    variances = shares * (1 - shares)
    n = _at_least(counts, 2)
    skews = (1 - 2 * shares) / np.sqrt(np.where(variances > 0, variances, np.nan))
    return Moments(shares, np.sqrt(variances * n / (n - 1)), skews)


def bounded_moments(
    means: Vector, sd: float, bounds: tuple[float, float], counts: ArrayLike, rng: np.random.Generator
) -> Moments:
    """As for Gaussian noise, but each sample mean is beta distributed, so that it stays within `bounds`."""
    low, width = bounds[0], bounds[1] - bounds[0]
    shares = np.clip((means - low) / width, 1e-9, 1 - 1e-9)
    n = np.maximum(counts, 1)
    concentration = n * np.maximum(shares * (1 - shares) * (width / sd) ** 2, 1.01) - 1
    drawn = low + width * rng.beta(shares * concentration, (1 - shares) * concentration)
    return gaussian_moments(means, sd, counts, rng)._replace(means=np.where(counts, drawn, np.nan))


def _at_least(counts: NDArray[np.int64], least: int) -> Vector:
    return np.where(counts >= least, counts, np.nan)


def benchmark(d: int = 10, omega: float = 0.01) -> Instance:
    """Unit vectors and a near copy of the best; only the second unit vector tells those two apart cheaply."""
    units = np.eye(d)
    items = np.vstack([units, np.cos(omega) * units[0] + np.sin(omega) * units[1]])
    return Instance(items, items, 2 * units[0])


def duplicate_arms(n: int, rng: np.random.Generator) -> Instance:
    """In the plane: the best at angle 0, one at 3π/4, and the rest at π/4 give or take 0.09."""
    return _in_the_plane(np.pi / 4 + rng.normal(0, 0.09, n - 2))


def many_arms(n: int, rng: np.random.Generator) -> Instance:
    """The variant of `duplicate_arms` in the authors' code, with the crowd uniform on [0.78, 0.88]."""
    return _in_the_plane(0.78 + rng.uniform(0, 0.1, n - 2))


def _in_the_plane(crowd: Vector) -> Instance:
    angles = np.r_[0, 3 * np.pi / 4, crowd]
    items = np.column_stack([np.cos(angles), np.sin(angles)])
    return Instance(items, items, items[0])


def sphere(n: int, rng: np.random.Generator, d: int = 9) -> Instance:
    """Items uniform on the unit sphere, with θ one of the closest pair."""
    items = rng.standard_normal((n, d))
    items /= np.linalg.norm(items, axis=1, keepdims=True)
    nearest = [(items[row + 1 :] @ items[row]).max() for row in range(n - 1)]
    return Instance(items, items, items[np.argmax(nearest)])


def transductive(d: int = 20, omega: float = 0.1) -> Instance:
    """Probes are unit vectors. Items are half of them, each with a near copy that cannot be measured."""
    units = np.eye(d)
    first, second = units[: d // 2], units[d // 2 : 2 * (d // 2)]
    return Instance(np.vstack([first, np.cos(omega) * first + np.sin(omega) * second]), units, units[0])


def plain_arms(means: Sequence[float] = (0.1,) + (0.0,) * 9, noise: Noise = 1.0) -> Instance:
    """An A/B/n test: each item has a mean of its own."""
    units = np.eye(len(means))
    return Instance(units, units, np.array(means, dtype=float), noise)


def click_rates() -> Instance:
    """Eight plain arms with 0/1 outcomes at rates from 5% down to 2%."""
    return plain_arms([0.05, 0.044, 0.04, 0.04, 0.035, 0.03, 0.03, 0.02], "binary")
