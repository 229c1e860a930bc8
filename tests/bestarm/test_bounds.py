import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.bestarm.race.lower_bound import hardness
from armwise.simulation.papers import instances


def test_plain_arms_match_the_closed_form():
    arms = instances.plain_arms()
    hard = hardness(arms.items, arms.theta)
    assert hard.rho == pytest.approx((1 + np.sqrt(9)) ** 2 / 0.1**2, rel=1e-3)
    assert hard.weights[0] == pytest.approx(0.25, abs=0.01)
    assert hard.lower_bound(0.05) == pytest.approx(5.3 * hard.rho, rel=1e-3)
    assert hardness(arms.items, arms.theta, noise=3.0).rho == pytest.approx(9 * hard.rho, rel=1e-3)


def test_binary_outcomes_get_neymans_allocation():
    hard = hardness(np.eye(2), [0.5, 0.1], noise="binary")
    assert hard.rho == pytest.approx((0.5 + 0.3) ** 2 / 0.4**2, rel=1e-3)
    assert hard.weights == pytest.approx([5 / 8, 3 / 8], abs=0.01)


def test_probes_may_differ_from_the_items():
    instance = instances.transductive(2)
    spread = (1 - np.cos(0.1) + np.sin(0.1)) ** 2
    rho = hardness(instance.items, instance.theta, instance.probes).rho
    assert rho == pytest.approx(spread / (1 - np.cos(0.1)) ** 2, rel=1e-3)


def test_a_copy_of_the_best_costs_nothing():
    assert hardness([[1, 0], [1, 0], [0, 1]], [1, 0]).rho == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(
    ("theta", "noise", "message"),
    [
        ([1, 1], 1.0, "Items 0 and 1 tie"),
        ([1, np.nan], 1.0, r"theta\[1\] is NaN"),
        ([1, 0, 0], 1.0, "needs 2 entries"),
        ([1.5, 0.2], "binary", "rate between 0 and 1"),
        ([1, 0], 0.0, "positive standard deviation"),
    ],
)
def test_bad_input_is_named(theta, noise, message):
    with pytest.raises(ArmwiseError, match=message):
        hardness(np.eye(2), theta, noise=noise)
