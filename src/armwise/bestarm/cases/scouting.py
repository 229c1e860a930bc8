"""Runs that only look for the best: the likeliest contenders, on the cases that best tell them apart.

They carry no bets, so they need not be random. They open a search, and spend a budget too small to certify.
"""

import numpy as np
from scipy.special import expit

from armwise.bestarm.cases.cells import Cells, runs_of
from armwise.bestarm.cases.model import EASINESS, Model
from armwise.bestarm.cases.outlook import Outlook
from armwise.bestarm.dealing import affords
from armwise.core.arrays import Counts, Indices, Matrix, Vector

# Standard errors count this much, and more with the log of the runs per item: few runs must go to the
# early promise.
OPTIMISM, OPTIMISM_GROWTH = 0.25, 0.12
# An item's next runs are weighed as if it had this many already.
PRIOR_RUNS = 4
# Cases are chosen for an item this many logits abler than the estimate, since the question is whether it is.
AMBITION = 0.35
# A case's worth counts this many of its sds besides, since a good find serves every item.
CURIOSITY = 0.4
# A case that the other contenders have run is worth this much more: pairing cancels the model's errors.
PAIRING = 0.5
# How many items try a fresh case together.
COMPANY = 6
# An item's runs are weighed in this many blocks of growing size.
_STEPS = 16


def scout(
    outlook: Outlook, cells: Cells, rng: np.random.Generator, size: int, funds: float
) -> tuple[Indices, Indices]:
    """Up to `size` cells that are open in `cells`, as items and cases."""
    counts = _share_out(outlook, cells, rng, size, funds)
    return _telling_cases(outlook, cells, rng, counts)


def _share_out(outlook: Outlook, cells: Cells, rng: np.random.Generator, size: int, funds: float) -> Counts:
    """Give each run to the item with the most expected improvement for its cost, as its error shrinks."""
    items = rng.permutation(np.flatnonzero(outlook.wanted & (cells.open > 0) & affords(outlook.costs, funds)))
    left, had, costs = cells.open[items, None], cells.claimed[items, None] + PRIOR_RUNS, outlook.costs[items]
    most = np.minimum(left, size)
    ends = np.minimum(np.maximum(np.rint(most ** np.linspace(0, 1, _STEPS)), np.arange(1, _STEPS + 1)), most)
    blocks = np.diff(ends, prepend=0)
    starts = ends - blocks
    shrink = np.sqrt(had / (had + starts) * (1 - starts / (left + 1)))
    shrink *= OPTIMISM + OPTIMISM_GROWTH * np.log(PRIOR_RUNS + len(cells) / cells.shape[0])
    sds = (outlook.sds[items, None] + 1e-9 * outlook.models[0].span) * shrink
    distances = np.minimum(outlook.distances[items, None], 1e3) / shrink
    gains = (
        np.log(sds / (had + starts) / costs[:, None])
        - distances**2 / 2
        - np.log1p(distances * (1 + distances))
    )
    order = np.argsort(-np.round(gains, 6), axis=None, kind="stable")
    which, blocks = order // _STEPS, blocks.ravel()[order]
    prices = blocks * costs[which]
    room = np.minimum(
        size - (np.cumsum(blocks) - blocks), (funds - (np.cumsum(prices) - prices)) / costs[which]
    )
    return np.bincount(items[which], np.clip(np.floor(room + 1e-9), 0, blocks), len(outlook.costs)).astype(
        np.int64
    )


def _worth(model: Model, cells: Cells, counts: Counts) -> Vector:
    """What a run on each case tells of the ability of the items that are to have these `counts` of runs."""

    def by_case(by_item_and_level: Matrix) -> tuple[Vector, Vector]:
        by_level = counts @ by_item_and_level / max(counts.sum(), 1)
        mean = model.levels @ by_level
        return mean, np.maximum(model.levels @ by_level**2 - mean**2, 0)

    fractions = expit(model.abilities[:, None] + AMBITION + EASINESS)
    information, doubt = by_case(fractions * (1 - fractions))
    # Doubt about how easy a case is adds to the noise of a run on it.
    noise = model.dispersion * information + 1e-12
    clarity = noise / (noise + by_case(fractions)[1])
    weights = counts * cells.claimed
    met = np.bincount(cells.cases, weights[cells.items], cells.shape[1]) / max(weights.sum(), 1)
    return np.asarray((information + CURIOSITY * np.sqrt(doubt)) * clarity * (1 + PAIRING * met))


def _telling_cases(
    outlook: Outlook, cells: Cells, rng: np.random.Generator, counts: Counts
) -> tuple[Indices, Indices]:
    """Each item takes its first open cases from one ranking, so that items meet on the same cases."""
    cases, worth = cells.shape[1], _worth(outlook.models[0], cells, counts)
    fresh = np.bincount(cells.cases, minlength=cases) == 0
    shuffled = rng.permutation(cases)
    scores = np.round(worth, 9)
    ranking = shuffled[np.lexsort((fresh[shuffled], -scores[shuffled]))]

    items, ranks = runs_of(np.where(counts > 0, counts + cells.claimed, 0))
    is_open = cells.find(items, ranking[ranks]) < 0
    items, ranks = items[is_open], ranks[is_open]
    first = runs_of(np.bincount(items))[1] < counts[items]
    items, ranks = items[first], ranks[first]

    # Most fresh cases prove too easy or too hard, so each small company of items tries its own.
    trying = fresh[ranking[ranks]]
    if trying.any():
        start, tries = ranks[trying].min(), np.bincount(items[trying], minlength=len(counts))
        order = np.lexsort((rng.random(len(tries)), -tries))
        shifts = np.zeros_like(tries)
        widths = tries[order[::COMPANY]]
        shifts[order] = (np.cumsum(widths) - widths)[np.arange(len(order)) // COMPANY]
        ranks[trying] = start + (ranks[trying] - start + shifts[items[trying]]) % fresh.sum()
    return items, ranking[ranks]
