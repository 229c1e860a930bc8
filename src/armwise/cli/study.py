"""`armwise study ...`: each command calls the `Study` method of the same name."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import armwise
from armwise.cli.options import READING, Names, Pairs, ReadingOptions
from armwise.cli.output import FINDING, PLAIN, TABLE, FindingOutput, PlainOutput, TableOutput, say

app = App(name="study", help="Value a pilot, plan a trial, assign people and learn who should get which arm.")
app.command(
    "armwise.cli.simulate:simulate_study", name="simulate", help="Try the study on simulated outcomes."
)

Label = Annotated[str, Parameter(allow_leading_hyphen=True)]


@app.command
def start(
    file: Path,
    /,
    *,
    id: Names,
    arm: str,
    outcome: str,
    covariates: Names | None = None,
    pilot: Path | None = None,
    pool: Path | None = None,
    arms: Names | None = None,
    model: Label | None = None,
    probability: str | None = None,
    randomized: bool = False,
    cluster: str | None = None,
    strata: Names | None = None,
    eligible: str | None = None,
    minimize: bool = False,
    event: Label | None = None,
    categorical: Names | None = None,
    seed: int | None = None,
    reading: ReadingOptions = READING,
    output: FindingOutput = FINDING,
) -> None:
    """Begin a study in a new file, and say what its pilot is worth.

    Parameters
    ----------
    file
        The study's file. It must not exist yet.
    id
        The column, or columns, that tell people apart.
    arm
        The column that says which arm a person got.
    outcome
        The column with the result.
    covariates
        Columns known before the arm is given, on which the best arm may depend.
    pilot
        A table of people who have had an arm. A finished trial is a large pilot.
    pool
        A table of people like those who will enrol. The pilot's people, unless given.
    arms
        The arms, as A,B or as a table with the arm column and attributes such as a dose.
    model
        A formula, such as "dose * age". Unless given, each arm has its own slope on each covariate.
    probability
        The pilot's column with each person's chance of the arm they got.
    randomized
        The pilot was randomised, with the same chances for everyone.
    cluster
        The column of groups, such as villages, that get an arm as a whole.
    strata
        Columns within whose values the arms are kept balanced.
    eligible
        The column that lists the arms a person may get, with ; between them.
    minimize
        Lower outcomes are better.
    event
        The outcome value that counts as 1.
    categorical
        Columns of numbers that are really labels.
    seed
        Makes the assignments repeatable, and foreseeable to whoever knows it.
    """
    from armwise.report.text.frame import readings

    def begin() -> object:
        study = armwise.Study.start(
            file,
            id=id,
            arm=arm,
            outcome=outcome,
            covariates=covariates,
            pilot=pilot,
            pool=pool,
            arms=arms,
            model=model,
            probability=probability,
            randomized=randomized,
            cluster=cluster,
            strata=strata,
            eligible=eligible,
            minimize=minimize,
            event=event,
            categorical=categorical,
            seed=seed,
            **reading.keywords(),
        )
        say(readings(study.readings()) + "\n")
        return study.assess()

    output.deliver(begin, inputs=[file, pilot, pool])


@app.command
def assess(file: Path, /, *, output: FindingOutput = FINDING) -> None:
    """Say what the data in hand is worth, and whom it covers worst."""
    output.deliver(armwise.Study.open(file).assess, inputs=[file])


@app.command
def plan(
    file: Path,
    /,
    *,
    size: int | None = None,
    worth: int | None = None,
    regret: float | None = None,
    effect: float | None = None,
    method: Literal["optimal", "planner", "equal"] = "optimal",
    floor: float | None = None,
    capacity: Pairs | None = None,
    sd: float | None = None,
    power: float = 0.8,
    control: Label | None = None,
    attrition: float = 0.0,
    cluster_size: float | None = None,
    correlation: float | None = None,
    focus: bool = False,
    without_pending: bool = False,
    pool: Path | None = None,
    preview: bool = False,
    reading: ReadingOptions = READING,
    output: FindingOutput = FINDING,
) -> None:
    """Fix how many more people to enrol, and their chances of each arm.

    Parameters
    ----------
    size
        Enrol this many new people.
    worth
        Enrol enough to make the whole study as informative as this many optimally assigned people.
    regret
        Enrol enough to bring the learned rule within this of the best rule, in the outcome's units.
    effect
        Enrol enough to detect this difference between two arms.
    method
        "planner" is the method of Jörke et al., as published; "equal" is equal randomisation.
    floor
        Everyone's least chance of each arm. A fifth of the equal share, unless given.
    capacity
        ARM=N: the arm's places for everyone after the pilot. Holds for later plans, until ARM=none.
    sd
        The outcome's standard deviation. Estimated from the outcomes in hand, unless given.
    power
        With --effect: the chance of detecting it.
    control
        With --effect: count only comparisons with this arm.
    attrition
        The share of new people who will have no outcome.
    cluster_size
        The people in a cluster. Taken from the pilot, unless given.
    correlation
        The correlation of outcomes within a cluster. Taken from the pilot, unless given.
    focus
        Give fewer people to arms that are clearly behind, at the price of knowing less about those arms.
    without_pending
        Count outcomes that are still awaited as lost.
    pool
        A new table of people like those who will enrol.
    preview
        Store nothing.
    """
    study = armwise.Study.open(file)

    def make() -> object:
        return study.plan(
            size,
            worth=worth,
            regret=regret,
            effect=effect,
            method=method,
            floor=floor,
            capacity=capacity,
            sd=sd,
            power=power,
            control=control,
            attrition=attrition,
            cluster_size=cluster_size,
            correlation=correlation,
            focus=focus,
            without_pending=without_pending,
            pool=pool,
            preview=preview,
            **reading.keywords(),
        )

    output.deliver(make, journal=None if preview else study.journal, inputs=[file, pool])


@app.command
def recruit(
    file: Path, table: Path, /, *, size: int, reading: ReadingOptions = READING, output: TableOutput = TABLE
) -> None:
    """Choose whom to enrol, when there are more candidates than places.

    Parameters
    ----------
    size
        How many to choose.
    """
    study = armwise.Study.open(file)
    output.deliver(lambda: study.recruit(table, size, **reading.keywords()), study.journal, [file, table])


@app.command
def assign(
    file: Path, table: Path, /, *, reading: ReadingOptions = READING, output: TableOutput = TABLE
) -> None:
    """Draw and log an arm for each new person. Someone assigned before keeps their arm."""
    study = armwise.Study.open(file)
    output.deliver(lambda: study.assign(table, **reading.keywords()), study.journal, [file, table])


@app.command
def record(
    file: Path,
    table: Path,
    /,
    *,
    correct: bool = False,
    external: bool = False,
    probability: str | None = None,
    reading: ReadingOptions = READING,
    output: PlainOutput = PLAIN,
) -> None:
    """Take in outcomes, joined by id, whenever they arrive.

    Parameters
    ----------
    correct
        Let the table change outcomes that were recorded before.
    external
        The table may add people who were randomised elsewhere, with their arms and covariates.
    probability
        With --external: the column with each person's chance of the arm they got.
    """
    study, keywords = armwise.Study.open(file), reading.keywords()
    output.deliver(
        lambda: study.record(table, correct=correct, external=external, probability=probability, **keywords)
    )


@app.command
def learn(
    file: Path,
    /,
    *,
    method: Literal["shrinkage", "ridge"] = "shrinkage",
    control: Label | None = None,
    without_pilot: bool = False,
    randomized: bool = False,
    output: FindingOutput = FINDING,
) -> None:
    """Learn which arm is best for whom, and what that is worth.

    Parameters
    ----------
    method
        "ridge" is the learner of Jörke et al., as published.
    control
        Give each arm's difference from this one.
    without_pilot
        Leave out the pilot, if it was not randomised.
    randomized
        The pilot was randomised, though `start` was not told so.
    """
    study = armwise.Study.open(file)
    output.deliver(
        lambda: study.learn(
            method=method, control=control, without_pilot=without_pilot, randomized=randomized
        ),
        study.journal,
        [file],
    )


@app.command
def recommend(
    file: Path,
    table: Path,
    /,
    *,
    rule: Literal["full", "tree", "single"] = "full",
    capacity: Pairs | None = None,
    reading: ReadingOptions = READING,
    output: TableOutput = TABLE,
) -> None:
    """Give the learned arm for each person.

    Parameters
    ----------
    rule
        The whole learned rule, the short one that `learn` printed, or the best single arm.
    capacity
        ARM=N: the most of these people that the arm can take. The plan's capacities, unless given.
    """
    study, keywords = armwise.Study.open(file), reading.keywords()
    output.deliver(
        lambda: study.recommend(table, rule=rule, capacity=capacity, **keywords), inputs=[file, table]
    )


@app.command
def withdraw(file: Path, id: str, /, *, output: PlainOutput = PLAIN) -> None:
    """Erase a person's covariates and outcome, and keep their allocation."""
    output.deliver(lambda: armwise.Study.open(file).withdraw(id))


@app.command
def retract(file: Path, entry: int, /, *, output: PlainOutput = PLAIN) -> None:
    """Take back an entry that was a mistake. `status` lists their numbers."""
    output.deliver(lambda: armwise.Study.open(file).retract(entry))


@app.command
def status(file: Path, /, *, show_seed: bool = False, output: FindingOutput = FINDING) -> None:
    """Show who is in, what is awaited, and the latest entries.

    Parameters
    ----------
    show_seed
        Show the seed itself. Whoever knows it can foresee assignments.
    """
    output.deliver(lambda: armwise.Study.open(file).status(show_seed=show_seed), inputs=[file])


@app.command
def export(file: Path, /, *, retracted: bool = False, output: TableOutput = TABLE) -> None:
    """Write everyone's arm, outcome, covariates and probabilities as one table.

    Parameters
    ----------
    retracted
        List instead the people whose entries were retracted.
    """
    output.deliver(lambda: armwise.Study.open(file).export(retracted=retracted), inputs=[file])
