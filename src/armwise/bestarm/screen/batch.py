"""Choose the next sheet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwise.bestarm.screen.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.lookahead import Draft, Lookahead, Spread, fill
from armwise.bestarm.screen.points import identify
from armwise.bestarm.screen.shortlist import WIDENING, Situation, believe, promise, survey
from armwise.bestarm.screen.space import MOST_STEPS, Runs, Space
from armwise.core.arrays import Counts, Indices, Vector, as_count
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

SHORTLIST = 300  # items beyond the sheet's steps that get a joint belief
MOST_GROUPS = 6  # settings of the per-sheet factors that get a draft


def propose(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, remaining: float | None = None
) -> Indices:
    """The items to run next, in random order; a repeated row is a replicate.

    There are at most `size`, and they cost at most `remaining`, the budget left before this sheet. None at
    all means that the budget is spent.
    """
    counts = allot(space, runs, size, rng, remaining)
    return rng.permutation(np.repeat(np.arange(len(counts)), counts))


@one_thread()
def allot(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, remaining: float | None = None
) -> Counts:
    """The sheet that `propose` lists run by run, as a count for each item."""
    size, counts = as_count(size, "size", least=1), np.zeros(len(space.settings), np.int64)
    if remaining is not None and np.isnan(remaining):
        raise ArmwiseError("remaining is NaN. Give the budget that is left, or None if there is no limit.")
    budget = np.inf if remaining is None else with_margin(remaining)
    situation = Situation(space, runs)
    if situation.least_cost > budget:
        return counts
    informed = situation.results is not None and np.ptp(situation.results.means) > 0
    drafts = (_pursue if informed else _explore)(situation, size, budget, rng)
    draft = max(drafts, key=lambda draft: draft.worth)
    counts[draft.rows] = draft.counts
    return counts


def with_margin(budget: float) -> float:
    """Slightly more, so that 0.3 buys three runs at 0.1 despite rounding."""
    return budget * (1 + 1e-9)


def _explore(situation: Situation, size: int, budget: float, rng: np.random.Generator) -> Iterator[Draft]:
    """While no result differs from another: the greedy D-optimal design under the prior."""
    kernel = Kernel(situation.factors, kernel_prior(situation.factors)[0])
    rows = rng.permutation(situation.candidates)
    rows = rows[situation.space.costs[rows] <= budget]
    tried, steps = situation.tried[-MOST_STEPS:], min(size, situation.space.steps)
    for group in _groups(situation, rows, np.zeros(len(rows))):
        shortlist = rows[group[: max(2000, 2 * steps)]]
        # Uneven costs can double the steps, and each of the last few at least halves what is left to spend.
        spread = Spread(kernel, situation.items[shortlist] + tried, 2 * steps + 64 + len(tried))
        for position in range(len(tried)):
            spread.add(len(shortlist) + position, 1)
        yield fill(spread, situation, shortlist, size, budget, steps)


def _pursue(situation: Situation, size: int, budget: float, rng: np.random.Generator) -> Iterator[Draft]:
    """The sheet that most raises the expected value of the pick."""
    posterior, steps = situation.fit().posterior, min(size, situation.space.steps)
    rows, beliefs = survey(posterior, situation.items, rng.permutation(situation.candidates))
    leaders = rows[np.argsort(-beliefs.mean, kind="stable")[:20]]
    costs = situation.space.costs[rows]
    rows, scores = rows[costs <= budget], (promise(beliefs) - np.log(costs))[costs <= budget]
    # The belief is widened further for each later sheet that could follow up a long shot.
    later = np.clip(budget / (size * costs.mean()) - 1, 0, 2)
    for group in _groups(situation, rows, scores):
        shortlist = rows[_shortlist(group, scores, SHORTLIST + steps, rng)]
        rivals = np.concatenate([shortlist, np.setdiff1d(leaders, shortlist)])
        belief = believe(posterior, situation.items[rivals] + situation.pending[-MOST_STEPS:])
        belief = replace(belief, covariance=belief.covariance * WIDENING * (1 + later))
        lookahead = Lookahead(belief, len(rivals), rng)
        for position, runs in enumerate(situation.pending_counts[-MOST_STEPS:]):
            lookahead.add(len(rivals) + position, runs)
        yield fill(lookahead, situation, shortlist, size, budget, steps)


def _groups(situation: Situation, rows: Indices, scores: Vector) -> list[Indices]:
    """Positions in `rows` that may share a sheet, each group best first, for the most promising groups."""
    order = np.argsort(-scores, kind="stable")
    labels = identify(situation.items.levels[rows[order]][:, situation.space.per_sheet])
    firsts = np.sort(np.unique(labels, return_index=True)[1])[:MOST_GROUPS]
    return [order[labels == label] for label in labels[firsts]]


def _shortlist(ranked: Indices, scores: Vector, count: int, rng: np.random.Generator) -> Indices:
    """The best, and as many drawn in proportion to their promise: in a huge table the best are all kin."""
    best, others = ranked[: count // 2], ranked[count // 2 :]
    drawn = others[np.argsort(-scores[others] - rng.gumbel(size=len(others)))[: count // 2]]
    return np.concatenate([best, drawn])
