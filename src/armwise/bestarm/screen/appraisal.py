"""What the results say: the pick, its rivals, the factors that matter, and the worth of going on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from armwise.bestarm.screen.belief import Situation, believe, promise, survey
from armwise.bestarm.screen.effects import factor_effects, importance
from armwise.bestarm.screen.fitting import Fit
from armwise.bestarm.screen.lookahead import Lookahead, fill
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.space import Runs, Space
from armwise.optimal import Counts, Indices, Matrix, Vector, as_count, as_fraction, one_thread

CONTENDERS = 600
WORLDS = 1000
CONFIRMED = 3  # runs of an item, after which its mean is not taken for one lucky result


@dataclass(frozen=True)
class Appraisal:
    """Estimates in the outcome's units. They rest on the model, and none is a certificate."""

    items: Indices  # the pick, then the runners-up
    means: Vector
    lower: Vector  # infinite while all outcomes are equal, since nothing has shown their scale
    upper: Vector
    chances: Vector  # of being the best of the contenders
    counts: Counts  # results in hand
    importance: Vector  # by factor; sums to 1, or to 0 if none has an effect
    levels: list[Vector]
    effects: list[Vector]  # the mean outcome at each of those levels, less the mean of all items
    noise: float  # sd of one run near the top
    regret: float  # expected shortfall of the pick from the best of the contenders
    gain: float  # expected rise in the pick's true value from one more sheet


@dataclass(frozen=True)
class Ranking:
    """The items with the highest expected outcomes, best first, and each posterior's belief about them."""

    rows: Indices
    means: Vector
    beliefs: list[Normal]
    contenders: Indices  # those items, then others that might be the best


@one_thread()
def pick(space: Space, runs: Runs) -> int | None:
    """The item with the highest expected outcome; None before the first result."""
    situation = Situation(space, runs)
    if situation.results is None:
        return None
    fit = situation.fit()
    return int(_rank(situation, fit, fit.alternatives(), 1).rows[0])


@one_thread()
def appraise(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, top: int = 5, level: float = 0.9
) -> Appraisal | None:
    """The `top` items with intervals at `level`, and the worth of `size` more runs; None before any result.

    Only `chances`, `regret` and `gain` depend on `rng`.
    """
    size, top = as_count(size, "size", least=1), as_count(top, "top", least=1)
    level = as_fraction(level, "level")
    situation = Situation(space, runs)
    if situation.results is None:
        return None
    origin, unit = situation.results.origin, situation.results.unit
    fit = situation.fit()
    posteriors = fit.alternatives()
    ranking = _rank(situation, fit, posteriors, top)
    estimates = _estimates(fit, posteriors, ranking, level)
    estimates[1] = np.minimum(estimates[1], _if_lucky(situation, fit.posterior, ranking.rows, level))
    means, lower, upper = origin + unit * estimates
    chances, regret, gain = _prospects(situation, fit, posteriors[::4], ranking.contenders, size, rng)
    levels, effects = factor_effects(situation, fit.posterior)
    noise = fit.posterior.link.noise(np.mean([belief.mean[0] for belief in ranking.beliefs]))[0]
    known = unit or np.nan
    return Appraisal(
        items=ranking.rows,
        means=means,
        lower=lower if unit else lower - np.inf,
        upper=upper if unit else upper + np.inf,
        chances=chances[: len(ranking.rows)],
        counts=situation.measured[ranking.rows].astype(np.int64),
        importance=importance(situation, fit.posterior) * bool(unit),
        levels=levels,
        effects=[unit * effect for effect in effects],
        noise=known * float(np.sqrt(noise)),
        regret=known * regret,
        gain=known * gain,
    )


def _rank(situation: Situation, fit: Fit, posteriors: list[Posterior], top: int) -> Ranking:
    rows, surveyed = survey(fit.posterior, situation.items, situation.candidates)
    finalists = rows[np.argsort(-fit.posterior.link.expected(*surveyed), kind="stable")[: top + 50]]
    beliefs = [posterior.marginals(situation.items[finalists]) for posterior in posteriors]
    means = np.mean([p.link.expected(*belief) for p, belief in zip(posteriors, beliefs, strict=True)], axis=0)
    order = np.argsort(-means, kind="stable")[:top]
    hopefuls = rows[np.argsort(-promise(surveyed), kind="stable")[:CONTENDERS]]
    contenders = np.concatenate([finalists[order], np.setdiff1d(hopefuls, finalists[order])])
    beliefs = [Normal(belief.mean[order], belief.variance[order]) for belief in beliefs]
    return Ranking(finalists[order], means[order], beliefs, contenders)


def _estimates(fit: Fit, posteriors: list[Posterior], ranking: Ranking, level: float) -> Matrix:
    """Means, lower and upper limits on the median sheet, from a grid over each posterior in the mixture."""
    grid = np.linspace(-5, 5, 201)
    weights = np.tile(np.gradient(ndtr(grid)), len(posteriors))
    values = np.hstack(
        [
            posterior.link.outcome(mean[:, None] + np.sqrt(variance)[:, None] * grid)
            for posterior, (mean, variance) in zip(posteriors, ranking.beliefs, strict=True)
        ]
    )
    tails = np.array([[1 - level], [1 + level]]) / 2
    reach = np.quantile(values, tails[:, 0], axis=1, weights=weights, method="inverted_cdf") - ranking.means
    # A flat link hides the doubt about the sheets' common level, which is doubt about the outcome itself.
    # It is doubled because the median of a few sheets varies more than their mean, and few understate it.
    slides = fit.posterior.slides
    drift = 0.0 if fit.family.binary else 2 * fit.posterior.kernel.shift / len(slides)
    reach = np.sign(tails - 0.5) * np.sqrt(reach**2 + ndtri(tails) ** 2 * drift)
    estimates = ranking.means + np.median(slides) + np.vstack([np.zeros(len(ranking.means)), reach])
    return np.asarray(estimates.clip(0, 1) if fit.family.binary else estimates)


def _if_lucky(situation: Situation, posterior: Posterior, rows: Indices, level: float) -> Vector:
    """For each item with few runs, the lower limit from the other results alone.

    Without replicates a high result may be the item's own merit or a long tail of the noise.
    """
    results, (mean, variance) = posterior.results, posterior.cavities
    limits = posterior.link.outcome(mean + ndtri((1 - level) / 2) * np.sqrt(variance))
    own = situation.items.ids[rows, None] == results.points.ids
    doubted = own & (situation.measured[rows, None] < CONFIRMED)
    return np.asarray(np.where(doubted, limits, np.inf).min(axis=1))


def _prospects(
    situation: Situation,
    fit: Fit,
    posteriors: list[Posterior],
    rows: Indices,
    size: int,
    rng: np.random.Generator,
) -> tuple[Vector, float, float]:
    """Each contender's chance to be best, the first one's regret, and the gain from one more sheet."""
    belief = believe(posteriors, situation.items[rows])
    covariance = belief.covariance + 1e-9 * np.eye(len(rows))
    deviations = rng.standard_normal((WORLDS, len(rows))) @ np.linalg.cholesky(covariance).T
    latent = belief.mean + deviations
    values = fit.posterior.link.outcome(latent)
    chances = np.bincount(latent.argmax(axis=1), minlength=len(rows)) / WORLDS
    counts = fill(Lookahead(belief, len(rows), rng), situation, rows, size, np.inf).counts
    run = np.flatnonzero(counts)
    noises = belief.noise / counts[run]
    surprises = deviations[:, run] + np.sqrt(noises) * rng.standard_normal((WORLDS, len(run)))
    updates = surprises @ np.linalg.solve(covariance[np.ix_(run, run)] + np.diag(noises), covariance[run])
    later = values[np.arange(WORLDS), (belief.mean + updates).argmax(axis=1)]
    regret, gain = (float((better - values[:, 0]).mean()) for better in (values.max(axis=1), later))
    return chances, regret, max(gain, 0.0)
