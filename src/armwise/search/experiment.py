"""The `Search` class: each method is one command, and one transaction on the search's file."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Self, Unpack, cast

import pandas as pd

import armwise
from armwise.core.arrays import as_count
from armwise.journal import Journal, new_seed
from armwise.journal.runs import LAYOUT
from armwise.results.base import ColumnReading
from armwise.results.search import Recorded, SearchStatus
from armwise.results.simulation import SearchSimulation
from armwise.search import export, issuing
from armwise.search.intake import record
from armwise.search.intake.earlier import record_earlier
from armwise.search.setup import amending, readings
from armwise.search.setup.items import Sources, read_catalog
from armwise.search.setup.settings import Settings, check_noise, checked, choose_kind
from armwise.search.state import arrays
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Racing
from armwise.search.status import findings
from armwise.tables import Reading, Source, as_names, as_text, check_reading

Names = str | Sequence[str] | None


class Search:
    """Find the best item: take a sheet from `next`, `record` its results, and repeat until it is done.

    Make one with `Search.start` or `Search.open`. A refusal raises `ArmwiseError` and changes nothing.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._racing: Racing | None = None

    @classmethod
    def start(
        cls,
        path: str | PathLike[str] | None,
        *,
        outcome: str,
        items: Source | None = None,
        levels: Source | Mapping[str, Sequence[object]] | None = None,
        id: Names = None,
        model: str | None = None,
        factors: Names = None,
        sequence: str | None = None,
        probes: Source | None = None,
        descriptors: Source | Sequence[Source] | None = None,
        earlier: Source | None = None,
        confidence: float | None = None,
        tolerance: float | None = None,
        budget: float | None = None,
        batch: int | None = None,
        noise: float | str | None = None,
        range: str | Sequence[float] | None = None,
        cost: str | None = None,
        totals: bool = False,
        plate: int | None = None,
        per_sheet: Names = None,
        method: Literal["betting", "rage"] = "betting",
        minimize: bool = False,
        event: object = None,
        categorical: Names = None,
        seed: int | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Begin a search in a new file, or in memory if `path` is None.

        With neither `model` nor `factors` each item has its own mean, and the search ends with a certificate
        at `confidence` (0.95). With `model` the certificate holds if the model does. With `factors` and a
        `budget` it ends with the best pick found and an interval at `confidence` (0.9), but no certificate.
        """
        Journal.refuse_existing(path)
        kind = choose_kind(model, as_names(factors) + as_names(sequence), budget)
        settings = checked(
            Settings(
                kind=kind,
                outcome=as_text(outcome),
                minimize=bool(minimize),
                event=None if event is None else as_text(event),
                confidence=(0.9 if kind == "factors" else 0.95) if confidence is None else confidence,
                tolerance=tolerance or 0.0,
                budget=budget,
                batch=batch,
                noise=check_noise(noise, range),
                cost=None if cost is None else as_text(cost),
                totals=bool(totals),
                plate=plate,
                per_sheet=as_names(per_sheet),
                method=method,
                seed=new_seed(seed),
            )
        )
        described = (
            [descriptors]
            if isinstance(descriptors, str | PathLike | pd.DataFrame | Mapping)
            else descriptors or []
        )
        sources = Sources(
            items,
            levels,
            probes,
            described,
            as_names(id),
            model,
            as_names(factors),
            sequence,
            as_names(categorical),
        )
        catalog, tables = read_catalog(sources, settings, **reading)
        with Journal.create(path, LAYOUT) as journal:
            journal.append("start", settings)
            journal.append("catalog", catalog)
            if earlier is not None:
                tables.append(record_earlier(Ledger(journal), earlier, **reading))
            check_reading(tables, reading)
            search = cls(journal)
            search._view()  # Whatever the statistics refuse is refused before the file is kept.
        return search

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        return cls(Journal.open(path, LAYOUT))

    def next(self, size: int | None = None, new: bool = False) -> pd.DataFrame:
        """A sheet of runs to take, with an empty outcome column; no rows once the search has ended.

        The same sheet comes back until some of it is recorded, unless `new` asks for another.
        """
        with self.journal.writing():
            return issuing.next_sheet(*self._view(), size, new)

    def record(
        self,
        table: Source,
        *,
        correct: bool = False,
        period: str | None = None,
        trials: str | None = None,
        cumulative: bool | None = None,
        **reading: Unpack[Reading],
    ) -> Recorded:
        """Take in a filled sheet, or totals. A repeat changes nothing, and another value needs `correct`."""
        with self.journal.writing():
            return record.record(*self._view(), table, correct, period, trials, cumulative, **reading)

    def amend(
        self,
        *,
        tolerance: float | None = None,
        budget: float | None = None,
        drop: Names = None,
        noise: float | str | None = None,
        range: str | Sequence[float] | None = None,
    ) -> SearchStatus:
        """Raise the tolerance, change the budget, drop items, or declare the noise."""
        with self.journal.writing():
            amending.amend(Ledger(self.journal), tolerance, budget, as_names(drop), check_noise(noise, range))
            return self.status()

    def retract(self, entry: int) -> SearchStatus:
        """Take back a recorded table, a sheet that has no results, or the latest amendment."""
        with self.journal.writing():
            amending.retract(Ledger(self.journal), as_count(entry, "The entry", least=1))
            return self.status()

    def status(self) -> SearchStatus:
        """Who leads and by how much, what that rests on, and what is left to do."""
        with self.journal.reading():
            ledger, racing = self._view()
            return findings.race_status(ledger, racing) if racing else findings.screen_status(ledger)

    def export(self) -> pd.DataFrame:
        """Every run with its result, or every period's totals, as they stand after corrections."""
        with self.journal.reading():
            return export.export(Ledger(self.journal))

    def simulate(self, **options: Any) -> SearchSimulation:
        """Run this search many times on simulated results; see `armwise.simulate`."""
        return cast(SearchSimulation, armwise.simulate(self, **options))

    def readings(self) -> list[ColumnReading]:
        """How each column was read at the start."""
        with self.journal.reading():
            return readings.readings(Ledger(self.journal))

    def arrays(self) -> arrays.Arrays:
        """A copy of the search as plain arrays."""
        with self.journal.reading():
            return arrays.arrays(*self._view())

    def _view(self) -> tuple[Ledger, Racing | None]:
        """The journal as it stands, and the race that it feeds unless the search is by factors."""
        ledger = Ledger(self.journal)
        if self._racing is None and ledger.initial.kind != "factors":
            self._racing = Racing(ledger.initial, ledger.catalog)
        return ledger, self._racing
