"""A search as two pure functions: propose a round from the evidence, and settle it with the results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armwise.bestarm.race import betting, payoffs, rage
from armwise.bestarm.race.counts import fit_counts
from armwise.bestarm.race.ending import verdict
from armwise.bestarm.race.evidence import Evidence, absorb, gather
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.sheets import Sheet
from armwise.core.arrays import as_count
from armwise.core.threads import one_thread


def propose(
    evidence: Evidence, rng: np.random.Generator, size: int | None = None, pending: float = 0.0
) -> Round:
    """The next round, in whole sheets of `size`. It has no runs if the search is over or cannot afford any.

    `pending` is the cost of runs that were issued and have yet to come back.
    """
    if verdict(evidence).done:
        return Round(np.zeros(evidence.problem.geometry.size, dtype=np.int64))
    return next_round(evidence, rng, size, pending)


@one_thread()
def next_round(evidence: Evidence, rng: np.random.Generator, size: int | None, pending: float) -> Round:
    """`propose`, for a search known to be running."""
    problem = evidence.problem
    size = None if size is None else as_count(size, "size", least=1)
    funds = max(evidence.funds - pending, 0.0)
    method = rage if problem.method == "rage" else betting
    round: Round = method.propose(evidence, rng, size, funds)
    if round.counts.any() or not funds:
        return round
    # The last of the money covers none of the probes that the design wants, but may cover cheaper ones.
    anything = evidence.usable * np.ceil(funds / problem.costs.min())
    return Round(fit_counts(anything, np.zeros(len(anything)), problem.costs, None, funds, rng), round.drift)


@one_thread()
def settle(evidence: Evidence, round: Round, sheets: Sequence[Sheet]) -> Evidence:
    """Settle a round, once, on whatever was measured for it."""
    if not sheets:
        return evidence
    cells = gather(evidence, sheets)
    if not round.drift:
        cells = cells.merged()
    judge = rage.eliminate if evidence.problem.method == "rage" else payoffs.settle_bets
    judged = judge(evidence, round, cells)
    labels = [sheet.label for sheet in sheets]
    absorbed = absorb(evidence, cells, labels, spend=True, known=None if round.drift else evidence.level)
    nominee = round.nominee if round.nominee is not None and evidence.allowed[round.nominee] else None
    rounds = evidence.rounds + bool(cells.counts.any())
    return replace(absorbed, wealth=judged.wealth, accounts=judged.accounts, nominee=nominee, rounds=rounds)
