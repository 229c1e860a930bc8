"""The one encoder: from columns and a formula to a model matrix, for all three jobs."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from armwise.core import limits
from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError
from armwise.tables.columns.formula import Formula, Term
from armwise.tables.columns.labels import match_labels
from armwise.tables.columns.roles import Column


@dataclass(frozen=True, order=True)
class Part:
    """What one table column contributes to a block: contrasts, a power, a logarithm or "is blank"."""

    name: str
    form: Literal["contrasts", "power", "log", "blank"]
    power: int = 1


@dataclass(frozen=True)
class Block:
    """The model columns that are products of these parts, and the formula's term they come from."""

    term: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Encoder:
    """Plain data that builds the same matrix in every process and release."""

    columns: tuple[Column, ...]
    blocks: tuple[Block, ...]
    # Per numeric column, what is subtracted and what is divided by before taking powers.
    units: dict[str, tuple[float, float]]

    @classmethod
    def fit(cls, formula: Formula, columns: Iterable[Column], *, standardize: bool = True) -> Self:
        known = {column.name: column for column in columns if column.name in formula.names}
        blocks: dict[tuple[Part, ...], Block] = {}
        for term in sorted(formula.terms, key=len):
            title = ":".join(map(str, term)) or "constant"
            for parts in _expand(term, known):
                blocks.setdefault(parts, Block(title, parts))
            limits.check(len(blocks), limits.TERMS, "columns in the model", "Use fewer terms.")
        units = {
            name: _units(column, blocks) if standardize else (0.0, 1.0)
            for name, column in known.items()
            if column.levels is None
        }
        encoder = cls(tuple(known.values()), tuple(blocks.values()), units)
        widest = max(encoder.blocks, key=encoder._block_width)
        advice = f'The largest term is "{widest.term}". Use fewer terms, or group the levels.'
        limits.check(encoder.width, limits.TERMS, "columns in the model", advice)
        return encoder

    @cached_property
    def width(self) -> int:
        return sum(map(self._block_width, self.blocks))

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """For each model column, the name of its term."""
        return tuple(block.term for block in self.blocks for _ in range(self._block_width(block)))

    @cached_property
    def involves(self) -> tuple[tuple[str, ...], ...]:
        """For each model column, the table columns that it depends on."""
        return tuple(tuple(dict.fromkeys(part.name for part, _ in recipe)) for recipe in self._recipes)

    def distinct(self, names: Collection[str]) -> NDArray[np.intp]:
        """A number for each model column, equal where their factors in these table columns are equal."""
        numbers: dict[object, int] = {}
        keys = (tuple(piece for piece in recipe if piece[0].name in names) for recipe in self._recipes)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)

    def matrix(
        self, values: Mapping[str, NDArray[Any]], rows: int, keep: Iterable[int] | None = None
    ) -> Matrix:
        """The (rows, width) matrix, or only the model columns in `keep`.

        A table column that `values` lacks contributes 1, so the matrices of a person's values and of an
        arm's multiply to the features of that person on that arm.
        """
        recipes = self._recipes if keep is None else [self._recipes[at] for at in keep]
        limits.check(
            rows * len(recipes), limits.CELLS, "cells in the model matrix", "Use fewer rows or terms."
        )
        parts = {part for recipe in recipes for part, _ in recipe if part.name in values}
        encoded = {part: self._encode(part, values[part.name]) for part in parts}
        # Filled a model column at a time, so those are the contiguous ones.
        result = np.ones((len(recipes), rows))
        for column, recipe in zip(result, recipes, strict=True):
            for part, at in recipe:
                if part in encoded:
                    column *= encoded[part][at]
        return result.T

    @cached_property
    def _named(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _recipes(self) -> list[tuple[tuple[Part, int], ...]]:
        """Each model column as a product of (part, which of that part's columns)."""
        return [
            tuple(zip(block.parts, places, strict=True))
            for block in self.blocks
            for places in product(*(range(self._part_width(part)) for part in block.parts))
        ]

    def _part_width(self, part: Part) -> int:
        return max(len(self._named[part.name].levels or ()) - 1, 0) if part.form == "contrasts" else 1

    def _block_width(self, block: Block) -> int:
        return math.prod(map(self._part_width, block.parts))

    def _encode(self, part: Part, values: NDArray[Any]) -> Matrix:
        """(columns of the part, rows)."""
        column = self._named[part.name]
        if column.levels is not None:
            contrasts = _contrasts(len(column.levels))
            # The index -1, an unseen level, picks the average over the rows first seen.
            table = np.column_stack([contrasts, contrasts @ np.array(column.shares)])
            return table[:, match_labels(values, column.levels)]
        blank = np.isnan(values)
        if part.form == "blank":
            return np.asarray(blank[None], dtype=float)
        filled = np.where(blank, column.mean, values)
        if part.form == "log":
            if (filled <= 0).any():
                raise ArmwiseError(_needs_positive(column.name, filled.min()))
            return np.asarray(np.log(filled)[None] ** part.power)
        centre, scale = self.units[part.name]
        # A middle level must be exactly 0, or its products would pass for a direction of their own.
        centred = np.where(np.abs(filled - centre) > 1e-14 * abs(centre), filled - centre, 0.0)
        return np.asarray((centred / scale)[None] ** part.power)


def _expand(term: Term, columns: Mapping[str, Column]) -> Iterable[tuple[Part, ...]]:
    """The blocks that span a term. A category spans its contrasts and the constant."""
    powers: Counter[Part] = Counter()
    categories = set()
    for factor in term:
        column = columns[factor.name]
        if column.levels is not None:
            if factor.form == "log" or factor.power > 1:
                raise ArmwiseError(f'{factor} needs numbers, but the column "{factor.name}" holds labels.')
            categories.add(Part(factor.name, "contrasts"))
        elif factor.form == "log" and column.low <= 0:
            raise ArmwiseError(_needs_positive(factor.name, column.low))
        else:
            powers[Part(factor.name, "log" if factor.form == "log" else "power")] += factor.power
    numbers = [replace(part, power=power) for part, power in powers.items()]
    # Where a number was ever blank, its indicator enters each term as the number does.
    choices = [[part, Part(part.name, "blank")][: 1 + bool(columns[part.name].blanks)] for part in numbers]
    count = 2 ** len(categories) * math.prod(map(len, choices))
    limits.check(count, limits.TERMS, "columns in the model", "Use interactions of fewer columns.")
    for chosen in product(*choices):
        for size in range(len(categories) + 1):
            for subset in combinations(sorted(categories), size):
                yield tuple(sorted({*chosen, *subset}))


def _units(column: Column, blocks: Collection[tuple[Part, ...]]) -> tuple[float, float]:
    """Centre a number only if each of its powers comes with the next lower one: else the model changes."""

    def lowered(parts: tuple[Part, ...], part: Part) -> tuple[Part, ...]:
        lower = [replace(part, power=part.power - 1)] if part.power > 1 else []
        return tuple(sorted([*(other for other in parts if other != part), *lower]))

    if all(
        lowered(parts, part) in blocks
        for parts in blocks
        for part in parts
        if (part.name, part.form) == (column.name, "power")
    ):
        return column.mean, column.sd or 1.0
    return 0.0, math.hypot(column.mean, column.sd) or 1.0


@lru_cache(maxsize=32)
def _contrasts(levels: int) -> Matrix:
    """Helmert contrasts with unit variance over the levels; another order of levels only rotates them."""
    steps = np.arange(1, levels)[:, None]
    places = np.arange(levels)
    return np.asarray(
        (steps * (places == steps) - (places < steps)) * np.sqrt(levels / (steps * (steps + 1)))
    )


def _needs_positive(name: str, low: float) -> str:
    return f'log({name}) needs values above 0, but the column "{name}" holds {low:g}. Fix it or drop the log.'
