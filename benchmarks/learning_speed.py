"""CPU seconds to learn and to recommend. With --econml, where it is installed, DRPolicyForest's too."""

import warnings

import numpy as np

from armwise.contextual import Held, Product, learn
from benchmarks.common import cpu_seconds, parser, print_table

TRIALS = [(800, 8, 4), (20_000, 20, 5), (10_000, 36, 34), (100_000, 20, 5)]


def trial(people, covariates, arms, rng):
    x, given = rng.standard_normal((people, covariates)), rng.integers(arms, size=people)
    slopes = 0.3 + 0.1 * rng.standard_normal((arms, covariates))
    outcomes = (x * slopes[given]).sum(axis=1) + 0.3 * given / arms + rng.standard_normal(people)
    return x, Held(Product.per_arm(x, arms), given, outcomes=outcomes)


def forest_seconds(x, held):
    from econml.policy import DRPolicyForest

    with warnings.catch_warnings(action="ignore"):
        return cpu_seconds(lambda: DRPolicyForest(n_jobs=1).fit(held.outcomes, held.arms, X=x), 1)[0]


def row(shape, options):
    rng, (_, covariates, arms) = np.random.default_rng(options.seed), shape
    x, held = trial(*shape, rng)
    seconds, learned = cpu_seconds(lambda: learn(held, rng, control=0), options.runs)
    # The forest is slow, so it runs on the smallest trial only.
    forest = forest_seconds(x, held) if options.econml and shape == TRIALS[0] else None
    million = Product.per_arm(rng.standard_normal((1_000_000, covariates)), arms)
    rooms = None, np.full(arms, 1.02e6 / arms)
    recommending = [
        cpu_seconds(lambda room=room: learned.rule.recommend(million, room), 1)[0] for room in rooms
    ]
    return [*shape, seconds, forest, *recommending]


def main():
    arguments = parser(__doc__, runs=1)
    arguments.add_argument("--econml", action="store_true")
    options = arguments.parse_args()
    header = ["People", "Covariates", "Arms", "learn", "Forest", "Recommend for a million", "With capacities"]
    print_table(header, (row(shape, options) for shape in TRIALS))


if __name__ == "__main__":
    main()
