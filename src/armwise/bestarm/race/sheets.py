"""Sheets of runs: dealing them out of a round, and the moments that come back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Counts, Indices, Mask, Vector, as_vector
from armwise.core.errors import ArmwiseError


@dataclass(frozen=True)
class Sheet:
    """One sheet's or period's results, for those of the `size` probes that it tried.

    `squares` and `cubes` are sums of deviations from the mean; `squares` is NaN where no sd was given.
    Sheets with the same `label` share an intercept.
    """

    size: int
    probes: Indices
    counts: Vector
    means: Vector
    squares: Vector
    cubes: Vector
    failed: Vector
    label: int | None = None

    @classmethod
    def of(
        cls,
        counts: ArrayLike,
        means: ArrayLike,
        sds: ArrayLike | None = None,
        skews: ArrayLike | None = None,
        failed: ArrayLike | None = None,
        label: int | None = None,
    ) -> Self:
        """From sample moments (sds with ddof=1, skews as m₃/m₂^1.5), each ignored where it is undefined."""
        runs = _as_runs(counts, "counts")
        centres = _where_defined(means, "means", runs > 0)
        squares = np.where(runs > 1, np.nan, 0.0)
        cubes = np.zeros(len(runs))
        if sds is not None:
            spread = _where_defined(sds, "sds", runs > 1)
            if spread.min() < 0:
                raise ArmwiseError(f"sds[{spread.argmin()}] is negative. Give standard deviations.")
            squares = spread**2 * np.maximum(runs - 1, 0)
            if skews is not None:
                skew = _where_defined(skews, "skews", (runs > 2) & (spread > 1e-12 * np.abs(centres)))
                cubes = skew * squares**1.5 / np.sqrt(np.maximum(runs, 1))
        lost = np.zeros(len(runs)) if failed is None else _as_runs(failed, "failed", len(runs))
        tried = np.flatnonzero(runs + lost)
        return cls(
            len(runs), tried, runs[tried], centres[tried], squares[tried], cubes[tried], lost[tried], label
        )

    @classmethod
    def from_runs(cls, probes: ArrayLike, outcomes: ArrayLike, size: int, label: int | None = None) -> Self:
        """From single runs: each one's row among `size` probes, and its outcome, NaN if it failed."""
        tried, rows = np.unique(np.asarray(probes, dtype=np.int64), return_inverse=True)
        values = np.asarray(outcomes, dtype=float)
        lost = np.isnan(values)
        failed = np.bincount(rows[lost], minlength=len(tried)).astype(float)
        rows, values = rows[~lost], as_vector(values[~lost], "outcomes")

        def total(terms: Vector) -> Vector:
            return np.bincount(rows, terms, len(tried)).astype(float)

        counts = total(np.ones(len(rows)))
        means = total(values) / np.maximum(counts, 1)
        deviations = values - means[rows]
        return cls(size, tried, counts, means, total(deviations**2), total(deviations**3), failed, label)


def least_skew(means: ArrayLike, sds: ArrayLike) -> Vector:
    """The least skew of an outcome that is never negative, sd/mean − mean/sd, or 0 if that is larger."""
    centre, spread = np.asarray(means, dtype=float), np.asarray(sds, dtype=float)
    ratio = np.divide(spread, centre, out=np.ones(len(centre)), where=(centre > 0) & (spread > centre))
    skews: Vector = ratio - 1 / ratio
    return skews


def deal(remaining: Counts, size: int | None, rng: np.random.Generator) -> Counts:
    """The next sheet of a round: `size` of its remaining runs, each probe in proportion.

    Sheets with the same mix of probes lose nothing by having an intercept each.
    """
    if size is None or size >= remaining.sum():
        return remaining.copy()
    return np.minimum(apportion(remaining.astype(float), size, rng), remaining)


def apportion(shares: Vector, total: int, rng: np.random.Generator) -> Counts:
    """Whole numbers that sum to `total`, each its exact share rounded up or down without bias."""
    order = rng.permutation(np.flatnonzero(shares > 0))
    ends = np.cumsum(shares[order])
    ends = np.minimum(np.floor(ends / ends[-1] * total + rng.random()), total).astype(np.int64)
    counts = np.zeros(len(shares), dtype=np.int64)
    counts[order] = ends
    counts[order[1:]] -= ends[:-1]
    return counts


def _as_runs(values: ArrayLike, name: str, size: int | None = None) -> Vector:
    runs = as_vector(values, name, size)
    wrong = (runs < 0) | (runs != np.floor(runs))
    if wrong.any():
        place = wrong.argmax()
        raise ArmwiseError(f"{name}[{place}] is {runs[place]:g}. Give whole numbers of runs, 0 or more.")
    return runs


def _where_defined(values: ArrayLike, name: str, defined: Mask) -> Vector:
    if np.shape(values) != defined.shape:
        raise ArmwiseError(f"{name} has shape {np.shape(values)}, but counts has {len(defined)} entries.")
    numbers = np.array(values, dtype=None if isinstance(values, np.ndarray) else object)
    numbers[~defined] = 0
    return as_vector(numbers, name)
