"""Replay the tables with BayBE at its defaults. Run it in an environment that has `baybe`.

Each finished run is appended to a file of JSON lines, which `benchmarks.screen --baybe FILE` reads. Runs
already in the file are skipped.
"""

import argparse
import json
import warnings
from pathlib import Path

import botorch.optim
import numpy as np
import pandas as pd
import torch
from baybe import Campaign, active_settings
from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget

from benchmarks.screen_baybe_shortlist import choose
from benchmarks.screen_tables import BATCHES, COMPARED, SHEETS, Table, load


def start(table: Table) -> Campaign:
    parameters = [
        (NumericalDiscreteParameter if column.dtype == float else CategoricalParameter)(
            name, tuple(column.unique())
        )
        for name, column in table.factors.items()
    ]
    return Campaign(
        SearchSpace.from_dataframe(table.factors, parameters), NumericalTarget("y").to_objective()
    )


def rows_of(sheet: pd.DataFrame, table: Table) -> np.ndarray:
    items = pd.MultiIndex.from_frame(table.factors)
    rows = items.get_indexer(pd.MultiIndex.from_frame(sheet[table.factors.columns]))
    assert rows.min() >= 0
    return rows


def replay(table: Table, batch: int, seed: int) -> dict:
    """One search. The pick is the item with the highest posterior mean, as it is for armwise."""
    active_settings.random_seed = seed
    rng = np.random.default_rng(seed)
    campaign = start(table)
    for _ in range(SHEETS):
        sheet = campaign.recommend(batch)
        campaign.add_measurements(sheet.assign(y=table.measure(rows_of(sheet, table), rng)))
    posterior = campaign.posterior_stats(table.factors)
    pick = int(posterior["y_mean"].to_numpy().argmax())
    mean, sd = posterior.iloc[pick][["y_mean", "y_std"]]
    covered = bool(abs(mean - table.truth[pick]) <= 1.645 * sd)
    return {"regret": table.regret(pick), "covered": covered}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--tables", nargs="+", default=COMPARED)
    parser.add_argument("--batches", nargs="+", type=int, default=BATCHES)
    options = parser.parse_args()
    torch.set_num_threads(1)
    botorch.optim.optimize_acqf_discrete = choose
    warnings.simplefilter("ignore")
    options.out.touch()
    finished = [json.loads(line) for line in options.out.read_text().splitlines()]
    tables = {name: load(name, options.data) for name in options.tables}
    for batch in options.batches:
        for seed in range(options.runs):
            for name, table in tables.items():
                key = {"table": name, "batch": batch, "seed": seed}
                if not any(key.items() <= run.items() for run in finished):
                    line = json.dumps(key | replay(table, batch, seed))
                    with options.out.open("a") as file:
                        print(line, file=file)


if __name__ == "__main__":
    main()
