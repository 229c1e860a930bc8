"""The options of `design` and `fit`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import Names, Sizes, Source, Text, Texts


@dataclass(frozen=True, kw_only=True)
class Region:
    """What can be run"""

    levels: Source | None = None
    """A table with a column for each factor: its levels, or a range such as 40..120, 40..120 by 5 or
    0.1..100 log."""
    require: Texts | None = None
    """A linear condition that every run meets, such as "a + b + c = 100". May be repeated."""
    avoid: Texts | None = None
    """A combination that is never run, such as "solvent = water and temp > 100". May be repeated."""
    categorical: Names | None = None
    """Columns of numbers that are labels."""
    replicates: bool = True
    """Whether a candidate may be run more than once."""
    made: Source | None = None
    """A table of runs already made, which the new ones should complete."""


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What the runs are for"""

    criterion: str | None = None
    """What to make precise. D: the model as a whole (the default). A: the average coefficient. I: the average
    prediction (the default with --targets). G: the worst prediction. XY: the worst comparison."""
    targets: Source | None = None
    """A table of the settings at which predictions matter, if not all the candidates."""
    effect: float | None = None
    """The change in the outcome that matters, from a factor's low end to its high. With --sd, gives power."""
    sd: float | None = None
    """The noise: the standard deviation of repeated runs within a block."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The sheet"""

    blocks: Sizes = 1
    """Split the runs over this many days, plates or batches, each of which may shift the outcome."""
    per_block: Names | None = None
    """Factors that are hard to change, and keep one setting within each block: a split plot."""
    center: int = 0
    """How many of the runs are centre points, with every number at mid-range."""
    outcome: str | None = None
    """Add an empty column of this name for the results."""
    effort: float = 1.0
    """How long to search for a better sheet: 10 is up to ten times as long, and 0 is quickest."""
    seed: int | None = None
    """Gives the same sheet again."""


@dataclass(frozen=True)
class DesignOptions(Region, Aim, Layout, ReadsTables):
    """Choose the runs that tell you the most, and list them in random order."""

    table: Source | None = None
    """The candidates: one row for each run that you could make. Or give --levels."""
    model: Text | None = None
    """A formula over the factors, such as "a + b + a:b + I(a**2)". Required."""
    runs: int | None = None
    """How many new runs you can afford. Required."""


@dataclass(frozen=True)
class FitOptions(ReadsTables):
    """Fit a model to a filled run sheet, and find the best setting."""

    table: Source
    """The sheet, with a result in each row that has one."""
    model: Text
    """A formula over the sheet's columns, such as "a + b + a:b + I(a**2)"."""
    outcome: str
    """The column of results."""
    _: KW_ONLY
    block: Names | None = None
    """The column of blocks, if it is not the sheet's own "block". With several, as in field,variety, each
    combination is a block."""
    minimize: bool = False
    """Lower is better."""
    correct: bool = False
    """A far-out result such as 999 is real, and no code for a missing one."""
    predict: Source | None = None
    """A table of settings at which to predict the outcome."""
    categorical: Names | None = None
    """Columns of numbers that are labels."""
    levels: Source | None = None
    """The design's table of levels, so that the best setting keeps to its steps."""
    require: Texts | None = None
    """A linear condition that the best setting must meet. May be repeated."""
    avoid: Texts | None = None
    """A combination that the best setting must not be. May be repeated."""
