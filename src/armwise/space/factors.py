"""A factor: labels, listed numbers or a range, and the settings of it that a person can make."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from armwise.core.arrays import Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError

# A range without a step is set to the power of ten that gives it this many settings, or up to ten times more.
SETTINGS_IN_RANGE = 500
LOG_DIGITS = 3
_EXACT_DIGITS = 14


@dataclass(frozen=True)
class Factor:
    """One thing that is set for a run. Its setting is a number, or for a category the index of a label."""

    name: str
    levels: tuple[float, ...] | None = None
    """The settings that may be run, in the user's order. None for a range."""
    labels: tuple[str, ...] | None = None
    """Every label that a category has ever had. They are only appended, so an index keeps its meaning."""
    low: float = 0.0
    high: float = 0.0
    step: float | None = None
    log: bool = False
    descriptors: Matrix | None = field(default=None, compare=False)
    """A row of numbers for each label."""

    @classmethod
    def category(cls, name: str, labels: Iterable[str], descriptors: Matrix | None = None) -> Self:
        labels = tuple(labels)
        return replace(cls.numbers(name, range(len(labels))), labels=labels, descriptors=descriptors)

    @classmethod
    def numbers(cls, name: str, levels: Iterable[float]) -> Self:
        return cls(name).with_levels(levels)

    @classmethod
    def between(
        cls, name: str, low: float, high: float, step: float | None = None, log: bool = False
    ) -> Self:
        if not -1e100 < low < high < 1e100:
            raise ArmwiseError(
                f'The range of "{name}" must go from a lower number to a higher, as in 40..120.'
            )
        if log and low <= 0:
            raise ArmwiseError(f'The range of "{name}" is on a log scale, so it must start above 0.')
        if step is not None:
            if not (high - low) * 1e-12 < step <= (high - low) * (1 + 1e-9):
                raise ArmwiseError(f'The step of "{name}" must be above 0 and fit in its range. Change it.')
            last = low + step * math.floor((high - low) / step + 1e-9)
            high = float(tidy(np.array(last), max(abs(low), abs(high))))
        return cls(name, low=float(low), high=float(high), step=step, log=log)

    @property
    def categorical(self) -> bool:
        return self.labels is not None

    @property
    def ranged(self) -> bool:
        return self.levels is None

    @property
    def continuous(self) -> bool:
        return self.levels is None and self.step is None

    @property
    def count(self) -> float:
        """How many settings it has: infinite for a range without a step."""
        if self.levels is not None:
            return len(self.levels)
        return math.inf if self.step is None else round((self.high - self.low) / self.step) + 1

    def with_levels(self, levels: Iterable[float]) -> Self:
        levels = tuple(map(float, levels))
        if not levels:
            raise ArmwiseError(f'"{self.name}" would have no level left. Keep at least one.')
        return replace(self, levels=levels, low=min(levels), high=max(levels), step=None, log=False)

    def with_labels(self, labels: Iterable[str]) -> Self:
        """Knowing these labels too, though they may not be run. Their descriptors are the others' average."""
        known = tuple(dict.fromkeys([*(self.labels or ()), *labels]))
        described = self.descriptors
        if described is not None:
            described = np.vstack([described, *[described.mean(axis=0)] * (len(known) - len(described))])
        return replace(self, labels=known, descriptors=described)

    def grid(self, count: int | None = None) -> Vector:
        """Every level; of a range, `count` even settings from end to end, or by default every step."""
        if self.levels is not None:
            return np.array(self.levels)
        if count is None or count >= self.count:
            return self.round(np.linspace(self.low, self.high, int(self.count)))
        return np.unique(self.round(self.from_unit(np.linspace(0, 1, count))))

    def to_unit(self, values: Vector) -> Vector:
        """Coordinates in which `low` is 0 and `high` is 1, on the factor's own scale."""
        if self.log:
            # What was really run may be 0, which is put one decade below the range.
            positive = np.where(values > 0, values, self.low / 10)
            return np.asarray(np.log(positive / self.low) / math.log(self.high / self.low))
        return (values - self.low) / (self.high - self.low or 1.0)

    def from_unit(self, places: Vector) -> Vector:
        if self.log:
            return np.asarray(self.low * (self.high / self.low) ** places)
        return self.low + places * (self.high - self.low)

    def quantile(self, shares: Vector) -> Vector:
        """Settings that are spread evenly if `shares` are, each level or step being as likely as another."""
        if self.levels is not None:
            return np.take(self._sorted, (shares * self.count).astype(int), mode="clip")
        if self.step is None or self.log:
            return self.from_unit(np.clip(shares, 0, 1))
        return np.asarray(self.low + self.step * np.clip(np.floor(shares * self.count), 0, self.count - 1))

    def round(self, values: Vector) -> Vector:
        """The nearest settings that a person can make. The ends of a range always are."""
        if self.levels is not None:
            return self._sorted[np.searchsorted((self._sorted[1:] + self._sorted[:-1]) / 2, values)]
        values = np.clip(values, self.low, self.high)
        origin, notch = 0.0 if self.step is None else self.low, self._notch(values)
        marks = origin + np.rint((values - origin) / notch) * notch
        marks = tidy(marks, values if self.log else max(-self.low, self.high))
        for end in (self.low, self.high):
            marks = np.where(np.abs(values - end) <= np.abs(values - marks), end, marks)
        return marks

    def round_by_chance(self, values: Vector, rng: np.random.Generator) -> Vector:
        """The setting below or above each value, so that on average nothing is added or lost."""
        near = self.round(values)
        far = np.where(values > near, self.next_to(near, 1), self.next_to(near, -1))
        return np.where(rng.random(len(values)) * np.abs(far - near) < np.abs(values - near), far, near)

    def next_to(self, values: Vector, direction: int) -> Vector:
        """The setting above (1) or below (-1) each of these, or the end if there is none."""
        if self.levels is None:
            return self.round(values + direction * self._notch(values))
        places = np.searchsorted(self._sorted, values) + direction
        return self._sorted[np.clip(places, 0, len(self._sorted) - 1)]

    def allows(self, values: Vector) -> Mask:
        if self.continuous:
            return (values >= self.low) & (values <= self.high)
        return np.asarray(np.abs(self.round(values) - values) <= 1e-12 * np.abs(values))

    def text(self, value: float) -> str:
        """A setting as a person would write it."""
        return f"{value + 0.0:.15g}" if self.labels is None else self.labels[int(value)]

    def describe(self) -> str:
        """As it is written in a table of levels."""
        if self.levels is not None:
            return ", ".join(map(self.text, self.levels))
        step = "" if self.step is None else f" by {self.text(self.step)}"
        return f"{self.text(self.low)}..{self.text(self.high)}{step}{' log' * self.log}"

    @cached_property
    def _sorted(self) -> Vector:
        return np.sort(self.grid())

    def _notch(self, values: Vector) -> Vector | float:
        if self.step is not None:
            return self.step
        even = float(10.0 ** math.floor(math.log10((self.high - self.low) / SETTINGS_IN_RANGE) + 1e-9))
        if not self.log:
            return even
        digits = 10.0 ** (np.floor(np.log10(values) + 1e-9) + 1 - LOG_DIGITS)
        return np.asarray(np.minimum(digits, 10 * even))


def tidy(values: Vector, size: Vector | float, digits: int = _EXACT_DIGITS) -> Vector:
    """Without the dust of arithmetic on numbers of this size: 0.1 + 0.2 is the 0.3 that is read back."""
    decimals = digits - 1 - np.floor(np.log10(size))
    up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
    return np.asarray(np.rint(values * up / down) * down / up + 0.0)
