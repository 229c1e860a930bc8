"""One search of a table by armwise, by random screening, or by changing one factor at a time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from armwise.bestarm import screen
from armwise.bestarm.screen.arrays import engine_of
from benchmarks.screen_tables import SHEETS, Table


@dataclass(frozen=True)
class Replay:
    regret: float
    covered: bool  # the pick's 90% interval held its true value
    forecast: float  # the regret that the search expected
    chance: float  # that it gave the pick of being the best
    last_gain: tuple[float, float]  # from the last sheet: as forecast before it, and as it turned out
    runs: int
    predicted: float  # the share of random items whose true value was in their 90% interval


def space_of(table: Table, **options) -> screen.Space:
    numeric = np.flatnonzero(table.factors.dtypes == "float64")
    columns = [c if c.dtype == float else pd.factorize(c)[0] for _, c in table.factors.items()]
    return screen.Space(np.column_stack(columns), numeric, **options)


def with_armwise(
    table: Table, batch: int, rng: np.random.Generator, shifts=(0,) * SHEETS, **options
) -> Replay:
    """There is one sheet for each of `shifts`, which is added to its outcomes but not to the truth."""
    space = space_of(table, **options)
    rows, outcomes = np.empty(0, int), np.empty(0)
    runs = screen.Runs(space.settings[rows], outcomes, rows)
    for sheet, shift in enumerate(shifts):
        if sheet == len(shifts) - 1:
            before = screen.appraise(space, runs, batch, rng.spawn(1)[0], top=1)
        chosen = screen.propose(space, runs, batch, rng, remaining=(len(shifts) - sheet) * batch)
        rows, outcomes = np.r_[rows, chosen], np.r_[outcomes, table.measure(chosen, rng) + shift]
        runs = screen.Runs(space.settings[rows], outcomes, np.arange(len(rows)) // batch)
    engine = engine_of(space, runs)
    found = engine.summarise(batch, top=1, level=0.9, rng=rng)
    pick = found.items[0]
    covered = found.lower[0] <= table.truth[pick] <= found.upper[0]
    gain = (before.gain, table.truth[pick] - table.truth[before.items[0]]) if before else (np.nan, np.nan)
    asked = rng.integers(len(table.truth), size=100)
    _, lower, upper = engine.situation.estimates(0, engine.task.items.points[asked], 0.9)
    predicted = np.mean((lower <= table.truth[asked]) & (table.truth[asked] <= upper))
    return Replay(
        table.regret(pick), bool(covered), found.regret, found.chances[0], gain, len(rows), predicted
    )


def at_random(table: Table, budget: int, rng: np.random.Generator) -> float:
    """Measure distinct items once each, and pick the best result."""
    rows = rng.permutation(len(table.truth))[:budget]
    return table.regret(rows[table.measure(rows, rng).argmax()])


def one_at_a_time(table: Table, budget: int, rng: np.random.Generator) -> float:
    """From a random item, try every level of one factor and keep the best; then the next factor.

    A pass that changes nothing is followed by a new random start. The pick has the best mean result. Unlike
    the others, this search sees its results after every factor and need not wait for a sheet.
    """
    settings = space_of(table).settings
    rows, outcomes = np.empty(0, int), np.empty(0)
    current = rng.integers(len(settings))
    while len(rows) < budget:
        before = current
        for factor in rng.permutation(settings.shape[1]):
            line = np.flatnonzero(np.delete(settings == settings[current], factor, axis=1).all(axis=1))
            line = rng.permutation(line)
            results = table.measure(line, rng)
            rows, outcomes, current = np.r_[rows, line], np.r_[outcomes, results], line[results.argmax()]
            if len(rows) >= budget:
                break
        if current == before:
            current = rng.integers(len(settings))
    return table.regret(pd.Series(outcomes[:budget]).groupby(rows[:budget]).mean().idxmax())
