from dataclasses import replace

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.contextual import Held, Product, Protocol, Setting, assess, make_plan, posterior, size_for_worth
from tests.contextual.populations import dose_model, study


def test_no_pilot_is_worth_nothing():
    setting = study(np.random.default_rng(0), [])
    found = assess(setting)
    assert (found.worth, found.worth_lower, found.worth_paper, found.equal_suffices) == (0, 0, 0, True)
    assert (np.diff(found.optimal) <= 0).all()
    assert size_for_worth(setting, Protocol(attrition=0.2), 400) == 500


@pytest.mark.parametrize("pool", [0, 1, 500])
def test_plain_arms_are_worth_three_times_the_smallest(pool):
    setting = study(np.random.default_rng(1), np.repeat([0, 1, 2], [70, 50, 30]), count=0, pool=pool)
    assert assess(setting).worth == pytest.approx(90, abs=2)


@pytest.mark.parametrize("pool", [0, 1000])
def test_a_balanced_pilot_is_worth_about_its_rows(pool):
    """With six covariates, measuring it against expected information would give under 120."""
    rng = np.random.default_rng(2)
    found = [assess(study(rng, np.arange(150) % 3, count=6, pool=pool)) for _ in range(4)]
    assert 135 < np.mean([each.worth for each in found]) <= 150
    for each in found:
        assert 0.75 * each.worth < each.worth_lower <= each.worth if pool else each.worth_lower is None


def test_a_pilot_is_not_judged_on_its_own_rows():
    rng = np.random.default_rng(3)
    setting = study(rng, np.arange(60) % 3, count=8, pool=0)
    assert assess(setting).uncertainty > 1.1 * setting.pooled.uncertainties(setting.pool).mean()


def test_no_bound_without_an_independent_pool_of_some_size():
    rng = np.random.default_rng(4)
    assert assess(study(rng, np.arange(90) % 3), independent=False).worth_lower is None
    assert assess(study(rng, np.arange(90) % 3, pool=100)).worth_lower is None


def test_a_pilot_that_missed_an_arm_is_worth_little():
    found = assess(study(np.random.default_rng(5), [0] * 20 + [1]))
    assert found.worth < 5
    assert found.by_arm[0] < found.by_arm[1] < found.by_arm[2]


def test_finds_the_people_whom_the_pilot_missed():
    rng = np.random.default_rng(6)
    ages, young = rng.uniform(20, 80, (600, 1)), rng.uniform(20, 35, (120, 1))
    found = assess(Setting.of(Held(Product.per_arm(young, 2), np.arange(120) % 2), Product.per_arm(ages, 2)))
    assert found.by_person[ages[:, 0] > 60].mean() > 3 * found.by_person[ages[:, 0] < 35].mean()
    assert found.worth < 30


@pytest.mark.parametrize(
    "model", [lambda values: Product.per_arm(values, 3), lambda values: dose_model(values, 3)]
)
@pytest.mark.parametrize("own", [False, True])
def test_units_order_and_repeated_columns_change_nothing(model, own):
    rng = np.random.default_rng(7)
    values = np.c_[rng.integers(18, 80, 490), rng.integers(2, size=490)]
    arms, outcomes = rng.choice(3, 90, p=[0.6, 0.25, 0.15]), rng.standard_normal(90) + values[:90, 1]

    def findings(values, pilot, pool):
        held = Held(model(values[pilot]), arms[pilot], outcomes=outcomes[pilot])
        setting = Setting.of(held, None if own else model(values[pool]))
        found, plan = (
            assess(setting),
            make_plan(setting, Protocol(), 100, posterior(held, pool=setting.people)),
        )
        assert not plan.equal_suffices
        return [found.worth, found.worth_lower or 0, found.worth_paper, plan.equal_needs, *plan.shares]

    recoded = np.c_[1 - values[:, 1], 12 * values[:, 0], values[:, 0], np.full(490, 3)]
    expected = findings(values, np.arange(90), np.arange(90, 490))
    np.testing.assert_allclose(
        findings(recoded, rng.permutation(90), 90 + rng.permutation(400)), expected, rtol=1e-3
    )


def test_size_for_worth_counts_what_is_in_hand():
    setting = study(np.random.default_rng(8), np.arange(150) % 3)
    assert size_for_worth(setting, Protocol(), 400) == pytest.approx(250, rel=0.08)
    assert size_for_worth(setting, Protocol(attrition=0.5), 400) == pytest.approx(500, rel=0.08)
    assert size_for_worth(setting, Protocol(), 100) == 0


def test_a_worth_beyond_the_capacities_is_refused():
    setting, protocol = (
        study(np.random.default_rng(9), [], count=0, pool=1),
        Protocol(capacity=np.array([50, 999, 999])),
    )
    assert size_for_worth(setting, protocol, 140) == pytest.approx(140, abs=3)
    with pytest.raises(ArmwiseError, match="No plan within these limits"):
        size_for_worth(setting, replace(protocol, capacity=np.array([50, np.inf, np.inf])), 300)
