"""Use the outcomes in hand: uncertainty matters where the best arm is still an open question."""

from dataclasses import replace

import numpy as np

from armwise.contextual.features import Product
from armwise.contextual.learning import Posterior
from armwise.contextual.planning.goal import Goal
from armwise.contextual.planning.setting import Setting
from armwise.core.arrays import Matrix, Vector

# The weight left to a question that looks settled, in case the model is wrong.
DOUBT = 0.02


def study_goal(setting: Setting, size: float, posterior: Posterior | None, focus: bool = False) -> Goal:
    """ū or, given a posterior, uncertainty about differences between arms, weighted by person.

    With `focus` the weights are by person and arm, so an arm that is clearly behind gets fewer people.
    """
    goal, targets = Goal.uncertainty(setting.pool, setting.shifted, size), setting.pool
    if posterior is None or not isinstance(setting.people, Product):
        return goal
    # Arms with coefficients of their own need no centring: a difference's variance is the sum of theirs.
    if isinstance(targets, Product):
        targets = replace(targets, loadings=targets.loadings - targets.loadings.mean(axis=0))
    weights = openness(setting.people, posterior.mean, posterior.covariance)
    weights = weights if focus else weights.max(axis=1, keepdims=True)
    return replace(goal, targets=targets, weights=np.asfortranarray(np.sqrt(weights + DOUBT) * goal.weights))


def openness(people: Product, mean: Vector, covariance: Matrix) -> Matrix:
    """(people, arms): exp(−z²/2) for an arm z sds behind the person's best, which takes its rival's."""
    means = np.where(people.available, people.means(mean), -np.inf)
    best, everyone = means.argmax(axis=1), np.arange(len(people))
    arms, width, dimension = people.loadings.shape
    loadings = people.loadings.reshape(-1, dimension)
    blocks = (loadings @ covariance @ loadings.T).reshape(arms, width, arms, width).transpose(0, 2, 1, 3)
    own, variances = blocks[np.arange(arms), np.arange(arms)], np.empty_like(means)
    for arm in np.unique(best):
        variances[best == arm] = people.take(best == arm).scores(own + own[arm] - 2 * blocks[arm])
    gaps = means[everyone, best][:, None] - means
    weights: Vector = np.exp(-(gaps**2) / np.maximum(2 * variances, 1e-200)) * (variances > 0)
    weights[everyone, best] = 0.0
    weights[everyone, best] = weights.max(axis=1)
    return weights
