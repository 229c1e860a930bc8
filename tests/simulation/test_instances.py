import numpy as np
import pytest
from scipy import stats

from armwise.bestarm.race.lower_bound import hardness
from armwise.simulation.papers import instances, simulator


def test_gaussian_moments_have_the_law_of_single_measurements():
    rng = np.random.default_rng(0)
    drawn = instances.gaussian_moments(np.full(4000, 3.0), 2.0, np.full(4000, 12), rng)
    rows = rng.normal(3, 2, (4000, 12))
    for ours, direct in zip(drawn, (rows.mean(1), rows.std(1, ddof=1), stats.skew(rows, 1)), strict=True):
        assert stats.ks_2samp(ours, direct).pvalue > 0.001


def test_binary_moments_are_those_of_the_rows():
    (mean,), (sd,), (skew,) = instances.binary_moments(np.array([0.2]), [50], np.random.default_rng(0))
    rows = np.arange(50) < round(50 * mean)
    assert (sd, skew) == pytest.approx((rows.std(ddof=1), stats.skew(rows.astype(float))))


def test_moments_are_blank_where_undefined():
    moments = instances.benchmark(3).measure([0, 1, 2, 3], np.random.default_rng(0))
    assert np.isnan(moments).sum(axis=0).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("instance", "rho"),
    [
        (instances.benchmark(10), 10_101),
        (instances.benchmark(6, omega=0.1), 111.1),
        (instances.transductive(20), 452),
        (instances.click_rates(), 6_250),
    ],
)
def test_instances_are_as_hard_as_known(instance, rho):
    hard = hardness(instance.items, instance.theta, instance.probes, instance.noise)
    assert hard.rho == pytest.approx(rho, rel=0.005)


def test_the_spheres_best_is_one_of_the_closest_pair():
    instance = instances.sphere(60, np.random.default_rng(0))
    cosines = instance.items @ instance.items.T - 2 * np.eye(60)
    assert np.sort(instance.values)[-2] == pytest.approx(cosines.max())


def test_half_the_simulators_arms_have_no_features():
    rng = np.random.default_rng(0)
    people, theta = simulator.contexts(20_000, rng), simulator.parameters(rng)
    assert set(people.any(axis=2).sum(axis=1)) == {5}
    assert simulator.rule_value(people, theta, theta) == pytest.approx(0.889, abs=0.02)
    assert simulator.rule_value(people, np.zeros(20), theta) == pytest.approx((people @ theta).mean())
