"""`armwise design`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import armwise
from armwise.cli.options import READING, Names, ReadingOptions
from armwise.cli.output import SHEET, SheetOutput


def design(
    table: Path,
    /,
    *,
    model: Annotated[str, Parameter(allow_leading_hyphen=True)],
    runs: int,
    criterion: Literal["D", "A", "I", "G", "XY"] | None = None,
    targets: Path | None = None,
    made: Path | None = None,
    blocks: int = 1,
    replicates: Annotated[bool, Parameter(negative="--no-replicates")] = True,
    categorical: Names | None = None,
    outcome: str | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    reading: ReadingOptions = READING,
    output: SheetOutput = SHEET,
) -> None:
    """Choose the runs that tell you the most, and list them in random order.

    Parameters
    ----------
    table
        The candidates: one row for each run that you could make.
    model
        A formula over the table's columns, such as "a + b + a:b + I(a**2)".
    runs
        How many new runs you can afford.
    criterion
        What to make precise. D: the model as a whole (the default). A: the average coefficient. I: the
        average prediction (the default with --targets). G: the worst prediction. XY: the worst
        comparison.
    targets
        A table of the settings at which predictions matter, if not all the candidates.
    made
        A table of runs already made, which the new ones should complete.
    blocks
        Split the runs over this many days, plates or batches, each of which may shift the outcome.
    replicates
        Whether a candidate may be run more than once.
    categorical
        Columns of numbers that are labels.
    outcome
        Add an empty column of this name for the results.
    effort
        How long to search for a better sheet: 10 is up to ten times as long, and 0 is quickest.
    seed
        Gives the same sheet again.
    """
    output.deliver(
        lambda: armwise.design(
            table,
            model,
            runs,
            criterion=criterion,
            targets=targets,
            made=made,
            blocks=blocks,
            replicates=replicates,
            categorical=categorical,
            outcome=outcome,
            effort=effort,
            seed=seed,
            **reading.keywords(),
        ),
        inputs=[table, targets, made],
    )
