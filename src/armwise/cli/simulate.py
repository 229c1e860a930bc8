"""`armwise study simulate`, `armwise search simulate` and `armwise reproduce`."""

from dataclasses import asdict, dataclass
from pathlib import Path

from cyclopts import Parameter

import armwise
from armwise.cli.options import READING, Names, ReadingOptions
from armwise.cli.output import FINDING, PLAIN, FindingOutput, PlainOutput


@Parameter(name="*", group="Running")
@dataclass(frozen=True)
class RunOptions:
    """
    Parameters
    ----------
    seed
        The same seed gives the same results, on any number of cores or on a cluster.
    jobs
        Local processes to use. The default is one for each core.
    scheduler
        The address of a Dask scheduler, whose workers then do the runs.
    """

    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None


RUNNING = RunOptions()


def simulate_study(
    file: Path,
    /,
    *,
    runs: int = 200,
    size: int | None = None,
    sd: float | None = None,
    running: RunOptions = RUNNING,
    output: FindingOutput = FINDING,
) -> None:
    """Play the planned study many times, to see how good its rule is likely to be. Stores nothing.

    Parameters
    ----------
    runs
        How many studies to simulate.
    size
        New participants. The default is what remains of the plan.
    sd
        The noise in one person's outcome, if the data in hand should not or cannot say.
    """
    study = armwise.Study.open(file)
    output.deliver(lambda: armwise.simulate(study, runs, size=size, sd=sd, **asdict(running)), inputs=[file])


def simulate_search(
    file: Path,
    /,
    *,
    runs: int = 200,
    truth: Path | None = None,
    effect: float | None = None,
    spread: float | None = None,
    baseline: float | None = None,
    sd: float | None = None,
    limit: int | None = None,
    running: RunOptions = RUNNING,
    reading: ReadingOptions = READING,
    output: FindingOutput = FINDING,
) -> None:
    """Play this search many times, to see its cost, error and regret. Stores nothing.

    Parameters
    ----------
    runs
        How many searches to simulate.
    truth
        A table of every item's id and true mean outcome.
    effect
        Suppose that one item beats all the others by this much.
    spread
        Suppose that the items' true means differ with this standard deviation.
    baseline
        A typical item's mean, or its rate for a 0/1 outcome.
    sd
        The noise in one measurement.
    limit
        Cut a run off after this many measurements.
    """
    search = armwise.Search.open(file)
    output.deliver(
        lambda: armwise.simulate(
            search,
            runs,
            truth=truth,
            effect=effect,
            spread=spread,
            baseline=baseline,
            sd=sd,
            limit=limit,
            **asdict(running),
            **reading.keywords(),
        ),
        inputs=[file, truth],
    )


def reproduce(
    name: str | None = None,
    /,
    *,
    full: bool = False,
    out: Path = Path("reproduction"),
    runs: int = 20,
    clicks: Path | None = None,
    outcome: str = "click",
    features: Names | None = None,
    running: RunOptions = RUNNING,
    reading: ReadingOptions = READING,
    output: PlainOutput = PLAIN,
) -> None:
    """Rerun the experiments of the two papers, as figures and CSV.

    Parameters
    ----------
    name
        figure1-left, figure1-right, benchmark, duplicate-arms, sphere, transductive or click-through.
        The default is all of them.
    full
        Use the papers' sizes.
    out
        The folder for the files. An earlier reproduction there is replaced.
    runs
        Repetitions of each point.
    clicks
        Your own log for click-through, with one row per impression.
    outcome
        The log's 0/1 column.
    features
        The log's numeric feature columns. The default is all the others.
    """
    output.deliver(
        lambda: armwise.reproduce(
            name,
            full=full,
            out=out,
            runs=runs,
            clicks=clicks,
            outcome=outcome,
            features=features,
            **asdict(running),
            **reading.keywords(),
        )
    )
