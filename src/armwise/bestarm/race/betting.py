"""Proposing a round of the betting race: the bets, and the runs that will settle them."""

import numpy as np

from armwise.bestarm.race import bet_sizing, checks
from armwise.bestarm.race.bet_sizing import Needs
from armwise.bestarm.race.counts import fit_counts
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.noise import squared_skews
from armwise.bestarm.race.rounds import Bets, Round
from armwise.core.arrays import Counts, Mask, Vector

SMALLEST_BLOCK = 4  # On smaller sheets, an intercept each would take most of the information.
FIRST_ROUND = 16  # The fewest runs to begin with.
PACE = 0.32  # The share of the way to the finish that a round goes.
PATIENCE = 30  # The number of rounds by which every round doubles the total.
REVISITS = 0.02  # The share of a round's cost that goes to probes which no bet needs.
PLAIN_LEAST = 10  # The fewest runs for a t statistic, however symmetric the outcomes look.
LEADER_LEAST = 36  # Enough runs, in all, to show a setback that strikes the leader one time in ten.


def propose(evidence: Evidence, rng: np.random.Generator, size: int | None, funds: float) -> Round:
    """The next round, in whole sheets of `size`, at a cost of at most `funds`."""
    problem = evidence.problem
    drift = problem.drift and (size is None or size >= SMALLEST_BLOCK)
    if not evidence.tally.counts.any():
        wanted = _survey(evidence, funds) + checks.extra_runs(evidence, 0, rng)
        return Round(fit_counts(wanted, np.floor(wanted.clip(0, 2)), problem.costs, size, funds, rng), drift)
    nominee = bet_sizing.choose_nominee(evidence)
    bets, needs = bet_sizing.choose_bets(evidence, nominee)
    if problem.budget:
        needs = bet_sizing.within_budget(evidence, needs, nominee, funds / problem.budget)
    wanted = _design(evidence, needs, size, funds)
    least, barred = _least(evidence, bets, wanted)
    extra = _revisits(evidence, wanted, barred, rng) + checks.extra_runs(evidence, wanted.sum(), rng)
    floors = _floors(evidence, wanted, least, funds)
    if problem.plain and size and len(needs.items):
        # Items are compared within sheets, so their rival needs several runs on each.
        rival, total = needs.rivals[0], np.maximum(wanted, floors).sum()
        wanted[rival] = max(wanted[rival], (total > size) * total / (1 + np.sqrt(size)))
    counts = fit_counts(wanted + extra, floors + extra, problem.costs, size, funds, rng)
    return _write(evidence, counts, drift, nominee, bets, least * ~barred)


def _survey(evidence: Evidence, funds: float) -> Vector:
    """The first round. With nothing to bet on it is small, and has replicates if the noise is in doubt."""
    problem, entrants = evidence.problem, evidence.entrants
    replicates = 1 if problem.noise.sd else 2
    parameters = len(entrants) if problem.plain else problem.geometry.rank
    affordable = funds / 3 / problem.costs[evidence.usable].mean()
    runs = min(max(2 * replicates * parameters, FIRST_ROUND), affordable)
    replicates = replicates if runs >= 2 * parameters else 1
    points = max(int(runs / replicates), 1)
    return replicates * problem.geometry.survey(entrants, problem.costs, evidence.usable, points)


def _design(evidence: Evidence, needs: Needs, size: int | None, funds: float) -> Vector:
    """Go part of the way to the finish, since what is learnt meanwhile makes the rest of it cheaper."""
    problem, seen = evidence.problem, evidence.tally.counts.sum()
    if not len(needs.items):
        return np.zeros(problem.geometry.size)
    # All pairs advance together, so that they share runs, and none more than doubles its precision. Each also
    # has a pace of its own: otherwise a tie between two losers would starve an unlucky best item.
    together = min(PACE, (needs.held / needs.wanted).min()) * needs.wanted
    steps = np.maximum(together, np.minimum(PACE * needs.wanted, 0.4 * needs.held))
    affordable = funds / problem.costs[evidence.usable].mean()
    fewest = max(0.05, min(evidence.rounds / PATIENCE, 1) ** 4) * evidence.measurements
    most = min(seen + FIRST_ROUND / 2, max(affordable / 3, 0.1 * evidence.measurements))

    def resize(runs: float) -> float:
        return float(max(min(max(runs, fewest), most), size or 1))

    return problem.geometry.design(
        needs.items, needs.rivals, steps, evidence.variances, problem.costs, evidence.usable, resize
    )


def _least(evidence: Evidence, bets: Bets, wanted: Vector) -> tuple[Vector, Mask]:
    """How many runs make each probe's mean near enough normal for the bets on it, and for which none would.

    A variance of zero so far says nothing of how rare and how large the exceptions are.
    """
    tally = evidence.tally
    if not evidence.noise.unknown:
        return np.ones(len(wanted)), np.zeros(len(wanted), dtype=bool)
    least, barred = np.maximum(PLAIN_LEAST, 25 * squared_skews(tally)), ~tally.varied
    if evidence.problem.plain:
        leader = evidence.ranking[0]
        least[leader] = max(least[leader], LEADER_LEAST - tally.counts[leader])
    else:
        reliance = _reliance(evidence, bets, wanted)
        least *= np.minimum(1, 2 * reliance)
        # A model's design keeps turning to new probes. They count at once if no outcome has ever repeated.
        barred &= (barred & (tally.counts > 1)).any() & (reliance > 0.1)
        barred |= tally.freedom.sum() < PLAIN_LEAST or not tally.varied.any()
    return np.maximum(np.ceil(least - 1e-6), 1), barred


def _reliance(evidence: Evidence, bets: Bets, wanted: Vector) -> Vector:
    """The largest share of a bet's variance that each probe would carry."""
    probes, shares = np.flatnonzero(wanted), np.zeros(len(wanted))
    if len(probes):
        counts, variances = wanted[None, probes], evidence.variances[probes]
        geometry = evidence.problem.geometry
        for block in bets.blocks(len(probes)):
            contrasts = geometry.contrasts(bets.items[block], bets.rivals[block], probes, counts / variances)
            parts = contrasts.loads(counts) * variances
            parts /= np.maximum(parts.sum(1, keepdims=True), 1e-300)
            shares[probes] = np.maximum(shares[probes], parts.max(0))
    return shares


def _floors(evidence: Evidence, wanted: Vector, least: Vector, funds: float) -> Vector:
    """The runs that the bets need, and as many more as are likely to fail."""
    problem, tally = evidence.problem, evidence.tally
    floors: Vector = np.ceil(least * (1 + min(tally.failed.sum() / tally.counts.sum(), 2))) * (wanted > 0)
    if floors @ problem.costs > max(funds / 2, float(wanted @ problem.costs)):
        return np.zeros(len(floors))  # The budget is better spent on the pick than on a certificate.
    return floors


def _revisits(evidence: Evidence, wanted: Vector, barred: Mask, rng: np.random.Generator) -> Vector:
    """Runs for probes left behind, in case the best was ruled out, and for those that have yet to vary."""
    costs = evidence.problem.costs
    runs = np.where(evidence.constant & (wanted > 0) & barred, evidence.tally.counts, 0.0)
    idle = np.flatnonzero(evidence.usable & (wanted == 0))
    if len(idle) and (visits := int(REVISITS * (wanted @ costs) / costs[idle].mean())):
        runs[idle] += rng.multinomial(visits, np.full(len(idle), 1 / len(idle)))
    return runs


def _write(
    evidence: Evidence, counts: Counts, drift: bool, nominee: int | None, bets: Bets, least: Vector
) -> Round:
    probes, bounds = np.flatnonzero(counts), evidence.noise.bounds
    guesses = evidence.belief.probe_values[probes]
    guesses = guesses if bounds is None else guesses.clip(*bounds)
    # A few lost runs should not void a bet.
    terms = np.ceil(0.8 * least[probes]).astype(np.int64), guesses, evidence.variances[probes]
    return Round(counts, drift, nominee, bounds, *terms, bets)
