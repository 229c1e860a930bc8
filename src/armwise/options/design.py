"""The options of `design`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from armwise.options.reading import ReadsTables

if TYPE_CHECKING:
    from armwise.options.types import Names, Sizes, Source, Text


@dataclass(frozen=True)
class DesignOptions(ReadsTables):
    """Choose the runs that tell you the most, and list them in random order."""

    table: Source
    """The candidates: one row for each run that you could make."""
    model: Text
    """A formula over the table's columns, such as "a + b + a:b + I(a**2)"."""
    runs: int
    """How many new runs you can afford."""
    _: KW_ONLY
    criterion: str | None = None
    """What to make precise. D: the model as a whole (the default). A: the average coefficient. I: the average
    prediction (the default with --targets). G: the worst prediction. XY: the worst comparison."""
    targets: Source | None = None
    """A table of the settings at which predictions matter, if not all the candidates."""
    made: Source | None = None
    """A table of runs already made, which the new ones should complete."""
    blocks: Sizes = 1
    """Split the runs over this many days, plates or batches, each of which may shift the outcome."""
    replicates: bool = True
    """Whether a candidate may be run more than once."""
    categorical: Names | None = None
    """Columns of numbers that are labels."""
    outcome: str | None = None
    """Add an empty column of this name for the results."""
    effort: float = 1.0
    """How long to search for a better sheet: 10 is up to ten times as long, and 0 is quickest."""
    seed: int | None = None
    """Gives the same sheet again."""
