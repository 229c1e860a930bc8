"""The power that a trial really has, when a small pilot supplied the noise that `plan` assumed."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from armwise import Study
from armwise.simulation.parallel import repeat
from benchmarks.common import mean_and_error, parser, print_table


@dataclass(frozen=True)
class Truth:
    """The noise has variance 1, of which `correlation` is shared in a cluster. A `rate` makes it 0 or 1."""

    pilot: int
    effect: float = 0.3
    slopes: tuple = ()
    rate: float | None = None
    cluster_size: int = 1
    correlation: float = 0.0


TRUTHS = {
    "20 people": Truth(20),
    "40 people": Truth(40),
    "100 people": Truth(100),
    "40, with a baseline": Truth(40, slopes=(1.0,)),
    "60, with a baseline and five useless covariates": Truth(60, slopes=(1.0, 0, 0, 0, 0, 0)),
    "40, a rate of 30%": Truth(40, 0.1, rate=0.3),
    "100, a rate of 10%": Truth(100, 0.05, rate=0.1),
    "100, in 10 clusters": Truth(100, cluster_size=10, correlation=0.1),
    "96, in 6 clusters": Truth(96, cluster_size=16, correlation=0.05),
}


def pilot_plan(truth, rng):
    clusters = np.arange(truth.pilot) // truth.cluster_size
    values = {f"x{at}": rng.standard_normal(truth.pilot) for at in range(len(truth.slopes))}
    outcomes = sum(slope * column for slope, column in zip(truth.slopes, values.values(), strict=True))
    outcomes += rng.normal(0, truth.correlation**0.5, truth.pilot)[clusters]
    outcomes += rng.normal(0, (1 - truth.correlation) ** 0.5, truth.pilot)
    if truth.rate:
        outcomes = 1 * (rng.random(truth.pilot) < truth.rate + truth.effect * (clusters % 2))
    pilot = pd.DataFrame(
        {"id": range(truth.pilot), "arm": clusters % 2, "y": outcomes, "g": clusters} | values
    )
    with warnings.catch_warnings(action="ignore"):
        study = Study.start(
            None,
            id="id",
            arm="arm",
            outcome="y",
            covariates=list(values),
            cluster="g" if truth.correlation else None,
            pilot=pilot,
        )
    return study.plan(effect=truth.effect, control="0", preview=True)


def true_power(truth, size):
    """By the textbook's formulas, which the planner's code has no part in."""
    units = size / truth.cluster_size
    variance, freedom = truth.correlation + (1 - truth.correlation) / truth.cluster_size, units - 2
    if truth.rate:
        variance = (truth.rate + truth.effect / 2) * (1 - truth.rate - truth.effect / 2)
    freedom -= len(truth.slopes)
    error = np.sqrt(4 * variance / units * (1 + len(truth.slopes) / freedom))
    return stats.nct.sf(stats.t.isf(0.025, freedom), freedom, truth.effect / error)


def _size(truth, rng):
    return pilot_plan(truth, rng).size


def rows(args):
    for number, (name, truth) in enumerate(TRUTHS.items()):
        found = np.array(repeat(partial(_size, truth), args.runs, seed=args.seed + number, jobs=args.jobs))
        powers = true_power(truth, found)
        yield name, int(np.median(found)), mean_and_error(powers), float(np.quantile(powers, 0.1))


def main():
    args = parser(__doc__, runs=200).parse_args()
    print_table(["Pilot", "Median size", "Mean power", "Lowest tenth, under"], rows(args))


if __name__ == "__main__":
    main()
