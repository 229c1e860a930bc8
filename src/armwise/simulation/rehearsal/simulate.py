"""Play a user's own study or search many times, before it costs anything."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, overload

from armwise.core.arrays import as_count, as_positive
from armwise.core.errors import ArmwiseError
from armwise.options import Options
from armwise.options.simulation import SearchSimulationOptions, StudySimulationOptions
from armwise.results.simulation import SearchSimulation, StudySimulation
from armwise.search import Search
from armwise.search.running.workers import cluster
from armwise.simulation.parallel import repeat
from armwise.simulation.rehearsal import case_runs, search_runs
from armwise.simulation.rehearsal.scenario import Scenario
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.simulation.rehearsal.study_runs import Trial
from armwise.study import Study
from armwise.tables import check_reading


@overload
def simulate(experiment: Study, runs: int = 200, **options: Any) -> StudySimulation: ...
@overload
def simulate(experiment: Search, runs: int = 200, **options: Any) -> SearchSimulation: ...
def simulate(
    experiment: Study | Search, runs: int = 200, **options: Any
) -> StudySimulation | SearchSimulation:
    """The cost, error and regret of `runs` simulated experiments. The experiment itself is only read.

    The options are those of its own `simulate` method. A study enrols `size` people, by default what remains
    of its plan. A search's truth is a `truth` table, one item that leads by `effect`, or items that differ
    from `baseline` with an sd of `spread`; with none of these it is drawn to fit the results in hand. Results
    depend on `seed`, and not on the local `jobs` or the Dask `scheduler` that do the work.
    """
    for name in ("effect", "spread", "sd"):
        if options.get(name) is not None:
            options[name] = as_positive(options[name], f"--{name}")
    if isinstance(experiment, Study):
        return _study(experiment, _options(StudySimulationOptions, "study", runs, options))
    if isinstance(experiment, Search):
        return _search(experiment, _options(SearchSimulationOptions, "search", runs, options))
    raise ArmwiseError(
        f"simulate takes a Study or a Search, not {type(experiment).__name__}. Open one first."
    )


def _options(kind: Callable[..., Options], job: str, runs: int, given: dict[str, Any]) -> Options:
    given = {name: value for name, value in given.items() if value is not None}
    if foreign := [f"--{name}" for name in given if name not in signature(kind).parameters]:
        raise ArmwiseError(f"Simulating a {job} makes no use of {' or '.join(foreign)}. Leave that out.")
    return kind(runs, **given)


def _study(study: Study, options: StudySimulationOptions) -> StudySimulation:
    trial = Trial.of(study.arrays(), options.size, options.sd)
    with cluster(options.scheduler):
        return trial.conclude(repeat(trial.play, options.runs, seed=options.seed, jobs=options.jobs))


def _search(search: Search, options: SearchSimulationOptions) -> SearchSimulation:
    if options.truth is None:
        check_reading([], options.reading)
    view = SearchCopy.of(search)
    with search.transaction() as replay:
        cases = replay.ledger.cases
    limit = search_runs.default_limit(view) if options.limit is None else as_count(options.limit, "limit", 1)
    if cases is None:
        scenario = Scenario.of(view, options)
        assumptions, play = scenario.assumptions, partial(search_runs.play, view, scenario, limit)
    else:
        truth = case_runs.CaseTruth.of(view, cases, options)
        assumptions, play = truth.assumptions, partial(case_runs.play, view, truth, limit)
    with cluster(options.scheduler):
        rows = repeat(play, options.runs, seed=options.seed, jobs=options.jobs)
    return search_runs.conclude(view, assumptions, limit, rows)
