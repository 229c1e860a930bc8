"""An outcome: what kind of value it is, which way is better, and which values it can take."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Mask, Vector

Family = Literal["number", "binary", "bounded", "time"]
Aim = Literal["max", "min"] | float


@dataclass(frozen=True)
class Outcome:
    """One thing that is measured. An experiment has a tuple of them, its objectives first."""

    name: str
    family: Family | None = None
    """None until the user has declared it or values have shown it."""
    aim: Aim = "max"
    """Higher, lower, or closest to a value."""
    role: Literal["objective", "also"] = "objective"
    declared: bool = False
    """Whether the user vouched for the family. One that was only seen gives way to later values."""
    limits: tuple[float, float] | None = None
    """The lowest and highest value of a bounded outcome."""
    sd: float | None = None
    """The noise in one measurement, if the user vouched for it."""
    normal: bool = False
    """Whether the user vouched that the noise is bell-shaped."""

    # How cells become numbers: with an `event` they are labels, of which that is 1 and `other` is 0.
    event: str | None = None
    other: str | None = None
    codes: dict[str, str] = field(default_factory=dict)
    """A statistical package's value labels, by code."""
    missing: tuple[str, ...] = ()
    """Cells that mean no value."""

    @property
    def binary(self) -> bool:
        return self.family == "binary"

    @property
    def bounds(self) -> tuple[float, float] | None:
        return (0.0, 1.0) if self.binary else self.limits

    @property
    def minimize(self) -> bool:
        return self.aim == "min"

    @property
    def target(self) -> float | None:
        return None if isinstance(self.aim, str) else self.aim

    @property
    def sign(self) -> float:
        """What turns a difference into a gain, for an outcome without a target."""
        return -1.0 if self.minimize else 1.0

    def oriented(self, values: Vector) -> Vector:
        """Values turned so that higher is better. 0 and 1 stay 0 and 1, and turning twice restores them.

        An outcome with a target has no better direction, and is left as it is.
        """
        return self.binary - values if self.minimize else values

    def seeing(self, values: ArrayLike) -> Self:
        """With the family that these values show, besides those seen before."""
        if self.declared or self.family not in (None, "binary") or np.isnan(values).all():
            return self
        return replace(self, family="binary" if zero_or_one(values) else "number")

    def impossible(self, values: Vector, single: bool = True) -> Mask:
        """Which values the declared family rules out. They are `single` results, or else means."""
        if not self.declared:
            return np.zeros(np.shape(values), dtype=bool)
        low, high = self.bounds or (0.0 if self.family == "time" else -np.inf, np.inf)
        wrong: Mask = (values < low) | (values > high) | ((values % 1 > 0) & (single and self.binary))
        return wrong


def zero_or_one(means: ArrayLike, counts: ArrayLike = 1.0, squares: ArrayLike = 0.0) -> bool:
    """Whether values are all 0 or 1; NaN is no value. This is the only test of that.

    With `counts` and `squares` (sums of squared deviations), whether these are the moments of such values.
    """
    rates = np.asarray(means, dtype=float)
    ones = np.multiply(counts, rates)
    misfit = np.abs(ones - np.rint(ones)) + np.abs(np.subtract(squares, ones * (1 - rates)))
    return bool((np.isnan(rates) | (misfit <= 1e-9 * np.abs(ones))).all())
