"""The options of a search's commands."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import (
        File,
        Interval,
        Label,
        Names,
        NumberOrWord,
        Objectives,
        PairsOrWord,
        Source,
        Sources,
        Text,
        Texts,
    )


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """What to choose among"""

    items: Source | None = None
    """A table with one row for each item."""
    levels: Source | None = None
    """In place of --items: a column of levels for each factor, or a range such as 40..120."""
    avoid: Texts | None = None
    """Settings that are never run, such as "solvent = water and temp > 100". May be repeated."""
    require: Texts | None = None
    """A condition on every run's settings, "a + b + c = 100", or on the winner's outcome, "viscosity <= 300"
    or "errors <= control + 0.002". May be repeated."""


@dataclass(frozen=True, kw_only=True)
class Relations:
    """How items relate"""

    id: Names | None = None
    """The columns that name an item. Without it the items are numbered."""
    model: Text | None = None
    """A formula, such as "a + b + a:b", in which the outcome is close to linear. It saves runs."""
    probes: Source | None = None
    """With --model: what can be measured, if not the items themselves."""
    factors: Names | None = None
    """The columns of settings. With --budget, finds the best pick that it can; gives no certificate."""
    sequence: str | None = None
    """A column of sequences of one length, such as protein variants. Each position is a factor."""
    descriptors: Sources | None = None
    """With --factors: a table of one factor's levels and numbers that describe them. May be repeated."""
    categorical: Names | None = None
    """Columns of numbers that are really labels."""
    cases: Source | None = None
    """A table of test cases, sites or seeds on each of which every item can be run."""
    case: str | None = None
    """The column that names a case."""
    earlier: Source | None = None
    """A table of results from before this search."""


@dataclass(frozen=True, kw_only=True)
class Question:
    """What to decide"""

    minimize: bool = False
    """Lower outcomes are better."""
    event: Label | None = None
    """The outcome value that counts as 1."""
    also: Names | None = None
    """Other outcomes to record and report."""
    control: Label | None = None
    """The incumbent's id. It stays unless a challenger is shown to be better."""
    top: int = 1
    """How many of the best items to find."""
    confidence: float | None = None
    """How sure the certificate must be: 0.95 unless given. With --factors, the intervals' level: 0.9."""


@dataclass(frozen=True, kw_only=True)
class Stopping:
    """When to stop"""

    tolerance: float | None = None
    """A difference too small to matter, in the outcome's units. It can be raised later."""
    budget: float | None = None
    """The most runs to take in all, or the most money under --cost."""
    min_periods: int | None = None
    """For totals recorded with --period: how many periods, or days, must pass first. 7 unless given."""


@dataclass(frozen=True, kw_only=True)
class Vouching:
    """What you vouch for, to need fewer runs"""

    noise: NumberOrWord | None = None
    """The standard deviation of one measurement; "binary"; or "normal" if the noise is bell-shaped."""
    range: Interval | None = None
    """LO,HI: the lowest and highest possible outcome."""
    trust_model: bool = False
    """--model is exactly right."""
    shares: PairsOrWord | None = None
    """A split of the runs that never moves: equal, or ID=SHARE,ID=SHARE."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Sheets"""

    batch: int | None = None
    """The number of runs on each sheet."""
    totals: bool = False
    """Sheets give each item's count and share, and results come back as totals."""
    covariates: Names | None = None
    """Numbers known before each run, such as last month's spend. They take noise out."""
    cost: str | None = None
    """The column with the price of one run."""
    plate: int | None = None
    """Give each run a random well on a plate of 6, 12, 24, 48, 96, 384 or 1536."""
    per_sheet: Names | None = None
    """Settings that cannot vary within a sheet, such as temperature."""
    method: Literal["betting", "rage"] = "betting"
    """How to reach a certificate. "rage" is the method of Fiez et al., as published."""
    seed: int | None = None
    """Makes the sheets repeatable."""


@dataclass(frozen=True)
class StartOptions(Candidates, Relations, Question, Stopping, Vouching, Layout, ReadsTables):
    """Begin a search in a new file.

    It ends with a certificate, unless --factors and --budget ask for the best pick that a budget can find.
    """

    path: File | None
    """The search's file. It must not exist yet."""
    _: KW_ONLY
    outcome: Objectives
    """The name of what you will measure. With --factors, several: yield,cost:min,pH:7."""


@dataclass(frozen=True)
class NextOptions:
    """Give a sheet of runs to take. The same sheet comes back until some of it is recorded."""

    size: int | None = None
    """The number of runs, in place of the search's --batch."""
    new: bool = False
    """Issue another sheet although the last is still open."""


@dataclass(frozen=True)
class RecordOptions(ReadsTables):
    """Take in a filled sheet, or a period's totals. A blank outcome is pending; "failed" closes a run."""

    table: Source
    """The results. Sending the same ones again changes nothing."""
    _: KW_ONLY
    correct: bool = False
    """Replace results that were recorded with other values."""
    period: str | None = None
    """The column that names the day or period of each row."""
    trials: str | None = None
    """The column with the number of attempts, when the outcome counts successes."""
    cumulative: bool | None = None
    """Whether each period's totals include the earlier periods'. Remembered once given."""
    sheet: int | None = None
    """For results by well: the sheet that the plate holds, if several are open."""
    grid: Texts | None = None
    """Which of a plate reader's grids to record: its name or number, or OUTCOME=NAME. May be repeated."""


@dataclass(frozen=True, kw_only=True)
class AmendOptions(Candidates, Stopping, Vouching, ReadsTables):
    """Change a search that has begun, keeping every result."""

    drop: Texts | None = None
    """Ids of items, or COLUMN=VALUE, to leave out from now on."""
    descriptors: Sources | None = None
    """A table of one factor's levels, new ones included, and numbers that describe them."""


@dataclass(frozen=True)
class RetractOptions:
    """Take back a recorded table, a sheet without results, or the latest amendment."""

    entry: int
    """Its number, as `record` printed it. `status --json` lists the latest."""


@dataclass(frozen=True)
class StatusOptions:
    """Say who leads and by how much, what that rests on, and what is left to do."""


@dataclass(frozen=True)
class PredictOptions(ReadsTables):
    """With --factors: estimate every outcome, with an interval, at settings of your choice."""

    table: Source
    """A column for each factor, and a row for each question."""


@dataclass(frozen=True)
class ExportOptions:
    """Give every run with its result, or every period's totals, as they stand after corrections."""
