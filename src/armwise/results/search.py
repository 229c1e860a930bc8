"""What a search returns."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from armwise.results.base import Result
from armwise.results.screen import ScreenFindings

Kind = Literal["plain", "model", "factors"]

LIFTS = ["item", "outcome", "difference", "lower", "upper", "lift", "lift_lower", "lift_upper"]
ALSO = ["item", "outcome", "estimate", "lower", "upper"]


@dataclass(frozen=True, repr=False, kw_only=True)
class SearchStatus(Result):
    """Where a search stands. Figures are in the outcome's units; a lead or gain is positive when better."""

    best: str | None
    """The leading item's id; None until something is known."""
    standing: list[str]
    """Items not ruled out, best first. With factors nothing is ruled out: the pick and its runners-up."""
    done: bool
    certified: bool
    measurements: int
    """Results recorded, without failed runs and earlier data."""
    reason: str | None
    """Why it ended: certified, budget, requirements, misfit, noise, failures, constant or tied."""

    kind: Kind
    file: str | None
    outcome: str
    minimize: bool
    items: int
    confidence: float
    """Of the certificate and the intervals; with factors, of the intervals alone."""
    tolerance: float
    budget: float | None
    cost: str | None
    """The cost column, when `budget`, `spent` and `forecast` are money and not runs."""
    spent: float
    pending: int
    failed: int
    earlier: int
    rounds: int

    same_as_best: list[str] = field(default_factory=list)
    """Other names of the best item: those with the same features."""
    best_settings: dict[str, str] = field(default_factory=dict)
    top: list[str] = field(default_factory=list)
    """The ids of the `sought` leading items, best first."""
    sought: int = 1
    control: str | None = None
    requirements: list[str] = field(default_factory=list)
    breaking: list[str] = field(default_factory=list)
    """The ids of items that surely break a requirement, the highest first."""
    waiting: str | None = None
    """What a certificate waits for, besides a clear lead: periods, lag, traffic, runs, model or failures."""
    periods: float | None = None
    """How many periods count toward `min_periods`; both are days if the periods are `dated`."""
    min_periods: int = 0
    dated: bool = False
    rarest: int | None = None
    """With the noise undeclared: a result that comes less than once in so many runs may have gone unseen."""
    least: float | None = None
    """Before any result: the least that a certificate can cost, if the noise is undeclared."""
    runner_up: str | None = None
    lead: float | None = None
    lead_interval: tuple[float, float] | None = None
    """Valid whenever one looks. An end that is not yet bounded is infinite."""
    tied: bool = False
    remaining: float | None = None
    """About how many more measurements a certificate will take."""
    forecast: float | None = None
    """About the most that the whole search should cost, given a tolerance and the noise."""
    regret: float | None = None
    """With factors: the pick's expected shortfall from the best item."""
    gain: float | None = None
    """With factors: the expected improvement from one more sheet of `batch` runs."""
    batch: int | None = None
    cases: int = 0
    """The number of shared cases."""
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    """With cases: item, rank, runs, map. A map's digits are the ninths run of each block, hardest first."""
    front: pd.DataFrame = field(default_factory=pd.DataFrame)
    """With factors: the items that no other beats on every objective, `best` first. The columns are item, the
    settings, then NAME, NAME_lower and NAME_upper for each outcome, and measurements."""
    screen: ScreenFindings | None = None

    ranking: pd.DataFrame
    """The leaders, best first: item, settings, estimate, lower, upper, measurements, standing, chance."""
    lifts: pd.DataFrame = field(default_factory=lambda: pd.DataFrame([], columns=LIFTS))
    """Each challenger less the control, for every outcome; `lift` is that over the control's mean."""
    lift_history: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame([], columns=["round", "measurements", *LIFTS])
    )
    """The leading challengers' lifts after each round."""
    also: pd.DataFrame = field(default_factory=lambda: pd.DataFrame([], columns=ALSO))
    """In a race, the leaders' other outcomes."""
    history: pd.DataFrame
    """The leaders after each round: round, measurements, left, item, estimate, lower, upper, standing."""
    measured: pd.DataFrame
    """Where the measurements went, most first: probe, measurements, failed, mean."""
    sheets: pd.DataFrame
    """The latest sheets or periods: sheet, measurements, failed, pending, mean, best."""
    effects: pd.DataFrame
    """Each level's mean less the overall mean: factor, level, effect, importance; in a race lower, upper."""
    plate: pd.DataFrame
    """The wells of the latest plates: sheet, well, row, column, run, probe, outcome, state."""
    plate_size: int | None
    entries: pd.DataFrame
    """The latest entries that can be retracted: entry, time, what, retracted."""

    assumptions: list[str]
    cautions: list[str]
    """What a reader of the answer must know: corrections, retractions, dropped items, uneven failures."""
    left_out: dict[str, int]
    """Counts of rows that are not in the estimates, or not in the certificate, by reason."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Recorded(Result):
    """What one table added to a search. The counts are of runs, or of rows of totals."""

    entry: int | None
    """The number to give `retract`; None when the table changed nothing."""
    new: int
    corrected: int
    repeated: int
    blank: int
    failed: int
    """Of the new rows, those marked as failed."""
    extra: int
    """Of the new rows, those that no sheet asked for."""
    late: int
    """Of the new rows, those whose round had already been judged."""
    measurements: int
    pending: int
    done: bool
