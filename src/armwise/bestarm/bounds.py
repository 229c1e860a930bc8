"""How few measurements any method could get by with, if θ is known (Fiez et al., lower bound)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armwise import optimal
from armwise.errors import ArmwiseError


@dataclass(frozen=True)
class Hardness:
    """ρ*, with the noise variance folded in, and the share of measurements per probe that attains it."""

    rho: float
    weights: NDArray[np.float64]

    def lower_bound(self, delta: float = 0.05) -> float:
        """2ρ*·kl(δ, 1 − δ): no method that errs at most δ of the time takes fewer measurements on average.

        This is exact for Gaussian noise. For 0/1 outcomes it is the normal approximation.
        """
        if not 0 < delta < 1:
            raise ArmwiseError(f"delta is {delta}. Give an error rate strictly between 0 and 1.")
        return float(2 * self.rho * max(1 - 2 * delta, 0) * np.log((1 - delta) / delta))


def hardness(
    items: ArrayLike,
    theta: ArrayLike,
    probes: ArrayLike | None = None,
    noise: float | Literal["binary"] = 1.0,
    tol: float = 1e-4,
) -> Hardness:
    """Minimise, over designs, the largest variance of a gap to the best item relative to that gap squared."""
    items, theta = np.asarray(items, dtype=float), np.asarray(theta, dtype=float)
    probes = items if probes is None else np.asarray(probes, dtype=float)
    rates = probes @ theta
    sds = np.sqrt(rates * (1 - rates)) if noise == "binary" else np.full(len(probes), noise)
    differences = items[(items @ theta).argmax()] - items
    differences = differences[differences.any(axis=1)]
    gaps = differences @ theta
    design = optimal.solve(probes / sds[:, None], "G", targets=differences / gaps[:, None], tol=tol)
    return Hardness(design.value, design.weights)
