"""Settling bets. Each payoff has mean at most 1 if the item bet against is the best."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.geometry import Contrasts
from armwise.bestarm.race.moments import Cells, Tally
from armwise.bestarm.race.rounds import Bets, Round
from armwise.core.arrays import Matrix, Vector

ACCOUNT_SHARE = 2 / 3  # The share of an item's wealth that opens its account for a nominee.


@dataclass(frozen=True)
class Terms:
    """A round's expectations, lined up with the probes that came back."""

    precisions: Matrix
    guesses: Vector
    variances: Vector


def settle_bets(evidence: Evidence, round: Round, cells: Cells) -> Evidence:
    """Multiply each wealth by its bet's payoff. A bet that the results cannot settle is returned."""
    bets = _live(evidence, round.bets)
    if not (len(bets.items) and len(cells.probes)):
        return evidence
    wealth, accounts = evidence.wealth.copy(), dict(evidence.accounts)
    on_account = bets.margins > 0
    purses = wealth[bets.items]
    if round.nominee is not None and on_account.any():
        account = accounts[round.nominee] = accounts.get(round.nominee, np.zeros(len(wealth))).copy()
        holders = bets.items[on_account]
        opening = holders[account[holders] == 0]
        account[opening] = ACCOUNT_SHARE * wealth[opening]
        wealth[opening] -= account[opening]
        purses = np.where(on_account, account[bets.items], wealth[bets.items])
    terms = _terms(round, cells)
    for block in bets.blocks(len(cells.counts) * (2 if evidence.problem.plain else len(cells.probes))):
        purses[block] *= _factors(evidence, round, cells, terms, bets[block], purses[block])
    wealth[bets.items[~on_account]] = purses[~on_account]
    if round.nominee is not None and on_account.any():
        accounts[round.nominee][bets.items[on_account]] = purses[on_account]
    return replace(evidence, wealth=wealth, accounts=accounts)


def _live(evidence: Evidence, bets: Bets) -> Bets:
    """A correction or a dropped item can leave stored bets with nothing to decide."""
    live = evidence.allowed[bets.items] & evidence.allowed[bets.rivals] & (evidence.wealth[bets.items] < 1)
    return bets if live.all() else bets[live]


def _terms(round: Round, cells: Cells) -> Terms:
    asked = round.probes
    place = np.minimum(np.searchsorted(asked, cells.probes), len(asked) - 1)
    least, variances = round.least[place], round.variances[place]
    counted = (asked[place] == cells.probes) & (least > 0) & (cells.aligned.counts >= least)
    return Terms(cells.counts * (counted * variances.min() / variances), round.guesses[place], variances)


def _factors(
    evidence: Evidence, round: Round, cells: Cells, terms: Terms, bets: Bets, purses: Vector
) -> Vector:
    problem = evidence.problem
    contrasts = problem.geometry.contrasts(bets.items, bets.rivals, cells.probes, terms.precisions)
    if problem.sign < 0:
        contrasts = replace(contrasts, weights=-contrasts.weights)
    loads = contrasts.loads(cells.counts)
    expected = np.sqrt((loads * terms.variances[contrasts.columns]).sum(1))
    settled = expected > 0
    expected[~settled] = 1
    # The payoff that would finish the job. Aiming a little past it keeps rounding errors out of the verdict.
    goals = np.log(np.maximum(1.001 / np.maximum(purses, 1e-200) - 1 + bets.stakes, 1.001) / bets.stakes)
    slopes = bets.effects / expected
    if round.bounds is None:
        leads = contrasts.of(cells.means) + bets.margins
        scores = leads / expected if problem.noise.sd else _t_scores(evidence, cells, terms, contrasts, leads)
        payoffs = capped_payoffs(scores, slopes, goals)
    elif problem.noise.bounds or cells.zero_one:
        rates = np.minimum(slopes, np.sqrt(2 * goals) + 0.5) / expected
        logs = bounded_log_payoffs(cells, contrasts, terms.guesses, rates, bets.margins, round.bounds)
        payoffs = np.exp(np.minimum(logs, goals))
    else:
        payoffs = np.zeros(len(purses))  # The outcomes only seemed to be 0s and 1s, so the stakes are lost.
    return np.where(settled, 1 + bets.stakes * (payoffs - 1), 1.0)


def capped_payoffs(scores: Vector, slopes: Vector, goals: Vector) -> Vector:
    """min(1, exp(slope·(Z − top))), divided by its mean for a standard normal Z.

    This is a likelihood ratio that buys no wealth beyond what is needed: `top` is set so that the largest
    payoff is exp(goal), and what that saves raises all the others. The mean is exactly 1 whatever `top` is.
    """
    slopes = np.clip(slopes, 1e-6, 30)
    tops = np.minimum(goals / slopes + slopes / 2, np.sqrt(2 * goals) + goals / slopes)
    # The log mean is concave and falling, so Newton's steps stay on the side that reaches the goal.
    for _ in range(3):
        below, whole = _log_means(slopes, tops)
        tops += (whole + goals) / (slopes * np.exp(below - whole))
    payoffs: Vector = np.exp(np.minimum(slopes * (scores - tops), 0) - _log_means(slopes, tops)[1])
    return payoffs


def _log_means(slopes: Vector, tops: Vector) -> tuple[Vector, Vector]:
    """The log of the mean of min(1, exp(slope·(Z − top))): the part from below the top, and the whole."""
    below = slopes * (slopes / 2 - tops) + special.log_ndtr(tops - slopes)
    return below, np.logaddexp(below, special.log_ndtr(-tops))


def _t_scores(evidence: Evidence, cells: Cells, terms: Terms, contrasts: Contrasts, leads: Vector) -> Vector:
    """Welch's t, as the normal score with the same tail. A probe run once borrows the earlier variance."""
    freedom = cells.freedom
    replicated = freedom >= 0.5
    freedom = np.where(replicated, freedom, 1.0)
    variances = np.where(replicated, cells.aligned.squares / freedom, terms.variances)
    parts = contrasts.loads(cells.counts) * variances[contrasts.columns]
    total = parts.sum(1)
    varied = total > 0
    total[~varied] = 1
    shares = parts / total[:, None]
    borrowed = (shares * ~replicated[contrasts.columns]).sum(1)
    doubt = (shares**2 / freedom[contrasts.columns]).sum(1)
    doubt += borrowed**2 / max(evidence.tally.freedom.sum(), 1)
    ratios = leads / np.sqrt(total) * varied
    tails = special.stdtr(1 / np.maximum(doubt, 1e-9), -np.abs(ratios))
    scores: Vector = -special.ndtri(np.maximum(tails, 1e-300)) * np.sign(ratios)
    return _allow_for_skew(scores, evidence.tally, cells, contrasts, shares)


def _allow_for_skew(
    scores: Vector, tally: Tally, cells: Cells, contrasts: Contrasts, shares: Matrix
) -> Vector:
    """Hall's cubic correction to a t statistic, made only where it lowers the score.

    A long tail misleads exactly when the sample has missed it, so the sample's skew is tripled.
    """
    probes, fresh = cells.probes, cells.aligned
    counts, squares = tally.counts[probes] + fresh.counts, tally.squares[probes] + fresh.squares
    scale = squares**1.5 / np.sqrt(counts + 1e-9)
    of_means = (tally.cubes[probes] + fresh.cubes) / np.maximum(scale * np.sqrt(fresh.counts), 1e-300)
    signs = np.sign(contrasts.weights.sum(0))
    skews = 3 * np.maximum(-(signs * shares**1.5 * of_means[contrasts.columns]).sum(1), 0)
    changes: Vector = np.minimum(skews**2 * scores**3 / 27 - skews * (1 + 2 * scores**2) / 6, 0)
    return scores + changes


def bounded_log_payoffs(
    cells: Cells,
    contrasts: Contrasts,
    guesses: Vector,
    rates: Vector,
    margins: Vector,
    bounds: tuple[float, float],
) -> Vector:
    """A lower bound on log(exp(η·margin + Σ w·guess)·Π(1 + w·(outcome − guess))), exact for 0/1 outcomes.

    A run's weight w is the rate η times its weight in the contrast, with η cut so that no term is below ¼.
    """
    low, high = bounds
    counts, means, squares = (part[:, contrasts.columns] for part in cells.parts[:3])
    guesses = guesses[contrasts.columns]
    weights = contrasts.weights / np.maximum(counts, 1)
    worst = np.minimum(weights * (low - guesses), weights * (high - guesses))
    rates = np.minimum(rates, 0.75 / np.maximum(-worst.min((0, 2)), 1e-200))
    weights, worst = weights * rates[:, None], worst * rates[:, None]
    # Two bounds on the sum of logs that need only moments: the chord of the logarithm, and a parabola.
    share = (means - low) / (high - low)
    chord = share * np.log1p(weights * (high - guesses)) + (1 - share) * np.log1p(weights * (low - guesses))
    worst = np.minimum(worst, -1e-4)
    curvature = (worst - np.log1p(worst)) / worst**2
    errors = means - guesses
    parabola = weights * (counts * errors - curvature * weights * (squares + counts * errors**2))
    logs = np.maximum(counts * chord, parabola) + counts * weights * guesses
    payoffs: Vector = logs.sum((0, 2)) + rates * margins
    return payoffs
