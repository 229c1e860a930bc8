"""Proposing a round: the runs that will do most for the open claims, and each item's rival."""

from typing import Any

import numpy as np

from armwise.bestarm.race.models.geometry import Needs
from armwise.bestarm.race.planning import model_runs, needs
from armwise.bestarm.race.planning.counts import fit_counts
from armwise.bestarm.race.proof import ending
from armwise.bestarm.race.proof.claims import Claims
from armwise.bestarm.race.proof.sets import RANKED
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Counts, Indices, Mask, Vector

SMALLEST_BLOCK = 4  # On smaller sheets, an intercept each would take most of the information.
FIRST_ROUND = 16  # The fewest runs to begin with.
PACE = 0.3  # The share of the way to the finish that a round goes.
OWN_PACE = 0.4
PATIENCE = 36  # The number of rounds by which every round doubles the total.
LEAST_GROWTH, GROWTH = 0.05, 0.7
REVISITS = 0.02  # The share of a round's cost that goes to probes which no claim needs.
SIMILAR = 1.5  # Variances within this factor of the pooled one are treated as equal.
CELL_WORTH = 3  # A cell takes no more runs than bring its error down to the sheet variance over this.
# A leader that was ruled out gets a rival again if it trails by under so many sds, so an error can be undone.
MOST_RETRIED, RETRIED_BELOW = 16, 1.5
MOST_EVEN = 100  # Under a model, traffic is split evenly at first only among so few probes.


def propose(claims: Claims, rng: np.random.Generator, size: int | None, funds: float) -> Round:
    """The next round, in whole sheets of `size`, at a cost of at most `funds`."""
    problem, working = claims.problem, ending.working(claims)
    drift = problem.drift and (size is None or size >= SMALLEST_BLOCK)
    if claims.comparison(0) is None:
        wanted = _survey(claims, working, funds) + model_runs.tests(claims, 0, working, rng)
        return Round(_counts(claims, wanted, np.floor(wanted.clip(0, 2)), size, funds, rng), drift)
    wanted = _for_claims(claims, working, size, funds)
    if not (problem.goal.budget and wanted.any() and funds < problem.goal.budget / 2):
        wanted += _capped(claims, model_runs.against_omitted_terms(claims, wanted, working, rng), size, funds)
    wanted = _with_least_runs(claims, wanted, working, size, funds)
    if problem.plain and size and wanted.sum() > size and problem.goal.top == 1:
        # Items are compared within sheets, so their rival needs several runs on each.
        rival = claims.case.picks[0]
        wanted[rival] = max(wanted[rival], wanted.sum() / (1 + np.sqrt(size))) * working[rival]
    if problem.plain and problem.goal.top > 1:
        # Another item's runs count against a pick only as far as that pick is on the same sheets.
        for claim, items in (pair for pair in claims.case.open if pair[0].rival in claims.case.picks):
            shared = np.linalg.norm(wanted[items]) / np.sqrt(problem.goal.top)
            wanted[claim.rival] = max(wanted[claim.rival], shared) * working[claim.rival]
    extra = model_runs.tests(claims, wanted.sum(), working, rng)
    if not problem.goal.totals:
        extra += _revisits(problem.costs, wanted, working, rng)
    floors = _floors(claims, wanted, funds) + extra
    counts = _counts(claims, wanted + extra, floors, size, funds, rng)
    ranking = claims.ranking[: (problem.goal.top + RANKED) * claims.by_sets]
    return Round(counts, drift, *_rivals(claims, rng), ranking=ranking)


def _survey(claims: Claims, working: Mask, funds: float) -> Vector:
    """The first round. It is small, and has replicates if the noise is in doubt."""
    problem, entrants = claims.problem, claims.entrants
    entrants = entrants[working[entrants]] if problem.plain else entrants
    replicates = 1 if problem.goal.outcome.sd else 2
    parameters = len(entrants) if problem.plain else problem.geometry.rank
    runs = min(max(2 * replicates * parameters, FIRST_ROUND), funds / 3 / problem.costs[working].mean())
    replicates = replicates if runs >= 2 * parameters else 1
    return replicates * problem.geometry.survey(
        entrants, problem.costs, working, max(int(runs / replicates), 1)
    )


def _for_claims(claims: Claims, working: Mask, size: int | None, funds: float) -> Vector:
    by_outcome, runs = needs.of_open_claims(claims, working), np.zeros(len(working))
    if needs.aims_at_pick(claims) and claims.goal.budget:
        by_outcome[0] = needs.within_budget(claims, by_outcome.get(0), funds / claims.goal.budget, working)
    for outcome, pairs in by_outcome.items():
        if len(pairs.items):
            # All pairs advance together, so that they share runs, and none more than doubles its precision.
            # Each also has a pace of its own: otherwise a tie between two losers would starve an unlucky best
            # item.
            together = min(PACE, (pairs.held / pairs.wanted).min()) * pairs.wanted
            steps = np.maximum(together, np.minimum(PACE * pairs.wanted, OWN_PACE * pairs.held))
            steps = np.maximum(steps, _least_growth(claims) * pairs.held)
            runs = np.maximum(runs, _design(claims, outcome, pairs, steps, working, size, funds))
    return runs


def _design(
    claims: Claims, outcome: int, pairs: Needs, steps: Vector, working: Mask, size: int | None, funds: float
) -> Vector:
    found, problem = claims.comparison(outcome), claims.problem
    variances = np.ones(len(working))
    if found:
        noise = found.sample.noise
        similar = np.abs(np.log(noise.variances / noise.pooled)) < np.log(SIMILAR)
        variances = np.where(similar, noise.pooled, noise.variances)
    probes = len(pairs.items) + 1 if problem.plain else problem.geometry.rank

    def resize(runs: float) -> float:
        return _size(claims, runs, probes, size, funds)

    geometry = found.geometry if found else problem.geometry
    return geometry.design(pairs.items, pairs.rivals, steps, variances, problem.costs, working, resize)


def _size(claims: Claims, runs: float, probes: int, size: int | None, funds: float) -> float:
    """Go part of the way to the finish, since what is learnt meanwhile makes the rest of it cheaper."""
    evidence, found, costs = claims.evidence, claims.comparison(0), claims.problem.costs
    assert found
    affordable = max(funds / costs[claims.problem.usable].mean() / 3, 0.1 * evidence.measurements)
    most = min(
        max(GROWTH, _least_growth(claims)) * found.sample.cells.counts.sum() + FIRST_ROUND / 2, affordable
    )
    if (between := found.sample.between.high) and size is None and evidence.rounds > 1:
        # More sheets then help, and longer ones do not.
        most = min(
            most, max(probes * CELL_WORTH * found.sample.noise.pooled / between, FIRST_ROUND, 2 * probes)
        )
    return float(max(min(runs, np.floor(most)), size or 1))


def _least_growth(claims: Claims) -> float:
    return max(LEAST_GROWTH, min(claims.evidence.rounds / PATIENCE, 1) ** 4)


def _capped(claims: Claims, runs: Vector, size: int | None, funds: float) -> Vector:
    total = float(runs.sum())
    return (
        runs * min(_size(claims, total, int((runs > 0.5).sum()), size, funds) / total, 2) if total else runs
    )


def _with_least_runs(claims: Claims, wanted: Vector, working: Mask, size: int | None, funds: float) -> Vector:
    """Add the runs that a certificate needs besides its claims, if the budget can cover them."""
    problem, picks = claims.problem, claims.case.picks
    own, rest = ending.shortfalls(claims)
    lacking = own.sum() + rest.sum()
    if lacking * problem.costs[working].min() > funds:
        own, rest, lacking = 0 * own, 0 * rest, 0
    if wanted.any():
        # They are due anyway, so rounds need not be small.
        return wanted * max(min(lacking / 4, claims.evidence.measurements) / wanted.sum(), 1)
    near = claims.ranking[~np.isin(claims.ranking, picks)]
    near = (near[working[near]] if problem.plain else near)[:3]
    if not lacking or not problem.plain:
        leaders = np.r_[picks, near[: 3 if lacking else 1]]
        runs = lacking or _size(claims, 0.2 * claims.evidence.measurements, len(leaders), size, funds)
        leaders = leaders if len(leaders) > 1 else claims.ranking
        return problem.geometry.survey(leaders, problem.costs, working, max(int(runs), 2))
    # Alone on a sheet, an item would be compared with nothing.
    wanted[picks] = np.maximum(own, 2)
    wanted[near] = np.maximum(np.ceil(rest / max(len(near), 1)), max(2, own.max() / 30))
    return wanted


def _floors(claims: Claims, wanted: Vector, funds: float) -> Vector:
    """A run for each probe that the design wants, as far as that is worth its cost."""
    floors: Vector = (wanted > (0 if claims.problem.plain else 0.5)).astype(float)
    return floors * (floors @ claims.problem.costs <= max(funds / 2, float(wanted @ claims.problem.costs)))


def _revisits(costs: Vector, wanted: Vector, working: Mask, rng: np.random.Generator) -> Vector:
    """Runs for probes left behind, in case the best was ruled out."""
    runs, idle = np.zeros(len(wanted)), np.flatnonzero(working & (wanted == 0))
    if len(idle) and (visits := int(REVISITS * (wanted @ costs) / costs[idle].mean())):
        runs[idle] = rng.multinomial(visits, np.full(len(idle), 1 / len(idle)))
    return runs


def _counts(
    claims: Claims, wanted: Vector, floors: Vector, size: int | None, funds: float, rng: np.random.Generator
) -> Counts:
    problem, settled = claims.problem, claims.evidence.settled
    total, shares = float(np.maximum(wanted, floors).sum()), _split(claims, wanted)
    if problem.goal.totals and size and (problem.goal.min_periods or not settled):
        total = size  # A round is then one period, so that the verdict never lags.
    elif (
        problem.goal.totals
        and settled
        and (came := settled[-1].counts.sum()) != claims.evidence.plans[-1].counts.sum()
    ):
        total = size or max(came / len(np.unique(settled[-1].sheets)), FIRST_ROUND)
    if shares is not None:
        # Without a size, the least total near this one at which equal shares are whole numbers.
        whole = np.count_nonzero(shares)
        total = total if size else whole * np.ceil(max(total, 1 / shares[shares > 0].min()) / whole)
        wanted, floors = shares * total, np.floor(shares * total + 1e-9) * (size is None or total == size)
    elif total < np.maximum(wanted, floors).sum() or problem.goal.totals:
        wanted, floors = wanted * total / wanted.sum(), 0 * floors
    return fit_counts(wanted, floors, problem.costs, size, funds, rng)


def _split(claims: Claims, wanted: Vector) -> Vector | None:
    """Shares that seldom or never move, since moving them reassigns returning visitors."""
    problem, goal, found = claims.problem, claims.goal, claims.comparison(0)
    shares: Any
    if goal.shares is not None and (goal.shares * problem.usable).any():
        shares = goal.shares * problem.usable
    elif not goal.totals or not (
        problem.plain or (claims.record.early and problem.usable.sum() <= MOST_EVEN)
    ):
        return None
    elif claims.record.early or found is None:
        shares = (
            problem.usable * 1.0
            if not problem.plain
            else np.isin(np.arange(len(wanted)), claims.entrants) * 1.0
        )
    else:
        shares = (wanted > 0) / np.sqrt(problem.costs)
        shares[claims.case.picks] = 1 / np.sqrt(problem.costs[claims.case.picks])
        if not found.sample.weekly:
            shares[claims.case.picks] *= np.sqrt(max(np.count_nonzero(shares) / goal.top - 1, 1))
    split: Vector = shares / shares.sum()
    return split


def _rivals(claims: Claims, rng: np.random.Generator) -> tuple[int, Indices, Indices, Vector]:
    """The nominee; and the items that get a rival, with those rivals and the weights of the comparisons."""
    beats, nominee, entrants = claims.case.beats[0], int(claims.case.picks[0]), claims.entrants
    if not claims.chased or len(entrants) < 2:
        return nominee, np.arange(0), np.arange(0), np.empty(0)
    leaders = claims.ranking[:MOST_RETRIED]
    leaders = leaders[claims.standard_scores(beats, leaders) < RETRIED_BELOW]
    items = np.union1d(entrants[(beats.lower + beats.margin)[entrants] <= 0], np.r_[nominee, leaders])
    rivals = needs.rivals_of(claims, beats, items)
    if not claims.problem.plain:
        return nominee, items, rivals, np.ones(len(items))
    rivals[items == nominee] = claims.ranking[claims.ranking != nominee][0]
    return nominee, items, rivals, needs.rival_weights(claims, items, rivals, rng)
