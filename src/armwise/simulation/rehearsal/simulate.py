"""Play a user's own study or search many times, before it costs anything."""

from functools import partial
from typing import Unpack

from armwise.core.arrays import as_count, as_positive
from armwise.core.errors import ArmwiseError
from armwise.results.simulation import SearchSimulation, StudySimulation
from armwise.search import Search
from armwise.simulation.parallel import cluster, repeat
from armwise.simulation.rehearsal import search_runs
from armwise.simulation.rehearsal.scenario import Scenario
from armwise.simulation.rehearsal.study_runs import Trial
from armwise.study import Study
from armwise.tables import Reading, Source, check_reading


def simulate(
    experiment: Study | Search,
    runs: int = 200,
    *,
    size: int | None = None,
    truth: Source | None = None,
    effect: float | None = None,
    spread: float | None = None,
    baseline: float | None = None,
    sd: float | None = None,
    limit: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> StudySimulation | SearchSimulation:
    """The cost, error and regret of `runs` simulated experiments. The experiment itself is only read.

    A study enrols `size` people, by default what remains of its plan. A search's truth is a `truth` table,
    one item that leads by `effect`, or items that differ from `baseline` with an sd of `spread`; with none
    of these it is drawn to fit the results in hand. `sd` is the noise, and `limit` cuts a search off.
    Results depend on `seed`, and not on the local `jobs` or the Dask `scheduler` that do the work.
    """
    effect, spread, sd = (
        None if value is None else as_positive(value, option)
        for value, option in ((effect, "--effect"), (spread, "--spread"), (sd, "--sd"))
    )
    if truth is None:
        check_reading([], reading)
    if isinstance(experiment, Study):
        _refuse("study", truth=truth, effect=effect, spread=spread, baseline=baseline, limit=limit)
        trial = Trial.of(experiment.arrays(), size, sd)
        with cluster(scheduler):
            return trial.conclude(repeat(trial.play, runs, seed=seed, jobs=jobs))
    if not isinstance(experiment, Search):
        raise ArmwiseError(
            f"simulate takes a Study or a Search, not {type(experiment).__name__}. Open one first."
        )
    _refuse("search", size=size)
    view = experiment.arrays()
    scenario = Scenario.of(view, truth, effect, spread, baseline, sd, reading)
    limit = search_runs.default_limit(view) if limit is None else as_count(limit, "limit", 1)
    with cluster(scheduler):
        rows = repeat(partial(search_runs.play, view, scenario, limit), runs, seed=seed, jobs=jobs)
    return search_runs.conclude(view, scenario, limit, rows)


def _refuse(job: str, **options: object) -> None:
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise ArmwiseError(f"Simulating a {job} makes no use of {' or '.join(given)}. Leave that out.")
