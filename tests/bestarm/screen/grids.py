"""Small tables for the screen's tests."""

import numpy as np

from armwise.bestarm import screen


def grid(*sizes):
    return np.indices(sizes).reshape(len(sizes), -1).T.astype(float)


def interacting(items, rng):
    """Main effects of all factors, and as strong an interaction of the first two. The sd is 1."""
    codes = items.astype(int).T
    values = sum(rng.standard_normal(column.max() + 1)[column] for column in codes)
    values = values + 1.5 * rng.standard_normal(codes[:2].max(axis=1) + 1)[codes[0], codes[1]]
    return (values - values.mean()) / values.std()


def one_sheet(settings, outcomes, **options):
    return screen.Runs(settings, outcomes, np.zeros(len(outcomes)), **options)


def finish(search, measure):
    """Spend the budget. `measure(rows, counts)` gives those items' mean outcomes. Returns the sheets."""
    sheets = []
    while not search.done:
        counts = search.ask()
        rows, means = np.flatnonzero(counts), np.full(len(counts), np.nan)
        means[rows] = measure(rows, counts[rows])
        search.tell(counts, means)
        sheets.append(counts)
    return np.array(sheets)


def noisy(truth, sd, rng):
    return lambda rows, counts: truth[rows] + sd * rng.standard_normal(len(rows)) / np.sqrt(counts)
