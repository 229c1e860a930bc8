"""The entries that a search adds to its file as it goes: rounds, sheets, results and amendments.

Runs are stored as arrays inside these entries and not as rows of a table, so a million of them load in
milliseconds. Probes and items are row numbers, from 0, of the lists stored at the start.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from armwise.journal.database import Layout, Migration

LAYOUT = Layout(job="search", tables=(), migrations={1: Migration((), lambda sql: None)})

# A known sd, outcomes of 0 or 1, a known range, or nothing known.
Noise = float | Literal["binary"] | tuple[float, float] | None


@dataclass(frozen=True)
class Opened:
    """A "round" entry: counts and bets, fixed before any of the round's outcomes was known."""

    size: int
    totals: bool
    plan: dict[str, Any]


@dataclass(frozen=True)
class Closed:
    """A "close" entry: the open rounds were judged as they stood, which ended the search."""


@dataclass(frozen=True)
class Issued:
    """A "sheet" entry. Its runs are numbered on from `first_run`; with `counts` each is a share of totals."""

    round: int | None
    first_run: int
    probes: np.ndarray
    counts: np.ndarray | None = None
    wells: np.ndarray | None = None


@dataclass(frozen=True)
class Extras:
    """Rows that no sheet asked for. One replaces an older one with the same key."""

    keys: np.ndarray
    groups: np.ndarray
    probes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Results:
    """A "results" entry: the new and corrected runs of one table. NaN is a failed run."""

    source: str
    runs: np.ndarray
    values: np.ndarray
    extras: Extras | None
    highest_run: int


@dataclass(frozen=True)
class Period:
    """One period's totals for some probes. A count of 0 with failures is a failed row."""

    label: str
    round: int | None
    probes: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    skews: np.ndarray
    failed: np.ndarray


@dataclass(frozen=True)
class Totals:
    """A "totals" entry: the new and corrected rows of one table, as it gave them."""

    source: str
    periods: tuple[Period, ...]
    corrected: int
    cumulative: bool | None


@dataclass(frozen=True)
class Earlier:
    """An "earlier" entry: results from before the search. A probe of -1 is known by its settings alone."""

    source: str
    probes: np.ndarray
    settings: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    left_out: dict[str, int]


@dataclass(frozen=True)
class Amendment:
    """An "amend" entry. None leaves a setting as it was."""

    tolerance: float | None = None
    budget: float | None = None
    drop: tuple[int, ...] = ()
    noise: Noise = None
