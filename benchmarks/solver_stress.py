"""Count the solver's failures on random problems that are degenerate in one or several ways."""

from functools import partial

import numpy as np

from armwise import ArmwiseError
from armwise.optimal import solve
from benchmarks.common import cpu_seconds, parser, print_table


def candidates(rng):
    width = int(rng.choice([1, 2, 3, 5, 8, 12, 20]))
    extra = int(rng.choice([0, 1, 3, 20, 80, 600]))
    X = rng.normal(size=(width + extra, width))
    twins = X[np.r_[:width, rng.integers(width, size=extra)]]
    kinds = [
        X,
        X * 10 ** rng.uniform(-2, 2, (len(X), 1)),
        twins + rng.normal(size=X.shape) * rng.choice([0, 1e-9, 1e-3]),
        np.vstack([np.eye(width), rng.integers(-1, 2, (extra, width))]),
        np.eye(width)[np.r_[:width, np.zeros(extra, dtype=int)]],
        np.vander(np.linspace(0, 1, len(X)), min(width, 8)),
    ]
    return kinds[rng.integers(len(kinds))]


def targets_for(X, rng):
    count = int(rng.choice([1, 2, 5, 30, 200]))
    some, others = X[rng.integers(len(X), size=(2, count))]
    plane = rng.normal(size=(count, 2)) @ X[rng.integers(len(X), size=2)]
    kinds = [some, some - others, plane, rng.normal(size=(count, len(X))) @ X]
    return kinds[rng.integers(len(kinds))] * 10 ** (rng.uniform(-4, 4, (count, 1)) * rng.integers(2))


def problem(rng):
    X, criterion = candidates(rng), str(rng.choice(["D", "A", "I", "G", "G", "G", "XY"]))
    targets = None if criterion in "DA" or rng.random() < 0.2 else targets_for(X, rng)
    columns = np.eye(X.shape[1])
    if criterion not in "DA" and rng.random() < 0.15:
        columns = rng.normal(size=(X.shape[1], X.shape[1] + 2))
    if rng.random() < 0.3:
        columns = columns * 10 ** rng.uniform(-6, 6, columns.shape[1])
    X, targets = X @ columns, None if targets is None else targets @ columns
    made = X[rng.integers(len(X), size=rng.choice([1, 3, 50]))]
    options = {
        "costs": 10 ** rng.uniform(-1, 2, len(X)),
        "upper": rng.choice([1, 1.01, 2, 10]) / len(X),
        "information": made.T @ made * 10 ** rng.uniform(-3, 2),
        "start": rng.dirichlet(np.full(len(X), 0.05)),
    }
    return partial(
        solve, X, criterion, targets, **{name: options[name] for name in options if rng.random() < 0.2}
    )


def failures(tol, seeds):
    times, failed = [], []
    for seed in seeds:
        try:
            times.append(1000 * cpu_seconds(partial(problem(np.random.default_rng(seed)), tol=tol), 1)[0])
        except ArmwiseError:
            failed.append(seed)
    return f"{tol:g}", len(seeds), len(failed), np.median(times), max(times), " ".join(map(str, failed[:5]))


def main():
    arguments = parser(__doc__, runs=10_000).parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    header = ["Tolerance", "Problems", "Refused", "Median, ms", "Slowest, ms", "First refused seeds"]
    print_table(header, (failures(tol, seeds) for tol in (1e-2, 1e-4, 1e-6, 1e-8)))


if __name__ == "__main__":
    main()
