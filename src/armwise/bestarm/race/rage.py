"""RAGE, as in Fiez et al., "Sequential Experimental Design for Transductive Linear Bandits"."""

import numpy as np

from armwise.bestarm.race.data.cells import Cells
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.models.posterior import Posterior
from armwise.bestarm.race.planning.counts import fit_counts
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Indices, Vector
from armwise.core.observations import Observations

PILOT = (
    20  # Runs per probe that estimate the noise when it was not given, and the least per probe after that.
)


def propose(
    evidence: Evidence,
    standing: Indices,
    sd: float | None,
    rng: np.random.Generator,
    size: int | None,
    funds: float,
) -> Round:
    """Round t of Algorithm 1, with the allowance for rounding that the authors' code makes.

    The paper takes the noise as given. Without an `sd` the round is a pilot, which rules nothing out.
    """
    problem, stage = evidence.problem, len(_stages(evidence)) + 1
    shares, value = _design(problem, standing)
    runs = PILOT * np.count_nonzero(shares)
    if sd is not None:
        runs = max(np.ceil(2 * 4.0**stage * value * 1.1 * _log_odds(problem, stage)), runs)
    counts = fit_counts(runs * shares, np.ceil(shares), problem.costs, size, funds, rng)
    return Round(counts, variance=sd and sd**2)


def survivors(evidence: Evidence) -> Indices:
    """The items that no round has ruled out."""
    standing = evidence.problem.entrants
    for stage, (variance, rows) in enumerate(_stages(evidence), 1):
        standing = _eliminate(evidence.problem, standing, stage, variance, rows.outcome(0))
    return standing


def _stages(evidence: Evidence) -> list[tuple[float, Observations]]:
    rounds = zip(evidence.plans, evidence.settled, strict=True)
    return [(plan.variance, rows) for plan, rows in rounds if plan.variance and rows.measured.any()]


def _design(problem: Problem, standing: Indices) -> tuple[Vector, float]:
    """The XY design on the standing items, and its value ρ."""
    shares = np.zeros(problem.geometry.size)
    if not isinstance(problem.geometry, Linear):
        shares[standing] = 1 / len(standing)
        return shares, 2.0 * len(standing)
    design = problem.geometry.pair_design(standing, problem.usable)
    shares[problem.usable] = design.counts(10**6, exchange=False) / 10**6
    return shares, design.value


def _log_odds(problem: Problem, stage: int) -> float:
    return float(np.log(2 * stage**2 * len(problem.entrants) ** 2 / problem.delta))


def _eliminate(
    problem: Problem, standing: Indices, stage: int, variance: float, rows: Observations
) -> Indices:
    """Rule out every item that another beats by more than the width, on this round's results alone."""
    if len(standing) < 2 or not len(rows):
        return standing
    size, counts, same = problem.geometry.size, rows.counts, np.zeros(len(rows), dtype=np.int64)
    means = problem.goal.outcome.sign * rows.means[:, 0]
    cells = Cells(rows.points, same, same, counts, means, variance / counts, counts, counts / variance)
    pooled = np.bincount(rows.points, counts * means, size) / np.maximum(
        np.bincount(rows.points, counts, size), 1
    )
    fit = problem.geometry.fit(cells, pooled, standing[0])
    items = standing[np.isfinite(fit.own[standing])]
    if len(items) < 2:
        return standing
    items = items[np.argsort(-fit.values[items], kind="stable")]
    width, leader, rest = np.sqrt(2 * _log_odds(problem, stage)), items[0], items[1:]
    reach = fit.values[rest] - fit.values[leader] + width * fit.spreads(rest, leader)
    if problem.goal.tolerance and len(items) == len(standing) and reach.max() <= problem.goal.tolerance:
        return items[:1]
    return np.setdiff1d(standing, np.setdiff1d(items, _unbeaten(fit, items, width)))


def _unbeaten(fit: Posterior, ranking: Indices, width: float) -> Indices:
    """Try the strongest rivals first: they rule out most items, and so most pairs are never formed."""
    alive, first = np.arange(len(ranking)), 0
    while first < alive[-1]:
        rivals = ranking[first : first + max(8, (1 << 18) // len(alive))]
        items = ranking[alive]
        leads = fit.values[rivals] - fit.values[items, None]
        alive = alive[~(leads > width * fit.spreads_between(items, rivals)).any(1)]
        first += len(rivals)
    return ranking[alive]
