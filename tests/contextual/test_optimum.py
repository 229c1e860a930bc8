from functools import partial

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.contextual import optimal_policy, sampler_planner
from armwise.simulation.papers import simulator
from tests.contextual.populations import doses, trial, unit_norm
from tests.contextual.references import conic_optimum, expected_information, uncertainty


def left(features, probabilities, size, pilot=None):
    return uncertainty(features, expected_information(features, probabilities, size, pilot))


@pytest.mark.parametrize("draw", [partial(trial, count=1), partial(doses, count=1), partial(unit_norm, d=5)])
@pytest.mark.parametrize(
    ("copies", "floor", "places"), [(1, 0.0, np.inf), (100, 0.05, np.inf), (100, 0.0, 40)]
)
def test_reaches_the_conic_optimum_after_a_lopsided_pilot(draw, copies, floor, places):
    kinds = draw(5, np.random.default_rng(0))
    pilot, capacity = np.tile(kinds[:, 0], (40, 1)), np.r_[np.full(kinds.shape[1] - 1, np.inf), places]
    policy = optimal_policy(np.tile(kinds, (copies, 1, 1)), 300, pilot=pilot, floor=floor, capacity=capacity)
    chances, best = policy.probabilities(kinds), conic_optimum(kinds, 300, pilot, floor, capacity)
    assert chances.min() >= floor
    assert 300 * chances[:, -1].mean() <= places + 1e-6
    assert 0.9999 <= left(kinds, chances, 300, pilot) / best <= 1.01
    assert not policy.is_equal


@pytest.mark.parametrize("draw", [trial, doses, unit_norm, simulator.contexts])
@pytest.mark.parametrize("rows", [0, 100])
def test_no_worse_than_equal_or_the_planner_on_fresh_people(draw, rows):
    rng = np.random.default_rng(1)
    pool, fresh, pilot = draw(600, rng), draw(3000, rng), draw(rows, rng)[:, 0]
    others = (
        np.full(fresh.shape[:2], 1 / fresh.shape[1]),
        sampler_planner(pool, 200, pilot=pilot).probabilities(fresh),
    )
    ours = left(fresh, optimal_policy(pool, 200, pilot=pilot).probabilities(fresh), 200, pilot)
    assert ours <= 1.01 * min(left(fresh, chances, 200, pilot) for chances in others)


def test_does_not_chase_the_accidents_of_a_small_pool():
    """Nothing beats equal randomisation here, though the optimum for each pool is some 3% worse."""
    rng = np.random.default_rng(2)
    fresh = unit_norm(4000, rng)
    equal = left(fresh, np.full((4000, 5), 0.2), 200)
    ratios = [
        left(fresh, optimal_policy(unit_norm(100, rng), 200).probabilities(fresh), 200) / equal
        for _ in range(6)
    ]
    assert max(ratios) < 1.01


def test_says_when_equal_randomisation_will_do():
    pool = trial(300, np.random.default_rng(3))
    policy = optimal_policy(pool, 100, floor=0.05)
    assert policy.is_equal
    np.testing.assert_allclose(policy.probabilities(pool), 0.25)


def test_makes_up_for_a_lopsided_pilot_in_plain_arms():
    pool, pilot = np.eye(4)[None], np.tile(np.eye(4)[0], (200, 1))
    chances = optimal_policy(pool, 1000, pilot=pilot).probabilities(pool)
    np.testing.assert_allclose(chances[0], [0.1, 0.3, 0.3, 0.3], atol=0.003)


def test_masked_arms_get_nothing_and_the_others_their_floor():
    rng = np.random.default_rng(4)
    lacking = rng.random((300, 10)) < np.r_[0, np.full(9, 0.5)]
    pool = np.ma.array(simulator.contexts(300, rng), mask=np.repeat(lacking[:, :, None], 20, axis=2))
    chances = optimal_policy(pool, 100, floor=0.03).probabilities(pool)
    assert not chances[lacking].any()
    assert chances[~lacking].min() == pytest.approx(0.03)
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("pool", [np.zeros((50, 3, 2)), np.ones((50, 1, 2)), np.ones((50, 3, 2))])
def test_nothing_to_choose_between(pool):
    assert optimal_policy(pool, 10).is_equal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"floor": 0.3}, "largest possible floor is 0.25"),
        ({"floor": np.nan}, "floor must be a finite number"),
        ({"floor": "0.1"}, "floor must be a finite number"),
        ({"capacity": [20, 20, 20, 20]}, "80 places in all"),
        ({"capacity": [5, 99, 99, 99], "floor": 0.1}, 'arm "0" about 10 of 100'),
        ({"capacity": [1, 2]}, "capacity must be 4 numbers"),
    ],
)
def test_impossible_limits_are_refused(options, message):
    with pytest.raises(ArmwiseError, match=message):
        optimal_policy(np.eye(4)[None], 100, **options)
