"""The budgeted search with two outcomes, and after an earlier campaign, on public tables."""

from functools import partial

import numpy as np
import pandas as pd

from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from benchmarks.screen_searches import finish, on_table, rows_of
from benchmarks.screen_tables import load

# The last two columns' aims, and the runs on each of four sheets.
TRADE_OFFS = {"suzuki_selectivity": (("max", "max"), 6), "arylation_cost": (("max", "min"), 12)}
EARLIER, BATCH, MOST_RUNS, NEAR = 96, 12, 144, 0.95
CAMPAIGNS = ("none", "relevant", "unrelated", "reversed")


def hypervolume(merits):
    """Of two objectives, from (0, 0)."""
    merits = merits[np.argsort(-merits[:, 0])]
    return merits[:, 0] @ np.diff(np.maximum.accumulate(merits[:, 1]), prepend=0)


def uncovered(table, aims, batch, rng):
    """The share of the table's hypervolume that the runs miss, and that the reported front misses."""
    values = table.iloc[:, -2:]
    search = on_table(table.iloc[:, :-2], 4 * batch, batch, rng, outcome=dict(zip(values, aims, strict=True)))
    finish(search, lambda sheet: {name: own.to_numpy()[rows_of(sheet)] for name, own in values.items()})
    merits = values.to_numpy() * [1 if aim == "max" else -1 for aim in aims]
    merits = (merits - merits.min(axis=0)) / np.ptp(merits, axis=0)
    chosen = rows_of(search.export()), search.status().front["item"].to_numpy(int)
    return [1 - hypervolume(merits[rows]) / hypervolume(merits) for rows in chosen]


def runs_needed(table, campaign, rng):
    """Runs until one has a true value within 5% of the range from the best; at most `MOST_RUNS`.

    The earlier campaign measured random items. A relevant one gave 0.8 of today's outcomes, plus 5.
    """
    rows, truth = rng.permutation(len(table.truth))[:EARLIER], table.truth
    old = {"relevant": 0.8 * truth + 5, "unrelated": rng.permutation(truth), "reversed": truth.max() - truth}
    options = {}
    if campaign in old:
        values = old[campaign][rows] + table.noise * rng.standard_normal(EARLIER)
        options["earlier"] = table.factors.iloc[rows].assign(y=values)
    search = on_table(table.factors, MOST_RUNS, BATCH, rng, **options)
    for runs in range(BATCH, MOST_RUNS + 1, BATCH):
        sheet = search.next()
        if truth[rows_of(sheet)].max() >= truth.min() + NEAR * np.ptp(truth):
            return runs
        search.record(sheet.assign(y=table.measure(rows_of(sheet), rng)))
    return MOST_RUNS


def trade_off_rows(options, many):
    for name, (aims, batch) in TRADE_OFFS.items():
        table = pd.read_csv(options.data / "two_outcomes" / f"{name}.csv", keep_default_na=False)
        yield (
            name,
            f"4 × {batch}",
            *map(mean_and_error, np.transpose(many(partial(uncovered, table, aims, batch)))),
        )


def earlier_rows(options, many):
    for name in options.tables:
        table = load(name, options.data)
        yield name, *(mean_and_error(many(partial(runs_needed, table, campaign))) for campaign in CAMPAIGNS)


if __name__ == "__main__":
    options = parser(__doc__, runs=30)
    options.add_argument("--tables", nargs="+", default=["direct_arylation", "buchwald_hartwig"])
    options.add_argument("--parts", nargs="+", default=["fronts", "earlier"])
    options = options.parse_args()
    many = partial(repeat, runs=options.runs, seed=options.seed, jobs=options.jobs)
    if "fronts" in options.parts:
        print_table(
            ["Table", "Budget", "Uncovered by the runs", "By the front"], trade_off_rows(options, many)
        )
    if "earlier" in options.parts:
        print_table(["Table", *CAMPAIGNS], earlier_rows(options, many))
