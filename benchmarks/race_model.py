"""A main-effects model on real reaction tables, where it is wrong, and on its own fit, where it is right.

Outcomes are the table's yields plus Gaussian noise, which the race is not told of.
"""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from armwise.bestarm import Race
from armwise.simulation.papers import instances
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table

TOLERANCE = 5.0
TABLES = {
    "direct_arylation": ["Base", "Ligand", "Solvent", "Concentration", "Temp_C"],
    "buchwald_hartwig": ["base", "ligand", "aryl_halide", "additive"],
}


def load(folder, name):
    table = pd.read_csv(folder / name / f"{name}.csv")
    levels = pd.get_dummies(table[TABLES[name]].fillna("none").astype(str), drop_first=True)
    return np.column_stack([np.ones(len(table)), levels.to_numpy(float)]), table["yield"].to_numpy()


def trial(features, yields, sd, size, rng):
    race = Race(features, tolerance=TOLERANCE, check=True, seed=rng)
    while not race.done:
        counts = race.ask(size)
        race.tell(counts, *instances.gaussian_moments(yields, sd, counts, rng))
    return race.reason, race.certified and yields.max() - yields[race.best] > TOLERANCE, race.measurements


def rows(args):
    for name in TABLES:
        features, yields = load(args.data, name)
        fitted = features @ np.linalg.lstsq(features, yields)[0]
        cases = [("real", yields, 5, None), ("real", yields, 15, 96), ("fitted", fitted, 5, 96)]
        for truth, values, sd, size in cases:
            task = partial(trial, features, values, sd, size)
            reasons, wrong, spent = zip(*repeat(task, args.runs, seed=args.seed, jobs=args.jobs), strict=True)
            ends = Counter(reasons)
            yield (
                name,
                truth,
                sd,
                size or "free",
                ends["misfit"],
                ends["certified"],
                sum(wrong),
                np.median(spent),
            )


if __name__ == "__main__":
    header = [
        "Table",
        "Yields",
        "Noise sd",
        "Sheet",
        "Ended by the check",
        "Certified",
        "Wrongly",
        "Median runs",
    ]
    print_table(header, rows(parser(__doc__).parse_args()))
