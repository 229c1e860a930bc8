"""What is assumed of the noise, and what the data so far say of it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from armwise.bestarm.race.moments import Cells, Tally
from armwise.core.arrays import Vector
from armwise.core.errors import ArmwiseError

NoiseOption = float | Literal["binary"] | tuple[float, float] | None


@dataclass(frozen=True)
class Noise:
    """A known sd, known bounds (`binary` if only the ends occur), or neither."""

    sd: float | None = None
    bounds: tuple[float, float] | None = None
    binary: bool = False

    @classmethod
    def of(cls, option: NoiseOption) -> "Noise":
        match option:
            case None:
                return cls()
            case str("binary"):
                return BINARY
            case int() | float() | np.number() if 0 < option < np.inf:
                return cls(sd=float(option))
            case (int() | float() | np.number() as low, int() | float() | np.number() as high) if (
                -np.inf < low < high < np.inf
            ):
                return cls(bounds=(float(low), float(high)))
        raise ArmwiseError(
            f'noise is {option!r}. Give None (estimate it), a positive sd, "binary", or a range (low, high).'
        )

    @property
    def unknown(self) -> bool:
        return self.sd is None and self.bounds is None

    @property
    def largest_sd(self) -> float | None:
        """The sd, or the most that the bounds allow."""
        return self.sd if self.bounds is None else (self.bounds[1] - self.bounds[0]) / 2

    def complete(self, cells: Cells) -> Cells:
        """Check results against the assumption, and let it stand in for sds that were not given."""
        missing = np.isnan(cells.squares)
        if self.bounds is not None:
            low, high = self.bounds
            slack = 1e-9 * (high - low)
            outside = (cells.counts > 0) & ((cells.means < low - slack) | (cells.means > high + slack))
            if outside.any():
                sheet, column = np.argwhere(outside)[0]
                raise ArmwiseError(
                    f"means[{cells.probes[column]}] is {cells.means[sheet, column]:g}, but outcomes were "
                    f"declared to lie from {low:g} to {high:g}. Correct the value, or the noise."
                )
            most = cells.counts * np.maximum((cells.means - low) * (high - cells.means), 0)
            return replace(cells, squares=most if self.binary else np.fmin(cells.squares, most))
        if not missing.any():
            return cells
        if self.sd is None:
            raise ArmwiseError("sds are missing. Give each probe's sample sd, or declare the noise.")
        return replace(cells, squares=np.where(missing, self.sd**2 * (cells.counts - 1), cells.squares))

    def variances(self, tally: Tally) -> Vector:
        """A positive guess at each probe's variance, drawn toward the others' while it has few runs."""
        if self.sd is not None:
            return np.full(len(tally.counts), self.sd**2)
        if self.binary:
            rate = np.clip((tally.counts @ tally.means + 0.5) / (tally.counts.sum() + 1), 1e-12, 1 - 1e-12)
            # Worth a few of the rarer outcome, so that an early run of zeros does not look like no variance.
            prior = 4 / min(rate, 1 - rate)
            rates = (tally.counts * np.clip(tally.means, 0, 1) + prior * rate) / (tally.counts + prior)
            variances: Vector = rates * (1 - rates)
            return variances
        return (tally.squares + 3 * self._pooled_variance(tally)) / (tally.freedom + 3)

    def _pooled_variance(self, tally: Tally) -> float:
        if self.largest_sd is not None:
            return float((tally.squares.sum() + self.largest_sd**2 / 4) / (tally.freedom.sum() + 1))
        if tally.varied.any() and tally.freedom.sum() >= 1:
            return float(tally.squares.sum() / tally.freedom.sum()) or 1.0
        means = tally.means[tally.counts > 0]
        return float(means.var()) if len(means) and means.var() else 1.0


BINARY = Noise(bounds=(0.0, 1.0), binary=True)


def squared_skews(tally: Tally) -> Vector:
    """Each probe's skew², or the median probe's if that is larger: small samples hide long tails."""
    counts = np.maximum(tally.counts, 1)
    telling = tally.varied & (tally.counts > 2) & (tally.squares > 0)
    skews = np.divide(
        tally.cubes * np.sqrt(counts), tally.squares**1.5, out=np.zeros(len(counts)), where=telling
    )
    shared = np.median(skews[telling]) if telling.any() else 0.0
    squared: Vector = np.maximum(skews**2, shared**2)
    return squared
