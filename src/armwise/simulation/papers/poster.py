"""The experiments of Fiez et al.: measurements to find the best item at δ = 0.05, method by method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from armwise.bestarm import LinGapE, Oracle, Race, Static, hardness
from armwise.simulation.papers import instances
from armwise.simulation.papers.instances import Instance
from armwise.simulation.papers.races import Searcher, run_search
from armwise.simulation.parallel import Row

Family = Callable[[int, np.random.Generator], Instance]


@dataclass(frozen=True)
class Sweep:
    """A family of instances, with the sizes of a quick look and those in the authors' code."""

    family: Family
    quick: tuple[int, ...]
    full: tuple[int, ...]


SWEEPS = {
    "benchmark": Sweep(lambda d, _: instances.benchmark(d), (5, 10, 20, 35), (5, 10, 15, 20, 25, 30, 35)),
    "duplicate-arms": Sweep(instances.duplicate_arms, (100, 1000, 5000), (10000, 15000, 20000, 25000, 30000)),
    "sphere": Sweep(instances.sphere, (50, 100, 250), (250, 500, 1000, 1500, 2000)),
    "transductive": Sweep(lambda d, _: instances.transductive(d), (10, 20, 40, 80), (40, 80, 120, 160)),
}


def compare(family: Family, size: int, rng: np.random.Generator) -> list[Row]:
    """Draw one instance and run every method on it, each with noise of its own."""
    instance = family(size, rng)
    bound = hardness(instance.items, instance.theta, instance.probes, instance.noise, tol=1e-3).lower_bound()
    rows: list[Row] = []
    for method, searcher in _searchers(instance, int(rng.integers(2**63))):
        finish = run_search(searcher, instance, rng.spawn(1)[0])
        rows.append(
            {
                "size": size,
                "method": method,
                "measurements": finish.measurements,
                "times_bound": finish.measurements / bound,
                "rounds": finish.sheets,
                "wrong": finish.regret > 0,
            }
        )
    return [*rows, {"size": size, "method": "lower bound", "measurements": bound, "times_bound": 1.0}]


def _searchers(instance: Instance, seed: int) -> Iterator[tuple[str, Searcher]]:
    items, probes, noise = instance.items, instance.probes, instance.noise
    yield "armwise", Race(items, probes, noise=noise, seed=seed)
    yield "RAGE", Race(items, probes, noise=noise, method="rage", seed=seed)
    yield "LinGapE", LinGapE(items, float(np.linalg.norm(instance.theta)), probes, noise=noise)
    yield "static", Static(items, probes, noise=noise, seed=seed)
    yield "oracle", Oracle(items, instance.theta, probes, noise=noise, seed=seed)
