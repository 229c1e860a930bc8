"""RAGE, as in Fiez et al., "Sequential Experimental Design for Transductive Linear Bandits"."""

from dataclasses import replace

import numpy as np

from armwise.bestarm.race.counts import fit_counts
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.linear import Linear
from armwise.bestarm.race.moments import Cells
from armwise.bestarm.race.posterior import Belief
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Indices, Vector

PILOT = (
    20  # Runs per probe that estimate the noise when it was not given, and the least per probe after that.
)


def propose(evidence: Evidence, rng: np.random.Generator, size: int | None, funds: float) -> Round:
    """Round t of Algorithm 1, with the allowance for rounding that the authors' code makes."""
    shares, value = _design(evidence)
    stage, sd = _stage(evidence), _sd(evidence)
    runs = PILOT * np.count_nonzero(shares)
    if sd is not None:
        runs = max(np.ceil(2 * 4.0**stage * value * 1.1 * _log_odds(evidence, stage)), runs)
    counts = fit_counts(runs * shares, np.ceil(shares), evidence.problem.costs, size, funds, rng)
    return Round(counts, variances=np.full(np.count_nonzero(counts) if sd else 0, (sd or 0) ** 2))


def _design(evidence: Evidence) -> tuple[Vector, float]:
    """The XY design on the standing items, and its value ρ."""
    geometry, standing = evidence.problem.geometry, evidence.standing
    shares = np.zeros(geometry.size)
    if not isinstance(geometry, Linear):
        shares[standing] = 1 / len(standing)
        return shares, 2.0 * len(standing)
    design = geometry.pair_design(standing, evidence.usable)
    shares[evidence.usable] = design.counts(10**6, exchange=False) / 10**6
    return shares, design.value


def _sd(evidence: Evidence) -> float | None:
    """The paper takes the noise as given. Failing that, use the noisiest probe's estimate."""
    if evidence.noise.unknown and evidence.tally.varied.any():
        return float(np.sqrt(evidence.variances.max()))
    return evidence.noise.largest_sd


def _stage(evidence: Evidence) -> int:
    return max(evidence.rounds + 1 - evidence.problem.noise.unknown, 1)


def _log_odds(evidence: Evidence, stage: int) -> float:
    return float(np.log(2 * stage**2 * len(evidence.entrants) ** 2 / evidence.problem.delta))


def eliminate(evidence: Evidence, round: Round, cells: Cells) -> Evidence:
    """Rule out every item that another beats by more than the width, on this round's results alone."""
    problem = evidence.problem
    if not (len(round.variances) and len(cells.probes)):
        return evidence
    means, precisions = np.zeros((2, problem.geometry.size))
    means[cells.probes] = cells.aligned.means
    precisions[cells.probes] = cells.aligned.counts / round.variances[0]
    standing = evidence.standing
    fit = problem.geometry.fit(means, precisions, standing[0])
    fit = replace(fit, values=problem.sign * fit.values)
    items = standing[np.isfinite(fit.own[standing])]
    if len(items) < 2:
        return evidence
    items = items[np.argsort(-fit.values[items], kind="stable")]
    width = np.sqrt(2 * _log_odds(evidence, _stage(evidence)))
    wealth = evidence.wealth.copy()
    wealth[np.setdiff1d(items, _survivors(fit, items, width))] = 1
    leader, rest = items[0], items[1:]
    reach = fit.values[rest] - fit.values[leader] + width * fit.spreads(rest, leader)
    if problem.tolerance and len(items) == len(standing) and reach.max() <= problem.tolerance:
        wealth[rest] = 1
    return replace(evidence, wealth=wealth)


def _survivors(fit: Belief, ranking: Indices, width: float) -> Indices:
    """Try the strongest rivals first: they rule out most items, and so most pairs are never formed."""
    alive, first = np.arange(len(ranking)), 0
    while first < alive[-1]:
        rivals = ranking[first : first + max(8, (1 << 18) // len(alive))]
        items = ranking[alive]
        leads = fit.values[rivals] - fit.values[items, None]
        alive = alive[~(leads > width * fit.spreads_between(items, rivals)).any(1)]
        first += len(rivals)
    return ranking[alive]
