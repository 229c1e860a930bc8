"""Regret, interval coverage and speed of the budgeted search on public tables, beside three other methods."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table
from benchmarks.screen_replay import at_random, one_at_a_time, with_armwise
from benchmarks.screen_tables import BATCHES, COMPARED, SHEETS, TUNED, load


def replay_all(options):
    """For each table and batch size: armwise's replays, the baselines' regrets, and BayBE's saved runs."""
    saved = [json.loads(line) for line in options.baybe.read_text().splitlines()] if options.baybe else []
    many = partial(repeat, runs=options.runs, seed=options.seed, jobs=options.jobs)
    for batch in options.batches:
        for name in options.tables:
            table = load(name, options.data)
            yield {
                "label": [name + (" (tuned)" if name in TUNED else ""), f"{SHEETS} × {batch}"],
                "armwise": many(partial(with_armwise, table, batch)),
                "random": many(partial(at_random, table, SHEETS * batch)),
                "one at a time": many(partial(one_at_a_time, table, SHEETS * batch)),
                "baybe": [run for run in saved if (run["table"], run["batch"]) == (name, batch)],
            }


def regret_row(cell):
    ours, theirs = [run.regret for run in cell["armwise"]], [run["regret"] for run in cell["baybe"]]
    peer = (
        [f"{mean_and_error(theirs)} ({len(theirs)})", np.mean(ours) / np.mean(theirs)] if theirs else ["", ""]
    )
    return [
        *cell["label"],
        mean_and_error(ours),
        *peer,
        *map(mean_and_error, (cell["random"], cell["one at a time"])),
    ]


def interval_row(cell):
    """The first sheet needs no model, so the times are those of the later ones."""
    ours, theirs = cell["armwise"], cell["baybe"]
    return [
        *cell["label"],
        f"{np.mean([run.covered for run in ours]):.0%}",
        f"{sum(run['covered'] for run in theirs)} of {len(theirs)}" if theirs else "",
        np.mean([run.forecast for run in ours]),
        np.median([np.mean(run.seconds[1:]) for run in ours]),
        np.median([np.mean(run["seconds"][1:]) for run in theirs]) if theirs else "",
    ]


def overall_ratio(cells, rng):
    """The geometric mean of the ratios of mean regrets, with a bootstrap interval over both sides' runs."""
    pairs = [([run.regret for run in c["armwise"]], [run["regret"] for run in c["baybe"]]) for c in cells]
    resampled = [[rng.choice(side, (4000, len(side))).mean(axis=1) for side in pair] for pair in pairs]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.mean([np.log(ours / theirs) for ours, theirs in resampled], axis=0)
    low, high = np.exp(np.nanquantile(logs, [0.05, 0.95], method="nearest"))
    ratio = geometric_mean([np.mean(ours) / np.mean(theirs) for ours, theirs in pairs])
    return f"{ratio:.2f} (90% interval {low:.2f} to {high:.2f}, {len(cells)} rows)"


def main():
    options = parser(__doc__, runs=50)
    options.add_argument("--baybe", type=Path, help="the file that benchmarks.screen_baybe wrote")
    options.add_argument("--tables", nargs="+", default=[*COMPARED, "gb1"])
    options.add_argument("--batches", nargs="+", type=int, default=BATCHES)
    options = options.parse_args()
    cells = list(replay_all(options))
    report(cells, np.random.default_rng(options.seed))


def report(cells, rng):
    header = ["armwise", "BayBE (runs)", "Ratio", "Random", "One factor at a time"]
    print_table(["Table", "Budget", *header], map(regret_row, cells))
    header = ["Covered", "BayBE covered", "Forecast regret", "Seconds a sheet", "BayBE seconds"]
    print_table(["Table", "Budget", *header], map(interval_row, cells))
    if compared := [cell for cell in cells if cell["baybe"]]:
        print("Regret over BayBE's, in geometric mean:", overall_ratio(compared, rng))


if __name__ == "__main__":
    main()
