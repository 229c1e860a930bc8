"""The options of `search run`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Running"""

    jobs: int = 1
    """How many runs to take at once."""
    processes: bool = False
    """Give each job a process in place of a thread, as a function that computes in Python needs."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then take the runs."""
    limit: int | None = None
    """Stop after this many runs, even if the search has not ended."""
    retry: bool = False
    """First take again the runs that failed."""
    timeout: float | None = None
    """Seconds after which a command is stopped, and its run has failed."""


@dataclass(frozen=True, kw_only=True)
class CommandOptions(Workers):
    """Run a program for each run, and store its result, until the search ends. Repeat it to resume."""

    command: str
    """The program and its arguments, with {column} for each of a run's values. No shell reads it. The last
    line that it prints is the result: a number, or a JSON object by outcome."""


@dataclass(frozen=True)
class RunOptions(Workers):
    """Call `measure` with each run as a dict, and store what it returns, until the search ends.

    It returns a number, or a dict by outcome. An exception is a failed run. Results are stored as they come,
    so after a crash the same call goes on from where it was. A `command` can take the place of `measure`.
    """

    measure: Callable[[dict[str, Any]], object] | None = None
    _: KW_ONLY
    command: str | None = None
