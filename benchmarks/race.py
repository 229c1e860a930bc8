"""The measurements that a certificate costs at δ = 0.05, beside RAGE and the lower bound."""

from functools import partial

import numpy as np
from scipy import special

from armwise.bestarm import Race
from armwise.bestarm.race.lower_bound import hardness
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table, standard_error

DELTA = 0.05
SLOW_RUNS = 200
# Each instance with the mean count that the authors' RAGE code took on it. The sphere's is in units of ρ*.
POSTER = {
    "benchmark, d = 5": (lambda _: instances.benchmark(5), 795_838),
    "benchmark, d = 10": (lambda _: instances.benchmark(10), 903_680),
    "benchmark, d = 20": (lambda _: instances.benchmark(20), 1_072_655),
    "benchmark, d = 6, ω = 0.1": (lambda _: instances.benchmark(6, 0.1), 7_752),
    "duplicate arms, n = 100": (partial(instances.duplicate_arms, 100), 2_015),
    "many arms, n = 100": (partial(instances.many_arms, 100), 1_188),
    "sphere, n = 100": (partial(instances.sphere, 100), None),
    "transductive, D = 20": (lambda _: instances.transductive(20), 33_923),
    "transductive, D = 40": (lambda _: instances.transductive(40), 49_656),
}
SPHERE_RAGE = 115
PLAIN = {
    "10 plain arms": lambda _: instances.plain_arms(),
    "8 click rates": lambda _: instances.click_rates(),
}


def trial(make, size, options, rng):
    """One search's measurements, rounds and whether it failed to certify the best."""
    instance = make(rng)
    race = Race(instance.items, instance.probes, DELTA, **{"noise": instance.noise, **options}, seed=rng)
    end = run_search(race, instance, rng, size=size)
    return end.measurements, race.rounds, end.regret > 0 or not race.certified


def trials(args, make, runs=None, size=None, **options):
    task = partial(trial, make, size, options)
    return np.array(repeat(task, runs or args.runs, seed=args.seed, jobs=args.jobs)).T


def mean_and_most(rounds):
    return f"{rounds.mean():.0f}, {rounds.max():.0f}"


def mean_hardness(args, make):
    """The mean ρ* and lower bound over the same instances that the trials draw."""

    def task(rng):
        instance = make(rng)
        found = hardness(instance.items, instance.theta, instance.probes, instance.noise, tol=1e-3)
        return found.rho, found.lower_bound(DELTA)

    runs = args.runs if isinstance(make, partial) else 1
    return np.mean(repeat(task, runs, seed=args.seed, jobs=args.jobs), axis=0)


def poster_rows(args, costs):
    savings, multiples = [], []
    for name, (make, published) in POSTER.items():
        rho, bound = mean_hardness(args, make)
        published = published or SPHERE_RAGE * rho
        rage, _, rage_wrong = trials(args, make, min(args.runs, SLOW_RUNS), method="rage")
        cost, rounds, wrong = trials(args, make)
        costs[name] = make, cost
        savings.append(published / cost.mean())
        multiples.append(cost.mean() / bound)
        baseline = published, f"{rage.mean():,.0f} ({rage.mean() / published:.2f})", int(rage_wrong.sum())
        summary = mean_and_error(cost), savings[-1], multiples[-1], mean_and_most(rounds), int(wrong.sum())
        yield name, *baseline, *summary
    yield "Geometric mean", *[None] * 4, geometric_mean(savings), geometric_mean(multiples), None, None


def equal_split(instance, power=0.8):
    """The fixed size at which Bonferroni z-tests of the best against each other item all succeed this often.

    This flatters the method: it takes the true gaps and variances, which no real test knows in advance.
    """
    values, rng = instance.values, np.random.default_rng(0)
    variances = (
        values * (1 - values) if instance.noise == "binary" else np.full(len(values), instance.noise**2)
    )
    others = np.arange(len(values)) != instance.best
    errors = rng.standard_normal((100_000, len(values))) * np.sqrt(variances)
    spreads = np.sqrt(variances[instance.best] + variances[others])
    critical = -special.ndtri(DELTA / others.sum())
    shortfalls = critical * spreads - (errors[:, [instance.best]] - errors[:, others])
    roots = (shortfalls / (values[instance.best] - values[others])).max(1)
    return len(values) * np.quantile(roots, power) ** 2


def plain_rows(args, costs):
    for name, make in PLAIN.items():
        rage = trials(args, make, min(args.runs, SLOW_RUNS), method="rage")[0].mean()
        cost, rounds, wrong = trials(args, make)
        costs[name] = make, cost
        multiple = cost.mean() / mean_hardness(args, make)[1]
        summary = mean_and_error(cost), multiple, mean_and_most(rounds), int(wrong.sum())
        yield name, equal_split(make(None)), rage, *summary


def overhead_rows(args, costs):
    """What the default of unknown noise, and sheets of 96 with an intercept each, add to the cost."""

    def extra(declared, make, **options):
        cost = trials(args, make, **options)[0]
        error = np.hypot(standard_error(cost), standard_error(declared)) / declared.mean()
        return f"{cost.mean() / declared.mean() - 1:+.1%} ± {error:.1%}"

    for name, (make, declared) in costs.items():
        if declared.mean() > 4000:
            sheets = extra(declared, make, runs=min(args.runs, SLOW_RUNS), size=96) if name in PLAIN else None
            yield name, extra(declared, make, noise=None), sheets


def tail_rows(args):
    """The longest of many searches under the default options."""
    makers = {name: POSTER[name][0] for name in ("benchmark, d = 6, ω = 0.1", "many arms, n = 100")}
    for name, make in {**makers, **PLAIN}.items():
        cost = trials(args, make, 4 * args.runs, noise=None)[0]
        yield name, len(cost), np.median(cost), cost.max() / np.median(cost)


if __name__ == "__main__":
    args, costs = parser(__doc__, runs=500).parse_args(), {}
    ours = ["× bound", "Rounds: mean, most", "Errors"]
    rage = ["Authors' RAGE", "RAGE here (ratio)", "Errors"]
    print_table(["Instance", *rage, "Betting", "Saving", *ours], poster_rows(args, costs))
    print_table(["Instance", "Equal split", "RAGE", "Betting", *ours], plain_rows(args, costs))
    print_table(["Instance", "Noise not declared", "Sheets of 96"], overhead_rows(args, costs))
    print_table(["Instance", "Runs", "Median", "Longest / median"], tail_rows(args))
