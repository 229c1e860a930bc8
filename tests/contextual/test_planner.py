import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.contextual import Product, equivalent_index, sampler_planner, whiten
from armwise.simulation.papers import simulator
from tests.contextual.populations import dense, observed, unit_norm
from tests.contextual.references import algorithm_1, mixture


def gaussian(n, rng):
    return rng.standard_normal((n, 4, 6)) * 0.8 ** np.arange(6)


def masked(n, rng):
    lacking = rng.random((n, 4)) < 0.4
    lacking[np.arange(n), rng.integers(4, size=n)] = False
    values = np.where(lacking[:, :, None], np.nan, gaussian(n, rng))
    return np.ma.masked_invalid(values)


@pytest.mark.parametrize("draw", [gaussian, masked, unit_norm, simulator.contexts])
@pytest.mark.parametrize(("size", "ridge"), [(150, 1.0), (40, 0.3)])
def test_matches_the_transcription(draw, size, ridge):
    rng = np.random.default_rng(0)
    offline, fresh = draw(150, rng), draw(8, rng)
    policy = sampler_planner(offline, size, ridge)
    assert 5 < len(policy.weights) < 150
    expected = mixture(algorithm_1(offline, size, ridge)[0], fresh)
    np.testing.assert_allclose(policy.probabilities(fresh), expected, atol=1e-12)


def test_starts_from_the_pilot_and_skips_its_index():
    rng = np.random.default_rng(1)
    offline, evaluation = unit_norm(200, rng, d=6), unit_norm(4000, rng, d=6)
    pilot = unit_norm(60, rng, d=6)[:, 0]
    skipped = round(2 * equivalent_index(pilot, offline, evaluation, size=100).paper)
    assert 20 < skipped < 120
    policy = sampler_planner(offline, 100, pilot=pilot, evaluation=evaluation)
    expected = mixture(algorithm_1(offline, 100, pilot=pilot, skipped=skipped)[0], evaluation[:8])
    np.testing.assert_allclose(policy.probabilities(evaluation[:8]), expected, atol=1e-12)


def test_a_pilot_that_outdoes_the_whole_run_still_gives_a_policy():
    rng = np.random.default_rng(2)
    evaluation = unit_norm(3000, rng, d=4)
    policy = sampler_planner(unit_norm(5, rng, d=4), 5, pilot=evaluation[:, 0], evaluation=evaluation)
    np.testing.assert_allclose(policy.probabilities(evaluation).sum(axis=1), 1)


def test_ties_are_shared_evenly():
    offline = np.tile(np.eye(3), (90, 1, 1))
    np.testing.assert_allclose(sampler_planner(offline, 90).probabilities(offline[:1]), 1 / 3)


def test_every_form_of_the_features_gives_the_same_policy():
    rng = np.random.default_rng(3)
    people = Product.per_arm(rng.standard_normal((120, 2)), 3, available=rng.random((120, 3)) < [2, 0.7, 0.7])
    blocks = whiten(people)(people)
    rows = np.stack([blocks.chosen(np.full(120, arm)) for arm in range(3)], axis=1)
    for structured, plain in (people, dense(people)), (blocks, rows):
        plain = np.ma.array(plain, mask=np.repeat(~people.available[:, :, None], 9, axis=2))
        expected = sampler_planner(plain, 100).probabilities(plain)
        np.testing.assert_allclose(sampler_planner(structured, 100).probabilities(people), expected)


GOOD = unit_norm(10, np.random.default_rng(0), d=3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"offline": GOOD[0]}, "offline must be shaped"),
        ({"offline": np.where(GOOD[2, 1, 0] == GOOD, np.nan, GOOD)}, "NaN or infinity at context 2, arm 1"),
        ({"offline": np.ma.array(GOOD, mask=True)}, "every arm masked"),
        ({"offline": [[[1.0]], [[1.0], [2.0]]]}, "array of numbers"),
        ({"size": 11}, "only 10 contexts"),
        ({"size": 0}, "size must be"),
        ({"ridge": 0}, "ridge must be"),
        ({"delta": 1.0}, "delta must be"),
        ({"pilot": np.ones((2, 4))}, "needs 3 columns"),
        ({"pilot": observed(GOOD, 0) * np.nan}, "pilot.* is NaN"),
        ({"evaluation": GOOD[:, :, :2]}, "evaluation has 10 contexts of 2 features"),
    ],
)
@pytest.mark.parametrize("function", [sampler_planner, equivalent_index])
def test_bad_arrays_are_named(function, changes, message):
    with pytest.raises(ArmwiseError, match=message):
        function(**{"offline": GOOD, "size": 5, "pilot": None, "evaluation": GOOD} | changes)


def test_a_policy_refuses_features_of_another_shape():
    policy = sampler_planner(GOOD, 5)
    with pytest.raises(ArmwiseError, match="4 arms"):
        policy.probabilities(GOOD[:, :4])
    with pytest.raises(ArmwiseError, match="2 columns"):
        policy.probabilities(GOOD[:, :, :2])
