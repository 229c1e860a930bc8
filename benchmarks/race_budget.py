"""How often the final pick is wrong under a fixed budget."""

from functools import partial

import numpy as np

from armwise.bestarm import Race
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table

# P1-RAGE, the best method in the results saved with the code of Xiong et al., "A/B Testing and Best-arm
# Identification for Linear Bandits with Robustness to Non-stationarity".
PUBLISHED = {1010: 0.053, 2010: 0.014}
INSTANCE = instances.benchmark(10, 0.1)


def trial(budget, noise, rng):
    race = Race(INSTANCE.items, noise=noise, budget=budget, seed=rng)
    end = run_search(race, INSTANCE, rng)
    return end.regret > 0, end.measurements, race.certified


def rows(args):
    for budget, published in PUBLISHED.items():
        task = partial(trial, budget, None if args.unknown_noise else 1.0)
        wrong, spent, certified = np.array(repeat(task, args.runs, seed=args.seed, jobs=args.jobs)).T
        ours = f"{wrong.mean():.5f} ({wrong.sum()} of {args.runs:,})"
        yield budget, published, ours, spent.mean(), f"{certified.mean():.0%}"


if __name__ == "__main__":
    options = parser(__doc__, runs=20_000)
    options.add_argument("--unknown-noise", action="store_true", help="estimate the noise")
    print_table(["Budget", "P1-RAGE", "Betting", "Mean spent", "Certified"], rows(options.parse_args()))
