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


COMMON = {
    "Coating: cure adds 6/8/10/8.5": coating((6, 8, 10, 8.5)),
    "Coating: cure adds 8/9.5/10.5/9.3": coating((8, 9.5, 10.5, 9.3)),
    "Coating: a resin × cure interaction": coating(extra=ACRYLIC_CURES_BETTER),
    "Equal pages; one log loses a fifth of non-buyers": site([0.05, 0.05], 10_000, 10, lost=0.2),
    "5.0% against 4.95%; days wobble by 5%": site([0.05, 0.0495], 200_000, wobble=0.05),
    "The same as an A/A test": site([0.05, 0.05], 200_000, wobble=0.05),
    "0.3, 0, 0, 0; each shifts by 1 on each sheet of 96": lab([0.3, 0, 0, 0], wobble=1, batch=96, sheets=20),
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
}
HARDER = {
    "1, 0, 0, 0; each shifts by 1 on each sheet of 96": lab([1, 0, 0, 0], wobble=1, batch=96, sheets=100),
    "0.01, 0; each shifts by 0.3 on each sheet of 200": lab([0.01, 0], wobble=0.3, batch=200, sheets=12),
    "5.0% against 4.95%; a wobble near the noise": site([0.05, 0.0495], 30_000, wobble=0.05),
    "Equal pages; one log loses 3% of non-buyers": site([0.05, 0.05], 50_000, 14, lost=0.03),
    "Running totals, late orders; enrolment closes": site(
        [0.06, 0.05], 10_000, running=True, closes=8, same_day=[0.2, 0.4]
    ),
    "Running totals, late orders; four pages": site(
        [0.06, 0.05, 0.045, 0.03], 30_000, running=True, same_day=0.5
    ),
    "Coating: filler × cure, and sheets that wobble": coating(
        extra=FILLER_NEEDS_COLD, wobble=0.7, tolerance=0.5
    ),
    "Log-normal, σ = 1, just ahead of σ = 0.25": lab([1.02, 1, 1], lognormal, sheets=10),
    "The best of three, just ahead, has 5 × the sd": lab(
        [0.05, 0, 0], sd=[5, 1, 1], sheets=10, noise="normal"
    ),
    "Control; weekends, and days wobble by 3%": controlled(
        site([0.05, 0.05], 100_000, 14, by_day=weekends(1.06, 0.75), wobble=0.03), [1, 0]
    ),
    "Control; late orders, and a log loses 2%": controlled(
        site(visitors=20_000, days=14, lost=0.02, **LATE), [1, 0]
    ),
    "Control; the challenger has 2% timeouts": controlled(
        rare([130, 100], 10, [0, 0.02], 2900, minimize=True), [1, 0]
    ),
    "Guardrail, covariate and sheets that wobble": guarded(
        [0, 1, 0.5], [0, 0.55, 0], 0.5, rho=0.7, wobble=0.3, batch=150, sheets=10
    ),
    "Best 2 of 4; each shifts by 1 on each sheet": leading(
        lab([3, 1.05, 1, -1], wobble=1, batch=200, sheets=8), 0, 1
    ),
    "Best 3 coatings; cure adds 6/8/14/8.5": leading(coating((6, 8, 14, 8.5), tolerance=0), 6, 10, 14),
}
OPTIONS = {
    "Control: an identical challenger": controlled(lab([0, 0], tolerance=0.2, batch=200), [0, 0]),
    "Control: four identical challengers": controlled(lab([0] * 5, tolerance=0.3, batch=300), [0] * 5),
    "Control: a slightly worse challenger": controlled(site([0.05, 0.0499], 10_000), [1, 0]),
    "Guardrail: the better item just breaks it": guarded([0, 0.5], [0, 0.201], 0.2, batch=300, sheets=6),
    "Best 2 of 4, with a near tie for second": leading(
        lab([1.5, 0.501, 0.5, -0.5], batch=200, sheets=6), 0, 1
    ),
}
LASTING = {
    f"{first:.0%} against {second:.2%}; {visitors:,} a day; wobble {wobble:.0%}, correlation {memory}"
    + "".join(f"; minimum {least}" for least in options.values()): site(
        [first, second], visitors, days, wobble=wobble, memory=memory, **options
    )
    for first, second, visitors, days, wobble, memory, options in [
        (0.05, 0.0495, 4000, 28, 0.05, 0.6, {}),
        (0.05, 0.0495, 30_000, 28, 0.05, 0.6, {}),
        (0.05, 0.0495, 200_000, 28, 0.05, 0.6, {}),
        (0.05, 0.0495, 10_000, 28, 0.1, 0.6, {}),
        (0.05, 0.0495, 30_000, 28, 0.05, 0.8, {}),
        (0.05, 0.0495, 30_000, 42, 0.05, 0.8, {"min_periods": 21}),
        (0.05, 0.06, 30_000, 28, 0.05, 0.6, {}),
        (0.05, 0.06, 200_000, 28, 0.1, 0, {}),
        # The prior was not tuned on these.
        (0.03, 0.0297, 15_000, 28, 0.06, 0.5, {}),
        (0.08, 0.0792, 8000, 28, 0.07, 0.65, {}),
        (0.12, 0.1193, 60_000, 28, 0.03, 0.7, {}),
    ]
}
GROUPS = {"common": COMMON, "harder": HARDER, "options": OPTIONS, "lasting": LASTING}
SCENARIOS = COMMON | HARDER | OPTIONS | LASTING


def rows(args):
    for name, scenario in GROUPS.get(args.group, SCENARIOS).items():
        if re.search(args.only, name):
            wrong, right, runs = np.array(repeat(scenario.trial, args.runs, seed=args.seed, jobs=args.jobs)).T
            yield name, args.runs, f"{wrong.mean():.1%}", f"{right.mean():.0%}", runs.mean()


if __name__ == "__main__":
    options = parser(__doc__, runs=400)
    options.add_argument("group", nargs="?", choices=GROUPS, help="default: all")
    options.add_argument("--only", default="", help="run the scenarios whose names match this pattern")
    print_table(["Scenario", "Searches", "Wrong", "Right", "Measurements"], rows(options.parse_args()))
