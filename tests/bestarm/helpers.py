"""Running races on simulated outcomes."""

import numpy as np

from armwise.bestarm import Race, Sheet
from armwise.simulation.papers.instances import gaussian_moments


def run(race, means, seed=0, sd=1.0, size=None, limit=np.inf, distort=None):
    """Feed the race Gaussian outcomes until it ends, and return the sheets that it asked for."""
    rng, sheets = np.random.default_rng(seed), []
    while not race.done and race.measurements < limit:
        counts = race.ask(size)
        moments = gaussian_moments(np.asarray(means, dtype=float), sd, counts, rng)
        race.tell(counts, *(moments if distort is None else distort(*moments)))
        sheets.append(counts)
    return np.array(sheets)


def drawn(race, draw, seed, limit=np.inf, look=None):
    """Feed the race single outcomes from `draw(rng, probes)`, calling `look(race)` after each round."""
    rng = np.random.default_rng(seed)
    while not race.done and race.measurements < limit:
        counts = race.ask()
        probes, n = np.repeat(np.arange(len(counts)), counts), np.maximum(counts, 1)
        outcomes = draw(rng, probes)
        means = np.bincount(probes, outcomes, len(n)) / n
        second, third = (np.bincount(probes, (outcomes - means[probes]) ** k, len(n)) / n for k in (2, 3))
        race.tell(counts, means, np.sqrt(second * n / np.maximum(n - 1, 1)), third / (second + 1e-99) ** 1.5)
        if look:
            look(race)
    return race


def finished(means, seed=0, items=None, **options):
    """A race on these probe means, run to its end."""
    feed = {name: options.pop(name) for name in ("sd", "size", "limit", "distort") if name in options}
    race = Race(len(means) if items is None else items, seed=seed, **options)
    run(race, means, seed, **feed)
    return race


def sheet_for(counts, means, rng, label=None):
    moments = gaussian_moments(np.asarray(means, dtype=float), 1.0, counts, rng)
    return Sheet.of(counts, *moments, label=label)


def at_most(rate, runs):
    """The most events in `runs` that a true rate explains, at three standard errors."""
    return rate * runs + 3 * np.sqrt(rate * (1 - rate) * runs)


def factorial(levels=4, factors=3):
    """A full grid: each row's levels, and its main-effects features with a constant."""
    grid = np.indices((levels,) * factors).reshape(factors, -1).T
    columns = [np.eye(levels)[grid[:, factor], 1:] for factor in range(factors)]
    return grid, np.column_stack([np.ones(len(grid)), *columns])
