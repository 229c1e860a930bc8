"""Whether a search is over, and what holds it up."""

from functools import lru_cache
from typing import Literal

import numpy as np

from armwise import optimal
from armwise.bestarm.dealing import affords
from armwise.bestarm.engine import Verdict
from armwise.bestarm.race.data import failures
from armwise.bestarm.race.data.cells import LEAST_RUNS
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.models import misfit
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.planning import needs
from armwise.bestarm.race.proof.claims import Claims, claims_of
from armwise.core.arrays import Mask
from armwise.core.threads import one_thread

# What a certificate waits for once its claims are proved.
Wait = Literal["failures", "model", "runs"]

MOST_MEASUREMENTS = 1e15  # Counts stay exact in floating point.
MOST_CONSTANT = 1000  # Equal outcomes in a row, after which an item is taken never to vary.


@one_thread()
def verdict(evidence: Evidence) -> Verdict:
    """Judge the evidence. Under a budget, a certified search goes on until its pick is all but sure."""
    claims, goal = claims_of(evidence), evidence.problem.goal
    case = claims.case
    picks = claims.ranking[: goal.top] if case.open else case.picks

    def found(reason: str | None, certified: bool = False) -> Verdict:
        return Verdict(int(picks[0]), certified, reason, tuple(picks.tolist()) if goal.top > 1 else ())

    if len(claims.entrants) <= goal.top and not case.open:
        return found("certified", True)
    if objection := _objection(claims):
        return found(objection)
    if case.open or waiting(claims):
        return found(_dead_end(claims))
    presses_on = (
        needs.aims_at_pick(claims) and not _spent(evidence) and len(needs.doubts(claims, picks).items)
    )
    return found(None if presses_on else "certified", True)


def waiting(claims: Claims) -> Wait | None:
    """Why the picks are not certified, though every claim about them holds."""
    if claims.case.open or claims.goal.method == "rage":
        return None
    if _failing(claims, failures.SUSPECT):
        return "failures"
    if fit := model_fit(claims):
        direct = claims.problem.geometry.direct[claims.case.picks]
        unconfirmed = claims.problem.check and (fit.counts[direct[direct >= 0]] < misfit.CONFIRMATIONS).any()
        if unconfirmed or len(fit.wild) or fit.chance(averaged=False) < misfit.LEVEL:
            return "model"
    return "runs" if any(part.any() for part in shortfalls(claims)) else None


def shortfalls(claims: Claims) -> tuple[np.ndarray, np.ndarray]:
    """The runs that each pick lacks, and the rest together, before rare results would have shown."""
    picks, plain = claims.case.picks, claims.problem.plain
    own, rest = np.zeros(len(picks)), np.zeros(1)
    for outcome in {0, *(need.outcome for need in claims.goal.requirements)}:
        if found := claims.comparison(outcome):
            least, runs = LEAST_RUNS * found.sample.estimated_tails, found.runs
            mine = runs[picks] if plain else np.zeros(len(picks))
            own = np.maximum(own, (max(least, 2) - mine) * plain)
            rest = np.maximum(rest, (least - runs.sum() + mine.sum()) * (len(claims.entrants) > len(picks)))
    return own, rest


@lru_cache(maxsize=2)
def model_fit(claims: Claims) -> misfit.Misfit | None:
    found = claims.comparison(0)
    if not (found and isinstance(found.geometry, Linear)):
        return None
    return misfit.Misfit(found.geometry, found.sample, working(claims))


def working(claims: Claims) -> Mask:
    """The probes that are worth running."""
    record, problem = claims.record, claims.problem
    return problem.usable & ~record.failures.broken & ~(record.selective & (not problem.plain))


def _objection(claims: Claims) -> str | None:
    goal, found, case = claims.goal, claims.comparison(0), claims.case
    if found and found.sample.noisier:
        return "noise"
    if np.count_nonzero(~claims.fails[claims.entrants]) < min(goal.top, len(claims.entrants)):
        return "requirements"
    if _cannot_measure(claims) or (not case.open and _failing(claims, failures.CLEAR)):
        return "failures"
    tested = claims.problem.check or (not case.open and goal.method == "betting")
    if tested and (fit := model_fit(claims)) and not len(fit.wild):
        others = np.setdiff1d(claims.entrants, case.picks)
        beaten = not (case.open or goal.requirements) and fit.beaten(
            case.picks[-1], others, claims.sign, goal.tolerance
        )
        if beaten or fit.chance(averaged=True) < misfit.LEVEL:
            return "misfit"
    return None


def _failing(claims: Claims, limit: float) -> bool:
    """Whether a pick fails more often than the others, or its nearest rival, by this many errors."""
    lost, problem = claims.record.failures, claims.problem
    if not lost.failed.any():
        return False
    direct = problem.geometry.direct
    picks, rest = (
        direct[claims.case.picks],
        direct[claims.ranking[~np.isin(claims.ranking, claims.case.picks)]],
    )
    picks, near = picks[picks >= 0], np.isin(np.arange(lost.size), np.r_[picks, rest[:1]])
    excess = np.maximum(lost.excess(problem.usable), lost.excess(near))[picks]
    return bool(
        ((excess > limit) & (lost.failed[picks] >= failures.FEWEST * (limit > failures.SUSPECT))).any()
    )


def _cannot_measure(claims: Claims) -> bool:
    """Whether all that is left to prove needs probes that keep failing."""
    problem, usable = claims.problem, working(claims)
    if (usable == problem.usable).all():
        return False
    if isinstance(problem.geometry, Linear):
        rows = np.column_stack([problem.geometry.probes, np.full(len(usable), problem.geometry.drift)])
        return not usable.any() or optimal.span(rows[usable]).rank < optimal.span(rows[problem.usable]).rank
    return bool(claims.case.open) and not len(needs.measurable(claims, usable))


def _spent(evidence: Evidence) -> bool:
    return not affords(evidence.problem.costs[evidence.problem.usable], evidence.funds).any()


def _dead_end(claims: Claims) -> str | None:
    evidence, found = claims.evidence, claims.comparison(0)
    if _spent(evidence):
        return "budget"
    # Results that never vary are taken as exact, so only a tie holds them up. Traffic may yet bring a rare
    # event.
    constant = found and found.sample.estimated_tails and not found.sample.noise.varied.any()
    if found and constant and not claims.goal.totals and found.runs.max() >= MOST_CONSTANT:
        return "constant"
    return "tied" if evidence.measurements >= MOST_MEASUREMENTS else None
