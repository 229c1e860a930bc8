"""How often `armwise.design` finds a design that is known to be best, at its default options."""

from collections import Counter
from functools import partial
from itertools import combinations, combinations_with_replacement

import numpy as np

import armwise
from benchmarks.common import cpu_seconds, parser, print_table
from benchmarks.design_problems import FREE, Problem


def fraction(factors, runs, resolution, levels):
    """No product of fewer factors than the resolution is correlated with the constant."""
    problem = Problem(runs, "linear" if resolution == 4 else "interactions", factors)

    def found(sheet):
        words = (word for size in range(1, resolution) for word in combinations(problem.process, size))
        signs = sheet[problem.process]
        return (signs.abs() == 1).all(axis=None) and not any(
            signs[list(word)].prod(axis=1).sum() for word in words
        )

    return problem.options() | {"levels": dict.fromkeys(problem.process, levels)}, found


def lattice(parts, order, copies=1):
    """Scheffé's simplex lattice; for the special cubic, the simplex centroid design."""
    sizes = range(1, {"linear": 2, "quadratic": 3, "special cubic": 4}[order])
    blends = [blend for size in sizes for blend in combinations(range(parts), size)]
    wanted = Counter(
        tuple(round((at in own) / len(own), 2) for at in range(parts)) for own in blends * copies
    )
    problem = Problem(copies * len(blends), order, shares=FREE * parts)
    digits = 2 if order == "special cubic" else 9
    return (
        problem.options(),
        lambda sheet: wanted == Counter(map(tuple, sheet[problem.mixture].round(digits).to_numpy())),
    )


def box_and_draper(factors):
    """From "On Minimum-Point Second-Order Designs", with its λ and μ. Rounding may cost a ten-thousandth."""
    problem = Problem(len(list(combinations_with_replacement(range(factors + 1), 2))), "quadratic", factors)
    first, second = {2: (-0.1315, 0.3944), 3: (0.1925, -0.2912)}[factors]
    identity = np.eye(factors)
    pairs = [np.where(identity[i] + identity[j], first, -1) for i, j in combinations(range(factors), 2)]
    points = np.vstack([-np.ones(factors), 2 * identity - 1, pairs, np.where(identity, second, 1)])
    theirs = problem.information(dict(zip(problem.process, points.T, strict=True)))
    return problem.options(), lambda sheet: problem.information(sheet) > 0.9999 * theirs


KNOWN = {
    **{
        f"Resolution {'IV' if resolution == 4 else 'V'}, {factors} {kind} in {runs}": fraction(
            factors, runs, resolution, levels
        )
        for factors, runs, resolution in [(4, 8, 4), (6, 16, 4), (7, 16, 4), (8, 16, 4), (5, 16, 5)]
        for kind, levels in [("two-level factors", [-1, 1]), ("ranges", "-1..1")]
    },
    "Lattice, 4 parts, linear, twice": lattice(4, "linear", 2),
    "Lattice, 3 parts, quadratic": lattice(3, "quadratic"),
    "Lattice, 3 parts, quadratic, twice": lattice(3, "quadratic", 2),
    "Lattice, 5 parts, quadratic": lattice(5, "quadratic"),
    "Centroid, 3 parts, special cubic": lattice(3, "special cubic"),
    "Centroid, 4 parts, special cubic": lattice(4, "special cubic"),
    "Box and Draper, 2 ranges in 6": box_and_draper(2),
    "Box and Draper, 3 ranges in 10": box_and_draper(3),
}
HARDER = {
    "Resolution IV, 12 ranges in 24": fraction(12, 24, 4, "-1..1"),
    "Resolution IV, 16 ranges in 32": fraction(16, 32, 4, "-1..1"),
    "Resolution VI, 6 ranges in 32": fraction(6, 32, 5, "-1..1"),
}


def successes(problems, seeds):
    for name, (options, found) in problems.items():
        results = [cpu_seconds(partial(armwise.design, **options, seed=seed), 1) for seed in seeds]
        count = sum(bool(found(result.sheet)) for _, result in results)
        yield name, f"{count} of {len(seeds)}", 1000 * np.median([time for time, _ in results])


def main():
    arguments = parser(__doc__, runs=10).parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    print_table(["Design", "Found", "Median, ms"], successes(KNOWN | HARDER, seeds))
    seconds, result = cpu_seconds(
        partial(armwise.design, **Problem(100, "quadratic", 12).options(), seed=0), 1
    )
    print(f"12 ranges, a full quadratic, 100 runs: {seconds:.1f} s, efficiency {result.efficiency:.2f}")


if __name__ == "__main__":
    main()
