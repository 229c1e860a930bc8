"""Whether a search had ended in format 1, whose files do not say. Its stored bets are settled here.

Each item's wealth began at δ, and the item was ruled out when that reached 1. No search goes on by these
rules.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special

from armwise.bestarm.dealing import affords
from armwise.bestarm.engine import Proposal, Verdict
from armwise.bestarm.race.data.failures import Failures
from armwise.bestarm.race.data.noise import completed, largest_sd
from armwise.bestarm.race.data.two_way import TwoWay
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.models import misfit
from armwise.bestarm.race.models.linear import Linear, contrast_weights
from armwise.bestarm.race.planning import needs
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.proof import ending
from armwise.bestarm.race.proof.claims import claims_of
from armwise.bestarm.race.standings import Standings, standings
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.observations import Observations

ACCOUNT_SHARE = 2 / 3  # The share of an item's wealth that opened its account for a nominee.
_BLOCK = 256


@dataclass(frozen=True)
class Wealth:
    """`accounts` holds, for each nominee, what each item set aside to bet on its being near enough."""

    own: Vector
    accounts: dict[int, Vector] = field(default_factory=dict)
    nominee: int | None = None

    @classmethod
    def opening(cls, problem: Problem) -> Self:
        return cls(np.full(len(problem.same), problem.delta))

    def amended(self, before: Problem, after: Problem) -> Self:
        redeclared = largest_sd(before.goal.outcome) and before.goal.outcome != after.goal.outcome
        return (
            self.opening(after) if redeclared or not np.array_equal(before.entrants, after.entrants) else self
        )

    def settled(self, evidence: Evidence, round: Proposal) -> Self:
        plan, allowed = round.plan or {}, evidence.problem.task.items.allowed
        rows, nominee = evidence.settled[-1].outcome(0), next(iter(plan["nominee"].tolist()), None)
        if "stakes" not in plan or not len(rows):
            return replace(self, nominee=nominee)
        bets = np.flatnonzero(
            allowed[plan["items"]] & allowed[plan["rivals"]] & (self.own[plan["items"]] < 1)
        )
        items, held = plan["items"][bets], plan["margins"][bets] > 0
        own, account = self.own.copy(), self.accounts.get(nominee or 0, 0 * self.own).copy()
        opening = items[held][account[items[held]] == 0]
        account[opening] = ACCOUNT_SHARE * own[opening]
        own[opening] -= account[opening]
        purses = np.where(held, account[items], own[items])
        for first in range(0, len(bets), _BLOCK):
            block = slice(first, first + _BLOCK)
            purses[block] *= _factors(evidence, round, rows, bets[block], purses[block])
        own[items[~held]], account[items[held]] = purses[~held], purses[held]
        return type(self)(own, self.accounts | ({} if nominee is None else {nominee: account}), nominee)

    def verdict(self, evidence: Evidence) -> Verdict:
        problem, claims = evidence.problem, claims_of(evidence)
        if problem.goal.method == "rage" or len(claims.entrants) == 1 or not (found := claims.comparison(0)):
            return ending.verdict(evidence)
        best, nominee, values = int(claims.ranking[0]), self.nominee, claims.values
        if nominee is not None and values[best] - values[nominee] <= problem.goal.tolerance:
            best = nominee if self._cleared(claims.entrants, nominee) else best
        won, fit = self._cleared(claims.entrants, best), None
        if isinstance(problem.geometry, Linear):
            fit, probe = (
                misfit.Misfit(problem.geometry, found.sample, problem.usable),
                problem.geometry.direct[best],
            )
            won = won and (probe < 0 or fit.counts[probe] >= misfit.CONFIRMATIONS)
        lost, spent = claims.record.failures, not affords(problem.costs[problem.usable], evidence.funds).any()
        objections = {
            "failures": (won or (lost.broken & problem.usable).any()) and _uneven(lost, problem.usable),
            "noise": found.sample.noisier,
            "misfit": fit
            and (
                fit.chance(False) < misfit.LEVEL
                or (won and fit.beaten(best, claims.entrants, claims.sign, problem.goal.tolerance))
            ),
            "contradiction": (self.own[claims.entrants] >= 1).all(),
            "budget": spent and not won,
        }
        if reason := next(filter(objections.__getitem__, objections), None):
            return Verdict(best, False, reason)
        presses_on = problem.goal.budget and not spent and len(needs.doubts(claims, np.array([best])).items)
        return Verdict(best, won, "certified" if won and not presses_on else None)

    def standings(self, evidence: Evidence) -> Standings:
        now, result, problem = standings(evidence), self.verdict(evidence), evidence.problem
        if problem.goal.method == "rage":
            return now
        other = now.runner_up if result.best == now.best else now.best
        lead, (low, high) = now.lead, now.lead_interval
        if result.best != now.best:
            lead, low, high = (
                problem.goal.outcome.sign * (now.estimates[result.best] - now.estimates[now.best]),
                -np.inf,
                np.inf,
            )
        low = min(max(low, 0.0 - problem.goal.tolerance), lead) if result.certified else low
        standing = (self.own < 1)[problem.same] & problem.task.items.allowed
        return replace(
            now,
            best=result.best,
            top=(result.best,),
            runner_up=other,
            lead=lead,
            lead_interval=(low, high),
            standing=standing,
            remaining=0.0,
            tied=False,
        )

    def _cleared(self, entrants: Indices, item: int) -> bool:
        return bool(((self.own + self.accounts.get(item, 0.0))[entrants[entrants != item]] >= 1).all())


def _uneven(lost: Failures, usable: Mask) -> bool:
    """Whether some probe failed clearly more, or less, often than the others on the same sheets."""
    counts = lost.counts * usable[lost.points]
    rates = np.bincount(lost.sheets, counts * lost.lost) / np.maximum(np.bincount(lost.sheets, counts), 1)
    parts = (np.bincount(lost.points, counts * part) for part in (1, lost.lost, rates[lost.sheets]))
    tried, failed, expected = parts
    surprise = special.rel_entr(failed, expected)
    surprise += special.rel_entr(tried - failed, np.maximum(tried - expected, 1e-12))
    return bool((surprise > np.log(max(int((tried > 0).sum()), 1) / misfit.LEVEL)).any())


def _factors(
    evidence: Evidence, round: Proposal, rows: Observations, bets: Indices, purses: Vector
) -> Vector:
    """What these bets multiplied their purses by."""
    problem, plan = evidence.problem, round.plan or {}
    rows, seen_bounds = completed(rows, problem.goal.outcome)
    margins, effects, stakes = (plan[name][bets] for name in ("margins", "effects", "stakes"))
    place = np.minimum(np.searchsorted(round.points, rows.points), len(round.points) - 1)
    least, variances, guesses = (plan[name][place] for name in ("least", "variances", "guesses"))
    counted = (
        (round.points[place] == rows.points)
        & (least > 0)
        & (np.bincount(rows.points, rows.counts)[rows.points] >= least)
    )
    sheets = np.unique(rows.sheets, return_inverse=True)[1] * bool(plan["drift"])
    weights = problem.goal.outcome.sign * _weights(
        problem, rows, sheets, counted, variances, plan["items"][bets], plan["rivals"][bets]
    )
    expected = np.sqrt(weights**2 @ (variances / rows.counts))
    settled, expected = expected > 0, np.where(expected > 0, expected, 1.0)
    goals = np.log(np.maximum(1.001 / np.maximum(purses, 1e-200) - 1 + stakes, 1.001) / stakes)
    slopes, leads = effects / expected, weights @ rows.means[:, 0] + margins
    if len(plan["bounds"]):
        rates = np.minimum(slopes, np.sqrt(2 * goals) + 0.5) / expected
        logs = _bounded_logs(rows, weights, guesses, rates, margins, *plan["bounds"])
        payoffs = np.exp(np.minimum(logs, goals)) * (bool(seen_bounds) or np.isin(rows.means, (0, 1)).all())
    else:
        scores = (
            leads / expected
            if problem.goal.outcome.sd
            else _t_scores(evidence, rows, sheets, weights, variances, leads)
        )
        payoffs = _capped(scores, np.clip(slopes, 1e-6, 30), goals)
    return np.where(settled, 1 + stakes * (payoffs - 1), 1.0)


def _weights(
    problem: Problem,
    rows: Observations,
    sheets: Indices,
    counted: Mask,
    variances: Vector,
    items: Indices,
    rivals: Indices,
) -> Matrix:
    """(bets, cells): each rival's lead as weights on the cells' means."""
    precisions, weights = rows.counts / variances * counted, np.zeros((len(items), len(rows)))
    if isinstance(model := problem.geometry, Linear):
        if counted.any():
            targets = model.items[rivals] - model.items[items]
            weights[:, counted] = contrast_weights(
                model, rows.points[counted], sheets[counted], precisions[counted], targets
            )
        return weights
    signs = (rows.points == rivals[:, None]) * 1.0 - (rows.points == items[:, None])
    starts = np.flatnonzero(np.diff(sheets, prepend=-1))
    ahead, behind = (np.add.reduceat(precisions * (signs == side), starts, axis=1) for side in (1, -1))
    shares = ahead * behind / np.maximum(ahead + behind, 1e-300)
    return np.asarray(signs * (shares / np.maximum(shares.sum(1, keepdims=True), 1e-300))[:, sheets])


def _capped(scores: Vector, slopes: Vector, goals: Vector) -> Vector:
    """min(1, exp(slope·(Z − top))) over its mean, with the top at which the largest payoff is exp(goal)."""
    tops = np.minimum(goals / slopes + slopes / 2, np.sqrt(2 * goals) + goals / slopes)
    for step in range(4):
        below = slopes * (slopes / 2 - tops) + special.log_ndtr(tops - slopes)
        whole = np.logaddexp(below, special.log_ndtr(-tops))
        tops = tops + (step < 3) * (whole + goals) / (slopes * np.exp(below - whole))
    payoffs: Vector = np.exp(np.minimum(slopes * (scores - tops), 0) - whole)
    return payoffs


def _t_scores(
    evidence: Evidence, rows: Observations, sheets: Indices, weights: Matrix, variances: Vector, leads: Vector
) -> Vector:
    """Welch's t as a normal score, lowered by Hall's correction for three times the skew seen so far."""
    probes, first, which = np.unique(rows.points, return_index=True, return_inverse=True)
    member = which[:, None] == np.arange(len(probes))

    def moments(cells: Observations, labels: Indices) -> Matrix:
        layout = TwoWay(
            cells.points, labels, cells.counts, evidence.problem.geometry.size, evidence.problem.drift
        )
        residuals = layout.fit(cells.means[:, 0])[2]
        squares = cells.squares[:, 0] + cells.counts * residuals**2
        cubes = np.nan_to_num(cells.cubes[:, 0]) + residuals * (2 * cells.squares[:, 0] + squares)
        parts = cells.counts, cells.counts - 1 + layout.freedom, squares, cubes
        return np.array([np.bincount(cells.points, part, layout.size)[probes] for part in parts])

    counts, freedom, squares, _ = moments(rows, sheets)
    so_far = Observations.joined(evidence.settled).outcome(0)
    every, all_freedom, all_squares, cubes = moments(so_far, np.unique(so_far.sheets, return_inverse=True)[1])
    replicated = freedom >= 0.5
    freedom = np.where(replicated, freedom, 1.0)
    parts = (weights**2 / rows.counts) @ member * np.where(replicated, squares / freedom, variances[first])
    total = np.maximum(parts.sum(1), 1e-300)
    shares, ratios = parts / total[:, None], leads / np.sqrt(total) * parts.any(1)
    doubt = shares**2 @ (1 / freedom) + (shares @ ~replicated) ** 2 / max(all_freedom.sum() - counts.sum(), 1)
    tails = special.stdtr(1 / np.maximum(doubt, 1e-9), -np.abs(ratios))
    scores = -special.ndtri(np.maximum(tails, 1e-300)) * np.sign(ratios)
    of_means = cubes / np.maximum(all_squares**1.5 * np.sqrt(counts / every), 1e-300)
    skews = 3 * np.maximum(-(np.sign(weights @ member) * shares**1.5) @ of_means, 0)
    lowered: Vector = scores + np.minimum(skews**2 * scores**3 / 27 - skews * (1 + 2 * scores**2) / 6, 0)
    return lowered


def _bounded_logs(
    rows: Observations,
    weights: Matrix,
    guesses: Vector,
    rates: Vector,
    margins: Vector,
    low: float,
    high: float,
) -> Vector:
    """A lower bound on log(exp(rate·margin + Σ w·guess)·Π(1 + w·(outcome − guess))), from the moments."""
    counts, errors, share = rows.counts, rows.means[:, 0] - guesses, (rows.means[:, 0] - low) / (high - low)
    worst = np.minimum(weights * (low - guesses), weights * (high - guesses)) / counts
    rates = np.minimum(rates, 0.75 / np.maximum(-worst.min(1), 1e-200))
    weights, worst = weights / counts * rates[:, None], np.minimum(worst * rates[:, None], -1e-4)
    chord = share * np.log1p(weights * (high - guesses)) + (1 - share) * np.log1p(weights * (low - guesses))
    curvature = (worst - np.log1p(worst)) / worst**2
    parabola = weights * (counts * errors - curvature * weights * (rows.squares[:, 0] + counts * errors**2))
    logs: Vector = (np.maximum(counts * chord, parabola) + counts * weights * guesses).sum(
        1
    ) + rates * margins
    return logs
