"""A model's columns as products of coded settings, quick enough to build for every move of a search."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Variable:
    """A factor's setting, or its logarithm, less `centre` and over `scale`; or a code for each label."""

    factor: int
    centre: float = 0.0
    scale: float = 1.0
    log: bool = False
    codes: tuple[float, ...] | None = None

    def __call__(self, settings: Vector) -> Vector:
        if self.codes is not None:
            return np.take(self.codes, settings.astype(np.intp))
        centred = (np.log(settings) if self.log else settings) - self.centre
        if self.centre:
            # A middle level must be exactly 0, or its products would pass for a direction of their own.
            centred[np.abs(centred) < 1e-14 * abs(self.centre)] = 0
        return centred / self.scale


@dataclass(frozen=True)
class Polynomial:
    """Each column is a product of variables. The constant is the empty product."""

    columns: tuple[tuple[Variable, ...], ...]

    def __len__(self) -> int:
        return len(self.columns)

    def __call__(self, points: Matrix) -> Matrix:
        """The (points, columns) matrix."""
        variables, places = self._recipe
        values = np.ones((1 + len(variables), len(points)))
        for own, variable in zip(values[1:], variables, strict=True):
            own[:] = variable(points[:, variable.factor])
        products: Matrix = values[places[0]]
        for more in places[1:]:
            products *= values[more]
        return products.T

    def take(self, columns: Indices) -> Self:
        return replace(self, columns=tuple(self.columns[at] for at in columns))

    def within(self, factors: Collection[int]) -> Self:
        """The part of each column that depends on these factors."""
        parts = (tuple(variable for variable in own if variable.factor in factors) for own in self.columns)
        return replace(self, columns=tuple(parts))

    def shapes(self, factor: int) -> int:
        """How many different functions of the factor there are: one more level tells them apart."""
        return len(set(self.within([factor]).columns) - {()})

    def degree(self, factors: Collection[int]) -> int:
        return max(map(len, self.within(factors).columns), default=0)

    @cached_property
    def _recipe(self) -> tuple[list[Variable], Indices]:
        """The distinct variables, and each column's places among them. Place 0 is the number 1."""
        numbers: dict[Variable, int] = {}
        places = np.zeros((max(1, *map(len, self.columns), 0), len(self)), dtype=np.int64)
        for at, column in enumerate(self.columns):
            places[: len(column), at] = [numbers.setdefault(own, len(numbers) + 1) for own in column]
        return list(numbers), places
