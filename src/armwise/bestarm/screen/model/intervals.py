"""Estimates with intervals: the posterior's quantiles, allowing for the model's errors that matter."""

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax

from armwise.bestarm.screen.model.links import Curve
from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.model.surrogate import Surrogate, Views, outcomes_at
from armwise.core.arrays import Mask, Matrix, Vector

FLOOR_SPREAD = 0.3  # of the items on the floor, in sds of the noise
FLUKES = 0.1  # the prior share of results that come from a long tail, and could be anywhere in the range
CONFIRMED = 3  # runs of an item, after which its mean is not taken for one lucky result
OVERFIT = 4.0  # the log density that the model gains because its parameters were fitted to the same results
STEEP = 0.4  # the link's steepness from which effects are taken to multiply
SHIFT_SCALE = 3.0  # the prior median of the sd of sheets' shifts, in standard errors of one result
_SIZES = np.geomspace(1e-6, 10, 240)  # of that sd, and of the margin that it leads to
_BLOCK = 1000  # points at a time


def estimates(model: Surrogate, points: Points, level: float, exact: bool = False) -> Matrix:
    """Means, lower and upper limits, in the user's units. Limits are infinite while all results are equal.

    If the outcome is `exact`, what the model takes for noise is its own lack of fit, and widens the limits.
    """
    tail, posterior = (1 - level) / 2, model.posterior
    misfit = posterior.link.noise(posterior.cavities.mean.max())[0] * exact
    margin = np.sqrt(_sheet_margin(model, tail) ** 2 + ndtri(tail) ** 2 * misfit)
    blocks = [_figures(model, points[at : at + _BLOCK], tail, margin) for at in range(0, len(points), _BLOCK)]
    means, lower, upper = np.hstack(blocks)
    low, high = _if_all_noise(model, tail)
    means, *limits = model.to_user(np.array([means, lower.clip(max=low), upper.clip(min=high)]))
    if not model.scale.unit:
        return np.array([means, means - np.inf, means + np.inf])
    return np.array([means, np.minimum(*limits), np.maximum(*limits)])


def _figures(model: Surrogate, points: Points, tail: float, margin: float) -> Matrix:
    """On the model's scale. The `margin` is for errors that are independent of the posterior's."""
    views, own = model.views(points), _own_results(model, points)
    means, unconfirmed = model.merit(views), own @ model.posterior.results.counts < CONFIRMED
    limits = np.array([_quantile(views, tail, 1), _quantile(views, tail, -1)])
    if not model.probit:
        # A ceiling is there to doubt a lucky pick. It must not rule out a high item that was hardly run.
        uncapped = outcomes_at(model.views(points, averaged=False), -ndtri([tail]))[:, 0]
        np.maximum(limits[1], uncapped, out=limits[1], where=unconfirmed)
    below, above = np.hypot(limits - means, margin)
    if model.probit:
        return np.array([means, means - below, means + above])
    # The items on the floor are not quite level, and the noise hides by how much.
    for link, (mean, variance) in views:
        if isinstance(link, Curve) and link.floored:
            flat = np.minimum(ndtr((link.knots[0] - mean) / np.sqrt(variance)) / tail, 1)
            below += FLOOR_SPREAD * np.sqrt(link.noises[0]) * flat / len(views)
    lower = np.minimum(means - below, _if_lucky(model, own & unconfirmed[:, None], tail))
    return np.array([means, lower, np.maximum(means + above, _if_outstanding(model, own))])


def _own_results(model: Surrogate, points: Points) -> Mask:
    """(points, results): those of each point in this search, or the earlier ones while it has none."""
    results = model.posterior.results
    own = (points.ids[:, None] == results.points.ids) & (~results.earlier | results.earlier.all())
    for column, axis in enumerate(model.axes):
        if axis.kind == "context":
            own &= points.coordinates[:, column, None] == results.points.coordinates[:, column]
    return np.asarray(own)


def _sheet_margin(model: Surrogate, tail: float) -> float:
    """How far the mean of this search's sheets may lie from that of all sheets, on one side.

    No result shows that distance. Its sd is the shifts' over the root of their number, and a few sheets leave
    that in much doubt, so it is integrated out, as in Student's t. The fitted sd is too often near zero.
    """
    posterior, sheets = model.posterior, len(model.posterior.own_sheets)
    if model.probit or sheets == 1:
        return float(-ndtri(tail) * np.sqrt(model.drift))
    shifts, errors = posterior.sheet_contrasts()
    variances = errors + _SIZES[:, None] ** 2
    noise = posterior.link.noise(np.median(posterior.cavities.mean))[0] / np.median(posterior.results.counts)
    log_prior = np.log(_SIZES / (SHIFT_SCALE**2 * noise + _SIZES**2))  # half-Cauchy, on a log grid
    weights = softmax(log_prior - (np.log(variances) + shifts**2 / variances).sum(axis=1) / 2)
    beyond = ndtr(-np.sqrt(sheets) * _SIZES[:, None] / _SIZES) @ weights
    return float(np.interp(-tail, -beyond, _SIZES))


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
    if model.probit or expit(flat + OVERFIT - posterior.log_masses.sum()) < tail:
        return np.inf, -np.inf
    margin = -ndtri(tail) * np.sqrt(variance / results.counts.sum())
    return mean - model.offset - margin, mean - model.offset + margin


def _if_lucky(model: Surrogate, own: Mask, tail: float) -> Vector:
    """For an item with few runs, the lower limit from the other results, as far as its own may be a fluke.

    Without replicates a high result may be the item's own merit or a long tail of the noise.
    """
    posterior, results = model.posterior, model.posterior.results
    (mean, variance), slides = posterior.cavities, posterior.slides[results.sheets]
    log_density = posterior.log_masses - np.log(2 * np.pi) / 2
    flukes = np.where(results.freedom > 0, 1.0, expit(np.log(FLUKES) - log_density))
    scores = ndtri(np.minimum(tail / (flukes + 1e-300), 1 - 1e-12))
    limits = posterior.link.outcome(mean - slides + scores * np.sqrt(variance))
    return np.asarray(np.where(own & (flukes > tail), limits, np.inf).min(axis=1))


def _if_outstanding(model: Surrogate, own: Mask) -> Vector:
    """For a replicated item, an upper limit from its own mean, plus one standard error.

    Where effects multiply, the best items stand further above the rest than the model lets them.
    """
    posterior, results = model.posterior, model.posterior.results
    runs = np.maximum(own @ results.counts, 1)
    means = own @ (results.counts * (results.means - posterior.slides[results.sheets])) / runs
    noise = posterior.link.noise(posterior.cavities.mean.max())[0]
    return np.where((runs > 1) & (posterior.link.steepness > STEEP), means + np.sqrt(noise / runs), -np.inf)
