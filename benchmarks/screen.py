"""Regret, coverage and forecasts of the budgeted search on public tables, beside three other methods."""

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
                "table": name,
                "batch": batch,
                "armwise": many(partial(with_armwise, table, batch)),
                "random": many(partial(at_random, table, SHEETS * batch)),
                "one at a time": many(partial(one_at_a_time, table, SHEETS * batch)),
                "baybe": [run for run in saved if (run["table"], run["batch"]) == (name, batch)],
            }


def label(cell):
    return cell["table"] + (" (tuned)" if cell["table"] in TUNED else ""), f"{SHEETS} × {cell['batch']}"


def regrets(cell):
    return [run.regret for run in cell["armwise"]], [run["regret"] for run in cell["baybe"]]


def comparable(cell):
    """A ratio that rests on one or two misses means nothing, and would swamp a geometric mean."""
    return all(np.count_nonzero(side) > 2 for side in regrets(cell))


def regret_row(cell):
    ours, theirs = regrets(cell)
    return [
        *label(cell),
        mean_and_error(ours),
        f"{mean_and_error(theirs)} ({len(theirs)})" if theirs else "",
        f"{np.mean(ours) / np.mean(theirs):.2f}" if comparable(cell) else "",
        *map(mean_and_error, (cell["random"], cell["one at a time"])),
    ]


def sureness(replays):
    """Of the picks given a chance of 90% or more of being the best, how many were."""
    right = [run.regret == 0 for run in replays if run.chance >= 0.9]
    return f"{sum(right)} of {len(right)}" if right else ""


def interval_row(cell):
    ours, theirs = cell["armwise"], cell["baybe"]
    return [
        *label(cell),
        f"{np.mean([run.covered for run in ours]):.0%}",
        f"{np.mean([run.predicted for run in ours]):.0%}",
        f"{np.mean([run['covered'] for run in theirs]):.0%}" if theirs else "",
        np.mean([run.forecast for run in ours]),
        *np.mean([run.last_gain for run in ours], axis=0),
        sureness(ours),
    ]


def overall_ratio(cells, rng):
    """The geometric mean of the ratios of mean regrets, with a bootstrap interval over both sides' runs."""
    pairs = [regrets(cell) for cell in cells]
    resampled = [[rng.choice(side, (4000, len(side))).mean(axis=1) for side in pair] for pair in pairs]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.mean([np.log(ours / theirs) for ours, theirs in resampled], axis=0)
    low, high = np.exp(np.nanquantile(logs, [0.05, 0.95], method="nearest"))
    ratio = geometric_mean([np.mean(ours) / np.mean(theirs) for ours, theirs in pairs])
    return len(cells), f"{ratio:.2f}", f"{low:.2f} to {high:.2f}"


def main():
    options = parser(__doc__, runs=200)
    options.add_argument("--baybe", type=Path, help="the file that benchmarks.screen_baybe wrote")
    options.add_argument("--tables", nargs="+", default=[*COMPARED, "gb1"])
    options.add_argument("--batches", nargs="+", type=int, default=BATCHES)
    options = options.parse_args()
    cells = list(replay_all(options))
    report(cells, np.random.default_rng(options.seed))


def report(cells, rng):
    header = ["armwise", "BayBE (runs)", "Ratio", "Random", "One factor at a time"]
    print_table(["Table", "Budget", *header], map(regret_row, cells))
    header = [
        "Covered",
        "Predictions covered",
        "BayBE covered",
        "Forecast regret",
        "Forecast gain",
        "Gain",
        "Sure and right",
    ]
    print_table(["Table", "Budget", *header], map(interval_row, cells))
    compared = [cell for cell in cells if comparable(cell)]
    groups = {
        "All": compared,
        **{f"{SHEETS} × {batch}": [c for c in compared if c["batch"] == batch] for batch in BATCHES},
        "Untuned tables": [cell for cell in compared if cell["table"] not in TUNED],
    }
    rows = ([name, *overall_ratio(group, rng)] for name, group in groups.items() if group)
    print_table(["Regret over BayBE's", "Rows", "Geometric mean", "90% interval"], rows)


if __name__ == "__main__":
    main()
