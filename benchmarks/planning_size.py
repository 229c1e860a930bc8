"""Whether the size forecast for a regret reaches that regret, and the size for an effect its power."""

from functools import partial

import numpy as np
from scipy import stats

from armwise.contextual import (
    Held,
    Product,
    Protocol,
    Setting,
    assign,
    forecast_regret,
    make_plan,
    posterior,
    size_for_effect,
)
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from tests.contextual.populations import covariates

ARMS, COVARIATES, POOL, STUDIES = 3, 4, 400, 4
# The sd of the arms' means, the sd of people's departures from them, how many covariates cause those, and the
# pilot's size. The noise has sd 1.
TRUTHS = {
    "Nobody differs": (0.15, 0.0, 1, 150),
    "Weak, one moderator": (0.15, 0.1, 1, 150),
    "Strong, one moderator": (0.15, 0.4, 1, 150),
    "Strong, all moderate": (0.15, 0.4, COVARIATES, 150),
    "Weak, all moderate, no pilot": (0.15, 0.1, COVARIATES, 0),
    "Strong, all moderate, no pilot": (0.15, 0.4, COVARIATES, 0),
}


def regret_run(truth, request, rng):
    between, within, moderators, rows = truth
    everyone = covariates(5000, rng, COVARIATES)
    scaled = (everyone - everyone.mean(axis=0)) / everyone.std(axis=0)
    varying = scaled[:, rng.permutation(COVARIATES)[:moderators]] @ rng.standard_normal((moderators, ARMS))
    varying -= varying.mean(axis=1, keepdims=True)
    means = rng.normal(0, between, ARMS) + within * varying / varying.std()
    means += scaled @ rng.normal(0, 0.3, (COVARIATES, 1))
    everyone = Product.per_arm(everyone, ARMS)

    people, arms = rng.integers(len(everyone), size=rows), np.arange(rows) % ARMS
    pilot = Held(everyone.take(people), arms, outcomes=rng.normal(means[people, arms]))
    setting = Setting.of(pilot, everyone.take(slice(POOL)))
    belief = posterior(pilot, pool=setting.people, sd=None if rows else 1.0)
    size = forecast_regret(setting, Protocol(), belief, regret=request).size
    policy = make_plan(setting, Protocol(), max(size, 1), belief).policy

    def study():
        new = rng.integers(len(everyone), size=size)
        given = assign(policy, everyone.take(new), rng).arms
        outcomes = np.r_[pilot.outcomes, rng.normal(means[new, given])]
        held = Held(
            everyone.take(np.r_[people, new]), np.r_[arms, given], np.repeat([0, 1], [rows, size]), outcomes
        )
        chosen = everyone.means(posterior(held).mean).argmax(axis=1)
        return np.mean(means.max(axis=1) - means[np.arange(len(means)), chosen])

    return size, np.mean([study() for _ in range(STUDIES)]) / request


def regret_rows(args):
    ratios = []
    for number, (name, truth) in enumerate(TRUTHS.items()):
        task = partial(regret_run, truth, args.regret)
        sizes, found = np.array(repeat(task, args.runs, seed=args.seed + number, jobs=args.jobs)).T
        ratios += found.tolist()
        yield name, np.median(sizes), mean_and_error(found)
    yield "All", None, mean_and_error(ratios)


def power_row(args):
    """Three arms, of which the first can take only 55 people and is half a standard deviation better."""
    person, protocol = (
        Product.per_arm(np.zeros((1, 0)), ARMS),
        Protocol(capacity=np.array([55, np.inf, np.inf])),
    )
    setting = Setting.of(Held(person.take(slice(0)), np.zeros(0, dtype=int)), person)
    size = size_for_effect(setting, protocol, 0.5, 1.0)
    policy, people = make_plan(setting, protocol, size).policy, person.take(np.zeros(size, dtype=int))

    def rejected(rng):
        arms = assign(policy, people, rng, room=protocol.capacity).arms
        outcomes = rng.normal(0.5 * (arms == 0))
        return stats.ttest_ind(outcomes[arms == 0], outcomes[arms == 1]).pvalue < 0.05

    return size, 0.8, mean_and_error(repeat(rejected, 20 * args.runs, seed=args.seed, jobs=args.jobs))


def main():
    options = parser(__doc__)
    options.add_argument("--regret", type=float, default=0.01, help="the request (default: 0.01)")
    args = options.parse_args()
    print_table(["Truth", "Median size", "Regret reached / asked"], regret_rows(args))
    print_table(["Size", "Power asked", "Power of the t test"], [power_row(args)])


if __name__ == "__main__":
    main()
