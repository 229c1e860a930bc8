"""Kinds of features, as (people, arms, d) arrays, and pilots drawn from them."""

import numpy as np

from armwise.contextual import Held, Product, Setting


def dense(features):
    return np.einsum("np,apd->nad", features.values, features.loadings)


def unit_norm(n, rng, arms=5, d=20, decay=1.0):
    features = rng.standard_normal((n, arms, d)) * decay ** np.arange(d)
    return features / np.linalg.norm(features, axis=2, keepdims=True)


def covariates(n, rng, count=3):
    """A number, a yes/no that is rarely yes, a skewed number, and then more numbers."""
    values = rng.standard_normal((n, count))
    values[:, 1:2] = values[:, 1:2] > 1
    values[:, 2:3] = np.exp(values[:, 2:3] / 2)
    return values


def trial(n, rng, arms=4, count=3):
    return dense(Product.per_arm(covariates(n, rng, count), arms))


def dose_model(values, doses=7):
    """Each covariate shifts the outcome and its slope in the dose."""
    people, dose = np.column_stack([np.ones(len(values)), values]), np.linspace(-1, 1, doses)[:, None]
    columns = np.arange(people.shape[1])
    return Product.of(people, np.tile(columns, 2), np.repeat(dose ** [0, 1], len(columns), axis=1))


def doses(n, rng, count=3):
    return dense(dose_model(covariates(n, rng, count)))


def observed(features, arms):
    return features[np.arange(len(features)), arms]


def study(rng, arms, count=2, kinds=3, pool=1000, effects=None):
    """A setting whose pilot got `arms`. `effects` maps covariates and arms to mean outcomes."""
    arms, values = np.asarray(arms, dtype=int), rng.standard_normal((len(arms), count))
    outcomes = rng.standard_normal(len(arms)) + (0 if effects is None else effects(values, arms))
    held = Held(Product.per_arm(values, kinds), arms, outcomes=outcomes)
    return Setting.of(held, Product.per_arm(rng.standard_normal((pool, count)), kinds) if pool else None)
