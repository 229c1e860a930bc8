"""Estimates of the leading items, with limits that allow for the errors that picking a winner seeks out."""

import numpy as np
from scipy.special import ndtr, ndtri

from armwise.bestarm.screen.fitting import Fit
from armwise.bestarm.screen.links import NO_CEILING
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.shortlist import Situation
from armwise.core.arrays import Indices, Matrix, Vector

CONFIRMED = 3  # runs of an item, after which its mean is not taken for one lucky result
OWN = 0.6  # the share of the usual margin that is added to an item's own mean
GRID = np.linspace(-5, 5, 201)


def estimates(
    situation: Situation,
    fit: Fit,
    posteriors: list[Posterior],
    rows: Indices,
    beliefs: list[Normal],
    level: float,
) -> Matrix:
    """Means, lower and upper limits of these items on the median sheet, given each posterior's `beliefs`."""
    views = list(zip(posteriors, beliefs, strict=True))
    means = np.mean([posterior.link.expected(*belief) for posterior, belief in views], axis=0)
    tails = np.array([1 - level, 1 + level]) / 2
    limits = _quantiles(views, tails)
    # A ceiling is there to doubt a lucky pick. It must not also rule out a truly high one.
    unbounded = [view for view in views if view[0].link.ceiling == NO_CEILING]
    limits[1] = np.maximum(limits[1], _quantiles(unbounded or views, tails)[1])
    # A flat link hides the doubt about the sheets' common level, which is doubt about the outcome itself.
    # It is doubled because the median of a few sheets varies more than their mean, and few understate it.
    slides, shift = fit.posterior.slides, np.mean([posterior.kernel.shift for posterior in posteriors])
    drift = 0.0 if fit.family.binary else 2 * shift / len(slides)
    below, above = np.sqrt((limits - means) ** 2 + ndtri(tails[0]) ** 2 * drift)
    means = means + np.median(slides)
    lower = np.minimum(means - below, _if_lucky(situation, fit.posterior, rows, tails[0]))
    if fit.family.binary:
        return np.asarray(np.clip([means, lower, means + above], 0, 1))
    upper = np.maximum(means + above, _if_outstanding(situation, fit.posterior, rows, level))
    return np.array([means, lower, upper])


def _quantiles(views: list[tuple[Posterior, Normal]], shares: Vector) -> Matrix:
    """Of each item's outcome under the mixture, from a grid over each posterior."""
    values = [
        p.link.outcome(mean[:, None] + np.sqrt(variance)[:, None] * GRID) for p, (mean, variance) in views
    ]
    weights = np.tile(np.gradient(ndtr(GRID)), len(views))
    return np.asarray(np.quantile(np.hstack(values), shares, axis=1, weights=weights, method="inverted_cdf"))


def _if_lucky(situation: Situation, posterior: Posterior, rows: Indices, tail: float) -> Vector:
    """For each item with few runs, the lower limit from the other results alone.

    Without replicates a high result may be the item's own merit or a long tail of the noise.
    """
    results, (mean, variance) = posterior.results, posterior.cavities
    limits = posterior.link.outcome(mean + ndtri(tail) * np.sqrt(variance))
    own = situation.items.ids[rows, None] == results.points.ids
    doubted = own & (situation.measured[rows, None] < CONFIRMED)
    return np.asarray(np.where(doubted, limits, np.inf).min(axis=1))


def _if_outstanding(situation: Situation, posterior: Posterior, rows: Indices, level: float) -> Vector:
    """For each item that has been run, an upper limit from its own results alone.

    Where effects multiply, the best items stand further above the rest than the model lets them. A leader's
    own mean errs high already, so it gets only part of the usual margin.
    """
    results, slides = posterior.results, posterior.slides
    counts = (situation.items.ids[rows, None] == results.points.ids) * results.counts
    runs = np.maximum(counts.sum(axis=1), 1)
    means = counts @ (results.means - slides[results.sheets]) / runs + np.median(slides)
    noise = posterior.link.noise(posterior.means(situation.items[rows]).max())[0]
    limits = means + OWN * ndtri((1 + level) / 2) * np.sqrt(noise / runs)
    return np.asarray(np.where(counts.any(axis=1), limits, -np.inf))
