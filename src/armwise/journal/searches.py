"""The entries of a search's file. The fields here are the file format.

Runs are stored as arrays inside these entries and not as rows of a table, so a million of them load in
milliseconds. A point is a row, from 0, of the catalog's probes, to which rows are only ever `added`.
"""

from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Literal

import numpy as np

from armwise.journal.columns import Outcome
from armwise.journal.spaces import Catalog


@dataclass(frozen=True)
class Requirement:
    text: str
    outcome: int
    at_most: bool
    limit: float
    control: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The "start" entry. `outcomes` are as declared, objectives first. `control` is an item's row."""

    kind: Literal["plain", "model", "factors"]
    outcomes: tuple[Outcome, ...]
    confidence: float
    tolerance: float
    budget: float | None
    batch: int | None
    cost: str | None
    totals: bool
    plate: int | None
    per_sheet: tuple[str, ...]
    method: Literal["betting", "rage"]
    seed: int
    control: int | None = None
    top: int = 1
    requirements: tuple[Requirement, ...] = ()
    covariates: tuple[str, ...] = ()
    shares: tuple[float, ...] | None = None
    min_periods: int | None = None
    trust_model: bool = False
    decimal: Literal[".", ","] | None = None

    @property
    def outcome(self) -> str:
        """The name of the first objective."""
        return self.outcomes[0].name

    @property
    def outcome_names(self) -> list[str]:
        return [outcome.name for outcome in self.outcomes]


@dataclass(frozen=True)
class Cases:
    """The "cases" entry: each column's text, the one that names the cases first."""

    columns: dict[str, np.ndarray]

    @property
    def name(self) -> str:
        return next(iter(self.columns))

    @property
    def ids(self) -> np.ndarray:
        return self.columns[self.name]


@dataclass(frozen=True)
class Codings:
    """An "outcomes" entry: how single results are read, as the first of them showed."""

    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class Missing:
    """A "missing" entry: by column, more cells that mean no value, in stored results too."""

    codes: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Round:
    """A "round" entry: runs and the engine's `plan`, fixed before any of their outcomes was known."""

    totals: bool
    points: np.ndarray
    counts: np.ndarray
    cases: np.ndarray | None
    plan: dict[str, np.ndarray]


@dataclass(frozen=True)
class Mark:
    """A "close" entry (judging the open rounds ended the search), or "upgrade" (format 1 ends here)."""


@dataclass(frozen=True)
class Sheet:
    """A "sheet" entry. Its runs are numbered on from `first_run`; with `counts` each is a share of totals."""

    round: int | None
    first_run: int
    points: np.ndarray
    counts: np.ndarray | None = None
    wells: np.ndarray | None = None
    cases: np.ndarray | None = None
    added: np.ndarray | None = None


@dataclass(frozen=True)
class Rows:
    """Results, with a column of `means` for each outcome. Without `counts` each row is one run."""

    points: np.ndarray
    means: np.ndarray
    failed: np.ndarray
    counts: np.ndarray | None = None
    squares: np.ndarray | None = None
    cubes: np.ndarray | None = None
    cases: np.ndarray | None = None
    covariates: np.ndarray | None = None
    products: np.ndarray | None = None


@dataclass(frozen=True)
class Extras:
    """Runs that no sheet asked for, by the sheet or period that they came with. A key's latest stands."""

    keys: np.ndarray
    groups: np.ndarray
    rows: Rows


@dataclass(frozen=True)
class Results:
    """A "results" entry: the filled runs of one table. `messages` say, by run, why it failed."""

    source: str
    runs: np.ndarray
    rows: Rows
    extras: Extras | None = None
    highest_run: int = 0
    messages: dict[int, str] = field(default_factory=dict)
    added: np.ndarray | None = None


@dataclass(frozen=True)
class Totals:
    """A "totals" entry: one table's periods as it gave them, each with the round that it settles, if any.

    `periods` gives each row's place in `labels`. The rows replace earlier ones of their period and point.
    """

    source: str
    labels: tuple[str, ...]
    rounds: tuple[int | None, ...]
    periods: np.ndarray
    rows: Rows
    corrected: int
    cumulative: bool | None
    named: bool
    added: np.ndarray | None = None


@dataclass(frozen=True)
class Earlier:
    """An "earlier" entry: results from before the search, on sheets of their own if they had `groups`.

    A point of -1 is known by its `settings` alone, of which there is a row for each such point.
    """

    source: str
    rows: Rows
    settings: np.ndarray
    left_out: dict[str, int]
    groups: np.ndarray | None = None
    grouped_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Amendment:
    """An "amend" entry. None leaves a setting as it was, and `drop` holds rows of the items."""

    tolerance: float | None = None
    budget: float | None = None
    outcomes: tuple[Outcome, ...] | None = None
    shares: tuple[float, ...] | None = None
    min_periods: int | None = None
    trust_model: bool | None = None
    drop: tuple[int, ...] = ()
    catalog: Catalog | None = None


@dataclass(frozen=True)
class Retraction:
    retracts: int


BODIES: dict[str, type] = {
    "start": Settings,
    "catalog": Catalog,
    "cases": Cases,
    "outcomes": Codings,
    "missing": Missing,
    "earlier": Earlier,
    "round": Round,
    "close": Mark,
    "upgrade": Mark,
    "sheet": Sheet,
    "results": Results,
    "totals": Totals,
    "amend": Amendment,
    "retract": Retraction,
}


def entries_from(sql: Connection, number: int) -> list[tuple[int, str, str, int, str]]:
    """(number, kind, time, whether retracted, body) of this entry and all later ones."""
    query = """SELECT number, kind, time, number IN (SELECT retracts FROM retractions), body FROM entries
        WHERE number >= ? ORDER BY number"""
    return sql.execute(query, (number,)).fetchall()
