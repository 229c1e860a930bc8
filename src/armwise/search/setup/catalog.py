"""The items and probes as the file keeps them, so that it needs none of the tables it was started from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.journal import spaces
from armwise.journal.columns import recast
from armwise.space import Factor, Space
from armwise.tables import Column, Encoder, Labels, Table, split_ids
from armwise.tables.columns.labels import join_ids
from armwise.tables.spaces import other_factors, texts_of, values_of

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]?\d\d?)?")


@dataclass(frozen=True)
class Cells:
    """One column of a table, as typed: its distinct labels, and which of them each row has."""

    labels: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, labels: Labels) -> "Cells":
        codes, distinct = pd.factorize(labels)
        return cls(np.asarray(distinct, dtype=object), codes.astype(np.min_scalar_type(len(distinct))))

    def appended(self, labels: Labels) -> "Cells":
        both = Cells.of(np.concatenate([self.labels, labels]))
        return Cells(both.labels, np.concatenate([self.codes, both.codes[len(self.labels) :]]))

    def text(self, rows: Indices) -> Labels:
        labels: Labels = self.labels[self.codes[rows]]
        return labels

    def shown(self, rows: Indices) -> np.ndarray:
        """Numbers if that loses nothing, as it would in `007`; otherwise text."""
        if all(_PLAIN_NUMBER.fullmatch(label) for label in self.labels):
            return np.asarray(pd.to_numeric(self.text(rows)))
        return self.text(rows)


@dataclass(frozen=True)
class Listing:
    """Items or probes: a row for each point of the `space`, whose factors are the `features`.

    `cells` holds the columns that sheets show besides the id. Rows are only ever appended.
    """

    id_names: tuple[str, ...]
    numbered: bool
    ids: np.ndarray
    cells: dict[str, Cells]
    features: tuple[Column, ...]
    space: Space
    sequence: str | None = None
    positions: dict[str, int] = field(default_factory=dict)
    """The features that are letters of the `sequence`, and their places in it."""
    context: tuple[str, ...] = ()
    """The features that only tell earlier results from this search, in which each has one level."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def settings(self) -> Matrix:
        return self.space.points

    @property
    def costs(self) -> Vector:
        return self.space.costs

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.features]

    @property
    def setting_names(self) -> list[str]:
        """The columns of a sheet that give the features."""
        shown = [*self.id_names, *self.cells]
        names = (
            name if name in shown else self.sequence
            for name in self.feature_names
            if name not in self.context
        )
        return list(dict.fromkeys(filter(None, names)))

    def text(self, rows: Indices) -> dict[str, Labels]:
        """Every column as typed, the id first."""
        others = {name: cells.text(rows) for name, cells in self.cells.items()}
        return split_ids(self.ids[rows], self.id_names) | others

    def table(self, rows: Indices) -> dict[str, Any]:
        """Every column for a sheet: ids and categories as text, numbers as numbers."""
        columns = split_ids(self.ids[rows], self.id_names)
        values = values_of(self.space.factors, self.settings[rows])
        for name, cells in self.cells.items():
            columns[name] = values[name] if name in values else cells.shown(rows)
        return columns

    def as_table(self) -> Table:
        """Every row, as if it had just been read."""
        rows = np.arange(len(self))
        return Table("the items", self.text(rows) | self.values(), rows + 2)

    def all_factors(self) -> tuple[Factor, ...]:
        """The features, and the other columns as factors too: all that a rule may name."""
        return self.space.factors + other_factors(self.as_table(), self.feature_names)[0]

    def described(self, row: int) -> dict[str, str]:
        """What tells a reader which one this is, besides its id."""
        text = self.text(np.array([row]))
        names = self.setting_names or (list(self.cells)[:4] if self.numbered else [])
        return {name: text[name][0] for name in names if name not in self.id_names}

    def groups(self, names: Sequence[str]) -> Indices:
        """A number for each row, shared by the rows that agree in these columns."""
        text = self.text(np.arange(len(self)))
        return np.asarray(pd.MultiIndex.from_arrays([text[name] for name in names]).factorize()[0])

    def values(self) -> dict[str, np.ndarray]:
        """The features, as an encoder takes them."""
        values = values_of(self.space.factors, self.settings)
        return {name: own if own.dtype == object else own.astype(float) for name, own in values.items()}

    def with_factors(self, factors: Sequence[Factor]) -> Self:
        """With other levels, or more labels, for the same features."""
        features = tuple(
            column if column.levels == factor.labels else column.with_levels(factor.labels or ())
            for column, factor in zip(self.features, factors, strict=True)
        )
        return replace(self, features=features, space=replace(self.space, factors=tuple(factors)))

    def with_points(self, settings: Matrix) -> tuple[Self, Indices]:
        """The listing with a row for each of these points, and those rows."""
        # Format 1 kept the codes of levels that only earlier results had, and not their names.
        listing = self.with_factors(list(map(_with_codes, self.space.factors, settings.T)))
        space, rows = listing.space.with_points(settings)
        if len(space) == len(self):
            return self, rows
        new = space.points[len(self) :]
        texts = {factor.name: texts_of(factor, own) for factor, own in zip(space.factors, new.T, strict=True)}
        if self.numbered:
            ids = self.next_numbers(len(new))
        else:
            marks = np.array([f"unlisted {row + 1}" for row in range(len(self), len(space))], dtype=object)
            ids = join_ids([texts.get(name, marks) for name in self.id_names])
        return listing.appended(space, ids, texts), rows

    def next_numbers(self, count: int) -> Labels:
        first = int(self.ids[-1]) + 1 if len(self) else 1
        return np.array([str(number) for number in range(first, first + count)], dtype=object)

    def appended(self, space: Space, ids: Labels, texts: Mapping[str, Labels]) -> Self:
        """With the rows that `space` adds. A column that `texts` lacks is blank, unless it is constant."""
        cells = {}
        for name, own in self.cells.items():
            usual = own.labels[0] if len(own.labels) == 1 else ""
            cells[name] = own.appended(texts[name] if name in texts else np.full(len(ids), usual, object))
        return replace(self, ids=np.concatenate([self.ids, ids]), cells=cells, space=space)


@dataclass(frozen=True)
class Catalog:
    """`require`, `avoid` and any `levels` are as they were written."""

    items: Listing
    separate_probes: Listing | None
    encoder: Encoder | None
    model: str | None
    require: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] | None = None

    @classmethod
    def load(cls, stored: spaces.Catalog) -> Self:
        return recast(stored, cls)

    def store(self) -> spaces.Catalog:
        return recast(self, spaces.Catalog)

    @property
    def probes(self) -> Listing:
        return self.items if self.separate_probes is None else self.separate_probes

    @property
    def space(self) -> Space:
        """What can be run."""
        return self.probes.space

    @property
    def item_space(self) -> Space:
        """What can be picked."""
        return self.items.space

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.items.features

    @property
    def costs(self) -> Vector:
        return self.probes.costs

    @property
    def descriptors(self) -> dict[str, Matrix]:
        return {f.name: f.descriptors for f in self.item_space.factors if f.descriptors is not None}

    def with_probes(self, probes: Listing) -> Self:
        return (
            replace(self, items=probes)
            if self.separate_probes is None
            else replace(self, separate_probes=probes)
        )

    def with_points(self, settings: Matrix) -> tuple[Self, Indices]:
        """The catalog with a probe for each of these points, and their rows."""
        probes, rows = self.probes.with_points(settings)
        return self.with_probes(probes), rows

    def knowing(self, other: "Catalog") -> Self:
        """With the rows and labels of a catalog that grew from this one, but with this one's space."""
        own, grown = self.item_space, other.item_space
        factors = tuple(
            a.with_labels(b.labels) if b.labels else a
            for a, b in zip(own.factors, grown.factors, strict=True)
        )
        allowed = np.append(own.allowed, own.check(grown.points[len(own) :]) & (not own.complete))
        space = replace(
            own,
            factors=factors,
            points=grown.points,
            allowed=allowed,
            costs=np.append(own.costs, grown.costs[len(own) :]),
        )
        return replace(self, items=replace(other.items, space=space))

    def without(self, rows: Sequence[int] | Indices) -> Self:
        """With these items dropped."""
        return replace(self, items=replace(self.items, space=self.item_space.without(rows)))

    def matrices(self) -> tuple[Matrix | None, Matrix | None]:
        """The model's terms for the items and for any separate probes."""
        items, probes = (
            self.encoder.matrix(listing.values(), len(listing))
            if self.encoder and listing is not None
            else None
            for listing in (self.items, self.separate_probes)
        )
        return items, probes


def _with_codes(factor: Factor, values: Vector) -> Factor:
    if factor.labels is None or values.max(initial=0) < len(factor.labels):
        return factor
    return factor.with_labels(
        f"unlisted {code + 1}" for code in range(len(factor.labels), int(values.max()) + 1)
    )
