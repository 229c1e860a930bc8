import numpy as np
import pytest
from scipy import stats

from armwise import ArmwiseError
from armwise.bestarm import Sheet, deal, least_skew
from armwise.bestarm.race.data.two_way import TwoWay
from armwise.bestarm.race.planning.counts import fit_counts


def test_runs_and_their_moments_give_the_same_sheet():
    outcomes = np.random.default_rng(0).lognormal(size=9)
    runs = Sheet.from_runs([0] * 9 + [1, 1], [*outcomes, 4.0, np.nan], 3).rows
    runs, nan = runs.pooled(runs.points), np.nan
    moments = [outcomes.mean(), 4, nan], [outcomes.std(ddof=1), nan, nan], [stats.skew(outcomes), nan, nan]
    same = Sheet.of([9, 1, 0], *moments, failed=[0, 1, 0]).rows
    for name in ("points", "counts", "means", "states"):
        np.testing.assert_allclose(getattr(runs, name), getattr(same, name))
    np.testing.assert_allclose([runs.squares[:2], runs.cubes[:2]], [same.squares[:2], same.cubes[:2]])


def test_the_skew_of_equal_outcomes_is_undefined_despite_rounding():
    outcomes = np.full(3, 0.1)
    assert outcomes.std(ddof=1) > 0
    assert Sheet.of([3], [outcomes.mean()], [outcomes.std(ddof=1)], [np.nan]).rows.cubes == 0


def test_the_two_way_fit_is_least_squares():
    rng = np.random.default_rng(0)
    probes, sheets, weights = rng.integers(6, size=60), np.arange(60) // 6, rng.lognormal(size=60)
    outcomes = probes + 10.0 * sheets**2 + rng.standard_normal(60)
    residuals = TwoWay(probes, sheets, weights, 6, drift=True).fit(outcomes)[2]
    design = np.column_stack([np.eye(6)[probes], np.eye(10)[sheets, 1:]]) * np.sqrt(weights)[:, None]
    assert weights @ residuals**2 == pytest.approx(
        np.linalg.lstsq(design, outcomes * np.sqrt(weights))[1][0], 1e-4
    )


def test_a_round_is_dealt_in_proportion_and_in_full():
    rng, counts = np.random.default_rng(0), np.array([200, 0, 57, 30, 1])
    remaining = counts.copy()
    for _ in range(3):
        sheet = deal(remaining, 96, rng)
        assert sheet.sum() == 96
        assert np.abs(sheet - counts / 3).max() < 1.5
        remaining -= sheet
    assert not remaining.any()


@pytest.mark.parametrize("funds", [np.inf, 500, 37.5, 2, 0.5])
def test_counts_fill_sheets_and_respect_floors_and_funds(funds):
    wanted, floors, costs = (
        np.array([90.2, 0, 3.3, 20]),
        np.array([10.0, 0, 10, 10]),
        np.array([1, 1, 9, 2.5]),
    )
    counts = fit_counts(wanted, floors, costs, 24, funds, np.random.default_rng(0))
    assert counts[1] == 0
    assert counts @ costs <= funds
    assert counts.any() == (funds >= 1)
    if funds >= 500:
        assert counts.sum() % 24 == 0
        assert (counts >= floors).all()


def test_the_least_skew_is_attained_by_two_values():
    outcomes = np.r_[np.zeros(98), 50, 50]
    skews = least_skew([outcomes.mean(), 5, 0], [outcomes.std(), 1, 0])
    np.testing.assert_allclose(skews, [stats.skew(outcomes), 0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2, -1], [0, 0]), r"counts\[1\] is -1"),
        (([2, 1.5], [0, 0]), r"counts\[1\] is 1.5"),
        (([2, 2], [0, np.nan]), r"means\[1\] is NaN"),
        (([2, 2], [0, 0, 0]), "means has shape"),
        (([2, 2], [0, 0], [1, -1]), r"sds\[1\] is negative"),
        (([2, 2], [0, 0], [np.inf, 1]), r"sds\[0\] is infinite"),
        (([2, 2], ["a", "b"]), "means must be"),
    ],
)
def test_bad_moments_are_refused_by_place(arguments, message):
    with pytest.raises(ArmwiseError, match=message):
        Sheet.of(*arguments)
