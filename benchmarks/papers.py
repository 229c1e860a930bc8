"""The figures behind docs/papers.md that `armwise reproduce` does not give."""

from functools import partial

import numpy as np

from armwise.bestarm import LinGapE, Oracle, Race, Static, hardness
from armwise.bestarm.race.lower_bound import gap_targets
from armwise.optimal import information, solve, variances
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table

# Mean measurements from the authors' code (fiezt/Transductive-Linear-Bandit-Code): oracle, static.
AUTHORS = {
    "benchmark, d = 10": (lambda _: instances.benchmark(10), 346_970, 4_620_250),
    "many arms, n = 100": (partial(instances.many_arms, 100), 501, 1_559),
    "transductive, d = 20": (lambda _: instances.transductive(20), 16_044, 1_744_455),
}


def oracle(instance, rng):
    return Oracle(instance.items, instance.theta, instance.probes, seed=rng.integers(2**63))


def static(instance, rng):
    return Static(instance.items, instance.probes, seed=rng.integers(2**63))


def rage(instance, rng):
    return Race(instance.items, instance.probes, noise=1.0, method="rage", seed=rng.integers(2**63))


def lingape(instance, _):
    return LinGapE(instance.items, np.linalg.norm(instance.theta), instance.probes)


def measurements(method, family, options, size=None, runs=None):
    def run(rng):
        instance = family(rng)
        return run_search(method(instance, rng), instance, rng, size=size).measurements

    return repeat(run, runs or options.runs, seed=options.seed, jobs=options.jobs)


def against_the_authors(options):
    for name, (family, *published) in AUTHORS.items():
        for method, theirs in zip((oracle, static), published, strict=True):
            ours = measurements(method, family, options)
            yield name, method.__name__, mean_and_error(ours), theirs, np.mean(ours) / theirs


def batching(options):
    families = {"benchmark, d = 3, ω = 0.2": lambda _: instances.benchmark(3, 0.2)}
    families["many arms, n = 100"] = partial(instances.many_arms, 100)
    for name, family in families.items():
        yield name, *(mean_and_error(measurements(lingape, family, options, size)) for size in (1, None))


def static_bound(instance):
    """What any one design needs, for the worst of the θ that make each unit item the best."""
    half = len(instance.items) // 2
    targets = [
        gap_targets(instance.items, theta)[half + row] for row, theta in enumerate(instance.items[:half])
    ]
    design = solve(instance.probes, "G", np.array(targets))
    return design.value * design.efficiency


def factor_d(options):
    for d in (10, 20, 40, 80, 160):
        instance = instances.transductive(d)
        floor = static_bound(instance) / hardness(instance.items, instance.theta, instance.probes).rho
        fixed, adaptive = (
            np.mean(measurements(method, lambda _, i=instance: i, options, runs=options.runs // 5))
            for method in (static, rage)
        )
        yield d, floor, fixed / adaptive, fixed / adaptive / d


def differences(n, rng):
    """The variance of the closest pair's gap under the design for the two items, over that for the gap."""
    instance = instances.sphere(n, rng)
    pair = instance.items[np.argsort(instance.values)[-2:]]
    gap = pair[:1] - pair[1:]
    weights = solve(instance.probes, "G", pair).weights
    on_items = variances(gap, information(instance.probes, weights) + 1e-12 * np.eye(pair.shape[1]))[0]
    return on_items / solve(instance.probes, "G", gap).value


def main():
    options = parser(__doc__).parse_args()
    print_table(["Instance", "Method", "Here", "Authors' code", "Ratio"], against_the_authors(options))
    print_table(["LinGapE on", "One at a time", "Batched"], batching(options))
    print_table(["d", "Static bound / ρ*", "Static / RAGE", "The same / d"], factor_d(options))
    ratios = {n: repeat(partial(differences, n), options.runs // 5, jobs=options.jobs) for n in (250, 2000)}
    print_table(["Sphere", "Variance ratio"], [(n, mean_and_error(values)) for n, values in ratios.items()])


if __name__ == "__main__":
    main()
