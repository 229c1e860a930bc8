"""Interim looks: Lan and DeMets's spending of α by the O'Brien–Fleming function, at any times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from armwise.core.arrays import Vector

# The score is followed on this grid, in standard deviations at the latest look.
CELLS, REACH = 2048, 10.0
# Below this chance the grid is rounding error, and Bonferroni's bound is nearly exact.
NEGLIGIBLE = 1e-9
# p-values are interpolated between the boundaries for these normal quantiles of α.
QUANTILES = np.array([0, 0.3, 0.6, 1, 1.4, 1.8, 2.2, 2.6, 3, 3.5, 4, 5, 6, 8, 36])


@dataclass(frozen=True)
class Looks:
    """At each look so far, the outcomes in hand and the share of the plan that had passed."""

    outcomes: tuple[float, ...] = (1.0,)
    times: tuple[float, ...] = (1.0,)

    @classmethod
    def of(cls, outcomes: Sequence[float], planned: Sequence[float]) -> Self:
        """If the plan changed between looks, the time left is spread over the outcomes to come."""
        times, time, before = [], 0.0, 0.0
        for count, total in zip(outcomes, planned, strict=True):
            time = 1.0 if count >= total else time + (1 - time) * (count - before) / (total - before)
            times.append(time)
            before = count
        return cls(tuple(outcomes), tuple(times))

    def level(self, alpha: float) -> float:
        """The two-sided level of the latest look's intervals, for an error of `alpha` over all looks."""
        if self.times == (1.0,):
            return alpha
        return 2 * float(ndtr(-self._boundaries(np.array([alpha]))[0]))

    def spent(self, alpha: float) -> float:
        """What the latest look alone spends: the level for a test whose looks may depend in any way."""
        return max(float(self._increments(np.array([alpha]))[-1, 0]), 1e-300)

    def p(self, nominal: Vector, alpha: float) -> Vector:
        """Repeated p-values: the least α at which this look would reject. They are exact at `alpha`."""
        if self.times == (1.0,):
            return nominal
        quantiles = np.union1d(QUANTILES, -ndtri(alpha / 2))
        boundaries = np.maximum.accumulate(self._boundaries(2 * ndtr(-quantiles)))
        distinct = np.append(True, np.diff(boundaries) > 0)
        repeated: Vector = 2 * ndtr(
            -np.interp(-ndtri(nominal / 2), boundaries[distinct], quantiles[distinct])
        )
        return repeated

    def _increments(self, alphas: Vector) -> Vector:
        """(looks, alphas). Each side spends α/2."""
        totals = 4 * ndtr(ndtri(alphas / 4) / np.sqrt(self.times)[:, None])
        return np.diff(np.asarray(totals), axis=0, prepend=0.0)

    def _boundaries(self, alphas: Vector) -> Vector:
        """For each α, the |z| that is first crossed at this look as often as the look spends."""
        step, half = 2 * REACH / CELLS, CELLS // 2
        edges = np.arange(half + 1) * step
        # The steps of a random walk on the grid have exactly the right variance, however close two looks are.
        decay = (1 - np.cos(2 * np.pi * np.arange(half + 1) / CELLS)) / step**2
        mass = np.zeros((len(alphas), CELLS))
        mass[:, half - 1 : half + 1] = 0.5
        shares = np.array(self.outcomes) / self.outcomes[-1]
        boundaries = np.zeros(len(alphas))
        for share, passed, spend in zip(
            shares, np.diff(shares, prepend=0), self._increments(alphas), strict=True
        ):
            mass = np.fft.irfft(np.fft.rfft(mass) * np.exp(-passed * decay)).clip(min=0)
            beyond = np.pad(2 * np.cumsum(mass[:, : half - 1 : -1], axis=1), ((0, 0), (1, 0)))
            cuts = np.array([np.interp(*pair, edges[::-1]) for pair in zip(spend, beyond, strict=True)])
            bound = -ndtri(np.maximum(spend, 1e-300) / 2)
            boundaries = np.where(spend < NEGLIGIBLE, bound, np.minimum(cuts / np.sqrt(share), bound))
            kept = ((boundaries[:, None] * np.sqrt(share) - edges[:-1]) / step).clip(0, 1)
            mass *= np.hstack([kept[:, ::-1], kept])
        return boundaries
