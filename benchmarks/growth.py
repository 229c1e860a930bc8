"""CPU time and peak memory in Python at one size and at ten times it, each in a fresh process."""

import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.common import cpu_seconds, parser, print_table
from benchmarks.processes import run_python

TIED = {"items": pd.DataFrame({"name": list("ABCD")}), "id": "name", "outcome": "y", "confidence": 1 - 1e-9}


def totals(periods, rng, _):
    table = pd.DataFrame(product(range(periods), "ABCD"), columns=["day", "name"])
    table["n"] = rng.binomial(4000, 0.25, len(table))
    table["y"] = rng.binomial(table["n"], 0.05)
    search = armwise.Search.start(None, totals=True, seed=1, **TIED)
    return partial(search.record, table, period="day", trials="n", cumulative=False)


def sheets(count, rng, folder, batch=4):
    search = armwise.Search.start(folder / "file", batch=batch, seed=1, **TIED)

    def play():
        for _ in range(count):
            search.record(search.next().assign(y=lambda sheet: rng.standard_normal(len(sheet))))

    return play


def reopened(runs, rng, folder):
    sheets(runs // 25_000, rng, folder, batch=25_000)()
    return lambda: armwise.Search.open(folder / "file").status()


def study(people, arms, covariates, rng):
    table = pd.DataFrame(rng.standard_normal((people, covariates))).add_prefix("x")
    names = list(table)
    table = table.assign(id=range(people), arm=rng.integers(arms, size=people), y=rng.standard_normal(people))
    return armwise.Study.start(None, pilot=table, id="id", arm="arm", outcome="y", covariates=names, seed=1)


def earlier(results, rng, _):
    items = pd.DataFrame(product(range(10), repeat=4), columns=list("abcd"))
    old = items.sample(results, random_state=rng)
    old["y"] = np.sin(old["a"] * old["b"] / 9) + old["c"] / 5 + rng.normal(0, 0.3, results)
    options = {"factors": list("abcd"), "budget": 96, "outcome": "y", "seed": 1}
    return armwise.Search.start(None, items=items, earlier=old, **options).status


# Each makes the work to be timed, from a size, a generator and a folder.
CASES = {
    "One table of totals, 4 items": (100, "periods", totals),
    "A whole search in sheets of 4": (50, "sheets", sheets),
    "`search status`, 4 items": (100_000, "runs", reopened),
    "`search status --factors`, 10,000 items": (500, "earlier results", earlier),
    "`study plan --size 1000`, a pilot of 4,000": (
        10,
        "arms",
        lambda arms, rng, _: partial(study(4000, arms, 2, rng).plan, size=1000),
    ),
    "`study assess`, 3 arms, a pilot of 3,000": (
        20,
        "covariates",
        lambda covariates, rng, _: study(3000, 3, covariates, rng).assess,
    ),
}


def timed(name, size, seed):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        return cpu_seconds(CASES[name][2](size, np.random.default_rng(seed), Path(folder)), 1)[0]


def row(name, arguments):
    size, unit, _ = CASES[name]
    script = "from benchmarks.growth import timed; print(timed(sys.argv[1], *map(int, sys.argv[2:])))"
    small, large = (
        [run_python(script, name, own, arguments.seed) for _ in range(arguments.runs)]
        for own in (size, 10 * size)
    )
    first, second = (min(float(printed) for printed, _, _ in runs) for runs in (small, large))
    return name, f"{size:,} {unit}", first, second, second / first, large[0][2]


if __name__ == "__main__":
    arguments = parser(__doc__, runs=2).parse_args()
    header = ["Work", "Size", "Seconds", "At ten times", "Ratio", "Peak MB"]
    print_table(header, (row(name, arguments) for name in CASES))
