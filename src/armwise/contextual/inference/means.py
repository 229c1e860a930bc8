"""Each arm's mean outcome had everyone received it: a regression's predictions, averaged over the people."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.inference.groups import ranks, sums_by
from armwise.contextual.inference.least_squares import LeastSquares
from armwise.contextual.inference.regression import Adjustment, Fitted, regressions
from armwise.contextual.inference.sample import Sample
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# The fewest people, or clusters, from which an arm's mean and its spread can be told.
LEAST_UNITS = 2
# This many blocks with at most two units an arm are matched sets, such as twins, which are sampled whole.
LEAST_SETS = 5


@dataclass(frozen=True, eq=False)
class ArmMeans:
    """The `values` of the `arms` that could be fitted, and what their intervals need.

    `scores` (units, arms) are the independent errors through the outcomes; `covariance` also counts the error
    from having drawn these people and not others. `people` is each arm's effective number under the rows'
    `weights`. `unknown` (2, arms) is how much lower and higher a mean could be, for those with no chance of
    it.
    """

    arms: Indices
    values: Vector
    covariance: Matrix
    scores: Matrix
    weights: Vector
    people: Vector
    unknown: Matrix
    adjustment: Adjustment
    squares: LeastSquares
    influence: Matrix
    noise: Vector
    clusters: Indices | None
    matched: bool

    def freedom(self, gradient: Vector) -> float:
        return self.squares.freedom(self.influence @ gradient * self.noise, self.clusters)


def arm_means(sample: Sample, open_to_all: Mask) -> ArmMeans | None:
    """Of the arms that all these people were eligible for. None if no arm has enough outcomes."""
    rows = sample.rows
    fitted = open_to_all & (sample.units_by_arm() >= LEAST_UNITS)
    if not fitted.any():
        return None
    chosen, arms = np.flatnonzero(fitted), np.maximum(np.cumsum(fitted) - 1, 0)[rows.arms]
    weights = sample.weights * rows.received(sample.inverse) * fitted[rows.arms]
    # Weights average 1 on each arm, so where everyone had the same chances this is ordinary least squares.
    totals = np.bincount(arms, weights)
    weights *= (np.bincount(arms, weights > 0) / totals)[arms]
    shares = sample.weights / sample.weights.sum()
    for model in regressions(sample, arms, len(chosen), weights):
        fit = model.fit(rows.outcomes)
        influence = fit.influence(shares)
        if fit.squares.residual_freedom > 0 and not np.isnan(influence[0][0]).any():
            return _standardised(sample, chosen, fit, shares, *influence)
    return None


def _standardised(
    sample: Sample, chosen: Indices, fit: Fitted, shares: Vector, by_slopes: Matrix, by_levels: Matrix
) -> ArmMeans:
    rows, model = sample.rows, fit.model
    values, blocks = shares @ fit.predicted, len(fit.intercepts)
    clusters = None if rows.clusters is None else ranks(rows.clusters)
    units = len(rows) if clusters is None else int(clusters.max()) + 1
    matched = LEAST_SETS <= blocks < units <= 2 * len(chosen) * blocks
    # The spread between matched sets already holds the noise in their levels.
    influence = fit.squares.corrected(by_slopes if matched else by_slopes + by_levels, clusters)
    people = np.bincount(model.arms, model.weights) ** 2 / np.bincount(model.arms, model.weights**2)
    residuals = fit.residuals(rows.outcomes) * _unlucky(sample, chosen, people)[model.arms]
    scores, drawn = influence * residuals[:, None], shares[:, None] * (fit.predicted - values)
    if clusters is not None:
        scores = sums_by(clusters, scores, units)
    if (sampled := model.blocks if matched else clusters) is not None:
        drawn = sums_by(sampled, drawn, int(sampled.max()) + 1)
    covariance = scores.T @ scores + drawn.T @ drawn * len(drawn) / max(len(drawn) - 1, 1)
    unseen, (lowest, highest) = shares[:, None] * (sample.inverse[:, chosen] == 0), sample.extremes
    guessed = (unseen * fit.predicted.clip(lowest, highest)).sum(axis=0)
    unknown = np.array([guessed - lowest * unseen.sum(axis=0), highest * unseen.sum(axis=0) - guessed])
    found = ArmMeans(
        chosen,
        values,
        covariance,
        scores,
        model.weights,
        people,
        unknown,
        model.adjustment,
        fit.squares,
        influence,
        _noise(fit, residuals, sample.outcome.binary or clusters is not None),
        clusters,
        matched,
    )
    return _as_rates(found, model.arms, model.weights, rows.outcomes) if sample.outcome.binary else found


def _noise(fit: Fitted, residuals: Vector, even: bool) -> Vector:
    """Each whitened row's relative sd, for the degrees of freedom. Unless `even`, it is its arm's."""
    model = fit.model
    # Rows are whitened by weights that say nothing of their noise, so those are put back.
    scale: Vector = np.ones(len(residuals)) if model.adjustment.logistic else fit.squares.roots
    if even:
        return scale
    freedom = np.bincount(model.arms, model.weights * (1 - fit.squares.leverage))
    sds: Vector = np.sqrt(np.bincount(model.arms, residuals**2) / np.maximum(freedom, 1e-9))
    return scale * (sds / (sds.max() or 1.0))[model.arms]


def _unlucky(sample: Sample, chosen: Indices, people: Vector) -> Vector:
    """A factor for each arm's residuals, above 1 if large weights that its chances imply did not come up."""
    inverse, weights = sample.inverse[:, chosen], sample.weights
    chances = np.divide(1, inverse, out=np.zeros(inverse.shape), where=inverse > 0)
    expected = (weights**2 @ inverse) * chances.sum(axis=0) / (weights @ (inverse > 0)) ** 2
    counts = np.bincount(sample.rows.arms, sample.rows.received(sample.inverse) > 0, chosen[-1] + 1)[chosen]
    factors: Vector = np.sqrt(np.maximum(expected * people / counts, 1.0))
    return factors


def _as_rates(means: ArmMeans, arms: Indices, weights: Vector, outcomes: Vector) -> ArmMeans:
    """A rate stays a rate, and an arm with no events has none."""
    plain = np.bincount(arms, weights * outcomes) / np.bincount(arms, weights)
    inside = (np.minimum(plain, means.values) > 0) & (np.maximum(plain, means.values) < 1)
    return replace(means, values=np.where(inside, means.values, plain))
