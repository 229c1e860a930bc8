"""How often a search certifies a wrong item, through `Search` at default options, on unclean data."""

import re

import numpy as np

from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table
from benchmarks.race_scenarios import (
    RECIPES,
    coating,
    controlled,
    failing,
    guarded,
    lab,
    leading,
    rare,
    site,
    weekends,
)

ACRYLIC_CURES_BETTER = (RECIPES["resin"] == "acrylic") * (RECIPES["cure"] - 90) * 0.15
FILLER_NEEDS_COLD = (RECIPES["filler"] - 10) * (RECIPES["cure"] - 90) * -0.02
LATE = {"rates": [0.055, 0.05], "same_day": [0.5, 0.8]}


def lognormal(rows, rng):
    sigma = np.array([1, 0.25, 0.25])[rows]
    return {"y": np.array([1.02, 1, 1])[rows] * rng.lognormal(-(sigma**2) / 2, sigma)}


def under_40(rows, results, rng):
    return results < 40


def at_random(*chances):
    return lambda rows, results, rng: rng.random(len(rows)) < np.array(chances)[rows]


BREACHES = {
    "Coating: cure adds 6/8/10/8.5": coating((6, 8, 10, 8.5)),
    "Coating: cure adds 8/9.5/10.5/9.3": coating((8, 9.5, 10.5, 9.3)),
    "Coating: a resin × cure interaction": coating(extra=ACRYLIC_CURES_BETTER),
    "Coating: filler × cure, and sheets that wobble": coating(
        extra=FILLER_NEEDS_COLD, wobble=0.7, tolerance=0.5
    ),
    "Equal pages; one log loses a fifth of non-buyers": site([0.05, 0.05], 10_000, 10, lost=0.2),
    "Equal pages; one log loses 3% of non-buyers": site([0.05, 0.05], 50_000, 14, lost=0.03),
    "5.0% against 4.95%; days wobble by 5%": site([0.05, 0.0495], 200_000, wobble=0.05),
    "The same as an A/A test": site([0.05, 0.05], 200_000, wobble=0.05),
    "5.0% against 4.95%; a wobble near the noise": site([0.05, 0.0495], 30_000, wobble=0.05),
    "0.3, 0, 0, 0; each shifts by 1 on each sheet of 96": lab([0.3, 0, 0, 0], wobble=1, batch=96, sheets=25),
    "0.05, 0; each shifts by 0.5 on each sheet of 200": lab([0.05, 0], wobble=0.5, batch=200, sheets=15),
    "1, 0, 0, 0; each shifts by 1 on each sheet of 96": lab([1, 0, 0, 0], wobble=1, batch=96, sheets=100),
    "6% better on weekdays, 25% worse at weekends": site(
        [0.05, 0.05], 100_000, 70, by_day=weekends(1.06, 0.75)
    ),
    "Late orders, corrected nightly": site(visitors=20_000, days=50, corrected=True, **LATE),
    "Late orders, booked when they come": site(visitors=20_000, days=90, **LATE),
    "2% timeouts against a steady 130 ms": rare([100, 130], 10, [0.02, 0], 2900, minimize=True),
    "The second also times out 0.5% of the time": rare([100, 130], 10, [0.02, 0.005], 2900, minimize=True),
    "N(10, 1) against N(9, 1) + 100 in 2% of runs": rare([10, 9], 1, [0, 0.02], 100),
    "50 ± 5 against 48 ± 15; under 40 fails": failing([50, 48], [5, 15], under_40),
    "The worst of four fails 40% at random": failing(
        [0.3, 0, 0, -0.5], [1] * 4, at_random(0.02, 0.02, 0.02, 0.4)
    ),
    "Log-normal, σ = 1, just ahead of σ = 0.25": lab([1.02, 1, 1], lognormal, sheets=12),
    "The best of three, just ahead, has 5 × the sd": lab(
        [0.05, 0, 0], sd=[5, 1, 1], sheets=12, noise="normal"
    ),
}
OPTIONS = {
    "Control: an identical challenger": controlled(lab([0, 0], tolerance=0.2), [0, 0]),
    "Control: four identical challengers": controlled(lab([0] * 5, tolerance=0.3, batch=250), [0] * 5),
    "Control: identical, days wobble by 5%": controlled(
        site([0.05] * 2, 200_000, wobble=0.05, tolerance=0.002), [0, 0]
    ),
    "Guardrail: the better item just breaks it": guarded([0, 0.5], [0, 0.21], 0.2, batch=300, sheets=8),
    "Guardrail, covariate and sheets that wobble": guarded(
        [0, 1, 0.5], [0, 0.55, 0], 0.5, rho=0.7, wobble=0.3, batch=150, sheets=12
    ),
    "Best 2 of 4, with a near tie for second": leading(lab([1, 0.51, 0.5, 0], batch=200, sheets=8), 2),
    "Best 2 of 4; each shifts by 1 on each sheet": leading(
        lab([2, 1.1, 1, 0], wobble=1, batch=200, sheets=8), 2
    ),
}
SCENARIOS = BREACHES | OPTIONS


def rows(args):
    for name, scenario in SCENARIOS.items():
        if re.search(args.only, name):
            wrong, right, runs = np.array(repeat(scenario.trial, args.runs, seed=args.seed, jobs=args.jobs)).T
            yield name, args.runs, f"{wrong.mean():.1%}", f"{right.mean():.0%}", runs.mean()


if __name__ == "__main__":
    options = parser(__doc__, runs=400)
    options.add_argument("--only", default="", help="run the scenarios whose names match this pattern")
    print_table(["Scenario", "Searches", "Wrong", "Right", "Measurements"], rows(options.parse_args()))
