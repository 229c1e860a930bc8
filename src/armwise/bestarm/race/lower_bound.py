"""How few measurements any method could get by with (the lower bound of Fiez et al.)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Matrix, Vector, as_fraction, as_matrix, as_vector
from armwise.core.errors import ArmwiseError
from armwise.optimal import solve


@dataclass(frozen=True)
class Hardness:
    """ρ*, with the noise variance folded in, and the share of measurements per probe that attains it."""

    rho: float
    weights: Vector

    def lower_bound(self, delta: float = 0.05) -> float:
        """2ρ*·kl(δ, 1 − δ): no method that errs at most δ of the time takes fewer measurements on average.

        This is a theorem for Gaussian noise, and its normal approximation for 0/1 outcomes.
        """
        delta = as_fraction(delta, "delta")
        return float(2 * self.rho * max(1 - 2 * delta, 0) * np.log((1 - delta) / delta))


def hardness(
    items: ArrayLike,
    theta: ArrayLike,
    probes: ArrayLike | None = None,
    noise: float | Literal["binary"] = 1.0,
    tol: float = 1e-4,
) -> Hardness:
    """Minimise, over designs, the largest variance of a gap to the best item relative to that gap squared."""
    items = as_matrix(items, "items")
    probes = items if probes is None else as_matrix(probes, "probes", items.shape[1])
    theta = as_vector(theta, "theta", items.shape[1])
    design = solve(probes / _sds(probes @ theta, noise)[:, None], "G", gap_targets(items, theta), tol)
    return Hardness(design.value, design.weights)


def gap_targets(items: Matrix, theta: Vector) -> Matrix:
    """Each item's difference from the best, divided by its gap. The best item and its copies give zeros."""
    best = int((items @ theta).argmax())
    differences = items[best] - items
    gaps = np.where(differences.any(axis=1), differences @ theta, 1.0)
    if gaps.min() <= 0:
        raise ArmwiseError(
            f"Items {best} and {gaps.argmin()} tie for best under this theta, so no number of measurements "
            "separates them. Give a theta with one best item."
        )
    targets: Matrix = differences / gaps[:, None]
    return targets


def _sds(means: Vector, noise: float | Literal["binary"]) -> Vector:
    if noise == "binary":
        if not np.all((means > 0) & (means < 1)):
            raise ArmwiseError('With noise="binary", theta must give each probe a rate between 0 and 1.')
        return np.sqrt(means * (1 - means))
    if isinstance(noise, str) or not 0 < noise < np.inf:
        raise ArmwiseError(f'noise is {noise!r}. Give a positive standard deviation, or "binary".')
    return np.full(len(means), float(noise))
