"""Exact designs: how often known optima are found, and D-optimal subsets beside the package optdesign.

The second table needs `pip install optdesign`.
"""

from functools import partial

import numpy as np

from armwise.optimal import exact_design
from benchmarks.common import cpu_seconds, parser, print_table
from tests.optimal.oracle import factorial


def known_optima(seeds):
    """Each of these has a design as good as the approximate optimum, so an efficiency of 1 marks success."""
    cube = factorial(5)
    first, second = np.triu_indices(5, 1)
    interactions = np.c_[cube, cube[:, 1 + first] * cube[:, 1 + second]]
    problems = {
        "Quadratic on 201 points, 9 runs": (np.vander(np.linspace(-1, 1, 201), 3), 9, 1),
        "Half of 2⁴, main effects": (factorial(4), 8, 1),
        "Half of 2⁵, all two-factor interactions": (interactions, 16, 1),
        "2⁵ in 2 blocks, all two-factor interactions": (interactions, 32, 2),
        "11 two-level factors in 12 runs": (factorial(11), 12, 1),
        "15 two-level factors in 16 runs": (factorial(15), 16, 1),
    }
    for name, (X, runs, blocks) in problems.items():
        results = [cpu_seconds(partial(exact_design, X, runs, blocks=blocks, seed=seed), 1) for seed in seeds]
        found = sum(design.efficiency > 0.9999 for _, design in results)
        worst = min(design.efficiency for _, design in results)
        yield name, f"{found} of {len(seeds)}", worst, 1000 * np.median([time for time, _ in results])


def with_optdesign(X, runs):
    import optdesign

    order = np.array(optdesign.setup_greedy(X))
    order = order[optdesign.opt_maxvol(X[order])]
    return order[optdesign.opt_dmetric(X[order], runs)][:runs]


def beside_optdesign(seeds):
    for size, width, runs in (100, 5, 10), (1000, 10, 20), (2000, 20, 40), (10_000, 20, 60), (50_000, 30, 60):
        times, ratios = [], []
        for seed in seeds:
            X = np.random.default_rng([seed, size]).standard_normal((size, width))
            time, chosen = cpu_seconds(partial(with_optdesign, X, runs), 2)
            theirs = np.linalg.slogdet(X[chosen].T @ X[chosen])[1]
            ours = [
                cpu_seconds(partial(exact_design, X, runs, replicates=False, effort=e), 2) for e in (0, 1)
            ]
            times.append([time, *(time for time, _ in ours)])
            ratios.append([np.exp((design.value - theirs) / width) for _, design in ours])
        times, ratios = 1000 * np.median(times, axis=0), np.array(ratios).T
        quality = [f"{ratio.mean():.4f} ({np.count_nonzero(ratio < 1 - 1e-9)})" for ratio in ratios]
        yield f"{size:,} × {width}", runs, times[0], times[1], quality[0], times[2], quality[1]


def main():
    arguments = parser(__doc__, runs=20).parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    print_table(["Problem", "Found", "Worst efficiency", "Median, ms"], known_optima(seeds))
    header = [
        "X",
        "Runs",
        "optdesign, ms",
        "effort=0, ms",
        "Ratio (times worse)",
        "Default, ms",
        "Ratio (times worse)",
    ]
    print_table(header, beside_optdesign(seeds))


if __name__ == "__main__":
    main()
