"""The options of `simulate` and `reproduce`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import File, Names, Source


@dataclass(frozen=True, kw_only=True)
class Repeats:
    """Running"""

    seed: int = 0
    """The same seed gives the same results, on any number of cores or on a cluster."""
    jobs: int | None = None
    """Local processes to use. The default is one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the runs."""


@dataclass(frozen=True)
class StudySimulationOptions(Repeats):
    """Play the planned study many times, to see how good its rule is likely to be. Stores nothing."""

    runs: int = 200
    """How many studies to simulate."""
    _: KW_ONLY
    size: int | None = None
    """New participants. The default is what remains of the plan."""
    sd: float | None = None
    """The noise in one person's outcome, if the data in hand should not or cannot say."""


@dataclass(frozen=True)
class SearchSimulationOptions(Repeats, ReadsTables):
    """Play this search many times, to see its cost, error and regret. Stores nothing."""

    runs: int = 200
    """How many searches to simulate."""
    _: KW_ONLY
    truth: Source | None = None
    """A table of every item's id and true mean outcomes."""
    effect: float | None = None
    """Suppose that one item beats all the others by this much."""
    spread: float | None = None
    """Suppose that the items' true means differ with this standard deviation."""
    baseline: float | None = None
    """A typical item's mean, or its rate for a 0/1 outcome."""
    sd: float | None = None
    """The noise in one measurement."""
    limit: int | None = None
    """Cut a run off after this many measurements."""


@dataclass(frozen=True)
class ReproduceOptions(Repeats, ReadsTables):
    """Rerun the experiments of the two papers, as figures and CSV."""

    name: str | None = None
    """figure1-left, figure1-right, benchmark, duplicate-arms, sphere, transductive or click-through. The
    default is all of them."""
    _: KW_ONLY
    full: bool = False
    """Use the papers' sizes."""
    out: File | None = "reproduction"
    """The folder for the files. An earlier reproduction there is replaced."""
    runs: int = 20
    """Repetitions of each point."""
    clicks: Source | None = None
    """Your own log for click-through, with one row per impression."""
    outcome: str = "click"
    """The log's 0/1 column."""
    features: Names | None = None
    """The log's numeric feature columns. The default is all the others."""
