import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from armwise.contextual import Looks


def boundaries(outcomes, planned):
    looks = (Looks.of(outcomes[: k + 1], planned[: k + 1]) for k in range(len(outcomes)))
    return np.array([-ndtri(look.level(0.05) / 2) for look in looks])


def test_five_even_looks_have_the_published_boundaries():
    assert boundaries([1, 2, 3, 4, 5], [5] * 5) == pytest.approx(
        [4.877, 3.357, 2.680, 2.290, 2.031], abs=0.004
    )


@pytest.mark.parametrize(
    ("outcomes", "planned"),
    [
        ([3, 500, 501, 502, 990, 1000], [1000] * 6),
        (list(range(20, 1001, 20)), [1000] * 50),
        ([300, 450, 700, 2000], [500, 500, 2000, 2000]),
        ([300, 400, 400], [1000, 1000, 400]),
    ],
)
def test_any_schedule_spends_all_of_alpha_and_no_more(outcomes, planned):
    steps = np.random.default_rng(0).standard_normal((60_000, len(outcomes)))
    scores = np.cumsum(steps * np.sqrt(np.diff(outcomes, prepend=0)), axis=1) / np.sqrt(outcomes)
    crossed = (np.abs(scores) > boundaries(outcomes, planned)).any(axis=1)
    assert crossed.mean() == pytest.approx(0.05, abs=0.003)


def test_a_repeated_p_value_is_the_alpha_that_just_rejects():
    looks, alphas = Looks.of([200, 450], [600, 600]), np.array([0.001, 0.02, 0.05, 0.3])
    repeated = looks.p(np.array([looks.level(alpha) for alpha in alphas]), 0.05)
    assert repeated == pytest.approx(alphas, rel=0.02) and repeated[2] == pytest.approx(0.05)
    assert Looks.of([2], [10_000]).p(2 * ndtr([-5.0]), 0.05) > 0.9
