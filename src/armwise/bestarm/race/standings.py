"""Where a search stands, and what it has left to do."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.race import bet_sizing, checks
from armwise.bestarm.race.ending import verdict
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.noise import squared_skews
from armwise.bestarm.race.problem import Problem
from armwise.core.arrays import Counts, Mask, Vector
from armwise.core.threads import one_thread

# The mixtures behind the intervals weigh as much as this many runs, for an item and for a lead.
ITEM_MIXTURE, LEAD_MIXTURE = 10, 25


@dataclass(frozen=True)
class Standings:
    """`lead` is that of `best` over `runner_up`, positive if it is better.

    Its interval holds at every look at once, whichever pair leads. An item's `lower` and `upper` do so for
    that item alone. `progress` runs from 0 to 1 as the evidence against an item grows. `remaining` is a rough
    number of measurements. Probes that are `constant` or very `skewed` hold a search up until its noise is
    declared. If `exact` is false, the guarantee rests on averages being near normal.
    """

    best: int
    runner_up: int | None
    lead: float
    lead_interval: tuple[float, float]
    estimates: Vector
    lower: Vector
    upper: Vector
    standing: Mask
    progress: Vector
    tied: bool
    remaining: float | None
    measurements: int
    spent: float
    rounds: int
    measured: Counts
    failed: Counts
    uneven_failures: bool
    constant: Mask
    skewed: Mask
    exact: bool


@one_thread()
def standings(evidence: Evidence) -> Standings:
    """Summarise the evidence for a person."""
    problem, tally, result = evidence.problem, evidence.tally, verdict(evidence)
    best, others = result.best, evidence.ranking[evidence.ranking != result.best]
    contenders = others[evidence.wealth[others] < 1]
    runner_up = int(np.append(contenders, others)[0]) if len(others) else None
    estimates, margins = _estimates(evidence)
    lead = np.nan if runner_up is None else float(problem.sign * (estimates[best] - estimates[runner_up]))
    low, high = (-np.inf, np.inf) if runner_up is None else _lead_interval(evidence, best, runner_up)
    if result.certified and runner_up is not None:
        low = max(low, 0.0 - problem.tolerance)
    wealth = _for_twins(evidence, evidence.wealth)
    with_account = _for_twins(evidence, evidence.wealth + evidence.accounts.get(best, 0.0))
    bottom, top = evidence.noise.bounds or (-np.inf, np.inf)
    low, high = max(low, bottom - top), min(high, top - bottom)
    return Standings(
        best=best,
        runner_up=runner_up,
        lead=lead,
        lead_interval=(float(np.fmin(low, lead)), float(np.fmax(high, lead))),
        estimates=estimates,
        lower=np.fmax(estimates - margins, bottom),
        upper=np.fmin(estimates + margins, top),
        standing=evidence.allowed & (wealth < 1),
        progress=np.clip(1 - np.log(with_account + 1e-300) / np.log(problem.delta), 0, 1),
        tied=not result.certified and runner_up is not None and _looks_tied(evidence, lead, high - low),
        remaining=0.0 if result.done else _remaining(evidence),
        measurements=evidence.measurements,
        spent=evidence.spent,
        rounds=evidence.rounds,
        measured=tally.counts.astype(np.int64),
        failed=tally.failed.astype(np.int64),
        uneven_failures=checks.uneven_failures(evidence),
        constant=evidence.constant,
        skewed=evidence.noise.unknown & evidence.usable & (squared_skews(tally) > 20),
        exact=not evidence.noise.unknown,
    )


def _for_twins(evidence: Evidence, values: Vector) -> Vector:
    """Give each item the value of the twin that races for it."""
    same, by_kind = evidence.problem.same, values.copy()
    by_kind[same[evidence.entrants]] = values[evidence.entrants]
    return by_kind[same]


def _radius(variance: Vector, scale: Vector | float, level: float) -> Vector:
    """Robbins' normal-mixture bound on a sum of errors with this total variance, at all times at once."""
    radius: Vector = np.sqrt((variance + scale) * (np.log1p(variance / scale) - 2 * np.log(level)))
    return radius


def _gauged(evidence: Evidence) -> Mask:
    """The items whose noise is known well enough for an interval. A plain arm must itself have varied."""
    tally = evidence.tally
    varied = tally.varied if evidence.problem.plain else np.full(len(evidence.wealth), tally.varied.any())
    gauged: Mask = (varied & (tally.freedom.sum() >= 4)) | (not evidence.noise.unknown)
    return gauged


def _estimates(evidence: Evidence) -> tuple[Vector, Vector]:
    """Each item's least-squares value and the margin around it."""
    geometry, tally, variances = evidence.problem.geometry, evidence.tally, _padded_variances(evidence)
    fit = geometry.fit(tally.means, tally.counts / variances)
    errors = fit.own + np.square(fit.shared).sum(1)
    known = np.isfinite(errors)
    margins = np.full(len(errors), np.inf)
    precisions = 1 / np.maximum(errors[known], 1e-100 * variances.mean())
    margins[known] = _radius(precisions, ITEM_MIXTURE / variances.mean(), evidence.problem.delta) / precisions
    return np.where(known, fit.values, np.nan), np.where(_gauged(evidence), margins, np.inf)


def _padded_variances(evidence: Evidence) -> Vector:
    """Estimated variances, raised to allow for outcomes that the runs so far may have missed."""
    noise, tally, variances = evidence.noise, evidence.tally, evidence.variances
    if noise.sd:
        return variances
    counts = np.maximum(tally.counts, 1)
    if noise.largest_sd:
        # Maurer and Pontil's upper bound on the sd of a bounded outcome.
        slack = 2 * noise.largest_sd * np.sqrt(-2 * np.log(evidence.problem.delta) / counts)
        padded: Vector = np.minimum(np.sqrt(variances) + slack, noise.largest_sd) ** 2
        return padded
    if not evidence.problem.plain:
        counts = np.maximum(counts, counts.sum() / evidence.problem.geometry.rank)
    padded = variances.copy()
    padded *= 1 + np.sqrt(2 / (counts + 1)) + 25 * squared_skews(tally) / counts
    # One exception among equal outcomes would have a skew² of about their number.
    padded[~tally.varied & (tally.counts > 1)] = 25 * variances.max()
    return padded


def _lead_interval(evidence: Evidence, best: int, other: int) -> tuple[float, float]:
    """Combine the rounds' drift-free estimates of the lead. The bound is a union over all pairs of items."""
    problem, variances = evidence.problem, _padded_variances(evidence)
    item, rival = np.array([[other], [best]])
    total = precision = variance = 0.0
    for cells in evidence.history:
        contrasts = problem.geometry.contrasts(item, rival, cells.probes, cells.counts)
        loads = contrasts.loads(cells.counts)[0]
        if loads.any():
            total += problem.sign * contrasts.of(cells.means)[0] / loads.sum()
            precision += 1 / loads.sum()
            variance += loads @ variances[cells.probes[contrasts.columns[0]]] / loads.sum() ** 2
    if not (precision and _gauged(evidence)[[best, other]].all()):
        return -np.inf, np.inf
    pairs = len(evidence.entrants) * (len(evidence.entrants) - 1) / 2
    radius = _radius(np.array(variance), LEAD_MIXTURE * variance / precision, problem.delta / pairs)
    return float((total - radius) / precision), float((total + radius) / precision)


def _looks_tied(evidence: Evidence, lead: float, width: float) -> bool:
    """The lead is small beside its interval, and that is already narrow beside the noise."""
    narrow = width < 2 * np.sqrt(evidence.variances[evidence.usable].mean())
    return bool(not evidence.problem.tolerance and evidence.rounds >= 4 and narrow and abs(lead) < width / 4)


def _remaining(evidence: Evidence) -> float | None:
    """The runs that would finish the job if the estimates were right."""
    problem = evidence.problem
    if not evidence.tally.counts.any():
        return None
    _, needs = bet_sizing.choose_bets(evidence, bet_sizing.choose_nominee(evidence))
    runs = 1.0
    if len(needs.items):
        # Needs are cautious, and capped payoffs finish early: in simulations searches take about this share.
        pairs = needs.items, needs.rivals, 0.6 * needs.wanted
        design = problem.geometry.design(*pairs, evidence.variances, problem.costs, evidence.usable, float)
        runs = float(design.sum())
    if problem.method == "rage":
        runs = max(runs, 3.0 * evidence.measurements)
    return float(np.ceil(min(runs, evidence.funds / problem.costs.mean())))


def forecast(problem: Problem) -> float | None:
    """About what a search costs if all its items tie, which is near the worst case. It needs a tolerance."""
    sd, geometry = problem.noise.largest_sd, problem.geometry
    items = np.unique(problem.same)
    if sd is None or not problem.tolerance:
        return None
    if len(items) < 2:
        return 0.0
    # The last of many tied items to be cleared takes longer than the first.
    crowd = 1.4 * min(np.log(len(items) / 2), geometry.rank * np.log(2))
    precision = 2 * (np.log(2 / problem.delta) + crowd) / problem.tolerance**2
    everyone = np.ones(geometry.size, dtype=bool)
    pairs = items[1:], np.full(len(items) - 1, items[0]), np.full(len(items) - 1, precision)
    runs = geometry.design(*pairs, np.full(geometry.size, sd**2), problem.costs, everyone, float)
    return min(float(runs @ problem.costs), np.inf if problem.budget is None else problem.budget)
