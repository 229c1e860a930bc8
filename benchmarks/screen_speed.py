"""CPU time and peak memory of choosing a sheet and of appraising, from small tables to large."""

import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from armwise.bestarm import screen
from benchmarks.common import cpu_seconds, parser, print_table
from benchmarks.screen_replay import space_of
from benchmarks.screen_tables import load

CASES = (  # table, results in hand, sheet
    ("direct_arylation", 72, 24),
    ("direct_arylation", 288, 96),
    ("buchwald_hartwig", 1152, 384),
    ("gb1", 0, 96),
    ("gb1", 288, 96),
    ("gb1", 4000, 96),
)


def measure(name, results, size, options):
    table, rng = load(name, options.data), np.random.default_rng(options.seed)
    space, rows = space_of(table), rng.integers(len(table.truth), size=results)
    runs = screen.Runs(space.settings[rows], table.measure(rows, rng), np.arange(results) // size)
    choosing = cpu_seconds(lambda: screen.propose(space, runs, size, rng), options.runs)[0]
    appraising = (
        cpu_seconds(lambda: screen.appraise(space, runs, size, rng), options.runs)[0] if results else ""
    )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return name, len(table.truth), results, size, choosing, appraising, megabytes


if __name__ == "__main__":
    options = parser(__doc__, runs=3).parse_args()
    header = ["Table", "Items", "Results", "Sheet", "Propose, s", "Appraise, s", "Peak MB"]
    # A fresh process for each case, so that its peak memory is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print_table(header, (pool.submit(measure, *case, options).result() for case in CASES))
