"""Whether the size forecast for a regret reaches that regret."""

from functools import partial

import numpy as np

from armwise.contextual import (
    Held,
    Product,
    Protocol,
    Setting,
    assign,
    forecast_regret,
    make_plan,
    posterior,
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
    "Nobody differs, no pilot": (0.15, 0.0, 1, 0),
    "Weak, all moderate, no pilot": (0.15, 0.1, COVARIATES, 0),
    "Strong, all moderate, no pilot": (0.15, 0.4, COVARIATES, 0),
}


def draw_trial(truth, rng):
    """A population, its true means, the rows of it that were in the pilot, and that pilot."""
    between, within, moderators, rows = truth
    everyone = covariates(5000, rng, COVARIATES)
    scaled = (everyone - everyone.mean(axis=0)) / everyone.std(axis=0)
    varying = scaled[:, rng.permutation(COVARIATES)[:moderators]] @ rng.standard_normal((moderators, ARMS))
    varying -= varying.mean(axis=1, keepdims=True)
    means = rng.normal(0, between, ARMS) + within * varying / varying.std()
    means += scaled @ rng.normal(0, 0.3, (COVARIATES, 1))
    everyone = Product.per_arm(everyone, ARMS)

    people, arms = rng.integers(len(everyone), size=rows), np.arange(rows) % ARMS
    return (
        everyone,
        means,
        people,
        Held(everyone.take(people), arms, outcomes=rng.normal(means[people, arms])),
    )


def regret_after(trial, policy, size, rng):
    """Enrol `size` more people under `policy`, learn from them and the pilot, and score the rule."""
    everyone, means, people, pilot = trial
    new = rng.integers(len(everyone), size=size)
    given = assign(policy, everyone.take(new), rng).arms
    outcomes = np.r_[pilot.outcomes, rng.normal(means[new, given])]
    waves = np.repeat([0, 1], [len(pilot), size])
    held = Held(everyone.take(np.r_[people, new]), np.r_[pilot.arms, given], waves, outcomes)
    chosen = everyone.means(posterior(held).mean).argmax(axis=1)
    return np.mean(means.max(axis=1) - means[np.arange(len(means)), chosen])


def regret_run(truth, request, rng):
    everyone, _, _, pilot = trial = draw_trial(truth, rng)
    setting = Setting.of(pilot, everyone.take(slice(POOL)))
    fitted = posterior(pilot, pool=setting.people, sd=None if len(pilot) else 1.0)
    size = forecast_regret(setting, Protocol(), fitted, regret=request).size
    policy = make_plan(setting, Protocol(), max(size, 1), fitted).policy
    return size, np.mean([regret_after(trial, policy, size, rng) for _ in range(STUDIES)]) / request


def regret_rows(args):
    ratios = []
    for number, (name, truth) in enumerate(TRUTHS.items()):
        task = partial(regret_run, truth, args.regret)
        sizes, found = np.array(repeat(task, args.runs, seed=args.seed + number, jobs=args.jobs)).T
        ratios += found.tolist()
        yield name, np.median(sizes), mean_and_error(found)
    yield "All", None, mean_and_error(ratios)


def main():
    options = parser(__doc__)
    options.add_argument("--regret", type=float, default=0.01, help="the request (default: 0.01)")
    args = options.parse_args()
    print_table(["Truth", "Median size", "Regret reached / asked"], regret_rows(args))


if __name__ == "__main__":
    main()
