"""Every single run, as it stands after corrections and retractions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Matrix
from armwise.core.observations import EXTRA, FAILED, MEASURED, PENDING, Observations
from armwise.journal import searches
from armwise.tables import Labels


@dataclass(frozen=True)
class Sheet:
    """A sheet as issued. Its runs are the rows `rows` of the ledger's runs."""

    number: int
    entry: int
    issued: searches.Sheet
    rows: slice

    @property
    def name(self) -> str:
        return f"sheet {self.number}"


class Runs:
    """The runs of all sheets, in order. A run is blank until it fails or an objective has a value."""

    def __init__(self, settings: searches.Settings) -> None:
        self._objectives = sum(outcome.role == "objective" for outcome in settings.outcomes)
        none = np.empty(0, dtype=np.int64)
        self.numbers = self.points = self.sheets = self.cases = none
        self.values = np.empty((0, len(settings.outcomes)))
        self.covariates = np.empty((0, len(settings.covariates)))
        self.states = none.astype(np.int8)
        self.corrected = none > 0
        # The standing entry that gave each result, and the first that gave any or a value, even if retracted.
        self.entries = self._first = self._first_value = none
        self.messages: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def blank(self) -> Mask:
        return np.asarray(self.states == PENDING)

    @property
    def failed(self) -> Mask:
        return np.asarray(self.states == FAILED)

    @property
    def measured(self) -> Mask:
        return np.asarray(self.states == MEASURED)

    def arrived(self, rows: Indices | slice) -> Indices:
        """The entry from which each result dates. A failed run that got a value was probably run again."""
        return np.where(self.states[rows] == MEASURED, self._first_value[rows], self._first[rows])

    def find(self, numbers: Indices) -> Indices:
        """Each run's row, or -1 if no sheet has it."""
        if not len(self):
            return np.full(len(numbers), -1)
        places = np.minimum(np.searchsorted(self.numbers, numbers), len(self) - 1)
        return np.where(self.numbers[places] == numbers, places, -1)

    def observations(self, rows: Indices | slice) -> Observations:
        return Observations.of(
            self.points[rows],
            self.values[rows],
            sheets=self.sheets[rows],
            states=self.states[rows],
            cases=self.cases[rows],
            covariates=self.covariates[rows],
        )

    def issue(self, sheets: Sequence[Sheet]) -> None:
        issued = [sheet.issued for sheet in sheets]
        sizes = [len(sheet.points) for sheet in issued]
        self.numbers = np.concatenate(
            [self.numbers, *(s.first_run + np.arange(len(s.points)) for s in issued)]
        )
        self.points = np.concatenate([self.points, *(sheet.points for sheet in issued)])
        self.sheets = np.append(self.sheets, np.repeat([sheet.number for sheet in sheets], sizes))
        cases = (np.full(len(sheet.points), -1) if sheet.cases is None else sheet.cases for sheet in issued)
        self.cases = np.concatenate([self.cases, *cases])

        def longer(column: np.ndarray, value: float) -> np.ndarray:
            return np.concatenate([column, np.full((sum(sizes), *column.shape[1:]), value, column.dtype)])

        self.values, self.covariates = longer(self.values, np.nan), longer(self.covariates, np.nan)
        self.states, self.corrected = longer(self.states, PENDING), longer(self.corrected, False)
        self.entries, self._first = longer(self.entries, 0), longer(self._first, 0)
        self._first_value = longer(self._first_value, 0)

    def record(self, entry: int, numbers: Indices, results: Observations, stands: bool) -> bool:
        """Take in an entry's results. Returns whether they change one that had arrived before."""
        rows = self.find(numbers)
        if (rows < 0).any():  # Their sheet was retracted.
            rows, results = rows[rows >= 0], results[rows >= 0]
        valued, known = ~np.isnan(results.means[:, : self._objectives]).all(axis=1), self._first[rows] > 0
        self._first[rows[~known & (valued | results.failed)]] = entry
        self._first_value[rows[valued & (self._first_value[rows] == 0)]] = entry
        if not stands:
            return False
        old, kept = self.values[rows], ~results.failed[:, None]  # A blank never erases a value.
        values = np.where(np.isnan(results.means) & kept, old, results.means)
        covariates = np.where(np.isnan(results.covariates), self.covariates[rows], results.covariates)
        states, moved = (
            np.select([valued, results.failed], [MEASURED, FAILED], self.states[rows]),
            differs(values, old),
        )
        replaced = (moved & ~np.isnan(old)).any(axis=1) | (valued & (self.states[rows] == FAILED))
        replaced |= (self.states[rows] != PENDING) & (self.points[rows] != results.points)
        changed = replaced | moved.any(axis=1) | (states != self.states[rows])
        changed |= differs(covariates, self.covariates[rows]).any(axis=1)
        self.corrected[rows[replaced]], self.entries[rows[changed]] = True, entry
        self.points[rows], self.values[rows] = results.points, values
        self.states[rows], self.covariates[rows] = states, covariates
        return bool((known & changed).any())


@dataclass(frozen=True)
class Extras:
    """The runs that no sheet asked for, each with the name of its group and the entry that gave it."""

    keys: Indices
    groups: Labels
    entries: Indices
    rows: Observations

    @classmethod
    def none(cls, rows: Observations) -> "Extras":
        return cls(rows.points, np.empty(0, dtype=object), rows.points, rows)

    def __len__(self) -> int:
        return len(self.keys)

    def including(
        self, entry: int, new: searches.Extras, rows: Observations, sheets: Sequence[Sheet]
    ) -> "Extras":
        """A row is on the sheet that it came with, or else on one of its group's own, numbered below 0."""
        keys, groups = np.r_[self.keys, new.keys], np.r_[self.groups, new.groups]
        kept = ~pd.Index(keys).duplicated(keep="last") & ~np.r_[self.rows.pending, rows.pending]
        codes, names = pd.factorize(groups[kept])
        known = {sheet.name: sheet.number for sheet in sheets}
        numbers = np.array([known.get(name, -1 - code) for code, name in enumerate(names)])[codes]
        both = Observations.joined([self.rows, rows])[kept].marked(sheets=numbers, sources=EXTRA)
        return Extras(keys[kept], groups[kept], np.r_[self.entries, np.full(len(rows), entry)][kept], both)


def differs(new: Matrix, old: Matrix) -> Mask:
    """Spreadsheets keep 15 digits, so a value that was saved again may differ in the last."""
    return np.asarray(~(np.abs(new - old) <= 1e-12 * np.abs(old)) & ~(np.isnan(new) & np.isnan(old)))
