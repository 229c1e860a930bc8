"""Proposing a round of the betting race: the bets, and the runs that will settle them."""

import numpy as np

from armwise.bestarm import checks, stakes
from armwise.bestarm.counts import fit_counts
from armwise.bestarm.evidence import Evidence
from armwise.bestarm.noise import squared_skews
from armwise.bestarm.rounds import Bets, Round
from armwise.bestarm.stakes import Needs
from armwise.optimal import Counts, Vector

SMALLEST_BLOCK = 4  # On smaller sheets, an intercept each would take most of the information.
FRAC, GROW, MINSTEP, HI, LO, FIRST, PERRANK, EXPLORE = 0.35, 1.0, 0.15, 0.7, 0.08, 16, 2, 0.02


def propose(evidence: Evidence, rng: np.random.Generator, size: int | None, funds: float) -> Round:
    """The next round, in whole sheets of `size`, at a cost of at most `funds`."""
    problem = evidence.problem
    drift = problem.drift and (size is None or size >= SMALLEST_BLOCK)
    if not evidence.tally.counts.any():
        wanted = _survey(evidence, funds) + checks.extra_runs(evidence, 0, rng)
        return Round(fit_counts(wanted, np.ceil(wanted.clip(0, 1)), problem.costs, size, funds, rng), drift)
    nominee = stakes.choose_nominee(evidence)
    bets, needs = stakes.choose_bets(evidence, nominee)
    if problem.budget:
        pick = int(evidence.ranking[0]) if nominee is None else nominee
        needs = stakes.within_budget(evidence, needs, pick, funds / problem.budget)
    wanted = _design(evidence, needs, size, funds)
    least = _least(evidence, bets, wanted)
    # Failures must not leave a probe short of what its bets need.
    losses = evidence.tally.failed.sum() / evidence.tally.counts.sum()
    floors = np.ceil(least * (1 + min(3 * losses, 2))) * (wanted > 0)
    if floors @ problem.costs > funds / 2 and wanted @ problem.costs < floors @ problem.costs:
        floors = np.zeros(len(floors))  # The budget is better spent on the pick than on a certificate.
    extra = _revisits(evidence, wanted, rng) + checks.extra_runs(evidence, wanted.sum(), rng)
    counts = fit_counts(wanted + extra, floors + extra, problem.costs, size, funds, rng)
    return _write(evidence, counts, drift, nominee, bets, least)


def _survey(evidence: Evidence, funds: float) -> Vector:
    """The first round. Nothing is known to bet on, so it is small."""
    problem, entrants = evidence.problem, evidence.entrants
    each = PERRANK if problem.noise.sd else 5
    runs = max(each * min(problem.geometry.rank, len(entrants) + 1 if problem.plain else np.inf), FIRST)
    share = funds / 3 / problem.costs[evidence.usable].mean()
    return problem.geometry.survey(entrants, evidence.usable, int(max(min(runs, share), 1)))


def _design(evidence: Evidence, needs: Needs, size: int | None, funds: float) -> Vector:
    """Go part of the way to the finish: what is learnt meanwhile makes the rest of it cheaper."""
    problem, seen = evidence.problem, evidence.tally.counts.sum()
    if not len(needs.items):
        return np.zeros(problem.geometry.size)
    pace = min(FRAC, GROW / (needs.wanted / needs.held).max())
    # Without a least step, a tie between two losers would starve an unlucky best item.
    steps = np.maximum(pace * needs.wanted, np.minimum(FRAC * needs.wanted, MINSTEP * needs.held))
    affordable = funds / problem.costs[evidence.usable].mean()
    most = min(HI * seen + FIRST / 2, max(affordable / 2, 0.12 * seen))

    def resize(runs: float) -> float:
        return float(max(min(max(runs, LO * evidence.measurements), most), size or 1))

    runs = problem.geometry.design(
        needs.items, needs.rivals, steps, evidence.variances, problem.costs, evidence.usable, resize
    )
    if problem.plain and size and runs.sum() + np.count_nonzero(runs) > size:
        # Items are compared within sheets, so their rival needs several runs on each.
        rival = needs.rivals[0]
        runs[rival] = max(runs[rival], np.maximum(runs, runs > 0).sum() / (1 + np.sqrt(size)))
    return runs


def _least(evidence: Evidence, bets: Bets, wanted: Vector) -> Vector:
    """How many runs make each probe's mean near enough normal for the bets that lean on it."""
    if not evidence.noise.unknown:
        return np.ones(len(wanted))
    least = np.maximum(10, 25 * squared_skews(evidence.tally))
    if not evidence.problem.plain and wanted.any():
        probes, variances = np.flatnonzero(wanted), evidence.variances
        precisions = (wanted / variances)[None, probes]
        some = slice(None, None, len(bets.items) // 2000 + 1)
        contrasts = evidence.problem.geometry.contrasts(
            bets.items[some], bets.rivals[some], probes, precisions
        )
        parts = contrasts.loads(wanted[None, probes]) * variances[probes]
        shares = np.zeros(len(wanted))
        shares[probes] = (parts / np.maximum(parts.sum(1, keepdims=True), 1e-300)).max(0)
        least *= np.minimum(1, 2 * shares)
    return np.maximum(np.ceil(least - 1e-6), 1)


def _revisits(evidence: Evidence, wanted: Vector, rng: np.random.Generator) -> Vector:
    """Runs that no bet needs: for probes left behind, in case the best was ruled out, and for constant ones."""
    runs = np.where(evidence.constant & (wanted > 0) & evidence.problem.plain, evidence.tally.counts, 0.0)
    idle = np.flatnonzero(evidence.usable & (wanted == 0))
    visits = (
        int(EXPLORE * (wanted @ evidence.problem.costs) / evidence.problem.costs[idle].mean())
        if len(idle)
        else 0
    )
    if visits:
        runs[idle] += rng.multinomial(visits, np.full(len(idle), 1 / len(idle)))
    return runs


def _write(
    evidence: Evidence, counts: Counts, drift: bool, nominee: int | None, bets: Bets, least: Vector
) -> Round:
    probes, tally, bounds = np.flatnonzero(counts), evidence.tally, evidence.noise.bounds
    if evidence.noise.unknown:
        # A variance of zero so far says nothing of how rare and how large the exceptions are.
        least = least * (
            tally.varied if evidence.problem.plain else tally.freedom.sum() >= 10 and tally.varied.any()
        )
    guesses = evidence.belief.probe_values[probes]
    return Round(
        counts,
        drift,
        nominee,
        bounds,
        least[probes].astype(np.int64),
        guesses if bounds is None else guesses.clip(*bounds),
        evidence.variances[probes],
        bets,
    )
