"""How often `armwise.fit`'s 95% intervals cover the truth in split plots with few blocks.

Each line simulates one sheet from `armwise.design`. Terms are split by whether they are estimated between the
blocks or within them; a prediction is at one corner.
"""

import numpy as np

import armwise
from armwise.runsheet.regression import with_random_blocks
from benchmarks.common import parser, print_table
from benchmarks.design_problems import Problem

SHEETS = {
    "6 blocks of 4, balanced": (Problem(24, "interactions", 3, blocks=6, held=1), 0),
    "6 blocks of 4, quadratic": (Problem(24, "quadratic", 3, blocks=6, held=1), 0),
    "6 blocks of 4, 3 results lost": (Problem(24, "interactions", 3, blocks=6, held=1), 3),
    "6 blocks of 3, quadratic": (Problem(18, "quadratic", 2, blocks=6, held=1), 0),
    "10 blocks of 3, 2 held, quadratic": (Problem(30, "quadratic", 4, blocks=10, held=2), 0),
}
NOISES = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "skewed": lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,
}


def trials(problem, lost, ratio, noise, runs, rng):
    """The sheet, and a row of results for each trial. The truth is 0 everywhere."""
    sheet = armwise.design(**problem.options(), seed=0).sheet
    sheet = sheet.drop(rng.choice(len(sheet), lost, replace=False))
    shifts = ratio**0.5 * NOISES[noise](rng, (runs, problem.blocks))
    return sheet, shifts[:, sheet["block"] - 1] + NOISES[noise](rng, (runs, len(sheet)))


def by_fit(problem, sheet, y):
    """Whether each term's interval, and then the corner's, covers 0."""
    result = armwise.fit(sheet.assign(y=y), problem.formula(), "y")
    corner = result.predict({name: [1] for name in problem.process})
    return np.r_[result.terms["low"] * result.terms["high"], corner["y_lower"] * corner["y_upper"]] < 0


def by_arrays(problem, sheet, results):
    """The same from `fit`'s regression alone, which is many times quicker. The first few are checked."""
    from scipy.special import stdtrit

    X = np.column_stack([sheet[list(term)].prod(axis=1) for term in problem.terms])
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


def through_fit(runs, rng):
    """One line wholly through `fit`, and the best setting's interval when no setting is truly better."""
    problem, lost = SHEETS["6 blocks of 4, quadratic"]
    sheet, results = trials(problem, lost, 1.0, "normal", runs, rng)
    fits = [armwise.fit(sheet.assign(y=y), problem.formula(), "y") for y in results]
    terms = 100 * np.mean([fit.terms["low"] * fit.terms["high"] < 0 for fit in fits], axis=0)
    best = 100 * np.mean([fit.best["y_lower"] * fit.best["y_upper"] < 0 for fit in fits])
    return f"In {runs:,} fits: terms {terms.min():.1f}–{terms.max():.1f}%, the best setting {best:.1f}%."


def main():
    arguments = parser(__doc__, runs=2000).parse_args()
    header = ["Sheet", "Variance ratio", "Noise", "Between blocks, %", "Within, %", "Prediction, %"]
    print_table(header, coverage(arguments.runs, np.random.default_rng(arguments.seed)))
    print(through_fit(arguments.runs // 4, np.random.default_rng(arguments.seed)))


if __name__ == "__main__":
    main()
