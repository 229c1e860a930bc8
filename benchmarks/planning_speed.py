"""CPU time of the paper's planner beside a line-by-line transcription."""

import numpy as np

from armwise import contextual
from armwise.simulation.papers import simulator
from benchmarks.common import cpu_seconds, parser, print_table
from tests.contextual.populations import unit_norm
from tests.contextual.references import algorithm_1


def planner_row(name, offline, size, runs):
    slow = cpu_seconds(lambda: algorithm_1(offline, size), runs)[0]
    fast = cpu_seconds(lambda: contextual.sampler_planner(offline, size), runs)[0]
    return name, len(offline), size, 1e6 * slow / len(offline), 1e6 * fast / len(offline), slow / fast


def planner_rows(rng, runs):
    for contexts, size in (500, 500), (2000, 2000), (10_000, 1000):
        yield planner_row("Simulator, d = 20", simulator.contexts(contexts, rng), size, runs)
        yield planner_row("Unit norm, d = 20", unit_norm(contexts, rng, arms=10), size, runs)
    yield planner_row("Unit norm, d = 100", unit_norm(2000, rng, arms=10, d=100), 2000, runs)


def main():
    args = parser(__doc__, runs=3).parse_args()
    header = ["Features", "M", "N", "Transcription, µs a context", "armwise", "Times faster"]
    print_table(header, planner_rows(np.random.default_rng(args.seed), args.runs))


if __name__ == "__main__":
    main()
