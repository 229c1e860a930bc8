"""CPU seconds for `compare` and `learn` on a study's file, from opening it to the result."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from armwise import Study
from benchmarks.common import cpu_seconds, parser, print_table

# Learning is timed up to this size.
MOST_LEARNED = 100_000


def table_of(people, rng):
    x = pd.DataFrame(rng.standard_normal((people, 4)), columns=list("abcd"))
    arm, site = rng.integers(2, size=people), rng.integers(10, size=people)
    y = x.a + 0.2 * arm * x.b + rng.standard_normal(people)
    return x.assign(id=range(people), arm=arm, site=site, sex=rng.choice(["f", "m"], people), y=y)


def row(people, kind, options):
    rng = np.random.default_rng(options.seed)
    table, more = table_of(people, rng), {}
    if kind == "0/1":
        table["y"] = 1.0 * (table.y > 1)
    if kind == "time":
        table, more = table.assign(y=np.exp(table.y), lost=rng.random(people) < 0.3), {"censored": "lost"}
    names = {"id": "id", "arm": "arm", "outcome": "y", "covariates": [*"abcd", "sex"], "strata": "site"}
    with tempfile.TemporaryDirectory() as folder:
        study = Study.start(Path(folder) / "trial.db", trial=table, **names, **more)
        comparing = cpu_seconds(study.compare, options.runs)[0]
        return [
            people,
            kind,
            comparing,
            cpu_seconds(study.learn, options.runs)[0] if people <= MOST_LEARNED else None,
        ]


def main():
    options = parser(__doc__, runs=1).parse_args()
    sizes = [
        (1000, "number"),
        (10_000, "number"),
        (100_000, "number"),
        *((1_000_000, kind) for kind in ("number", "0/1", "time")),
    ]
    print_table(["People", "Outcome", "compare", "learn"], (row(*size, options) for size in sizes))


if __name__ == "__main__":
    main()
