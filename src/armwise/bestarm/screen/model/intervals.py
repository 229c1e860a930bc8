"""Estimates with intervals: the posterior's quantiles, allowing for the model's errors that matter."""

import numpy as np
from scipy.special import expit, ndtr, ndtri

from armwise.bestarm.screen.model.links import Curve
from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.model.surrogate import Surrogate, Views, outcomes_at
from armwise.core.arrays import Mask, Matrix, Vector

FLOOR_SPREAD = 0.3  # of the items on the floor, in sds of the noise
FLUKES = 0.1  # the prior share of results that come from a long tail, and could be anywhere in the range
CONFIRMED = 3  # runs of an item, after which its mean is not taken for one lucky result
OVERFIT = 4.0  # the log density that the model gains because its parameters were fitted to the same results
STEEP = 0.4  # the link's steepness from which effects are taken to multiply
_BLOCK = 1000  # points at a time


def estimates(model: Surrogate, points: Points, level: float, exact: bool = False) -> Matrix:
    """Means, lower and upper limits, in the user's units. Limits are infinite while all results are equal.

    If the outcome is `exact`, what the model takes for noise is its own lack of fit, and widens the limits.
    """
    misfit = model.posterior.link.noise(model.posterior.cavities.mean.max())[0] * exact
    blocks = [
        _figures(model, points[at : at + _BLOCK], (1 - level) / 2, misfit)
        for at in range(0, len(points), _BLOCK)
    ]
    means, *limits = model.to_user(np.hstack(blocks))
    if not model.scale.unit:
        return np.array([means, means - np.inf, means + np.inf])
    return np.array([means, np.minimum(*limits), np.maximum(*limits)])


def _figures(model: Surrogate, points: Points, tail: float, misfit: float) -> Matrix:
    views = model.views(points)
    means = model.merit(views)
    limits = np.array([_quantile(views, tail, 1), _quantile(views, tail, -1)])
    below, above = np.sqrt((limits - means) ** 2 + ndtri(tail) ** 2 * (_sheet_doubt(model) + misfit))
    # The items on the floor are not quite level, and the noise hides by how much.
    for link, (mean, variance) in views:
        if isinstance(link, Curve) and link.floored:
            flat = np.minimum(ndtr((link.knots[0] - mean) / np.sqrt(variance)) / tail, 1)
            below += FLOOR_SPREAD * np.sqrt(link.noises[0]) * flat / len(views)
    if model.probit:
        return np.array([means, means - below, means + above])
    results = model.posterior.results
    own = (points.ids[:, None] == results.points.ids) & (~results.earlier | results.earlier.all())
    for column, axis in enumerate(model.axes):
        if axis.kind == "context":
            own &= points.coordinates[:, column, None] == results.points.coordinates[:, column]
    low, high = _if_all_noise(model, tail)
    lower = np.minimum(means - below, _if_lucky(model, own, tail)).clip(max=low)
    return np.array([means, lower, np.maximum(means + above, _if_outstanding(model, own)).clip(min=high)])


def _sheet_doubt(model: Surrogate) -> float:
    """The `drift` seen, and what may be hidden: a late sheet's shift can pass for its leaders' merit."""
    sheets = len(model.posterior.own_sheets)
    shift = np.mean([posterior.kernel.shift for posterior in model.alternatives])
    return 0.0 if model.probit else model.drift + float(shift * (sheets - 1) / sheets**2)


def _quantile(views: Views, tail: float, side: int) -> Vector:
    """Of each point's outcome under the mixture, at the lower side (1) or the upper (-1), from a grid."""
    edges = np.minimum(tail * np.r_[0, np.geomspace(0.05, 1.01 * len(views), 48)], 1)
    weights, scores = np.diff(edges), ndtri(np.minimum((edges[1:] + edges[:-1]) / 2, 1 - 1e-9))
    values = side * outcomes_at(views, side * scores)
    order = np.argsort(values, axis=1)
    passed = (np.tile(weights, len(views))[order].cumsum(axis=1) < tail * len(views)).sum(axis=1)
    rows = np.arange(len(values))
    return np.asarray(side * values[rows, order[rows, passed]])


def _if_all_noise(model: Surrogate, tail: float) -> tuple[float, float]:
    """The overall mean's limits, unless the model predicts left-out results clearly better than it does."""
    posterior, results = model.posterior, model.posterior.results
    mean, runs = np.average(results.means, weights=results.counts), (1 + results.freedom).sum()
    variance = (results.squares.sum() + results.counts @ (results.means - mean) ** 2) / runs + 1e-300
    flat = (np.log(results.counts).sum() - runs * (1 + np.log(variance))) / 2
    if expit(flat + OVERFIT - posterior.tilt(posterior.link, posterior.slides).log_mass.sum()) < tail:
        return np.inf, -np.inf
    margin = -ndtri(tail) * np.sqrt(variance / results.counts.sum())
    return mean - model.offset - margin, mean - model.offset + margin


def _if_lucky(model: Surrogate, own: Mask, tail: float) -> Vector:
    """For an item with few runs, the lower limit from the other results, as far as its own may be a fluke.

    Without replicates a high result may be the item's own merit or a long tail of the noise.
    """
    posterior, results = model.posterior, model.posterior.results
    (mean, variance), slides = posterior.cavities, posterior.slides[results.sheets]
    log_density = posterior.tilt(posterior.link, posterior.slides).log_mass - np.log(2 * np.pi) / 2
    flukes = np.where(results.freedom > 0, 1.0, expit(np.log(FLUKES) - log_density))
    scores = ndtri(np.minimum(tail / (flukes + 1e-300), 1 - 1e-12))
    limits = posterior.link.outcome(mean - slides + scores * np.sqrt(variance))
    doubted = own & (own @ results.counts < CONFIRMED)[:, None] & (flukes > tail)
    return np.asarray(np.where(doubted, limits, np.inf).min(axis=1))


def _if_outstanding(model: Surrogate, own: Mask) -> Vector:
    """For a replicated item, an upper limit from its own mean, plus one standard error.

    Where effects multiply, the best items stand further above the rest than the model lets them.
    """
    posterior, results = model.posterior, model.posterior.results
    runs = np.maximum(own @ results.counts, 1)
    means = own @ (results.counts * (results.means - posterior.slides[results.sheets])) / runs
    noise = posterior.link.noise(posterior.cavities.mean.max())[0]
    return np.where((runs > 1) & (posterior.link.steepness > STEEP), means + np.sqrt(noise / runs), -np.inf)
