"""Run the experiments of both papers, and write each as a table and a figure."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing
from armwise.options import function_of
from armwise.options.simulation import ReproduceOptions
from armwise.results.simulation import Reproduction
from armwise.search.running.workers import cluster
from armwise.simulation.papers import figure_one, poster
from armwise.simulation.papers.clicks import ClickModel
from armwise.simulation.parallel import Row, Task, repeat_each
from armwise.simulation.summaries import average
from armwise.tables import Reading, Source, as_names, check_reading, read_table

# Each experiment, and the columns that tell the rows of its table apart.
_KEYS = {
    "figure1-left": ["pilot", "size"],
    "figure1-right": ["method", "pilot", "point"],
    **{name: ["size", "method"] for name in (*poster.SWEEPS, "click-through")},
}


@function_of(ReproduceOptions)
def reproduce(options: ReproduceOptions) -> Reproduction:
    """Run one experiment, or all, and write NAME.csv and NAME.png in the folder `out` (None: no files).

    `full` uses the papers' sizes and writes NAME-full. `clicks` replaces the click-through stand-in with a
    log of one row per impression: a 0/1 `outcome`, and numeric `features` (default: every other column).
    """
    name, full, out, runs, clicks = options.name, options.full, options.out, options.runs, options.clicks
    if name is not None and name not in _KEYS:
        raise ArmwiseError(f'There is no experiment "{name}". Choose from {listing(_KEYS)}, or name none.')
    names = list(_KEYS) if name is None else [name]
    if clicks is not None and "click-through" not in names:
        raise ArmwiseError(f'--clicks is for the experiment "click-through", not "{name}". Leave it out.')
    if clicks is None:
        check_reading([], options.reading)
    log, model = (
        (None, ClickModel.stand_in())
        if clicks is None
        else _read_log(clicks, options.outcome, options.features, options.reading)
    )
    stems = {} if out is None else {name: _claim(Path(out), name, full) for name in names}
    tables, files = {}, []
    with cluster(options.scheduler):
        for name in names:
            results = repeat_each(
                _tasks(name, full, model), runs, seed=options.seed, jobs=options.jobs, label=name
            )
            tables[name] = average([run for task in results for run in task], _KEYS[name])
            if stems:
                files += _write(name, tables[name], stems[name], log)
    return Reproduction(full, runs, tables, tuple(files), log)


def _tasks(name: str, full: bool, model: ClickModel) -> list[Task[list[Row]]]:
    if name == "figure1-left":
        step = 10 if full else 20
        return [partial(figure_one.indices, range(step, 101, step))]
    if name == "figure1-right":
        return [partial(figure_one.savings, 5 if full else 10)]
    if name == "click-through":
        return [partial(poster.compare, model.instance, min(40, len(model.rivals) + 1))]
    sweep = poster.SWEEPS[name]
    return [partial(poster.compare, sweep.family, size) for size in (sweep.full if full else sweep.quick)]


def _read_log(
    source: Source, outcome: str, features: str | Sequence[str] | None, reading: Reading
) -> tuple[str, ClickModel]:
    named = as_names(features)
    table = read_table(source, (outcome, *named), rest=not named, what="the click log", **reading)
    columns = [name for name in named or table.names if name != outcome]
    if not columns:
        raise ArmwiseError(f'{table.source} has no features beside "{outcome}". Add a column for each.')
    limits.check(len(columns), limits.TERMS, "features")
    clicked = table.numbers(outcome, blank=False)
    table.refuse(~np.isin(clicked, (0, 1)), outcome, "is not 0 or 1. Give one row per impression.")
    values = np.column_stack([table.numbers(name, blank=False) for name in columns])
    return table.source, ClickModel.fit(values, clicked)


def _claim(folder: Path, name: str, full: bool) -> Path:
    """Where an experiment's files go. Only an earlier reproduction may be replaced."""
    stem = folder / (f"{name}-full" if full else name)
    table, header = stem.with_suffix(".csv"), ",".join([*_KEYS[name], "runs"]).encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = (
            table.read_bytes().startswith(header) if table.exists() else not stem.with_suffix(".png").exists()
        )
    except OSError as error:
        raise ArmwiseError(
            f"{folder}: {error.strerror}. Give --out a folder that you can write in."
        ) from error
    if not ours:
        raise ArmwiseError(f"{stem}.csv or .png exists and is not a reproduction. Give --out another folder.")
    return stem


def _write(name: str, table: pd.DataFrame, stem: Path, log: str | None) -> list[str]:
    from armwise.report.pages.paper_charts import save_figure

    table.to_csv(stem.with_suffix(".csv"), index=False, float_format="%.8g")
    save_figure(name, table, log, stem.with_suffix(".png"))
    return [str(stem.with_suffix(suffix)) for suffix in (".csv", ".png")]
