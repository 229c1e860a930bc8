"""Shared cases: the cost of a certificate, and picks within a budget. Without --data, on simulated tables."""

import numpy as np
import pandas as pd

from benchmarks.cases_peers import paired_race, plain_betting, successive_halving, ucb_e
from benchmarks.cases_tables import REAL, SIMULATED, lookup, matrix, real, start
from benchmarks.common import mean_and_error, parser, print_table

BUDGETS = (0.02, 0.05, 0.1, 0.15)
# The peers are quick, so each is run this many times for each search.
PEER_RUNS = 4


def families(options):
    """A name, its tables, and the searches on each: all on a real table, or one on each of many drawn."""
    if options.data is None:
        for name, make in SIMULATED.items():
            yield name, [make(np.random.default_rng([options.seed, run])) for run in range(options.runs)], 1
    else:
        yield from ((name, [real(options.data, name)], options.runs) for name in REAL)


def replayed(tables, runs, options, **settings):
    """A row for each search. The order of the items must not help, so the best is last."""
    rows = []
    for seed, table in enumerate(tables, options.seed):
        table = table[np.argsort(table.mean(axis=1), kind="stable")]
        jobs = options.jobs if runs > 1 else 1
        rows.append(
            start(table, **settings).simulate(truth=matrix(table), runs=runs, seed=seed, jobs=jobs).table
        )
    return pd.concat(rows)


def shortfall(table, pick):
    means = table.mean(axis=1)
    return means.max() - means[pick]


def certificates(options):
    rng, tolerance = np.random.default_rng(options.seed), options.tolerance
    for name, tables, runs in families(options):
        ours, size, peers = replayed(tables, runs, options, tolerance=tolerance), tables[0].size, []
        for table in tables * runs:
            pick, cost = paired_race(table, rng, tolerance) if tolerance else plain_betting(table, rng)
            peers.append((cost / size, shortfall(table, pick) > tolerance + 1e-9))
        shares, wrong = zip(*peers, strict=True)
        rounds = f"{ours['sheets'].mean():.0f}, {ours['sheets'].max()}"
        share = mean_and_error(ours["measurements"] / size)
        yield name, len(ours), share, rounds, ours["wrong"].sum(), mean_and_error(shares), sum(wrong)


def budgets(options):
    rng = np.random.default_rng(options.seed)
    for name, tables, runs in families(options):
        for share in BUDGETS:
            budget = int(share * tables[0].size)
            regrets = [replayed(tables, runs, options, budget=budget)["regret"].to_numpy()]
            for peer in (successive_halving, ucb_e):
                picks = [shortfall(table, peer(table, budget, rng)) for table in tables * runs * PEER_RUNS]
                regrets.append(np.array(picks))
            cells = (f"{mean_and_error(100 * own)} ({(own <= 0.01).mean():.2f})" for own in regrets)
            yield name, f"{share:.0%}", *cells


def coverage(options):
    """Of the leading items' approximate intervals, early and at the end."""
    for name, tables, runs in families(options):
        held = []
        for seed, table in enumerate(tables * runs, options.seed):
            search = start(table, seed=seed)
            for limit in (10 * len(table), None):
                shown = search.run(lookup(table), limit=limit).ranking.head(8)
                truth = table.mean(axis=1)[shown["item"].str[1:].astype(int)]
                held.append(np.mean((shown["lower"] - 1e-9 <= truth) & (truth <= shown["upper"] + 1e-9)))
        yield name, mean_and_error(held[::2]), mean_and_error(held[1::2])


def main():
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["certificates", "budgets", "coverage"])
    options.add_argument("--tolerance", type=float, default=0.0)
    options = options.parse_args()
    if "certificates" in options.parts:
        peer = "paired race" if options.tolerance else "plain betting"
        header = ["table", "searches", "share of all pairs", "rounds: mean, most", "wrong", peer, "wrong"]
        print_table(header, certificates(options))
    if "budgets" in options.parts:
        print("Regret in hundredths, and the share of picks within 0.01 of the best.")
        print_table(["table", "budget", "armwise", "successive halving", "UCB-E"], budgets(options))
    if "coverage" in options.parts:
        print_table(["table", "after 10 runs an item", "at the end"], coverage(options))


if __name__ == "__main__":
    main()
