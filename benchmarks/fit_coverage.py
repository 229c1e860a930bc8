"""How often `armwise.fit`'s 95% intervals cover the truth in split plots with few blocks.

Each line simulates one sheet from `armwise.design`. Terms are split by whether they are estimated between the
blocks or within them; a prediction is at one corner. A second table follows the best setting's interval.
"""

from itertools import product

import numpy as np
import pandas as pd

import armwise
from armwise.regression.estimation import with_random_blocks
from benchmarks.common import parser, print_table
from benchmarks.design_problems import FREE, Problem

SHEETS = {
    "6 blocks of 4, balanced": (Problem(24, "interactions", 3, blocks=6, held=1), 0),
    "6 blocks of 4, quadratic": (Problem(24, "quadratic", 3, blocks=6, held=1), 0),
    "6 blocks of 4, 3 results lost": (Problem(24, "interactions", 3, blocks=6, held=1), 3),
    "6 blocks of 3, quadratic": (Problem(18, "quadratic", 2, blocks=6, held=1), 0),
    "10 blocks of 3, 2 held, quadratic": (Problem(30, "quadratic", 4, blocks=10, held=2), 0),
}
PICKED = {
    "2 ranges, quadratic, 12 runs": Problem(12, "quadratic", 2),
    "6 blocks of 4, quadratic": SHEETS["6 blocks of 4, quadratic"][0],
    "3 shares, quadratic, 14 runs": Problem(14, "quadratic", shares=FREE * 3),
    "20 ranges, linear, 40 runs": Problem(40, "linear", 20),
}
SIGNALS = (0, 0.5, 5)  # The standard deviation of the true coefficients, in units of the noise.
NOISES = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "skewed": lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,
}


def trials(problem, lost, ratio, noise, runs, rng):
    """The sheet, and a row of results for each trial. The truth is 0 everywhere."""
    sheet = armwise.design(**problem.options(), seed=0).sheet
    sheet = sheet.drop(rng.choice(len(sheet), lost, replace=False))
    shifts = ratio**0.5 * NOISES[noise](rng, (runs, problem.blocks))
    return sheet, shifts[:, np.atleast_1d(sheet.get("block", 1) - 1)] + NOISES[noise](rng, (runs, len(sheet)))


def by_fit(problem, sheet, y):
    """Whether each term's interval, and then the corner's, covers 0."""
    result = armwise.fit(sheet.assign(y=y), problem.formula(), "y")
    corner = result.predict({name: [1] for name in problem.process})
    return np.r_[result.terms["low"] * result.terms["high"], corner["y_lower"] * corner["y_upper"]] < 0


def by_arrays(problem, sheet, results):
    """The same from `fit`'s regression alone, which is many times quicker. The first few are checked."""
    from scipy.special import stdtrit

    X = columns(problem, sheet)
    rows, blocks = np.vstack([np.eye(X.shape[1]), np.ones(X.shape[1])]), sheet["block"].to_numpy() - 1
    for trial, y in enumerate(results):
        regression = with_random_blocks(X, y, blocks)
        errors, df = regression.errors(rows)
        covered = np.abs(rows @ regression.coefficients) < errors * stdtrit(df, 0.975)
        assert trial >= 3 or sorted(covered) == sorted(by_fit(problem, sheet, y))
        yield covered


def coverage(runs, rng):
    for name, (problem, lost) in SHEETS.items():
        between = np.array([set(term) <= set(problem.process[: problem.held]) for term in problem.terms])
        for ratio, noise in (0.0, "normal"), (1.0, "normal"), (10.0, "normal"), (1.0, "skewed"):
            sheet, results = trials(problem, lost, ratio, noise, runs, rng)
            *terms, corner = 100 * np.mean(list(by_arrays(problem, sheet, results)), axis=0)
            spans = (np.array(terms)[own] for own in (between, ~between))
            yield name, ratio, noise, *(f"{own.min():.1f}–{own.max():.1f}" for own in spans), f"{corner:.1f}"


def at_the_best(problem, signal, runs, rng):
    """Through `fit`: whether the best setting's interval covers its true mean, whether an ordinary interval
    would, and the ratio of their widths. Each trial draws its own truth, and skewed noise."""
    sheet, noises = trials(problem, 0, float(problem.held > 0), "skewed", runs, rng)
    for noise in noises:
        truth = signal * rng.standard_normal(len(problem.terms))
        result = armwise.fit(sheet.assign(y=columns(problem, sheet) @ truth + noise), problem.formula(), "y")
        best = pd.DataFrame([result.best])
        ends = np.vstack([own[["y_lower", "y_upper"]] for own in (best, result.predict(best))])
        yield *((ends - columns(problem, best) @ truth).prod(axis=1) < 0), np.divide(*np.ptp(ends, axis=1))


def columns(problem, sheet):
    settings = {name: sheet[name].to_numpy(float) for name in problem.bounds}
    return np.array([np.prod([np.ones(len(sheet)), *map(settings.get, t)], axis=0) for t in problem.terms]).T


def picked(runs, rng):
    for (name, problem), signal in product(PICKED.items(), SIGNALS):
        ours, ordinary, width = np.mean(list(at_the_best(problem, signal, runs, rng)), axis=0)
        yield name, signal, f"{100 * ours:.1f}", f"{100 * ordinary:.1f}", f"{width:.2f}"


def main():
    arguments = parser(__doc__, runs=2000).parse_args()
    header = ["Sheet", "Variance ratio", "Noise", "Between blocks, %", "Within, %", "Prediction, %"]
    print_table(header, coverage(arguments.runs, np.random.default_rng(arguments.seed)))
    header = ["Sheet", "Effects", "Best setting, %", "An ordinary interval, %", "Ratio of widths"]
    print_table(header, picked(arguments.runs // 10, np.random.default_rng(arguments.seed)))


if __name__ == "__main__":
    main()
