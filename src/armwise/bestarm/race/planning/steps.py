"""Proposing a round from the evidence, by either method."""

import numpy as np

from armwise.bestarm.race import rage
from armwise.bestarm.race.data.noise import largest_sd
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.planning import allocation
from armwise.bestarm.race.planning.counts import fit_counts
from armwise.bestarm.race.proof.claims import Claims, claims_of
from armwise.bestarm.race.proof.ending import verdict
from armwise.bestarm.race.rounds import Round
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
    size = None if size is None else as_count(size, "size", least=1)
    return next_round(evidence, rng, size, max(evidence.funds - pending, 0.0))


@one_thread()
def next_round(evidence: Evidence, rng: np.random.Generator, size: int | None, funds: float) -> Round:
    """`propose`, for a search known to be running."""
    problem, claims = evidence.problem, claims_of(evidence)
    if problem.goal.method == "rage":
        round = rage.propose(evidence, np.flatnonzero(claims.standing), _sd(claims), rng, size, funds)
    else:
        round = allocation.propose(claims, rng, size, funds)
    if round.counts.any() or not funds:
        return round
    # The last of the money covers none of the probes that the design wants, but may cover cheaper ones.
    anything = problem.usable * np.ceil(funds / problem.costs.min())
    return Round(fit_counts(anything, np.zeros(len(anything)), problem.costs, None, funds, rng), round.drift)


def _sd(claims: Claims) -> float | None:
    """For RAGE: the declared sd, or the most that the bounds allow, or the noisiest probe's."""
    if (sd := largest_sd(claims.goal.outcome)) or not (found := claims.comparison(0)):
        return sd
    noise = found.sample.noise
    return (
        0.5 if found.sample.bounds else float(np.sqrt(noise.variances.max())) if noise.varied.any() else None
    )
