"""What a search's journal adds up to. It is kept between commands, and reads only new entries."""

from bisect import bisect_right
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask
from armwise.core.errors import ArmwiseError
from armwise.core.observations import EARLIER, PENDING, Observations
from armwise.core.outcomes import Outcome
from armwise.journal import Entry, Journal, bodies, searches
from armwise.journal.columns import recast
from armwise.journal.database import DAMAGED
from armwise.search.setup.catalog import Catalog
from armwise.search.state.periods import Periods
from armwise.search.state.rows import loaded
from armwise.search.state.runs import Extras, Runs, Sheet
from armwise.tables import Labels, match_labels


@dataclass(frozen=True)
class Stage:
    """What was sought, and among what, after some entry. One that `voids` ends the open rounds."""

    settings: searches.Settings
    catalog: Catalog
    dropped: tuple[int, ...] = ()
    voids: bool = False

    def amended(self, change: searches.Amendment) -> "Stage":
        given = {part.name: getattr(change, part.name, None) for part in fields(self.settings)}
        settings = replace(self.settings, **{name: new for name, new in given.items() if new is not None})
        old, new = (
            (first.family, first.limits, first.sd)
            for first, *_ in (self.settings.outcomes, settings.outcomes)
        )
        catalog = self.catalog if change.catalog is None else Catalog.load(change.catalog)
        # A new space may bring a dropped item back.
        dropped = (row for row in self.dropped if not (change.catalog and catalog.item_space.allowed[row]))
        return Stage(
            settings,
            catalog,
            tuple(sorted({*dropped, *change.drop})),
            voids=bool(change.drop or change.catalog or (any(old) and new != old)),
        )


class Ledger:
    """`revision` rises whenever something that had been read is changed, and not only added to."""

    def __init__(self, journal: Journal, until: float = np.inf) -> None:
        self.journal, self._until = journal, until
        self.revision = 0
        self.periods: Periods
        self._appended: dict[int, object] = {}
        self._last: tuple[Any, ...] | None = None
        self.refreshed()

    def refreshed(self) -> Self:
        """Catch up with the journal, inside a transaction."""
        rows = searches.entries_from(self.journal.sql, self._last[0] if self._last else 1)
        # The last entry read is compared because a rollback frees its number, and a file can be replaced.
        intact = self._last is not None and rows[:1] == [self._last]
        if intact and not any(kind in ("retract", "missing") for _, kind, *_ in rows[1:]):
            self._take([self._decoded(*row) for row in rows[1:]])
        else:
            rows = searches.entries_from(self.journal.sql, 1) if self._last else rows
            self._begin([self._decoded(*row) for row in rows if row[0] <= self._until])
        self._last = rows[-1]
        return self

    def append(self, kind: str, body: object) -> int:
        number = self.journal.append(kind, body)
        self._appended = {number: body}  # Decoding it again would take as long as storing it.
        self.refreshed()
        self._appended = {}
        return number

    @property
    def settings(self) -> searches.Settings:
        return self.stage.settings

    @property
    def catalog(self) -> Catalog:
        return self.stage.catalog

    @property
    def dropped(self) -> list[int]:
        return list(self.stage.dropped)

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """As declared, with what single results have shown of how to read them, while any results stand."""
        declared = shown = recast(self.settings.outcomes, tuple[Outcome, ...])
        if self.latest("outcomes") and self.latest("results", "totals", "earlier"):
            shown = recast(self.bodies[self.latest("outcomes")].outcomes, tuple[Outcome, ...])
        return tuple(
            replace(
                outcome,
                family=outcome.family or seen.family,
                event=seen.event,
                other=seen.other,
                codes=seen.codes,
                missing=tuple(dict.fromkeys(seen.missing + self.missing.get(outcome.name, ()))),
            )
            for outcome, seen in zip(declared, shown, strict=True)
        )

    def every(self, kind: str) -> list[Entry]:
        return self.entries.get(kind, [])

    def live(self, *kinds: str) -> list[int]:
        """The numbers of the entries of these kinds that have not been retracted."""
        return sorted(entry.number for kind in kinds for entry in self.every(kind) if not entry.retracted)

    def latest(self, *kinds: str) -> int:
        standing = (
            (entry.number for entry in reversed(self.every(kind)) if not entry.retracted) for kind in kinds
        )
        return max(next(numbers, 0) for numbers in standing)

    @property
    def by_totals(self) -> bool:
        """Whether results come as totals. A search that is given totals first goes on that way."""
        return self.settings.totals or self.periods.begun

    @property
    def pending(self) -> Mask:
        """The runs that await a result. Totals owe nothing to a sheet."""
        return self.runs.blank & (not self.by_totals)

    @property
    def results(self) -> Observations:
        """Everything that this search has measured, or that failed."""
        single = self.runs.observations(slice(None))[~self.runs.blank]
        return Observations.joined([single, self.extras.rows, self.periods.own])

    @property
    def measurements(self) -> int:
        others = (rows.counts @ rows.measured for rows in (self.extras.rows, self.periods.own))
        return int(np.count_nonzero(self.runs.measured) + sum(others))

    @property
    def open_sheet(self) -> Sheet | None:
        """The latest sheet, if nothing has been recorded for it and its round was not made void."""
        if not self.sheets or (sheet := self.sheets[-1]).entry < max(self.restarts, default=0):
            return None
        if self.by_totals:
            answered = self.latest("totals", "amend") > sheet.entry or sheet.issued.counts is None
        else:
            answered = sheet.issued.counts is not None or not self.runs.blank[sheet.rows].all()
        return None if answered else sheet

    def sheet(self, number: int) -> Sheet:
        return self.sheets[bisect_right(self.sheets, number, key=lambda sheet: sheet.number) - 1]

    def sheet_names(self, rows: Indices) -> Labels:
        """The sheet of each of these rows of `runs`. A -1 goes with the row above it, or else below."""
        sheets = pd.Series(np.append(self.runs.sheets, np.nan)[rows]).ffill().bfill().fillna(0)
        names = {0: ""} | {sheet.number: sheet.name for sheet in self.sheets}
        return sheets.map(names).to_numpy(dtype=object)

    def _take_totals(self, totals: searches.Totals, stands: bool) -> None:
        old = self.periods
        self.periods = new = old.including(totals, loaded(totals.rows, len(self.settings.covariates)), stands)
        appended = new.standing[: len(old.standing)] == old.standing
        rows = np.count_nonzero(new.given.sheets <= len(old.labels))
        if not (appended and rows == len(old.given) and len(new.superseded) == len(old.superseded)):
            self.revision += 1

    def _decoded(self, number: int, kind: str, time: str, retracted: int, text: str) -> tuple[Entry, Any]:
        try:
            body = self._appended.get(number) or bodies.decode(text, searches.BODIES[kind])
            return Entry(number, kind, time, bool(retracted)), body
        except (ValueError, TypeError, KeyError) as error:
            raise ArmwiseError(
                f"{self.journal.path and self.journal.path.name}, entry {number}, {DAMAGED}"
            ) from error

    def _begin(self, entries: list[tuple[Entry, Any]]) -> None:
        self.revision += 1
        self.log: list[Entry] = []
        self.entries: dict[str, list[Entry]] = {}
        self.bodies: dict[int, Any] = {}
        self.initial = self.stage = Stage(entries[0][1], Catalog.load(entries[1][1]))
        self.stages: dict[int, Stage] = {}
        self.restarts: list[int] = []
        self.cases: searches.Cases | None = None
        self.sheets: list[Sheet] = []
        # A run number that no sheet has had and no user has made up, and the same for an extra's key.
        self.next_run = self.next_extra = 1
        self.earlier = none = Observations.none(len(self.settings.outcomes), len(self.settings.covariates))
        self.runs, self.extras, self.periods = Runs(self.settings), Extras.none(none), Periods(none, none)
        self.missing: dict[str, tuple[str, ...]] = {}
        for entry, body in entries:
            for name, codes in body.codes.items() if entry.kind == "missing" and not entry.retracted else ():
                self.missing[name] = self.missing.get(name, ()) + codes
        self._take(entries)

    def _take(self, entries: list[tuple[Entry, Any]]) -> None:
        """Sheets come first, so that the runs' arrays grow once."""
        held = len(self.sheets)
        for entry, body in entries:
            self.log.append(entry)
            self.entries.setdefault(entry.kind, []).append(entry)
            self.bodies[entry.number] = body
            self._take_setup(entry, body)
        if self.sheets[held:]:
            self.runs.issue(self.sheets[held:])
        for entry, body in entries:
            if entry.kind == "results":
                self._take_results(entry, body)
            elif entry.kind == "totals":
                self._take_totals(body, stands=not entry.retracted)

    def _take_setup(self, entry: Entry, body: Any) -> None:
        # Points keep their rows even if the entry that added them is retracted.
        if getattr(body, "added", None) is not None:
            self._grow(entry, body.added)
        if entry.kind == "cases":
            self.cases = body
        elif entry.kind == "earlier":
            points = body.rows.points.astype(np.int64)
            if (points < 0).any():
                points[points < 0] = self._grow(entry, body.settings)
            if not entry.retracted:
                sheets = 0 if body.groups is None else body.groups
                earlier = self._loaded(replace(body.rows, points=points)).marked(
                    sheets=sheets, sources=EARLIER
                )
                self.earlier = earlier[~earlier.pending]
        elif entry.kind == "amend" and not entry.retracted:
            self.stage = self.stages[entry.number] = self.stage.amended(body)
            self.restarts += [entry.number] * self.stage.voids
        elif entry.kind == "amend" and body.catalog:
            catalog = self.catalog.knowing(Catalog.load(body.catalog))
            self.stage = self.stages[entry.number] = replace(self.stage, catalog=catalog, voids=False)
        elif entry.kind == "sheet":
            self.next_run = max(self.next_run, body.first_run + len(body.points))
            if not entry.retracted:
                start = self.sheets[-1].rows.stop if self.sheets else 0
                rows = slice(start, start + len(body.points))
                self.sheets.append(Sheet(len(self.every("sheet")), entry.number, body, rows))

    def _grow(self, entry: Entry, settings: np.ndarray) -> Indices:
        catalog, rows = self.catalog.with_points(settings)
        self.stage = self.stages[entry.number] = replace(self.stage, catalog=catalog, voids=False)
        return rows

    def _take_results(self, entry: Entry, body: searches.Results) -> None:
        self.next_run = max(self.next_run, body.highest_run + 1)
        rows = self._loaded(body.rows)
        self.revision += self.runs.record(entry.number, body.runs, rows, stands=not entry.retracted)
        self.runs.messages |= {} if entry.retracted else body.messages
        if body.extras:
            self.revision += bool(body.extras.keys.min() < self.next_extra)
            self.next_extra = max(self.next_extra, int(body.extras.keys.max()) + 1)
            rows = self._loaded(body.extras.rows)
            if not entry.retracted:
                self.extras = self.extras.including(entry.number, body.extras, rows, self.sheets)

    def _loaded(self, stored: searches.Rows) -> Observations:
        """With the values blanked that have since been named as codes for no value."""
        rows = loaded(stored, len(self.settings.covariates))
        if self.missing:
            columns = zip(self.settings.outcome_names, rows.means.T, strict=True)
            coded = np.column_stack([is_code(values, self.missing.get(name, ())) for name, values in columns])
            means = np.where(coded, np.nan, rows.means)
            blank = rows.measured & np.isnan(means).all(axis=1)
            rows = rows.marked(means=means, states=np.where(blank, PENDING, rows.states))
        return rows


def is_code(values: np.ndarray, codes: tuple[str, ...]) -> Mask:
    distinct, which = np.unique(values, return_inverse=True)
    labels = np.array(
        [f"{value:.15g}" for value in distinct] if codes else [""] * len(distinct), dtype=object
    )
    return np.asarray((match_labels(labels, codes) >= 0)[which] & ~np.isnan(values))
