import numpy as np
import pytest

from armwise.contextual import Held, Product, Setting, as_features, whiten
from armwise.contextual.features import PerArm, equal_shares
from armwise.contextual.planning.setting import SHIFT
from tests.contextual.populations import dense, dose_model

RNG = np.random.default_rng(0)
VALUES = RNG.standard_normal((2100, 2))
PER_ARM, DOSES = Product.per_arm(VALUES, 3), dose_model(VALUES, doses=3)


def rows_of(features):
    return np.stack([features.chosen(np.full(len(features), arm)) for arm in range(features.arms)], axis=1)


def as_matrix(blocks):
    if blocks.ndim == 2:
        return blocks
    return np.einsum("ab,aij->aibj", np.eye(len(blocks)), blocks).reshape(-1, len(blocks) * blocks.shape[1])


@pytest.mark.parametrize("features", [DOSES, whiten(PER_ARM)(PER_ARM), as_features(dense(DOSES), "features")])
def test_operations_agree_with_the_full_tensor(features):
    rng, phi = np.random.default_rng(1), rows_of(features)
    weights, theta = rng.random(phi.shape[:2]), rng.standard_normal((features.dimension, 2))
    moment = features.moment(weights)
    np.testing.assert_allclose(as_matrix(moment), np.einsum("na,nai,naj->ij", weights, phi, phi), atol=1e-9)
    np.testing.assert_allclose(features.quadratic(moment), ((phi @ as_matrix(moment)) * phi).sum(axis=2))
    np.testing.assert_allclose(features.total(weights), np.einsum("na,nai->i", weights, phi))
    np.testing.assert_allclose(features.means(theta), phi @ theta)


@pytest.mark.parametrize("values", [VALUES, np.c_[2000 + VALUES, 12 * VALUES, np.ones(2100)]])
def test_whitening_drops_what_repeats(values):
    for features, blocks in (Product.per_arm(values, 3), 3), (dose_model(values), 2):
        white = whiten(features)(features)
        assert isinstance(white, PerArm) == (blocks == 3)
        moment = white.moment(equal_shares(white.available) / len(white))
        np.testing.assert_allclose(as_matrix(moment), np.eye(3 * blocks), atol=1e-8)


def test_whitening_keeps_a_direction_that_only_the_pilot_has():
    pool = Product.per_arm(np.c_[VALUES[:, 0], np.zeros(2100)], 3)
    assert (whiten(pool)(pool).dimension, whiten(pool, PER_ARM)(pool).dimension) == (6, 9)


@pytest.mark.parametrize("features", [PER_ARM, DOSES])
def test_shifts_are_nuisance_intercepts(features):
    rng, people = np.random.default_rng(2), features.take(slice(60))
    held = Held(people, rng.integers(3, size=60), waves=np.arange(60) // 40)
    setting = Setting.of(held, features)
    rows, d = (
        np.c_[setting.whitening(people).chosen(held.arms), np.eye(2)[held.waves]],
        setting.pool.dimension,
    )
    covariance = np.linalg.inv(rows.T @ rows + np.diag(np.r_[np.ones(d), SHIFT, SHIFT]))[:d, :d]
    phi, moment = rows_of(setting.pool), setting.pool.moment(rng.random((2100, 3)))
    np.testing.assert_allclose(
        setting.shifted.variances(setting.pool), ((phi @ covariance) * phi).sum(axis=2)
    )
    sandwich = covariance @ as_matrix(moment) @ covariance
    found = setting.pool.quadratic(setting.shifted.sandwich(moment))
    np.testing.assert_allclose(found, ((phi @ sandwich) * phi).sum(axis=2))
    errors = setting.shifted.errors(np.eye(d + 2))
    np.testing.assert_allclose(errors @ errors.T, covariance, atol=1e-12)
