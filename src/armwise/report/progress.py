"""Progress on standard error, shown only when that is a terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Step = TypeVar("Step")


def track(steps: Iterable[Step], description: str, total: int | None = None) -> Iterator[Step]:
    """Yield the steps under a bar that fills as they finish."""
    if not sys.stderr.isatty():
        yield from steps
        return
    with _bar() as bar:
        yield from bar.track(steps, total=total, description=description)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A pulsing bar for work whose length is not known."""
    if not sys.stderr.isatty():
        yield
        return
    with _bar() as bar:
        bar.add_task(description, total=None)
        yield


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
