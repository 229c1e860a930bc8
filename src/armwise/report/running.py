"""The progress of `run`, on standard error, shown only when that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from armwise.report.terminal import harmless
from armwise.results.search import SearchStatus

if TYPE_CHECKING:
    from rich.progress import Progress

# The standings are worked out again only after this many times as long as that took.
PATIENCE = 20
LONGEST_NAME = 30


class RunBar:
    """The bar is the share spent of the budget, or else of all the cases; with neither, of the sheet."""

    def __init__(self, latest: Callable[[], SearchStatus], progress: "Progress | None") -> None:
        self._latest, self._progress, self._due = latest, progress, 0.0
        self._step, self._by_sheet = 1.0, True
        if progress is not None:
            self._task = progress.add_task("Starting", total=None, unit="")

    def begin(self, runs: int) -> None:
        """Before each sheet."""
        if self._progress is None:
            return
        if (start := time.monotonic()) >= self._due:
            status = self._latest()
            self._due = start + PATIENCE * (time.monotonic() - start)
            whole, done, unit = None, 0.0, "of this sheet"
            if status.budget:
                whole, done, unit = status.budget, status.spent, "of the budget"
                self._step = (
                    status.spent / max(status.measurements + status.failed, 1) if status.cost else 1.0
                )
            elif status.cases:
                whole, done, unit = status.items * status.cases, status.measurements, "of all pairs run"
            self._by_sheet = whole is None
            self._progress.update(
                self._task, description=standings(status), total=whole, completed=done, unit=unit
            )
        if self._by_sheet:
            self._progress.update(self._task, total=runs, completed=0)

    def advance(self) -> None:
        if self._progress is not None:
            self._progress.advance(self._task, self._step)


def standings(status: SearchStatus) -> str:
    if status.best is None:
        return "No leader yet"
    name = harmless(" ".join(status.best.split()))
    leader = f'"{name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"}" leads'
    return (
        leader if status.kind == "factors" else f"{leader}, {len(status.standing):,} of {status.items:,} left"
    )


@contextmanager
def run_bar(latest: Callable[[], SearchStatus]) -> Iterator[RunBar]:
    if not sys.stderr.isatty():
        yield RunBar(latest, None)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        TextColumn("{task.percentage:.1f}% {task.fields[unit]}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as progress:
        try:
            yield RunBar(latest, progress)
        except KeyboardInterrupt:
            progress.print("Stopped. The results so far are stored, and `run` goes on from here.")
            raise
