"""The measurements that a certificate costs at δ = 0.05, beside RAGE and the lower bound."""

from functools import partial

import numpy as np

from armwise.bestarm import Race, Sheet, begin, pose
from armwise.bestarm.loop import Loop
from armwise.bestarm.race.engine import RaceEngine
from armwise.bestarm.race.lower_bound import hardness
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import repeat
from benchmarks.common import geometric_mean, mean_and_error, parser, print_table

DELTA = 0.05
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
    "2 plain arms": lambda _: instances.plain_arms([0.1, 0]),
    "10 plain arms": lambda _: instances.plain_arms(),
    "8 click rates": lambda _: instances.click_rates(),
}


def trial(make, method, rng):
    """One search's measurements, rounds and whether it failed to certify the best."""
    instance = make(rng)
    race = Race(instance.items, instance.probes, DELTA, instance.noise, method=method, seed=rng)
    end = run_search(race, instance, rng)
    return end.measurements, race.rounds, end.regret > 0 or not race.certified


def at_defaults(make, rng):
    """As `trial`, but with the noise estimated, the model checked, and long rounds dealt into sheets."""
    instance = make(rng)
    problem = pose(instance.items, instance.probes, delta=DELTA, check=True)
    loop = Loop(problem.task, RaceEngine(begin(problem)), lambda _: rng)
    while not loop.done:
        sheet = loop.next_sheet(None)
        counts = np.bincount(sheet.points, sheet.counts, problem.geometry.size).astype(np.int64)
        loop.answer(Sheet.of(counts, *instance.measure(counts, rng)).rows)
    evidence, verdict = loop.engine.evidence, loop.engine.verdict
    return evidence.measurements, evidence.rounds, instance.regret(verdict.best) > 0 or not verdict.certified


def trials(args, task, runs):
    return np.array(repeat(task, runs, seed=args.seed, jobs=args.jobs)).T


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


def row(args, name, make):
    """Its cells, and its mean measurements."""
    task = partial(at_defaults, make) if args.defaults else partial(trial, make, "betting")
    cost, rounds, wrong = trials(args, task, args.runs * (3 if name in PLAIN else 1))
    multiple = cost.mean() / mean_hardness(args, make)[1]
    rage = trials(args, partial(trial, make, "rage"), args.rage)[0].mean() if args.rage else None
    return [name, rage, mean_and_error(cost), multiple, mean_and_most(rounds), int(wrong.sum())], cost.mean()


def poster_rows(args):
    savings, multiples = [], []
    for name, (make, published) in POSTER.items():
        published = published or SPHERE_RAGE * mean_hardness(args, make)[0]
        cells, cost = row(args, name, make)
        savings.append(published / cost)
        multiples.append(cells[3])
        yield *cells, published, savings[-1]
    yield "Geometric mean", None, None, geometric_mean(multiples), None, None, None, geometric_mean(savings)


if __name__ == "__main__":
    options = parser(__doc__, runs=500)
    options.add_argument("--rage", type=int, default=0, help="runs of this package's RAGE")
    options.add_argument("--defaults", action="store_true", help="run as the command line does by default")
    args = options.parse_args()
    header = ["Instance", "RAGE here", "Measurements", "× bound", "Rounds: mean, most", "Errors"]
    print_table([*header, "Authors' RAGE", "Saving"], poster_rows(args))
    print_table(header, (row(args, name, make)[0] for name, make in PLAIN.items()))
