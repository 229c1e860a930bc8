"""`armwise.design`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, as_count
from armwise.core.errors import ArmwiseError
from armwise.journal import new_seed
from armwise.optimal import exact_design
from armwise.options import function_of
from armwise.options.design import DesignOptions
from armwise.report.progress import working
from armwise.results.design import RunSheet
from armwise.runsheet.model import encode, not_yet_run
from armwise.tables import (
    Column,
    Table,
    as_names,
    as_text,
    check_reading,
    find_name,
    free_name,
    parse_formula,
    read_table,
)


@function_of(DesignOptions)
def design(options: DesignOptions) -> RunSheet:
    runs, reading, targets, replicates = options.runs, options.reading, options.targets, options.replicates
    seed, criterion, outcome = options.seed, options.criterion, options.outcome
    limits.check(as_count(runs, "runs", least=1), limits.RUNS, "runs on a sheet")
    seed = new_seed(None) % 10**9 if seed is None else new_seed(seed)  # No secret, so short enough to type.
    criterion = str(criterion).upper() if criterion else "D" if targets is None else "I"
    outcome = None if outcome is None else as_text(outcome)
    candidates = read_table(options.table, rest=True, what="the candidates", shared=True, **reading)
    formula = parse_formula(options.model, candidates.names)
    earlier, wanted = (
        None
        if source is None
        else read_table(source, formula.names, rest=True, what=what, shared=True, **reading)
        for source, what in ((options.made, "the runs made"), (targets, "the targets"))
    )
    check_reading([candidates, earlier, wanted], reading)
    if outcome is not None and find_name(outcome, formula.names):
        raise ArmwiseError(f'The outcome "{outcome}" is also in the model. Give the outcome another name.')

    encoded = encode(formula, candidates, earlier, wanted, as_names(options.categorical))
    limits.check(
        runs * len(encoded.kept), limits.CELLS, "cells in the runs' model matrix", "Ask for fewer runs."
    )
    rows, old = encoded.candidates[:, encoded.kept], encoded.made[:, encoded.kept]
    aims = encoded.targets[:, encoded.kept] if encoded.targets is not None else None
    if aims is None and criterion not in ("D", "A"):
        aims = rows
    free = (
        np.arange(len(rows)) if replicates or earlier is None else not_yet_run(candidates, earlier, encoded)
    )
    if not len(free):
        raise ArmwiseError("Every candidate has been run already. Allow replicates, or add candidates.")

    rng = np.random.default_rng(seed)
    with working("Choosing runs"):
        plan = exact_design(
            rows[free],
            runs,
            criterion,
            aims,
            replicates=replicates,
            made=old,
            blocks=options.blocks,
            effort=options.effort,
            seed=rng,
        )
        even, random = plan.runs_to_match(rng)
    order = np.lexsort((rng.permutation(len(plan.runs)), plan.blocks))
    chosen = free[plan.runs[order]]
    settings = _settings(candidates, encoded.columns)
    return RunSheet(
        sheet=_sheet(candidates.take(chosen), settings.iloc[chosen], plan.blocks, outcome),
        efficiency=plan.efficiency,
        criterion=criterion,
        value=plan.value,
        model=formula.text,
        coefficients=len(encoded.kept),
        aliases=encoded.aliases,
        even_runs=even,
        random_runs=random,
        made=len(old),
        blocks=int(plan.blocks[-1]) + 1,
        replicates=replicates,
        noise_runs=plan.spare,
        seed=seed,
        settings=settings,
        counts=tuple(np.bincount(chosen, minlength=len(rows)).tolist()),
        variances=tuple(plan.variances(rows).tolist()),
    )


def _settings(table: Table, columns: Sequence[Column]) -> pd.DataFrame:
    """The model's columns: categories as labels, and numbers as numbers, whole where they all are."""
    frame = pd.DataFrame({column.name: column.read(table) for column in columns}, index=range(len(table)))
    numbers = frame.select_dtypes(float)
    whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()]
    return frame.astype(dict.fromkeys(whole, np.int64))


def _sheet(runs: Table, settings: pd.DataFrame, blocks: Indices, outcome: str | None) -> pd.DataFrame:
    names = [name for name in runs.names if outcome is None or not find_name(name, [outcome])]
    cells: dict[str, Any] = {
        name: settings[name].to_numpy() if name in settings else runs.labels(name) for name in names
    }
    if outcome is not None:
        cells[outcome] = np.nan
    own = {"run": np.arange(len(runs)) + 1} | ({"block": blocks + 1} if blocks.any() else {})
    return pd.DataFrame({free_name(name, list(cells)): own[name] for name in own} | cells)
