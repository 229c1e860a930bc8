"""The CPU time of a search's rounds, and its peak memory, at size."""

import time
import tracemalloc

import numpy as np

from armwise.bestarm import Race
from armwise.simulation.papers import instances
from benchmarks.common import parser, print_table


def linear(instance):
    return instance.items, instance.values


CASES = {
    "11 items, d = 10": lambda rng: (*linear(instances.benchmark(10)), None),
    "2,000 items, d = 10": lambda rng: (*linear(instances.sphere(2000, rng, d=10)), None),
    "30,000 items, d = 2": lambda rng: (*linear(instances.many_arms(30_000, rng)), None),
    "4,475 plain arms, sheets of 96": lambda rng: (4475, np.r_[2, rng.normal(0, 0.3, 4474)], 96),
    "100,000 plain arms": lambda rng: (100_000, np.r_[2, rng.normal(0, 0.3, 99_999)], None),
}


def round_times(items, means, size, method, seed):
    """The time that the race itself takes over each round, the first with its set-up."""
    rng, start = np.random.default_rng(seed), time.process_time()
    race = Race(items, noise=1.0, method=method, seed=seed)
    done, times = race.done, {0: time.process_time() - start}
    while not done:
        number, start = race.rounds, time.process_time()
        counts = race.ask(size)
        asked = time.process_time()
        moments = instances.gaussian_moments(means, 1.0, counts, rng)
        measured = time.process_time()
        race.tell(counts, *moments)
        done = race.done  # The evidence is judged only when this is asked.
        times[number] = times.get(number, 0) + asked - start + time.process_time() - measured
    return list(times.values())


def rows(args):
    for name, make in CASES.items():
        case = make(np.random.default_rng(args.seed))
        for method in ("betting",) if "plain" in name else ("betting", "rage"):
            times = np.concatenate([round_times(*case, method, args.seed + run) for run in range(args.runs)])
            tracemalloc.start()
            round_times(*case, method, args.seed)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield name, method, 1e3 * np.median(times), 1e3 * times.max(), peak / 1e6


if __name__ == "__main__":
    header = ["Instance", "Method", "Median round (ms)", "Slowest round (ms)", "Peak allocations (MB)"]
    print_table(header, rows(parser(__doc__, runs=3).parse_args()))
