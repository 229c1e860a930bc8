"""What a search's journal adds up to: every run and period as it stands after corrections and retractions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Vector
from armwise.journal import Entry, Journal
from armwise.journal.runs import Amendment, Earlier, Extras, Issued, Opened, Period, Results, Totals
from armwise.search.intake.periods import increments, merge
from armwise.search.setup.catalog import Catalog
from armwise.search.setup.settings import Settings
from armwise.tables import Labels

_NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Sheet:
    """A sheet as issued. Its runs are the rows `rows` of the ledger's runs."""

    number: int
    entry: int
    issued: Issued
    rows: slice

    @property
    def name(self) -> str:
        return f"sheet {self.number}"

    @property
    def runs(self) -> Indices:
        return self.issued.first_run + np.arange(len(self.issued.probes))


@dataclass(frozen=True)
class Runs:
    """The runs of all sheets. `arrived` is the first entry with a result for each, even if since retracted.

    `entries` is the entry whose result stands, 0 for a blank. A value of NaN is blank or failed.
    """

    numbers: Indices
    probes: Indices
    sheets: Indices
    values: Vector
    arrived: Indices
    entries: Indices
    corrected: Mask

    @cached_property
    def blank(self) -> Mask:
        blank: Mask = self.entries == 0
        return blank

    @cached_property
    def measured(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def failed(self) -> Mask:
        return ~self.blank & ~self.measured


class Ledger:
    """One consistent view of the journal, for one transaction. `staged` totals count as if already stored."""

    def __init__(self, journal: Journal, staged: Totals | None = None) -> None:
        self.journal = journal
        self._staged = [] if staged is None else [(False, staged)]
        self.entries: dict[str, list[Entry]] = {}
        for entry in journal.entries(retracted=True):
            self.entries.setdefault(entry.kind, []).append(entry)
        self.initial = journal.body(self.live("start")[0], Settings)
        self.catalog = journal.body(self.live("catalog")[0], Catalog)
        self.amendments = {number: journal.body(number, Amendment) for number in self.live("amend")}
        self.rounds = {number: journal.body(number, Opened) for number in self.live("round")}
        self.earlier = next((journal.body(number, Earlier) for number in self.live("earlier")), None)
        self.settings = self.initial
        # The amendments after which no earlier bet counts.
        self.restarts: list[int] = []
        for number, change in self.amendments.items():
            self.restarts += [number] if self.settings.restarted_by(change) else []
            self.settings = self.settings.amended(change)
        self.dropped = sorted({item for change in self.amendments.values() for item in change.drop})

    def every(self, kind: str) -> list[Entry]:
        return self.entries.get(kind, [])

    def live(self, *kinds: str) -> list[int]:
        """The numbers of the entries of these kinds that have not been retracted."""
        return sorted(entry.number for kind in kinds for entry in self.every(kind) if not entry.retracted)

    def latest(self, *kinds: str) -> int:
        return max(self.live(*kinds), default=0)

    @property
    def by_totals(self) -> bool:
        """Whether results come as totals. A search that is given totals first goes on that way."""
        return self.settings.totals or bool(self.given)

    @cached_property
    def sheets(self) -> list[Sheet]:
        sheets, start = [], 0
        for number, entry in enumerate(self.every("sheet"), 1):
            if not entry.retracted:
                issued = self.journal.body(entry.number, Issued)
                sheets.append(Sheet(number, entry.number, issued, slice(start, start + len(issued.probes))))
                start += len(issued.probes)
        return sheets

    @property
    def next_run(self) -> int:
        """A run number that no sheet has had and no user has made up for an extra row."""
        highest = max((results.highest_run for _, results in self._results), default=0)
        for entry in self.every("sheet")[-1:]:
            issued = self.journal.body(entry.number, Issued)
            highest = max(highest, issued.first_run + len(issued.probes) - 1)
        return highest + 1

    def find_runs(self, numbers: Indices) -> Indices:
        """Each run's row among `runs`, or -1 if no sheet has it."""
        return _find(self.runs.numbers, numbers)

    def sheet_names(self, rows: Indices) -> Labels:
        """The sheet of each of these rows of `runs`. A -1 goes with the row above it, or else below."""
        sheets = pd.Series(np.append(self.runs.sheets, np.nan)[rows]).ffill().bfill().fillna(0)
        names = {0: ""} | {sheet.number: sheet.name for sheet in self.sheets}
        return sheets.map(names).to_numpy(dtype=object)

    @cached_property
    def runs(self) -> Runs:
        sizes = np.array([len(sheet.issued.probes) for sheet in self.sheets], dtype=np.int64)
        offsets = np.array(
            [sheet.issued.first_run - sheet.rows.start for sheet in self.sheets], dtype=np.int64
        )
        numbers = np.repeat(offsets, sizes) + np.arange(sizes.sum())
        probes = np.concatenate([_NO_ROWS, *(sheet.issued.probes for sheet in self.sheets)])
        sheets = np.repeat(np.array([sheet.number for sheet in self.sheets], dtype=np.int64), sizes)
        return Runs(numbers, probes, sheets, *self._outcomes(numbers))

    def _outcomes(self, numbers: Indices) -> tuple[Vector, Indices, Indices, Mask]:
        sizes = np.array([len(results.runs) for _, results in self._results], dtype=np.int64)
        rows = _find(numbers, np.concatenate([_NO_ROWS, *(results.runs for _, results in self._results)]))
        given = np.concatenate([np.empty(0), *(results.values for _, results in self._results)])
        by = np.repeat(np.array([entry.number for entry, _ in self._results], dtype=np.int64), sizes)
        stands = np.repeat(np.array([not entry.retracted for entry, _ in self._results], dtype=bool), sizes)
        # The spare last place takes the rows of retracted sheets. Of repeated rows, the last is kept.
        values = np.full(len(numbers) + 1, np.nan)
        arrived, entries = np.zeros((2, len(numbers) + 1), dtype=np.int64)
        arrived[rows[::-1]] = by[::-1]
        values[rows[stands]], entries[rows[stands]] = given[stands], by[stands]
        # A failed run that has since been given a value was probably run again, and dates from then.
        valued = ~np.isnan(given) & ~np.isnan(values[rows])
        arrived[rows[valued][::-1]] = by[valued][::-1]
        corrected = np.bincount(rows[stands & (rows >= 0)], minlength=len(numbers)) > 1
        return values[:-1], arrived[:-1], entries[:-1], corrected

    @cached_property
    def _results(self) -> list[tuple[Entry, Results]]:
        return [(entry, self.journal.body(entry.number, Results)) for entry in self.every("results")]

    @cached_property
    def extras(self) -> Extras:
        """The rows that no sheet asked for, as they stand."""
        parts = [results.extras for entry, results in self._results if results.extras and not entry.retracted]
        if not parts:
            return Extras(_NO_ROWS, np.empty(0, dtype=object), _NO_ROWS, np.empty(0))
        keys, groups, probes, values = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("keys", "groups", "probes", "values")
        )
        keep = ~pd.Index(keys).duplicated(keep="last")
        return Extras(keys[keep], groups[keep], probes[keep], values[keep])

    @cached_property
    def extra_sheets(self) -> Indices:
        """The number of the sheet that each extra row came with, or else a negative number for its group."""
        codes, groups = pd.factorize(self.extras.groups)
        known = {sheet.name: sheet.number for sheet in self.sheets}
        return np.array([known.get(group, -1 - code) for code, group in enumerate(groups)], np.int64)[codes]

    @property
    def next_extra(self) -> int:
        keys = (results.extras.keys.max() for _, results in self._results if results.extras)
        return int(max(keys, default=0)) + 1

    @cached_property
    def totals(self) -> list[tuple[bool, Totals]]:
        """Each table of totals, and whether it was retracted."""
        stored = [
            (entry.retracted, self.journal.body(entry.number, Totals)) for entry in self.every("totals")
        ]
        return stored + self._staged

    @cached_property
    def period_rounds(self) -> dict[str, int | None]:
        """The round of each period ever recorded, in the order of first recording."""
        return {period.label: period.round for _, totals in self.totals for period in totals.periods}

    @cached_property
    def given(self) -> dict[str, Period]:
        """The periods as the tables gave them, which may be as running totals."""
        given: dict[str, Period] = {}
        for period in (p for retracted, totals in self.totals if not retracted for p in totals.periods):
            given[period.label] = merge(given[period.label], period) if period.label in given else period
        return {label: given[label] for label in self.period_rounds if label in given}

    @property
    def cumulative(self) -> bool | None:
        """Whether totals are running totals; None until the user has said."""
        return next((totals.cumulative for retracted, totals in self.totals[::-1] if not retracted), None)

    @cached_property
    def periods(self) -> list[Period]:
        """Each period's own totals."""
        given = list(self.given.values())
        return increments(given, len(self.catalog.probes)) if self.cumulative else given

    @cached_property
    def pending(self) -> Mask:
        """The runs that await a result. Totals owe nothing to a sheet."""
        return self.runs.blank & (not self.by_totals)

    @cached_property
    def tallies(self) -> tuple[Vector, Vector]:
        """The number of results, and of failed runs, for each probe."""
        size, runs, extras = len(self.catalog.probes), self.runs, self.extras
        lost = np.isnan(extras.values)
        measured = np.bincount(
            np.r_[runs.probes[runs.measured], extras.probes[~lost]], minlength=size
        ).astype(float)
        failed = np.bincount(np.r_[runs.probes[runs.failed], extras.probes[lost]], minlength=size).astype(
            float
        )
        for period in self.periods:
            measured[period.probes] += period.counts
            failed[period.probes] += period.failed
        return measured, failed

    @property
    def measurements(self) -> int:
        return int(self.tallies[0].sum())

    @property
    def earlier_results(self) -> int:
        return int(self.earlier.counts.sum()) if self.earlier else 0

    @property
    def spent(self) -> float:
        """The cost of all results and failed runs."""
        return float(np.add(*self.tallies) @ self.catalog.costs)

    @property
    def funds(self) -> float:
        """The budget that is neither spent nor promised to a pending run."""
        return max((self.settings.budget or np.inf) - self.spent - self.cost_of(self.pending), 0.0)

    def cost_of(self, runs: Mask) -> float:
        return float(self.catalog.costs[self.runs.probes[runs]].sum())

    @property
    def open_sheet(self) -> Sheet | None:
        """The latest sheet, if nothing has been recorded for it and its round was not made void."""
        if not self.sheets:
            return None
        sheet = self.sheets[-1]
        if sheet.entry < max(self.restarts, default=0):
            return None
        if self.by_totals:
            answered = self.latest("totals", "amend") > sheet.entry or sheet.issued.counts is None
        else:
            answered = sheet.issued.counts is not None or not self.runs.blank[sheet.rows].all()
        return None if answered else sheet


def _find(known: Indices, wanted: Indices) -> Indices:
    places = np.searchsorted(known, wanted)
    return np.where(np.append(known, -1)[places] == wanted, places, -1)
