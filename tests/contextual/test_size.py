from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from armwise import ArmwiseError
from armwise.contextual import (
    Held,
    Product,
    Protocol,
    Setting,
    design_effect,
    forecast_regret,
    outcome_sd,
    posterior,
    size_for_effect,
    size_for_worth,
)
from armwise.contextual.planning.noise import adjusted
from tests.contextual.populations import study


def plain(arms):
    return study(np.random.default_rng(0), [], count=0, kinds=arms, pool=1)


def test_a_capacity_raises_the_size():
    # 1/50 + 1/n must be 2/64.
    limited = size_for_effect(plain(2), Protocol(capacity=np.array([50, np.inf])), 0.5, 1)
    assert limited == pytest.approx(139, abs=4)
    with pytest.raises(ArmwiseError, match="No plan of up to"):
        size_for_effect(plain(2), Protocol(capacity=np.array([30, np.inf])), 0.5, 1)


def test_a_design_effect_multiplies_the_size_and_few_clusters_add_to_it():
    assert size_for_effect(plain(2), Protocol(), 0.5, 1, design_effect=3) == pytest.approx(3 * 126, abs=3)
    # The t test on the means of clusters of 50 needs 5 on each arm.
    assert size_for_effect(plain(2), Protocol(), 0.5, 1, design_effect=3, cluster_size=50) == 500


def test_the_size_for_a_worth_ignores_the_order_of_the_arms():
    rng = np.random.default_rng(0)
    values, arms = rng.lognormal(size=(840, 3)), rng.choice(3, 240, p=[0.6, 0.3, 0.1])
    pilot, pool = Product.per_arm(values[:240], 3), Product.per_arm(values[240:], 3)
    first, second = (
        size_for_worth(Setting.of(Held(pilot, labels), pool), Protocol(), 500) for labels in (arms, 2 - arms)
    )
    assert first == second


def test_a_control_limits_the_comparisons():
    protocol = Protocol("equal", capacity=np.array([np.inf, 45, 45]))
    assert size_for_effect(plain(3), protocol, 0.5, 1, control=0) < 210
    with pytest.raises(ArmwiseError, match="No plan of up to"):
        size_for_effect(plain(3), protocol, 0.5, 1)


def test_sd_is_taken_within_arms():
    held = study(np.random.default_rng(1), np.arange(900) % 3, effects=lambda _, arms: 5.0 * arms).held
    assert outcome_sd(held) == pytest.approx(1, abs=0.07)
    assert outcome_sd(replace(held, outcomes=1.0 * (np.arange(900) % 10 == 0))) == pytest.approx(0.3)
    assert outcome_sd(replace(held, outcomes=np.full(900, np.nan))) is None


def test_a_small_pilots_useless_covariates_get_little_credit():
    rng = np.random.default_rng(0)
    pilots = (
        Held(
            Product.per_arm(rng.standard_normal((40, 6)), 2), np.arange(40) % 2, outcomes=rng.normal(size=40)
        )
        for _ in range(400)
    )
    # Their R² averages 0.16, and the adjusted R², where it is positive, 0.04.
    assert np.mean([adjusted(pilot).explained for pilot in pilots]) < 0.02


def test_design_effect_comes_from_the_pilots_clusters():
    rng, clusters = np.random.default_rng(2), np.arange(4000) // 10
    outcomes = 3 * (clusters % 2) + rng.normal(0, 0.5, 400)[clusters] + rng.standard_normal(4000)
    held = Held(Product.per_arm(np.zeros((4000, 0)), 2), clusters % 2, outcomes=outcomes, clusters=clusters)
    assert design_effect(held) == pytest.approx(1 + 9 * 0.2, rel=0.15)
    assert design_effect(held, cluster_size=21, correlation=0.1) == pytest.approx(3)
    assert design_effect(replace(held, clusters=None)) == 1
    with pytest.raises(ArmwiseError, match="too few clusters"):
        design_effect(replace(held, clusters=clusters % 2))


@pytest.fixture(scope="module")
def crossing():
    def effects(values, arms):
        return 0.5 * values[:, 0] * (arms - 1)

    setting = study(np.random.default_rng(3), np.arange(120) % 3, pool=300, effects=effects)
    return setting, posterior(setting.held, pool=setting.people)


def test_the_forecast_matches_studies_run_person_by_person(crossing):
    setting, fitted = crossing
    forecast = forecast_regret(setting, Protocol("equal"), fitted, regret=0.01)
    assert 0.0095 < forecast.regret <= 0.01
    rng, pilot, regrets = np.random.default_rng(4), setting.held, []
    for theta in fitted.draw(rng, 300).T:
        rows, arms = rng.integers(300, size=forecast.size), np.arange(forecast.size) % 3
        means = setting.people.means(theta)
        held = Held(
            Product.per_arm(np.vstack([pilot.features.values, setting.people.values[rows]])[:, 1:], 3),
            np.r_[pilot.arms, arms],
            waves=np.repeat([0, 1], [len(pilot), len(rows)]),
            outcomes=np.r_[pilot.outcomes, rng.normal(means[rows, arms], fitted.noise_sd)],
        )
        chosen = setting.people.means(posterior(held).mean).argmax(axis=1)
        regrets.append(np.mean(means.max(axis=1) - means[np.arange(300), chosen]))
    assert abs(np.mean(regrets) - 0.01) < 3.5 * stats.sem(regrets) < 0.003


def test_the_curve_falls_inside_its_band_and_below_the_bound(crossing):
    forecast = forecast_regret(crossing[0], Protocol(), crossing[1], size=400)
    assert forecast.sizes.tolist() == [0, 50, 100, 200, 400, 800, 1600]
    assert forecast.regret == forecast.mean[4] < forecast.mean[0] / 2
    assert (np.diff([forecast.low, forecast.mean, forecast.high, forecast.bound], axis=0) > 0).all()


def test_attrition_and_clusters_thin_the_people(crossing):
    setting, fitted = crossing
    thinned = forecast_regret(setting, Protocol("equal", attrition=0.5), fitted, size=800, design_effect=2)
    assert thinned.regret == forecast_regret(setting, Protocol("equal"), fitted, size=200).regret


def test_requests_that_are_met_already_or_never(crossing):
    setting, fitted = crossing
    assert forecast_regret(setting, Protocol(), fitted, regret=1.0).size == 0
    for protocol, largest in (Protocol("equal"), 1_000_000), (Protocol(capacity=np.full(3, 40)), 120):
        forecast = forecast_regret(setting, protocol, fitted, regret=1e-9)
        assert (forecast.size, forecast.regret, forecast.best_size) == (None, None, largest)
        assert 1e-9 < forecast.best_regret < forecast.mean[0]


def test_without_a_pilot_regret_scales_with_the_sd():
    setting = plain(2)
    small, large = (
        forecast_regret(setting, Protocol(), posterior(setting.held, pool=setting.people, sd=sd), size=200)
        for sd in (1.0, 1000.0)
    )
    np.testing.assert_allclose(large.mean, 1000 * small.mean, rtol=1e-6)
    # The range of two errors of variance 1/100 has mean 2/√(100π).
    assert small.bound[4] == pytest.approx(2 / np.sqrt(100 * np.pi), rel=0.12)


@pytest.mark.parametrize("request_", [0.3, 0.15])
def test_with_no_pilot_a_loose_regret_holds_even_if_the_arms_differ_a_lot(request_):
    setting, rng = plain(3), np.random.default_rng(0)
    fitted = posterior(setting.held, pool=setting.people, sd=1.0)
    size = forecast_regret(setting, Protocol(), fitted, regret=request_).size
    assert size >= 3
    means = rng.normal(0, 1, (4000, 3))
    picked = rng.normal(means, np.sqrt(3 / size)).argmax(axis=1)
    assert np.mean(means.max(axis=1) - means[np.arange(4000), picked]) < 1.5 * request_


def test_a_study_is_never_worth_more_people_than_it_has():
    for seed in range(3):
        setting = study(np.random.default_rng(seed), np.arange(90) % 3)
        assert size_for_worth(setting, Protocol(), 200) >= 110


def test_closed_arms_are_in_no_comparison():
    closed = Protocol(capacity=np.array([np.inf, np.inf, 0, 0]))
    assert size_for_effect(plain(4), closed, 0.5, 1) == size_for_effect(plain(2), Protocol(), 0.5, 1) == 128


def test_a_model_without_an_intercept_is_forecast_like_one_with_it():
    doses, forecasts = np.array([[1.0, 0], [1, 1], [1, 3]]), []
    arms, outcomes = np.arange(30) % 3, np.random.default_rng(0).normal(5, 1, 30)
    for columns in doses, doses[:, 1:]:
        people = Product.of(np.ones((30, 1)), np.zeros(columns.shape[1], dtype=int), columns)
        held = Held(people, arms, outcomes=outcomes)
        forecasts.append(forecast_regret(Setting.of(held), Protocol("equal"), posterior(held), size=400).mean)
    assert forecasts[1] == pytest.approx(forecasts[0], rel=0.05)
    assert forecasts[1][-1] < forecasts[1][0] / 3
