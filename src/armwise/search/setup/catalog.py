"""The items and probes as the file keeps them, so that it needs none of the tables it was started from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.tables import Column, Encoder, Labels, split_ids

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
    """Items or probes. `settings` has a column for each of `features`: a number, or the row of a level."""

    id_names: tuple[str, ...]
    numbered: bool
    ids: np.ndarray
    cells: dict[str, Cells]
    features: tuple[Column, ...]
    settings: np.ndarray
    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.features]

    def text(self, rows: Indices) -> dict[str, Labels]:
        """Every column as typed, the id first."""
        others = {name: cells.text(rows) for name, cells in self.cells.items()}
        return split_ids(self.ids[rows], self.id_names) | others

    def table(self, rows: Indices) -> dict[str, Any]:
        """Every column for a sheet: ids and categories as text, numbers as numbers."""
        columns = split_ids(self.ids[rows], self.id_names)
        features = {
            column.name: (column, self.settings[:, place]) for place, column in enumerate(self.features)
        }
        for name, cells in self.cells.items():
            if name not in features:
                columns[name] = cells.shown(rows)
                continue
            column, values = features[name]
            if column.levels is not None:
                columns[name] = cells.text(rows)
            else:
                whole = not (values % 1).any() and np.abs(values).max() < 1e15
                columns[name] = values[rows].astype(np.int64) if whole else values[rows]
        return columns

    def described(self, row: int) -> dict[str, str]:
        """What tells a reader which one this is, besides its id."""
        text = self.text(np.array([row]))
        names = self.feature_names or (list(self.cells)[:4] if self.numbered else [])
        return {name: text[name][0] for name in names if name not in self.id_names}

    def groups(self, names: Sequence[str]) -> Indices:
        """A number for each row, shared by the rows that agree in these columns."""
        text = self.text(np.arange(len(self)))
        return np.asarray(pd.MultiIndex.from_arrays([text[name] for name in names]).factorize()[0])

    def values(self) -> dict[str, np.ndarray]:
        """The features, as an encoder takes them."""
        return {
            column.name: values
            if column.levels is None
            else np.array(column.levels, object)[values.astype(int)]
            for column, values in zip(self.features, self.settings.T, strict=True)
        }


@dataclass(frozen=True)
class Catalog:
    """The "catalog" entry. `descriptors` has, for some factors, a row of numbers for each level."""

    items: Listing
    separate_probes: Listing | None
    encoder: Encoder | None
    model: str | None
    descriptors: dict[str, np.ndarray]

    @property
    def probes(self) -> Listing:
        return self.items if self.separate_probes is None else self.separate_probes

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.items.features

    @property
    def costs(self) -> np.ndarray:
        return self.probes.costs

    def matrices(self) -> tuple[Matrix | None, Matrix | None]:
        """The model's terms for the items and for any separate probes."""
        items, probes = (
            self.encoder.matrix(listing.values(), len(listing)) if self.encoder and listing else None
            for listing in (self.items, self.separate_probes)
        )
        return items, probes
