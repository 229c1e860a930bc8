"""The options of a study's commands, apart from its analyses."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import CodesByColumn, File, Label, Names, NamesOrSource, Pairs, Source, Text


@dataclass(frozen=True, kw_only=True)
class _Outcomes:
    """More about the outcome"""

    minimize: bool = False
    """Lower outcomes are better."""
    event: Label | None = None
    """The outcome value that counts as 1. With --censored: the value there that means the event was seen."""
    also: Names | None = None
    """Other outcomes. They are stored, exported and compared, and steer nothing."""
    censored: str | None = None
    """The outcome is a time to an event, and this column is 1 for those whose event was not seen."""
    horizon: float | None = None
    """With --censored: compare the mean time without the event, up to this time."""
    correct: bool = False
    """Vouch for values in the pilot that look like codes for no value, such as 999."""


@dataclass(frozen=True, kw_only=True)
class _People:
    """People so far, and to come"""

    trial: Source | None = None
    """A table of a finished randomised trial."""
    pilot: Source | None = None
    """A table of people who have had an arm."""
    randomized: bool = False
    """The pilot was randomised, with the same chances for everyone."""
    probability: str | None = None
    """The pilot's column with each person's chance of the arm they got."""
    pool: Source | None = None
    """A table of people like those who will enrol. The pilot's people, unless given."""


@dataclass(frozen=True, kw_only=True)
class _Randomisation:
    """Randomisation"""

    strata: Names | None = None
    """Columns within whose values the arms are kept balanced."""
    cluster: str | None = None
    """The column of groups, such as villages, that get an arm as a whole."""
    eligible: str | None = None
    """The column that lists the arms a person may get, with ; between them."""
    seed: int | None = None
    """Makes the assignments repeatable, and foreseeable to whoever knows it."""


@dataclass(frozen=True)
class StartOptions(_Outcomes, _People, _Randomisation, ReadsTables):
    """Begin a study in a new file. Only the named columns are kept."""

    path: File | None
    """The study's file. It must not exist yet."""
    _: KW_ONLY
    id: Names
    """The column, or columns, that tell people apart."""
    arm: Names
    """The column that says which arm a person got, or the factors of a factorial trial."""
    outcome: str
    """The column with the result."""
    covariates: Names | None = None
    """Columns known before the arm is given. They take out noise, and the best arm may depend on them."""
    arms: NamesOrSource | None = None
    """The arms, as A,B or as a table with the arm column and attributes such as a dose. For a factorial: a
    table with each factor's levels, or with a row for each arm."""
    model: Text | None = None
    """A formula, such as "dose * age". Unless given, each arm has its own slope on each covariate."""
    categorical: Names | None = None
    """Columns of numbers that are really labels."""


@dataclass(frozen=True)
class AssessOptions:
    """Say what the data in hand is worth, and whom it covers worst."""


@dataclass(frozen=True, kw_only=True)
class _Test:
    """The test"""

    power: float | None = None
    """The chance of showing the effect; 0.8 unless given. With --size alone: find the effect that has it."""
    control: Label | None = None
    """Count only comparisons with this arm."""
    terms: Names | None = None
    """Test these terms, as in a,b,a:b or a dose's slope per unit. In a factorial, by default its factors."""
    alpha: float = 0.05
    """The two-sided level of each test."""
    margin: float | None = None
    """Non-inferiority: show that an arm is not worse than the control by this much."""


@dataclass(frozen=True, kw_only=True)
class _Assumed:
    """What to assume"""

    sd: float | None = None
    """The outcome's standard deviation. Estimated from the outcomes in hand, unless given."""
    rate: float | None = None
    """The control's rate, for a yes/no outcome. Taken from the outcomes in hand, unless given."""
    explained: float | None = None
    """The share of the variance that covariates and strata remove. Estimated from the pilot, unless given."""
    attrition: float = 0.0
    """The share of new people who will have no outcome."""
    cluster_size: float | None = None
    """The people in a cluster. Taken from the pilot, unless given."""
    correlation: float | None = None
    """The correlation of outcomes within a cluster. Taken from the pilot, unless given."""
    without_pending: bool = False
    """Count outcomes that are still awaited as lost."""
    pool: Source | None = None
    """A new table of people like those who will enrol."""


@dataclass(frozen=True, kw_only=True)
class _Chances:
    """Who gets which arm"""

    method: Literal["optimal", "planner", "equal"] = "optimal"
    """Use planner for the method of Jörke et al., as published, and equal for equal randomisation."""
    shares: Pairs | None = None
    """ARM=P: fixed shares, or a ratio such as A=2,B=1. Arms not named split what is left."""
    floor: float | None = None
    """Everyone's least chance of each arm. A fifth of the equal share, unless given."""
    capacity: Pairs | None = None
    """ARM=N: the arm's places for everyone after the pilot. Holds for later plans, until ARM=none."""
    focus: bool = False
    """Give fewer people to arms that are clearly behind, at the price of knowing less about those arms."""


@dataclass(frozen=True)
class PlanOptions(_Test, _Assumed, _Chances, ReadsTables):
    """Fix how many more people to enrol, and their chances of each arm."""

    size: int | None = None
    """Enrol this many new people."""
    _: KW_ONLY
    effect: float | None = None
    """Enrol enough to detect this improvement; or give a fall with its minus sign. With --size: the power."""
    regret: float | None = None
    """Enrol enough to bring the learned rule within this of the best rule, in the outcome's units."""
    worth: int | None = None
    """Enrol enough to make the whole study as informative as this many optimally assigned people."""
    preview: bool = False
    """Store nothing."""


@dataclass(frozen=True)
class RecruitOptions(ReadsTables):
    """Choose whom to enrol, when there are more candidates than places."""

    table: Source
    """The candidates."""
    size: int
    """How many to choose."""


@dataclass(frozen=True)
class AssignOptions(ReadsTables):
    """Draw and log an arm for each new person. Someone assigned before keeps their arm."""

    table: Source
    """The people: their ids, covariates and strata."""


@dataclass(frozen=True)
class ScheduleOptions:
    """Draw an allocation list to upload to REDCap, in permuted blocks of random lengths."""

    size: int
    """The rows for each stratum."""
    _: KW_ONLY
    levels: CodesByColumn | None = None
    """COLUMN=VALUE,VALUE: a stratum column's values. Those that the study has seen, unless given."""
    preview: bool = False
    """Draw a list for testing, and store nothing."""


@dataclass(frozen=True)
class RecordOptions(ReadsTables):
    """Take in outcomes, joined by id. A repeat changes nothing, and a blank is still awaited."""

    table: Source
    """Ids and outcomes."""
    _: KW_ONLY
    correct: bool = False
    """Let the table change outcomes that were recorded before, and vouch for values that look like codes."""
    external: bool = False
    """The table may add people who were randomised elsewhere, with their arms and covariates."""
    probability: str | None = None
    """With --external: the column with each person's chance of the arm they got."""


@dataclass(frozen=True)
class WithdrawOptions:
    """Erase a person's covariates and outcomes for good, and keep their allocation."""

    id: Label
    """The person's id. Join several columns with |."""


@dataclass(frozen=True)
class RetractOptions:
    """Take back an entry that was a mistake. It stays in the journal, and counts for nothing."""

    entry: int
    """Its number, which `status` lists."""


@dataclass(frozen=True, kw_only=True)
class StatusOptions:
    """Show who is in, what is awaited, and the latest entries."""

    show_seed: bool = False
    """Show the seed itself. Whoever knows it can foresee assignments."""


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """Write everyone's arm, outcomes, covariates and probabilities as one table."""

    retracted: bool = False
    """List instead the people whose entries were retracted."""
