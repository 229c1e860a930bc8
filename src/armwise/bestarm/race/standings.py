"""Where a search stands, and what it has left to do."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.race.data.cells import LEAST_RUNS
from armwise.bestarm.race.data.noise import largest_sd, vouched
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.planning import needs
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.proof import ending, intervals
from armwise.bestarm.race.proof.claims import Claims, claims_of
from armwise.core.arrays import Counts, Mask, Vector
from armwise.core.threads import one_thread

# In simulations, searches take about this share of what their needs ask for.
USUAL_SHARE = 0.55
TIE_SAVING = 0.8  # What comes off log(1/δ) in a tie, where either item may win.
TERMS_COST = 1.5  # What allowing for omitted terms usually multiplies a model's runs by.


@dataclass(frozen=True)
class Standings:
    """`lead` is that of `best` over `runner_up`, positive if better; of several picks, the last's.

    Its interval holds at every look at once, whichever pair leads. An item's `lower` and `upper` do so for
    that item alone. `remaining` is a rough number of measurements.
    """

    best: int
    top: tuple[int, ...]
    runner_up: int | None
    lead: float
    lead_interval: tuple[float, float]
    estimates: Vector
    lower: Vector
    upper: Vector
    standing: Mask
    tied: bool
    remaining: float | None
    measurements: int
    spent: float
    rounds: int
    measured: Counts
    failed: Counts
    lifts: tuple[tuple[intervals.Intervals, intervals.Intervals], ...]
    """With a control: for each outcome, the items' differences from it and their relative lifts."""


@one_thread()
def standings(evidence: Evidence, forecast: bool = True) -> Standings:
    """Summarise the evidence for a person. Only a `forecast` says how many measurements remain."""
    claims, result, problem = claims_of(evidence), ending.verdict(evidence), evidence.problem
    picks, levels = np.array(result.top or [result.best]), intervals.levels(claims, 0)
    others = claims.ranking[~np.isin(claims.ranking, picks)]
    others = others[~claims.fails[others]]
    runner_up, lead, low, high = None, np.nan, -np.inf, np.inf
    if len(others):
        runner_up = int(np.append(others[claims.standing[others]], others)[0])
        gaps = intervals.differences(claims, 0, picks[-1], claims.entered * (claims.entered - 1) / 2)
        lead = float(-claims.sign * gaps.values[runner_up])
        low, high = sorted(-claims.sign * end[runner_up] for end in (gaps.lower, gaps.upper))
        if result.certified:
            low = min(max(low, claims.case.beats[-1].surely[runner_up]), lead)
    rows, compared = (
        claims.record.rows,
        range(0 if claims.goal.control is None else len(claims.goal.outcomes)),
    )
    return Standings(
        best=result.best,
        top=tuple(picks.tolist()),
        runner_up=runner_up,
        lead=lead,
        lead_interval=(float(low), float(high)),
        estimates=levels.values,
        lower=levels.lower,
        upper=levels.upper,
        standing=claims.standing[problem.same] & problem.task.items.allowed,
        tied=not result.certified and runner_up is not None and _looks_tied(claims, lead, high - low),
        remaining=0.0 if result.done else _remaining(claims) if forecast else None,
        measurements=evidence.measurements,
        spent=evidence.spent,
        rounds=evidence.rounds,
        measured=rows.per_point(problem.geometry.size, rows.measured).astype(np.int64),
        failed=claims.record.failures.failed.astype(np.int64),
        lifts=tuple(intervals.lifts(claims, place, result.certified) for place in compared),
    )


def _looks_tied(claims: Claims, lead: float, width: float) -> bool:
    """The lead is small beside its interval, which is narrow beside the noise; or nothing differs."""
    found = claims.comparison(0)
    if (
        not found
        or claims.goal.tolerance
        or claims.evidence.rounds < 4
        or claims.record.early
        or not claims.case.open
    ):
        return False
    if not found.sample.noise.varied.any():
        return bool(abs(lead) <= 1e-12 * np.abs(found.sample.aligned).max())
    return bool(width < 2 * np.sqrt(found.sample.noise.pooled) and abs(lead) < width / 4)


def _remaining(claims: Claims) -> float | None:
    """The runs that would finish the job if the estimates were right."""
    problem, evidence, working = claims.problem, claims.evidence, ending.working(claims)
    if claims.comparison(0) is None or claims.record.early:
        return None
    runs = np.zeros(len(working))
    for outcome, pairs in needs.of_open_claims(claims, working).items():
        if found := claims.comparison(outcome):
            wanted, noise = USUAL_SHARE * pairs.wanted, found.sample.noise
            # With sheet variance, runs are worth as little as those so far.
            variances = noise.variances * found.sample.cells.counts.sum() / found.sample.cells.weights.sum()
            design = found.geometry.design(
                pairs.items, pairs.rivals, wanted, variances, problem.costs, working, float
            )
            runs = np.maximum(runs, design)
    total = max(
        runs.sum(), sum(part.sum() for part in ending.shortfalls(claims)), 0.1 * evidence.measurements, 1
    )
    if problem.goal.method == "rage":
        total = max(total, 3.0 * evidence.measurements)
    return float(np.ceil(min(total, evidence.funds / problem.costs.mean())))


def least_cost(problem: Problem) -> float:
    """The least that a certificate can cost, unless the results turn out to be 0s and 1s."""
    goal = problem.goal
    judged = {0, *(need.outcome for need in goal.requirements)}
    if (
        all(vouched(goal.outcomes[place]) or goal.outcomes[place].binary for place in judged)
        or goal.method == "rage"
    ):
        return 0.0
    return LEAST_RUNS * (goal.top + 1 if problem.plain else 1) * float(problem.costs[problem.usable].min())


def forecast(problem: Problem) -> float | None:
    """About what a search costs if all its items tie, which is near the worst case. It needs a tolerance."""
    goal, geometry, items = problem.goal, problem.geometry, problem.entrants
    if (sd := largest_sd(goal.outcome)) is None or not goal.tolerance:
        return None
    if len(items) <= goal.top:
        return 0.0
    # The last of many tied items to be cleared takes longer than the first.
    crowd = 1.4 * min(np.log(len(items) - 1), geometry.rank * np.log(2))
    crowd += np.log(goal.top**2 * (3 if goal.requirements else 1))
    precision = 2 * max(crowd - np.log(problem.delta) - TIE_SAVING, 1) / goal.tolerance**2
    picks, rest = items[: goal.top], items[goal.top :]
    pairs = np.tile(rest, goal.top), picks.repeat(len(rest)), np.full(goal.top * len(rest), precision)
    runs = geometry.design(*pairs, np.full(geometry.size, sd**2), problem.costs, problem.usable, float)
    cost = float(runs @ problem.costs) * (TERMS_COST if getattr(geometry, "omitted", ()) else 1)
    return min(cost, np.inf if goal.budget is None else goal.budget)
