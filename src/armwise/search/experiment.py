"""The `Search` class: each method is one command, and one transaction on the search's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Self

import pandas as pd

import armwise
from armwise.core.arrays import as_count
from armwise.journal import Journal
from armwise.journal.search_formats import LAYOUT
from armwise.options import method_of
from armwise.options.running import RunOptions
from armwise.options.search import (
    AmendOptions,
    NextOptions,
    PredictOptions,
    RecordOptions,
    RetractOptions,
    StartOptions,
)
from armwise.options.simulation import SearchSimulationOptions
from armwise.results.base import ColumnReading
from armwise.results.search import Recorded, SearchStatus
from armwise.results.simulation import SearchSimulation
from armwise.search.export import export
from armwise.search.intake.record import record
from armwise.search.issuing import next_sheet
from armwise.search.predict import predict
from armwise.search.running.run import run
from armwise.search.setup.amending import amend, retract
from armwise.search.setup.readings import readings
from armwise.search.setup.starting import start
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.findings import status


class Search:
    """Find the best item: take a sheet from `next`, `record` its results, and repeat until it is done.

    Make one with `Search.start` or `Search.open`. A refusal raises `ArmwiseError` and changes nothing.
    """

    def __init__(self, journal: Journal, replay: Replay | None = None) -> None:
        self.journal, self._replay = journal, replay

    @classmethod
    @method_of(StartOptions)
    def start(cls, options: StartOptions) -> "Search":
        """Begin a search in a new file, or in memory if `path` is None.

        With neither `model` nor `factors` each item has its own mean, and the search ends with a certificate
        at `confidence` (0.95). With `model` that takes fewer runs. With `factors` and a `budget` it ends with
        the best pick found and an interval at `confidence` (0.9), but no certificate.
        """
        replay = start(options)
        return cls(replay.ledger.journal, replay)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        return cls(Journal.open(path, LAYOUT))

    @method_of(NextOptions)
    def next(self, options: NextOptions) -> pd.DataFrame:
        """A sheet of runs to take, with an empty outcome column; no rows once the search has ended.

        The same sheet comes back until some of it is recorded, unless `new` asks for another.
        """
        with self.transaction(writing=True) as replay:
            return next_sheet(replay, options)

    @method_of(RecordOptions)
    def record(self, options: RecordOptions) -> Recorded:
        with self.transaction(writing=True) as replay:
            return record(replay, options)

    @method_of(RunOptions)
    def run(self, options: RunOptions) -> SearchStatus:
        return run(self.transaction, options)

    @method_of(AmendOptions)
    def amend(self, options: AmendOptions) -> SearchStatus:
        with self.transaction(writing=True) as replay:
            amend(replay.ledger, options)
            return status(replay)

    @method_of(RetractOptions)
    def retract(self, options: RetractOptions) -> SearchStatus:
        with self.transaction(writing=True) as replay:
            retract(replay.ledger, as_count(options.entry, "The entry", least=1))
            return status(replay)

    def status(self) -> SearchStatus:
        """Who leads and by how much, what that rests on, and what is left to do."""
        with self.transaction() as replay:
            return status(replay)

    @method_of(PredictOptions)
    def predict(self, options: PredictOptions) -> pd.DataFrame:
        """The table's columns, then NAME, NAME_lower and NAME_upper for each outcome's true value."""
        with self.transaction() as replay:
            return predict(replay, options)

    def export(self) -> pd.DataFrame:
        """Every run with its result, or every period's totals, as they stand after corrections."""
        with self.transaction() as replay:
            return export(replay)

    @method_of(SearchSimulationOptions)
    def simulate(self, options: SearchSimulationOptions) -> SearchSimulation:
        return armwise.simulate(self, **vars(options))

    def readings(self) -> list[ColumnReading]:
        """How each column was read at the start."""
        with self.transaction() as replay:
            return readings(replay.ledger)

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[Replay]:
        """The search as it stands. What was read is kept for the next command, unless this one fails."""
        with self.journal.writing() if writing else self.journal.reading():
            replay, self._replay = self._replay or Replay(Ledger(self.journal)), None
            replay.ledger.refreshed()
            yield replay
        self._replay = replay
