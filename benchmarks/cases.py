"""Shared cases: what a certificate costs, how often it is wrong, and the pick within a budget."""

import numpy as np

from benchmarks.cases_peers import successive_halving, ucb_e
from benchmarks.cases_tables import HOSTILE, REAL, lookup, matrix, real, start
from benchmarks.common import mean_and_error, parser, print_table

BUDGETS = (0.02, 0.05, 0.1, 0.15)
PEER_RUNS = 500


def replayed(table, options, **settings):
    """A row for each run. The order of the items must not tell the search anything, so the best is last."""
    table = table[np.argsort(table.mean(axis=1), kind="stable")]
    search = start(table, **settings)
    return search.simulate(truth=matrix(table), runs=options.runs, seed=options.seed, jobs=options.jobs).table


def certificates(tables, options):
    for name, table in tables.items():
        runs = replayed(table, options, tolerance=options.tolerance)
        share = mean_and_error(runs["measurements"] / table.size)
        yield (
            name,
            len(runs),
            share,
            f"{runs['sheets'].mean():.0f}, {runs['sheets'].max()}",
            runs["wrong"].sum(),
        )


def budgets(tables, options):
    rng = np.random.default_rng(options.seed)
    for name, table in tables.items():
        shortfalls = table.mean(axis=1).max() - table.mean(axis=1)
        for share in BUDGETS:
            budget = int(share * table.size)
            regrets = [replayed(table, options, budget=budget)["regret"]]
            for peer in (successive_halving, ucb_e):
                regrets.append(shortfalls[[peer(table, budget, rng) for _ in range(PEER_RUNS)]])
            yield (
                name,
                f"{share:.0%}",
                *(f"{mean_and_error(100 * own)} ({(own <= 0.01).mean():.2f})" for own in regrets),
            )


def coverage(tables, options):
    """Of the leading items' approximate intervals, early and at the end."""
    for name, table in tables.items():
        held = []
        for seed in range(options.seed, options.seed + options.runs):
            search = start(table, seed=seed)
            for limit in (10 * len(table), None):
                shown = search.run(lookup(table), limit=limit).ranking.head(8)
                truth = table.mean(axis=1)[shown["item"].str[1:].astype(int)]
                held.append(np.mean((shown["lower"] - 1e-9 <= truth) & (truth <= shown["upper"] + 1e-9)))
        yield name, mean_and_error(held[::2]), mean_and_error(held[1::2])


def main():
    options = parser(__doc__, runs=1000)
    options.add_argument("parts", nargs="*", default=["certificates", "hostile", "budgets", "coverage"])
    options.add_argument("--tolerance", type=float, default=0.0)
    options = options.parse_args()
    tables = {name: real(options.data, name) for name in REAL} if options.data else {}
    hostile = {name: make(np.random.default_rng(options.seed)) for name, make in HOSTILE.items()}
    for part, these in (("certificates", tables), ("hostile", hostile)):
        if part in options.parts:
            header = ["table", "searches", "share of all pairs", "rounds: mean, most", "wrong"]
            print_table(header, certificates(these, options))
    if "budgets" in options.parts:
        print("Regret in hundredths, and the share of picks within 0.01 of the best.")
        print_table(["table", "budget", "armwise", "successive halving", "UCB-E"], budgets(tables, options))
    if "coverage" in options.parts:
        print_table(["table", "after 10 runs an item", "at the end"], coverage(tables, options))


if __name__ == "__main__":
    main()
