"""Whole searches within a budget, run through `Search` as a user would."""

import time
from decimal import Decimal

import numpy as np
import pandas as pd

import armwise
from benchmarks.screen_functions import Function


def finish(search, measure):
    """Fill in each sheet with the columns of `measure(sheet)`. Returns the CPU seconds of each `next`."""
    seconds = []
    while True:
        start = time.process_time()
        if not len(sheet := search.next()):
            return seconds
        seconds.append(time.process_time() - start)
        search.record(sheet.assign(**measure(sheet)))


def names_of(function: Function) -> list[str]:
    return [f"x{place}" for place in range(len(function.factors))]


def on_function(function: Function, batch: int, rng: np.random.Generator):
    """A search of the function that has yet to begin, and its `measure`."""
    names = names_of(function)
    levels = {
        name: list(range(f)) if isinstance(f, int) else "{}..{}".format(*f)
        for name, f in zip(names, function.factors, strict=True)
    }
    options = {"categorical": [name for name in names if isinstance(levels[name], list)]}
    if function.limited:
        options |= {"also": "limited", "require": f"limited <= {function.limit}"}
    if function.mixture:
        options["require"] = " + ".join(names) + " = 1"
    search = start(function.runs, batch, rng, levels=levels, factors=names, **options)

    def measure(sheet):
        if function.mixture:
            printed = [line.split(",") for line in sheet[names].to_csv(index=False).splitlines()[1:]]
            assert all(sum(map(Decimal, shares)) == 1 for shares in printed)
        values = function.measure(sheet[names].to_numpy(float), rng)
        return dict(zip(["y", "limited"], values.T, strict=False))

    return search, measure


def on_table(factors: pd.DataFrame, budget: int, batch: int, rng: np.random.Generator, **options):
    """A search of these rows, whose ids are their positions."""
    items = factors.assign(id=np.arange(len(factors)))
    return start(budget, batch, rng, items=items, id="id", factors=list(factors), **options)


def start(budget, batch, rng, outcome="y", **options):
    seed = int(rng.integers(2**31))
    return armwise.Search.start(None, outcome=outcome, budget=budget, batch=batch, seed=seed, **options)


def rows_of(sheet):
    return sheet["id"].to_numpy(int)
