"""`run` in a search by totals."""

import numpy as np

from armwise.options.search import RecordOptions
from armwise.search.intake.record import record
from armwise.search.running.batches import Batch
from armwise.search.running.calls import Answer
from armwise.search.running.storing import Transaction
from armwise.search.sheets import RUN, N
from armwise.tables import free_name


class Period:
    """A search by totals keeps no single runs, so a sheet's results are stored together, as one period."""

    def __init__(self, transaction: Transaction, batch: Batch) -> None:
        self._transaction, self._batch = transaction, batch
        self._answers: list[Answer] = []
        self.add = self._answers.append

    def __enter__(self) -> "Period":
        return self

    def __exit__(self, *_: object) -> None:
        if not any(answer.failure is None for answer in self._answers):
            return
        with self._transaction(True) as replay:
            settings = replay.ledger.settings
            places = self._batch.numbers.searchsorted([answer.run for answer in self._answers])
            table = self._batch.table.iloc[places].drop(columns=RUN)
            values = np.array([answer.values for answer in self._answers], dtype=object)
            values[[answer.failure is not None for answer in self._answers], 0] = "failed"
            table[[*settings.outcome_names, *settings.covariates]] = values
            if not table.duplicated(list(replay.ledger.catalog.probes.id_names)).any():
                table[N] = 1  # One row for each item would be taken for totals that lack their sizes.
            period = free_name("period", list(table.columns))
            table[period] = f"sheet {len(replay.ledger.every('sheet'))}"
            record(replay, RecordOptions(table, period=period, correct=True))
