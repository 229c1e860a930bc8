"""Time the design solver beside cvxpy, against one pass over X, and on awkward and small problems."""

import tracemalloc
from functools import partial

import numpy as np

from armwise.optimal import information, solve, variances
from benchmarks.common import cpu_seconds, parser, print_table
from tests.optimal.oracle import cvxpy_optimum, factorial


def gaussian(size, width, seed=0):
    return np.random.default_rng(seed).standard_normal((size, width))


def beside_cvxpy(runs, seed):
    for size, width in (1000, 10), (10_000, 20):
        X = gaussian(size, width, seed)
        ours, design = cpu_seconds(partial(solve, X, "XY", X[:50]), runs)
        theirs, value = cpu_seconds(partial(cvxpy_optimum, X, "XY", X[:50]), 1)
        yield (
            f"{size:,} × {width}",
            1000 * ours,
            1000 * theirs,
            theirs / ours,
            f"{design.value:.4f}",
            f"{value:.4f}",
        )


def against_a_pass(runs, seed):
    for size, width in (1000, 10), (10_000, 20), (100_000, 50), (1_000_000, 50):
        X = gaussian(size, width, seed)
        repeats = 1 if size > 100_000 else runs
        one_pass = cpu_seconds(partial(variances, X, information(X)), runs)[0]
        times = [cpu_seconds(partial(solve, X, criterion), repeats)[0] for criterion in "DAI"]
        tracemalloc.start()
        solve(X)
        extra = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        cells = [f"{1000 * time:,.1f} ({time / one_pass:.0f})" for time in times]
        yield f"{size:,} × {width}", 1000 * one_pass, *cells, 1 + extra


def awkward(runs, seed):
    rng = np.random.default_rng(seed + 1)
    grid = factorial(8, (-1.0, 0.0, 1.0))
    first, second = np.triu_indices(9)
    instances = {
        "2¹⁴ factorial, main effects": factorial(14),
        "3⁸ factorial, full quadratic": grid[:, first] * grid[:, second],
        "Powers 0 to 11 of 10,001 points in [0, 1]": np.vander(np.linspace(0, 1, 10_001), 12),
        "200 rows, 100 copies of each": np.repeat(rng.normal(size=(200, 15)), 100, axis=0),
        "Rank 12": rng.normal(size=(20_000, 12)) @ rng.normal(size=(12, 30)),
        "Columns scaled from 10⁻⁶ to 10⁶": rng.normal(size=(20_000, 20)) * np.logspace(-6, 6, 20),
        "Heavy tails (t with 2 degrees of freedom)": rng.standard_t(2, size=(20_000, 20)),
    }
    for name, X in instances.items():
        targets = X[rng.choice(len(X), 50, replace=False)]
        calls = [("D", None), ("A", None), ("I", None), ("G", targets), ("XY", targets)]
        yield (
            name,
            f"{len(X):,} × {X.shape[1]}",
            *(
                "–"
                if name == "Rank 12" and call[0] in "DA"
                else 1000 * cpu_seconds(partial(solve, X, *call), runs)[0]
                for call in calls
            ),
        )


def search_rounds(runs, seed):
    """Targets are differences from one item, with scales that span two orders of magnitude."""
    rng = np.random.default_rng(seed + 2)

    def sphere(size, width):
        points = rng.normal(size=(size, width))
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def differences(X):
        return X, "G", (X - X[0]) * 10 ** rng.uniform(-1, 1, (len(X), 1))

    problems = {
        "G, 10 plain arms": lambda: differences(np.eye(10)),
        "G, 40 plain arms": lambda: differences(np.eye(40)),
        "G, 100 × 10, 100 Gaussian targets": lambda: (
            rng.normal(size=(100, 10)),
            "G",
            rng.normal(size=(100, 10)),
        ),
        "G, 100 × 10 on a sphere": lambda: differences(sphere(100, 10)),
        "G, 2,000 × 10 on a sphere": lambda: differences(sphere(2000, 10)),
        "G, 30,000 × 2 on a circle": lambda: differences(sphere(30_000, 2)),
        "XY, all pairs of 500 × 20": lambda: (rng.normal(size=(500, 20)), "XY"),
        "XY, all pairs of 2,000 × 10 on a sphere": lambda: (sphere(2000, 10), "XY"),
        "XY, all pairs of 30,000 × 2 on a circle": lambda: (sphere(30_000, 2), "XY"),
    }
    for name, draw in problems.items():
        solves = [cpu_seconds(partial(solve, *draw(), tol=0.01), 2) for _ in range(runs)]
        times = [1000 * time for time, _ in solves]
        rounding = [cpu_seconds(partial(design.counts, 500, exchange=False))[0] for _, design in solves]
        yield name, np.median(times), max(times), 1000 * np.median(rounding)


TABLES = {
    "cvxpy": (beside_cvxpy, ["X", "armwise, ms", "cvxpy, ms", "Ratio", "armwise's value", "cvxpy's value"]),
    "passes": (against_a_pass, ["X", "A pass, ms", "D, ms (passes)", "A", "I", "Peak memory of D ÷ X"]),
    "awkward": (awkward, ["Candidates", "X", "D, ms", "A", "I", "G", "XY"]),
    "rounds": (search_rounds, ["Problem", "Median, ms", "Slowest, ms", "Rounding to 500 runs, ms"]),
}


def main():
    options = parser(__doc__, runs=5)
    options.add_argument("--only", choices=TABLES, help="one table (default: all)")
    arguments = options.parse_args()
    for name in [arguments.only] if arguments.only else TABLES:
        rows, header = TABLES[name]
        print_table(header, rows(arguments.runs, arguments.seed))


if __name__ == "__main__":
    main()
