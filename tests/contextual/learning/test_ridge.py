from dataclasses import replace

import numpy as np
import pytest

from armwise.contextual import Product, greedy_arms, ridge_estimate
from armwise.contextual.learning.ridge import ridge_rule
from armwise.contextual.learning.rows import Rows
from armwise.core.errors import ArmwiseError
from tests.contextual.learning.trials import crossing, trial


def test_the_estimate_is_least_squares_with_pseudo_rows():
    rng = np.random.default_rng(0)
    rows, outcomes = rng.standard_normal((6, 8)), rng.standard_normal(6)
    expected = np.linalg.lstsq(np.vstack([rows, 2 * np.eye(8)]), np.append(outcomes, np.zeros(8)))[0]
    assert ridge_estimate(rows, outcomes, ridge=4.0) == pytest.approx(expected)


def test_the_greedy_rule_skips_masked_arms():
    features = np.ma.array([[[3.0], [-1.0], [-2.0]]] * 2)
    features[1, 0] = np.ma.masked
    assert greedy_arms(features, [1.0]).tolist() == [0, 1]


def test_bad_arrays_are_named():
    with pytest.raises(ArmwiseError, match=r"outcomes\[1\] is NaN"):
        ridge_estimate(np.eye(2), [1, np.nan])
    with pytest.raises(ArmwiseError, match="ridge must be"):
        ridge_estimate(np.eye(2), [1, 1], ridge=0)


def test_the_rule_is_the_papers_on_whitened_features_whatever_the_units():
    x, held = trial(np.random.default_rng(0), crossing, people=30)
    every = np.stack([held.features.chosen(np.full(30, arm)) for arm in range(3)], axis=1)
    flat = every.reshape(90, -1)
    every = every @ np.linalg.inv(np.linalg.cholesky(flat.T @ flat / 90)).T
    given = every[np.arange(30), held.arms]
    theta = ridge_estimate(given - given.mean(axis=0), held.outcomes - held.outcomes.mean())

    rescaled = replace(held, features=Product.per_arm(x * [1e4, 1, 1e-4] + [0, 50, 0], 3))
    scores = ridge_rule(Rows.of(rescaled)).scores(rescaled.features)

    assert np.diff(scores) == pytest.approx(np.diff(every @ theta), abs=1e-6)
