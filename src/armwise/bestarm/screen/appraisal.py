"""What the results say: the pick, its rivals, the factors that matter, and the worth of going on."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.screen.effects import factor_effects, importance
from armwise.bestarm.screen.fitting import Fit
from armwise.bestarm.screen.intervals import estimates
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.regret_forecast import prospects
from armwise.bestarm.screen.shortlist import Situation, promise, survey
from armwise.bestarm.screen.space import Runs, Space
from armwise.core.arrays import Counts, Indices, Vector, as_count, as_fraction
from armwise.core.threads import one_thread

CONTENDERS = 600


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
    figures = estimates(situation, fit, posteriors, ranking.rows, ranking.beliefs, level)
    means, lower, upper = origin + unit * figures
    chances, regret, gain = prospects(situation, fit, posteriors, ranking.contenders, size, rng)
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
    return Ranking(finalists[order], beliefs, contenders)
