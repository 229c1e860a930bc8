"""Small simulated trials for the tests of learning."""

import numpy as np

from armwise.contextual import Held, Product
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.shrinkage import shrink


def tied(x):
    return np.tile(x[:, :1], 3)


def crossing(x):
    return tied(x) + np.outer(x[:, 1], [0.6, 0, -0.6])


def trial(rng, means=tied, people=400, covariates=3, chances=None, noise=1.0):
    """The people's covariates, and a trial of them with the default model."""
    x = rng.standard_normal((people, covariates))
    truth = means(x)
    shares = np.full(truth.shape, 1 / truth.shape[1]) if chances is None else chances(x)
    arms = (shares.cumsum(axis=1)[:, :-1] < rng.random((people, 1))).sum(axis=1)
    outcomes = truth[np.arange(people), arms] + noise * rng.standard_normal(people)
    return x, Held(Product.per_arm(x, truth.shape[1]), arms, outcomes=outcomes)


def shrinkage_rule(held, covariates=None):
    rows = Rows.of(held, covariates)
    return shrink(rows).rule(rows)


def regret(rule, means, covariates=3):
    x = np.random.default_rng(1).standard_normal((1000, covariates))
    truth = means(x)
    chosen = rule.recommend(Product.per_arm(x, truth.shape[1]))
    return np.mean(truth.max(axis=1) - truth[np.arange(len(x)), chosen])


def width(estimate):
    return estimate.high - estimate.low


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
