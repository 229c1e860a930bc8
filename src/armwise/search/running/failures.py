"""Tell a measure that is broken from runs that fail now and then."""

import numpy as np

from armwise.core.arrays import Indices, Mask
from armwise.core.errors import ArmwiseError
from armwise.search.running.calls import Answer
from armwise.search.state.ledger import Ledger

# Failures in a row that stop the runs: if none has ever worked, and if a service may have gone down since.
FROM_THE_START, LATER = 8, 30


class Watch:
    def __init__(self, ledger: Ledger) -> None:
        self._has_worked = ledger.measurements > 0
        self._streak: list[Answer] = []
        self._points: set[int] = set()

    def see(self, answer: Answer, point: int, failed_before: bool) -> None:
        """An item, or a pair of item and case, that keeps failing is the search's business."""
        if answer.failure is None:
            self._has_worked, self._streak, self._points = True, [], set()
        elif not (failed_before and self._has_worked):
            self._streak.append(answer)
            self._points.add(point)
            if len(self._streak) >= LATER and len(self._points) > 1:
                self._stop()
            if len(self._streak) >= FROM_THE_START:
                self.finish()

    def finish(self) -> None:
        if self._streak and not self._has_worked:
            self._stop()

    def _stop(self) -> None:
        last, count = self._streak[-1], len(self._streak)
        what = f"The last {count} runs all failed" if count > 1 else "The only run failed"
        raise ArmwiseError(
            f"{what}, so `run` has stopped. Run {last.run}: {last.failure}\nFix that, then run again; with "
            "--retry the failed runs are taken again too."
        ) from last.error


def failed_before(ledger: Ledger, rows: Indices) -> Mask:
    """Which of these runs repeat a pair of item and case that has failed."""
    if ledger.cases is None or not ledger.runs.failed.any():
        return np.zeros(len(rows), bool)
    keys = _pairs(ledger)
    return np.isin(keys[rows], keys[ledger.runs.failed])


def worth_retrying(ledger: Ledger) -> Indices:
    """The rows of the failed runs. With cases, one for each pair that has no other result on its way."""
    runs = ledger.runs
    rows = np.flatnonzero(runs.failed & ~np.isin(runs.points, ledger.dropped))
    if ledger.cases is None:
        return rows
    keys = _pairs(ledger)
    rows = rows[~np.isin(keys[rows], keys[~runs.failed])]
    return np.sort(rows[np.unique(keys[rows], return_index=True)[1]])


def _pairs(ledger: Ledger) -> Indices:
    return ledger.runs.points * int(ledger.runs.cases.max(initial=0) + 1) + ledger.runs.cases
