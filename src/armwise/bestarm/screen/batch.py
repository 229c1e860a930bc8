"""Choose the next sheet."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.screen.belief import Belief, Situation, believe, promise, survey
from armwise.bestarm.screen.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.lookahead import Lookahead, Spread
from armwise.bestarm.screen.points import identify
from armwise.bestarm.screen.space import Runs, Space
from armwise.errors import ArmwiseError
from armwise.optimal import Indices, Vector, as_count

SHORTLIST = 300
MOST_STEPS = 1536  # a larger sheet is filled with several replicates at a step
MOST_GROUPS = 6  # settings of the per-sheet factors that get a trial sheet
PATIENCE, LAST, DARING = 4.0, 1.0, 0.0


@dataclass(frozen=True)
class Sheet:
    rows: Indices
    worth: float  # comparable between sheets for one situation


def propose(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, remaining: float | None = None
) -> Indices:
    """The items to run next, in random order; a repeated row is a replicate.

    There are at most `size`, and they cost at most `remaining`, the budget left before this sheet. None at
    all means that the budget is spent.
    """
    size = as_count(size, "size", least=1)
    if remaining is not None and np.isnan(remaining):
        raise ArmwiseError("remaining is NaN. Give the budget that is left, or None if there is no limit.")
    # The margin lets a budget of 0.3 buy three runs at 0.1.
    budget = np.inf if remaining is None else remaining * (1 + 1e-9)
    situation = Situation(space, runs)
    rows = situation.candidates[space.costs[situation.candidates] <= budget]
    if not len(rows):
        return rows
    results = situation.results
    informed = results is not None and np.ptp(results.means) > 0
    sheets = (_pursue if informed else _explore)(situation, rng.permutation(rows), size, budget, rng)
    return rng.permutation(max(sheets, key=lambda sheet: sheet.worth).rows)


def _explore(
    situation: Situation, rows: Indices, size: int, budget: float, rng: np.random.Generator
) -> list[Sheet]:
    """While no result differs from another: the greedy D-optimal design under the prior."""
    kernel = Kernel(situation.factors, kernel_prior(situation.factors)[0])
    tried = situation.tried[-MOST_STEPS:]
    sheets = []
    for group in _groups(situation, rows, np.zeros(len(rows))):
        shortlist = rows[group[: max(2000, 2 * size)]]
        spread = Spread(kernel, situation.items[shortlist] + tried, min(size, MOST_STEPS) + len(tried))
        for position in range(len(tried)):
            spread.add(len(shortlist) + position, 1)
        sheets.append(_fill(spread, situation, shortlist, size, budget))
    return sheets


def _pursue(
    situation: Situation, rows: Indices, size: int, budget: float, rng: np.random.Generator
) -> list[Sheet]:
    """The sheet that most raises the expected value of the pick."""
    fit = situation.fit()
    alternatives = fit.alternatives()
    affordable = np.zeros(len(situation.items), bool)
    affordable[rows] = True
    rows, beliefs = survey(fit.posterior, situation.items, rng.permutation(situation.candidates))
    leaders = rows[np.argsort(-beliefs.mean, kind="stable")[:20]]
    scores = (promise(beliefs) - np.log(situation.space.costs[rows]))[affordable[rows]]
    rows = rows[affordable[rows]]
    later = min(budget / (size * situation.space.costs[rows].mean()) - 1, 3)
    sheets = []
    for group in _groups(situation, rows, scores):
        count = min(SHORTLIST + size, 2 * MOST_STEPS)
        # Half are drawn in proportion to their promise, or a huge table's shortlist would be all one family.
        drawn = group[count // 2 :]
        drawn = drawn[np.argsort(-scores[drawn] - rng.gumbel(size=len(drawn)))[: count // 2]]
        shortlist = rows[np.concatenate([group[: count // 2], drawn])]
        rivals = np.concatenate([shortlist, np.setdiff1d(leaders, shortlist)])
        belief = believe(alternatives, situation.items[rivals] + situation.pending[-MOST_STEPS:])
        if later > 0.01:
            belief = Belief(belief.mean, belief.covariance * (1 + DARING * later), belief.noise)
        lookahead = Lookahead(belief, len(rivals), LAST + PATIENCE * max(later, 0), rng)
        for position, runs in enumerate(situation.pending_counts[-MOST_STEPS:]):
            lookahead.add(len(rivals) + position, runs)
        sheets.append(_fill(lookahead, situation, shortlist, size, budget))
    return sheets


def _groups(situation: Situation, rows: Indices, scores: Vector) -> list[Indices]:
    """Positions in `rows` that may share a sheet, each group best first, for the most promising groups."""
    order = np.argsort(-scores, kind="stable")
    labels = identify(situation.items.levels[rows[order]][:, situation.space.per_sheet])
    firsts = np.sort(np.unique(labels, return_index=True)[1])[:MOST_GROUPS]
    return [order[labels == label] for label in labels[firsts]]


def _fill(
    chooser: Lookahead | Spread, situation: Situation, rows: Indices, size: int, budget: float
) -> Sheet:
    """Add the run with the most gain for its cost, again and again. `rows` are the chooser's first points."""
    costs, measured = situation.space.costs[rows], situation.measured[rows]
    success = (1 + measured) / (1 + measured + situation.failed[rows])
    step = -(-size // MOST_STEPS)
    counts, worth = np.zeros(len(rows), np.int64), 0.0
    while size and costs.min() <= budget:
        gains = chooser.gains()[: len(rows)] * success
        choice = int(np.where(costs <= budget, gains / costs, -np.inf).argmax())
        runs = int(min(step, size, budget / costs[choice]))
        chooser.add(choice, runs)
        counts[choice] += runs
        worth += gains[choice]
        size, budget = size - runs, budget - runs * costs[choice]
    return Sheet(np.repeat(rows, counts), worth)
