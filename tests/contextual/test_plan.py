import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.contextual import Held, Product, Protocol, Setting, make_plan, posterior, recruit
from armwise.contextual.planning.bisection import fixed_point
from armwise.contextual.planning.openness import openness
from tests.contextual.populations import dose_model, study


def without_pilot(pool):
    return Setting.of(Held(pool.take(slice(0)), np.zeros(0, dtype=int)), pool)


@pytest.mark.parametrize("method", ["optimal", "planner", "equal"])
def test_three_plain_arms_get_a_third_each(method):
    plan = make_plan(study(np.random.default_rng(0), [], count=0, pool=1), Protocol(method), 90)
    np.testing.assert_allclose(plan.shares, 1 / 3)
    assert plan.equal_suffices == (method == "optimal")


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize("pool", [0, 500])
@pytest.mark.parametrize("size", [30, 100, 400])
def test_favours_the_arms_that_the_pilot_missed(count, pool, size):
    setting = study(np.random.default_rng(1), [0] * 20 + [1], count, pool=pool)
    plan = make_plan(setting, Protocol(), size, posterior(setting.held, pool=setting.people))
    assert plan.shares[0] < plan.shares[1:].min() - 0.01
    assert plan.equal_needs > size
    assert plan.policy.probabilities(setting.people).min() >= 0.2 / 3 - 1e-12


def test_keeps_enough_of_a_crowded_arm_to_tell_it_from_a_shift():
    plan = make_plan(study(np.random.default_rng(2), [0] * 500, count=0, pool=1), Protocol(), 300)
    assert 0.25 < plan.shares[0] < 0.32


def test_a_dose_model_puts_people_at_the_ends():
    setting = without_pilot(dose_model(np.random.default_rng(3).standard_normal((500, 2))))
    plan = make_plan(setting, Protocol(), 200)
    np.testing.assert_allclose(plan.shares[1:-1], 0.2 / 7, atol=0.003)
    # ū² goes as (1 + 1/Var(dose)) / people, and the variance rises from 4/9 to 8/9.
    assert plan.equal_needs == pytest.approx(200 * 3.25 / 2.125, rel=0.03)


@pytest.mark.parametrize("method", ["optimal", "equal"])
@pytest.mark.parametrize("places", [0, 10, 50])
def test_capacity_and_eligibility_hold_together(method, places):
    rng = np.random.default_rng(4)
    pool = Product.per_arm(rng.standard_normal((400, 2)), 3, rng.random((400, 3)) < [0.6, 2, 0.8])
    plan = make_plan(without_pilot(pool), Protocol(method, capacity=np.array([places, np.inf, np.inf])), 600)
    chances = plan.policy.probabilities(pool)
    assert 600 * chances[:, 0].mean() == pytest.approx(places, abs=1e-4)
    assert not chances[~pool.available].any()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_impossible_protocols_are_refused():
    pool = Product.per_arm(np.zeros((4, 0)), 2, np.array([[True, False], [True, True]] * 2))
    capped = Protocol(capacity=np.array([40, np.inf]), floor=0.0)
    assert capped.largest(without_pilot(pool)) == 80
    with pytest.raises(ArmwiseError, match="eligible only for arms with few places"):
        make_plan(without_pilot(pool), capped, 100)
    with pytest.raises(ArmwiseError, match="knows nothing of capacities"):
        make_plan(without_pilot(pool), Protocol("planner", capacity=capped.capacity), 60)
    with pytest.raises(ArmwiseError, match="attrition"):
        Protocol(attrition=1.0)


def test_openness_is_highest_where_the_arms_cross():
    people = Product.per_arm(np.array([[0.0], [1.0], [-2.0]]), 2)
    weights = openness(people, np.array([0, 0, 0, 1.0]), np.diag([0.5, 0, 0.5, 0]))
    np.testing.assert_allclose(weights, np.exp([[0, 0], [-0.5, -0.5], [-2, -2]]))


def test_only_focus_takes_people_from_an_arm_that_is_clearly_behind():
    setting = study(np.random.default_rng(5), np.arange(300) % 3, effects=lambda _, arms: -2.0 * (arms == 0))
    fitted = posterior(setting.held, pool=setting.people)
    assert make_plan(setting, Protocol(), 600, fitted).shares[0] > 0.3
    assert make_plan(setting, Protocol(focus=True), 600, fitted).shares[0] < 0.1


def test_recruits_informative_people_but_gives_everyone_a_chance():
    rng = np.random.default_rng(6)
    pool = Product.per_arm(rng.standard_normal((1000, 2)), 3)
    setting = without_pilot(pool)
    policy = make_plan(setting, Protocol(), 200).policy
    draws = [recruit(setting, policy, pool, 200, rng) for _ in range(40)]
    chances, distance = draws[0].probabilities, np.square(pool.values[:, 1:]).sum(axis=1)
    assert {each.chosen.sum() for each in draws} == {200}
    assert chances.min() >= 0.04 - 1e-12
    assert distance[draws[0].chosen].mean() > 2 * distance.mean()
    assert draws[0].random_needs > 280
    reweighted = [(distance / chances)[each.chosen].sum() / 1000 for each in draws]
    assert abs(np.mean(reweighted) - distance.mean()) < 3 * np.std(reweighted) / np.sqrt(40)


@pytest.mark.parametrize("size", [10, 50])
def test_recruiting_among_identical_people_is_a_lottery(size):
    pool = Product.per_arm(np.zeros((50, 0)), 2)
    setting = without_pilot(pool)
    chosen = recruit(
        setting, make_plan(setting, Protocol(), size).policy, pool, size, np.random.default_rng(0)
    )
    np.testing.assert_allclose(chosen.probabilities, size / 50)
    assert chosen.random_needs == size


@pytest.mark.parametrize("guess", [1, 90, 400, 5000])
@pytest.mark.parametrize(
    ("needed", "expected"),
    [
        (lambda size: 400, 400),
        (lambda size: round(400**2 / size), 400),
        (lambda size: round(200 + size / 2), 400),
        (lambda size: None if size < 400 else 100, 400),
        (lambda size: round(1.015 * size) + 1, None),
    ],
)
def test_settles_on_the_size_that_needs_itself(needed, expected, guess):
    found = fixed_point(needed, guess, 10_000)
    assert found is None if expected is None else found == pytest.approx(expected, rel=0.02)
