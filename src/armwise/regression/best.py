"""The setting with the best prediction, and an interval that allows for its having been picked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, stdtrit

from armwise.core.arrays import Matrix, Vector
from armwise.optimal.algebra import dots
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.ranges import climb
from armwise.optimal.ties import ROUNDING
from armwise.regression.mixtures import Mixture
from armwise.regression.model import CONFIDENCE, Model
from armwise.space import Constraint, Factor, Rules, Space
from armwise.space.rounding import round_within

STARTS, CLIMBED = 1000, 24
STEPS = (None, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003)
DRAWS = 4000  # Of the estimates' errors, for the interval.
FOLLOWED = (200, 800)  # The fewest and most draws that are followed uphill from the sample.
FOLLOWED_CELLS = 1e6  # Between those, the draws times the square of the coefficients.


class Best(NamedTuple):
    point: Vector
    mean: float
    lower: float
    upper: float


def region_of(factors: Sequence[Factor], mixtures: Sequence[Mixture], rules: Rules) -> Space:
    places = range(len(factors))
    sums = (
        Constraint(
            tuple(float(at in parts) for at in places),
            "=",
            total,
            " + ".join(factors[at].name for at in parts) + f" = {total:g}",
        )
        for parts, total in mixtures
    )
    return Space.of_factors(factors, replace(rules, required=(*sums, *rules.required)))


def best_setting(space: Space, model: Model, sign: float) -> Best | None:
    """Climb from the best of the runs and of a sample. None if no setting that one may run is predicted."""
    rng = np.random.default_rng(0)
    runs, legal = round_within(space.factors, space.rules, np.unique(model.runs.points, axis=0))
    points = np.vstack([runs[legal], space.sample(STARTS, rng, edges=0.5)])
    values = sign * model.means(points)
    if np.isnan(values).all():
        return None
    floor = np.nanmin(values) - 2 * np.nanmax(np.abs(values)) - np.finfo(float).tiny

    def height(own: Matrix) -> Vector:
        return np.asarray(np.nan_to_num(sign * model.means(own), nan=floor))

    starts = points[np.argsort(-height(points), kind="stable")[:CLIMBED]]
    region = Lines(space, model.terms.polynomial, points, inside=True)
    tops, legal = round_within(
        space.factors, space.rules, climb(region, height, starts, rng, STEPS, 4 * len(space.factors))
    )
    points = np.vstack([points, tops[legal]])
    values = height(points)
    # Of equals, a setting that was run comes first.
    best = points[(values >= values.max() - 10 * ROUNDING * abs(floor)).argmax()]
    mean = float(model.means(best[None])[0])
    worse, better = _margins(model, region, np.vstack([best, points]), sign, rng)
    lower, upper = (mean - worse, mean + better) if sign > 0 else (mean - better, mean + worse)
    return Best(best, mean, lower, upper)


def _margins(
    model: Model, region: Lines, points: Matrix, sign: float, rng: np.random.Generator
) -> tuple[float, float]:
    """How much worse, and how much better, the mean at the first point may be than its prediction.

    Any *contender* might have been picked: a setting that Scheffé's test cannot show to be worse. So the
    worse end is that of a band which holds at all contenders at once. The better end is the best of their
    ordinary ends, since the true best setting is no worse than this one, and was not picked by the data.
    """
    width, tail, top = len(model.kept), (1 + CONFIDENCE) / 2, model.rows(points[:1])
    (error,), (df,) = model.regression.errors(top)
    if not error > 0:
        return error, error
    # The symmetric root does not depend on how ties between eigenvalues fall.
    values, vectors = np.linalg.eigh(model.regression.covariance[:width, :width])
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    coefficients, contrasts = sign * model.regression.coefficients[:width], max(width - 1, 1)
    critical = contrasts * fdtri(contrasts, df, CONFIDENCE)

    def directions(own: Matrix) -> Matrix:
        """Unit rows whose products are the contenders' correlations. The other rows are NaN."""
        rows = model.rows(own)
        loadings, gaps = rows @ root, (top - rows) @ coefficients
        apart = loadings - top @ root
        ruled_out = np.square(np.maximum(gaps, 0)) > critical * dots(apart, apart)
        lengths = np.sqrt(dots(loadings, loadings))
        return np.asarray(loadings / np.where(ruled_out | (lengths == 0), np.nan, lengths)[:, None])

    points = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
    points = np.vstack([points[:1], points[1:][~np.isnan(directions(points[1:])[:, 0])]])
    means, lower, upper = model.predictions(points)
    better = np.nanmax(sign * ((upper if sign > 0 else lower) - means[0]))

    draws = rng.standard_normal((DRAWS, width)) / np.sqrt(rng.chisquare(df, (DRAWS, 1)) / df)
    sampled = np.r_[0, 1 + rng.permutation(len(points) - 1)[:STARTS]]
    errors = draws @ np.nan_to_num(directions(points[sampled])).T
    largest = errors.max(axis=1)
    # With many factors no sample comes near the corner where a draw errs most.
    worst = np.argsort(-largest)[: int(np.clip(FOLLOWED_CELLS / width**2, *FOLLOWED))]

    def height(own: Matrix) -> Vector:
        rows = directions(own).reshape(len(worst), -1, width)
        return np.asarray(np.nan_to_num(rows @ draws[worst, :, None]).ravel())

    starts = points[sampled[errors[worst].argmax(axis=1)]]
    largest[worst] = np.fmax(
        largest[worst], height(climb(region, height, starts, rng, moves=points.shape[1]))
    )
    # As a ratio, the draws' own error mostly cancels, and a lone contender has its ordinary interval.
    widening = np.quantile(largest, tail) / np.quantile(errors[:, 0], tail)
    return float(error * stdtrit(df, tail) * widening), float(better)
