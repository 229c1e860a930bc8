"""`armwise search ...`: each command calls the `Search` method of the same name."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import armwise
from armwise.cli.options import READING, Names, ReadingOptions
from armwise.cli.output import FINDING, PLAIN, TABLE, FindingOutput, PlainOutput, TableOutput, say

_Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]

app = App(name="search", help="Find the best item with as few measurements as possible.")
app.command(
    "armwise.cli.simulate:simulate_search", name="simulate", help="Try the search on simulated results."
)


@app.command
def start(
    file: Path,
    /,
    *,
    outcome: str,
    items: Path | None = None,
    levels: Path | None = None,
    id: Names | None = None,
    model: _Signed = None,
    factors: Names | None = None,
    sequence: str | None = None,
    probes: Path | None = None,
    descriptors: list[Path] | None = None,
    earlier: Path | None = None,
    confidence: float | None = None,
    tolerance: float = 0.0,
    budget: float | None = None,
    batch: int | None = None,
    noise: str | None = None,
    range: _Signed = None,
    cost: str | None = None,
    totals: bool = False,
    plate: int | None = None,
    per_sheet: Names | None = None,
    method: Literal["betting", "rage"] = "betting",
    minimize: bool = False,
    event: str | None = None,
    categorical: Names | None = None,
    seed: int | None = None,
    reading: ReadingOptions = READING,
    output: FindingOutput = FINDING,
) -> None:
    """Begin a search in a new file.

    Parameters
    ----------
    file
        The search's file. It must not exist yet.
    outcome
        The name of what you will measure.
    items
        A table with one row for each item.
    levels
        In place of --items: a column of levels for each factor. Every combination is an item.
    id
        The columns that name an item. Without it the items are numbered.
    model
        A formula, such as "a + b + a:b", in which the outcome is linear. Certifies if the model holds.
    factors
        The columns of settings. With --budget, finds the best pick that it can; gives no certificate.
    sequence
        A column of sequences of one length, such as protein variants. Each position is a factor.
    probes
        With --model: what can be measured, if not the items themselves.
    descriptors
        With --factors: a table of one factor's levels and numbers that describe them. Can be repeated.
    earlier
        A table of results from before this search.
    confidence
        How sure the certificate must be: 0.95 unless given. With --factors, the level of the intervals: 0.9.
    tolerance
        A difference too small to matter, in the outcome's units.
    budget
        The most runs to take, or the most money under --cost.
    batch
        The number of runs on each sheet.
    noise
        The standard deviation of one measurement, or "binary". Estimated unless given.
    range
        LO,HI: the lowest and highest possible outcome.
    cost
        The column with the price of one run.
    totals
        Sheets give each item's count and share, and results come back as totals.
    plate
        Give each run a random well on a plate of 24, 96 or 384.
    per_sheet
        Settings that cannot vary within a sheet, such as temperature.
    method
        How to reach a certificate. "rage" is the method of Fiez et al., as published.
    minimize
        Lower outcomes are better.
    event
        The outcome value that counts as 1.
    categorical
        Columns of numbers that are really labels.
    seed
        Makes the sheets repeatable.
    """
    from armwise.report.text.frame import readings

    def begin() -> object:
        search = armwise.Search.start(
            file,
            outcome=outcome,
            items=items,
            levels=levels,
            id=id,
            model=model,
            factors=factors,
            sequence=sequence,
            probes=probes,
            descriptors=descriptors,
            earlier=earlier,
            confidence=confidence,
            tolerance=tolerance,
            budget=budget,
            batch=batch,
            noise=noise,
            range=range,
            cost=cost,
            totals=totals,
            plate=plate,
            per_sheet=per_sheet,
            method=method,
            minimize=minimize,
            event=event,
            categorical=categorical,
            seed=seed,
            **reading.keywords(),
        )
        say(readings(search.readings()) + "\n")
        return search.status()

    output.deliver(begin, inputs=[file, items, levels, probes, earlier, *(descriptors or [])])


@app.command(name="next")
def next_sheet(
    file: Path, /, *, size: int | None = None, new: bool = False, output: TableOutput = TABLE
) -> None:
    """Give a sheet of runs to take. The same sheet comes back until some of it is recorded.

    Parameters
    ----------
    size
        The number of runs, in place of the search's --batch.
    new
        Issue another sheet although the last is still open.
    """
    search = armwise.Search.open(file)
    output.deliver(lambda: search.next(size, new), journal=search.journal, inputs=[file])


@app.command
def record(
    file: Path,
    table: Path,
    /,
    *,
    correct: bool = False,
    period: str | None = None,
    trials: str | None = None,
    cumulative: Annotated[bool | None, Parameter(negative="--no-cumulative")] = None,
    reading: ReadingOptions = READING,
    output: PlainOutput = PLAIN,
) -> None:
    """Take in a filled sheet, or a period's totals. A blank outcome is pending; "failed" closes a run.

    Parameters
    ----------
    correct
        Replace results that were recorded with other values.
    period
        The column that names the day or period of each row.
    trials
        The column with the number of attempts, when the outcome counts successes.
    cumulative
        Whether each period's totals include the earlier periods'. Remembered once given.
    """
    search = armwise.Search.open(file)
    output.deliver(
        lambda: search.record(
            table, correct=correct, period=period, trials=trials, cumulative=cumulative, **reading.keywords()
        ),
        journal=search.journal,
        inputs=[file, table],
    )


@app.command
def amend(
    file: Path,
    /,
    *,
    tolerance: float | None = None,
    budget: float | None = None,
    drop: list[str] | None = None,
    noise: str | None = None,
    range: _Signed = None,
    output: FindingOutput = FINDING,
) -> None:
    """Raise the tolerance, change the budget, drop items, or declare the noise.

    Parameters
    ----------
    tolerance
        A larger difference that does not matter.
    budget
        The new total, including what is already spent.
    drop
        Ids of items to leave out from now on. The evidence for a certificate starts afresh.
    noise
        The standard deviation of one measurement, or "binary". Changing one that was declared
        starts the evidence afresh.
    range
        LO,HI: the lowest and highest possible outcome, in place of --noise.
    """
    search = armwise.Search.open(file)
    output.deliver(
        lambda: search.amend(tolerance=tolerance, budget=budget, drop=drop, noise=noise, range=range),
        journal=search.journal,
        inputs=[file],
    )


@app.command
def retract(file: Path, entry: int, /, *, output: FindingOutput = FINDING) -> None:
    """Take back a recorded table, a sheet without results, or the latest amendment.

    Parameters
    ----------
    entry
        Its number, as `record` and `status` print it.
    """
    search = armwise.Search.open(file)
    output.deliver(lambda: search.retract(entry), journal=search.journal, inputs=[file])


@app.command
def status(file: Path, /, *, output: FindingOutput = FINDING) -> None:
    """Say who leads and by how much, and what is left to do."""
    output.deliver(armwise.Search.open(file).status, inputs=[file])


@app.command
def export(file: Path, /, *, output: TableOutput = TABLE) -> None:
    """Give every run with its result, or every period's totals."""
    output.deliver(armwise.Search.open(file).export, inputs=[file])
