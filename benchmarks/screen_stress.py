"""Regret and interval coverage of the budgeted search on simulated tables that strain its model."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table
from benchmarks.screen_landscapes import KINDS, landscape
from benchmarks.screen_replay import at_random, with_armwise
from benchmarks.screen_tables import SHEETS, Table

BATCH = 24
UNHELPFUL = ("labels given as numbers", "an irrelevant descriptor")


class Binary(Table):
    def measure(self, rows, rng):
        return (rng.random(len(rows)) < self.truth[rows]).astype(float)


class Proportional(Table):
    def measure(self, rows, rng):
        return self.truth[rows] * rng.lognormal(-0.02, 0.2, len(rows))


class Counted(Table):
    def measure(self, rows, rng):
        return rng.poisson(self.truth[rows]).astype(float)


class HeavyTailed(Table):
    def measure(self, rows, rng):
        return self.truth[rows] + self.noise * rng.standard_t(3, len(rows))


def unhelpful(table, rng, as_number):
    """The factor with the most levels gets a random number for each: as its label, or as a descriptor."""
    column = int(table.factors.nunique().argmax())
    codes, levels = table.factors.iloc[:, column].factorize()
    numbers = rng.permutation(len(levels)).astype(float)
    factors = table.factors.assign(**{f"x{column}": numbers[codes] if as_number else codes.astype(str)})
    return replace(table, factors=factors), {} if as_number else {"descriptors": {column: numbers[:, None]}}


def instance(case, rng):
    """A table, and options for the replay."""
    if case in KINDS:
        return landscape(case, rng), {}
    table = landscape("yields" if "shift" in case else "plain", rng)
    if case in UNHELPFUL:
        return unhelpful(table, rng, case == UNHELPFUL[0])
    return {
        "one sheet only": (table, {"shifts": [0]}),
        "no noise": (replace(table, noise=0.0), {}),
        "nearly all noise": (replace(table, noise=5.0), {}),
        "no structure": (replace(table, truth=rng.permutation(table.truth)), {}),
        "heavy-tailed noise": (HeavyTailed(table.factors, table.truth, table.noise), {}),
        "20% proportional noise": (Proportional(table.factors, np.exp(0.7 * table.truth), 0), {}),
        "small counts": (Counted(table.factors, np.exp(0.7 * table.truth - 1), 0), {}),
        "binary": (Binary(table.factors, expit(table.truth - 2), 0), {"binary": True}),
        "one sheet shifted by 10": (table, {"shifts": 10 * (np.arange(SHEETS) == rng.integers(SHEETS))}),
        "all sheets shifted, sd 10": (table, {"shifts": rng.normal(0, 10, SHEETS)}),
    }[case]


CASES = (
    *KINDS,
    "one sheet only",
    "no noise",
    "nearly all noise",
    "no structure",
    "heavy-tailed noise",
    "20% proportional noise",
    "small counts",
    "binary",
    "one sheet shifted by 10",
    "all sheets shifted, sd 10",
    *UNHELPFUL,
)


def run(case, rng):
    """Regrets are in units of the sd of the table's true values."""
    table, options = instance(case, rng)
    ours = with_armwise(table, BATCH, rng, **options)
    random = at_random(table, ours.runs, rng)
    return *(np.array([ours.regret, ours.forecast, random]) / table.truth.std()), ours.covered, ours.predicted


def row(case, options):
    runs = repeat(partial(run, case), options.runs, seed=options.seed, jobs=options.jobs)
    regret, forecast, random, *covered = np.transpose(runs)
    shares = (f"{share:.0%}" for share in np.mean(covered, axis=1))
    return case, mean_and_error(regret), forecast.mean(), mean_and_error(random), *shares


if __name__ == "__main__":
    options = parser(__doc__, runs=100)
    options.add_argument("--cases", nargs="+", default=CASES)
    options = options.parse_args()
    header = ["Case", "Regret", "Forecast regret", "Random screening", "Covered", "Predictions covered"]
    print_table(header, (row(case, options) for case in options.cases))
