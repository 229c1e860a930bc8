"""Results on their way into the journal."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Self

import numpy as np

from armwise.core.observations import Observations
from armwise.journal.searches import Results
from armwise.search.running.calls import Answer
from armwise.search.state.replay import Replay
from armwise.search.state.rows import stored

Transaction = Callable[[bool], AbstractContextManager[Replay]]
SOURCE = "`run`"
# After a write, results gather for this many times as long as it took, up to a limit in seconds.
PATIENCE, LONGEST_WAIT = 20, 0.4


class Store:
    """Writes a result at once, unless they come so fast that writing would be the main cost.

    Then a timer writes those that have gathered, since the next call may hold this thread for hours.
    """

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._lock = threading.RLock()
        self._answers: list[Answer] = []
        self._timer: threading.Timer | None = None
        self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.write()

    def add(self, answer: Answer) -> None:
        with self._lock:
            self._answers.append(answer)
            if (wait := self._due - time.monotonic()) <= 0:
                self.write()
            elif self._timer is None:
                self._timer = threading.Timer(wait, self._write_later)
                self._timer.daemon = True
                self._timer.start()

    def write(self) -> None:
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
            self._timer, start = None, time.monotonic()
            if self._answers:
                with self._transaction(True) as replay:
                    _append(replay, self._answers)
                self._answers, end = [], time.monotonic()
                self._due = end + min(PATIENCE * (end - start), LONGEST_WAIT)

    def _write_later(self) -> None:
        try:
            self.write()
        except Exception:  # The results are still held, so the next write meets the fault and reports it.
            self._due = 0.0


def _append(replay: Replay, answers: list[Answer]) -> None:
    """Whatever another command has measured or retracted meanwhile is left as it is."""
    runs, width = replay.ledger.runs, len(replay.ledger.settings.outcomes)
    numbers, values = np.array([one.run for one in answers]), np.array([one.values for one in answers])
    rows = runs.find(numbers)
    if (new := (rows >= 0) & ~runs.measured[rows]).any():
        rows, values = rows[new], values[new]
        results = Observations.of(
            runs.points[rows], values[:, :width], cases=runs.cases[rows], covariates=values[:, width:]
        )
        messages = {one.run: one.failure for one in answers if one.failure is not None}
        replay.ledger.append("results", Results(SOURCE, numbers[new], stored(results), messages=messages))
