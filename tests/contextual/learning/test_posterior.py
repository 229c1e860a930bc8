from dataclasses import replace

import numpy as np
import pytest

from armwise.contextual import Held, Product, posterior
from armwise.core.errors import ArmwiseError
from tests.contextual.learning.trials import crossing, trial


def test_with_much_data_the_posterior_is_that_of_least_squares():
    x, held = trial(
        np.random.default_rng(0), lambda x: x @ np.cos(np.arange(9).reshape(3, 3) ** 2) + [5, 6, 7], 3000
    )
    held = replace(held, features=Product.per_arm(10 * x + 40, 3))
    design = held.features.chosen(held.arms)
    covariance = np.linalg.inv(design.T @ design)
    errors = np.sqrt(covariance.diagonal())

    belief = posterior(held)

    assert np.abs((belief.mean - covariance @ design.T @ held.outcomes) / errors).max() < 0.5
    assert np.sqrt(belief.covariance.diagonal()) == pytest.approx(errors, rel=0.06)
    assert belief.noise_sd == pytest.approx(1, abs=4 / np.sqrt(6000))


def test_draws_have_the_stated_mean_and_covariance():
    rng = np.random.default_rng(0)
    belief = posterior(trial(rng, lambda x: crossing(x) / 3, people=200)[1])
    draws = belief.draw(rng, 8000)
    errors = np.sqrt(belief.covariance.diagonal())
    assert np.abs((draws.mean(axis=1) - belief.mean) / errors).max() < 4 / np.sqrt(8000)
    assert np.abs((np.cov(draws) - belief.covariance) / np.outer(errors, errors)).max() < 0.1


def test_refitting_the_same_data_gives_nearly_the_same_differences():
    _, held = trial(np.random.default_rng(0), crossing)
    belief, design = posterior(held), held.features.chosen(held.arms)
    scores = design.T @ np.column_stack([held.outcomes, 100 - held.outcomes])

    same, negated = np.moveaxis(held.features.means(belief.refit(design.T @ design, scores)), 2, 0)

    assert np.diff(same).std() > 0.4
    assert (np.diff(same) - np.diff(held.features.means(belief.mean))).std() < 0.03
    assert np.diff(negated) == pytest.approx(-np.diff(same), abs=1e-6)


def test_without_outcomes_it_is_the_prior_and_needs_the_noise():
    rng = np.random.default_rng(0)
    pool = trial(rng)[1].features
    nobody = Held(pool.take(slice(0)), np.zeros(0, dtype=int))
    with pytest.raises(ArmwiseError, match="Give sd"):
        posterior(nobody, pool=pool)

    belief = posterior(nobody, pool=pool, sd=20.0)

    differences = np.diff(pool.means(belief.draw(rng, 400)), axis=1)
    assert belief.noise_sd == pytest.approx(20)
    assert not belief.mean.any()
    assert 2 < np.median(np.abs(differences)) < 20
