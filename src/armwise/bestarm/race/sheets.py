"""A sheet's results, as the array interface takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.race.data.noise import declared_bounds, largest_sd
from armwise.core.arrays import Mask, Vector, as_vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import FAILED, MEASURED, Observations
from armwise.core.outcomes import Outcome


@dataclass(frozen=True)
class Sheet:
    """One sheet's or period's results, among `size` probes. Those of one `label` share an intercept."""

    size: int
    rows: Observations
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
        both = np.concatenate([runs, lost])
        gone, probes = np.divmod(rows := np.flatnonzero(both), len(runs))
        moments = {"counts": both[rows], "squares": squares[probes], "cubes": cubes[probes]}
        values, states = np.where(gone, np.nan, centres[probes]), np.where(gone, FAILED, MEASURED)
        return cls(len(runs), Observations.of(probes, values, states=states, **moments), label)

    @classmethod
    def from_runs(cls, probes: ArrayLike, outcomes: ArrayLike, size: int, label: int | None = None) -> Self:
        """From single runs: each one's row among `size` probes, and its outcome, NaN if it failed."""
        values = np.asarray(outcomes, dtype=float)
        as_vector(values[~np.isnan(values)], "outcomes")
        return cls(size, Observations.of(probes, values), label)

    def checked(self, size: int, outcome: Outcome) -> Observations:
        """The rows, unless they contradict the number of probes or what was declared of the outcome."""
        if self.size != size:
            raise ArmwiseError(f"counts has {self.size} entries, but there are {size} probes.")
        refuse_impossible(self.rows, outcome)
        return self.rows


def refuse_impossible(rows: Observations, outcome: Outcome) -> None:
    means = rows.means[:, 0]
    if bounds := declared_bounds(outcome):
        (low, high), slack = bounds, 1e-9 * (bounds[1] - bounds[0])
        if len(outside := np.flatnonzero((means < low - slack) | (means > high + slack))):
            raise ArmwiseError(
                f"means[{rows.points[outside[0]]}] is {means[outside[0]]:g}, but outcomes were declared to "
                f"lie from {low:g} to {high:g}. Correct the value, or the noise."
            )
    if not largest_sd(outcome) and np.isnan(rows.squares[rows.measured]).any():
        raise ArmwiseError("sds are missing. Give each probe's sample sd, or declare the noise.")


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
