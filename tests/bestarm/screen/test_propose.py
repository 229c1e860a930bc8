import numpy as np
import pytest

from armwise.bestarm import screen
from tests.bestarm.screen.grids import grid, interacting, one_sheet

ITEMS = grid(6, 4, 4, 3)
SPACE = screen.Space(ITEMS)
NOTHING = one_sheet(ITEMS[:0], [])


def propose(runs, size=12, space=SPACE, remaining=None):
    return screen.propose(space, runs, size, np.random.default_rng(0), remaining)


def measured(size=40, noise=0.1):
    rng = np.random.default_rng(1)
    rows, truth = rng.permutation(len(ITEMS))[:size], interacting(ITEMS, rng)
    return rows, truth[rows] + noise * rng.standard_normal(size), truth


@pytest.fixture(params=["first sheet", "later sheet"])
def runs(request):
    rows, outcomes, _ = measured()
    return NOTHING if request.param == "first sheet" else one_sheet(ITEMS[rows], outcomes)


def test_the_first_sheet_is_balanced():
    for column in ITEMS[propose(NOTHING, 24)].T:
        assert np.ptp(np.unique(column, return_counts=True)[1]) <= 1


def test_a_later_sheet_goes_where_outcomes_are_high():
    rows, outcomes, truth = measured()
    assert truth[propose(one_sheet(ITEMS[rows], outcomes))].mean() > 1


def test_pending_runs_are_not_asked_for_again(runs):
    first = propose(runs)
    waiting = one_sheet(np.r_[runs.settings, ITEMS[first]], np.r_[runs.outcomes, np.full(12, np.nan)])
    assert len(np.intersect1d(propose(waiting), first)) <= 2


def test_an_item_is_given_up_after_two_failures_but_not_one():
    items = grid(3)

    def sheet(failures):
        rows = [0, 0, 1, 1] + [2] * failures
        outcomes = [0, 0.2, 0.1, 0.3] + [np.nan] * failures
        return propose(one_sheet(items[rows], outcomes, failed=np.isnan(outcomes)), 12, screen.Space(items))

    assert 2 in sheet(1)
    assert 2 not in sheet(2)


def test_replicates_are_taken_when_noise_hides_the_order():
    items, rng = grid(8, 8), np.random.default_rng(2)
    rows, truth = np.tile(np.arange(64), 2), interacting(items, rng)
    sheet = propose(
        one_sheet(items[rows], truth[rows] + rng.standard_normal(128)), 48, screen.Space(items), 48
    )
    assert len(np.unique(sheet)) < 20


def test_a_per_sheet_factor_is_constant(runs):
    sheet = ITEMS[propose(runs, space=screen.Space(ITEMS, per_sheet=[1, 3]))]
    assert len(sheet) == 12
    assert (np.ptp(sheet, axis=0) > 0).tolist() == [True, False, True, False]


def test_a_per_sheet_factor_takes_its_better_value():
    rows, outcomes, _ = measured(60)
    runs = one_sheet(ITEMS[rows], outcomes + 3 * (ITEMS[rows, 3] == 1))
    assert set(ITEMS[propose(runs, space=screen.Space(ITEMS, per_sheet=[3])), 3]) == {1}


def test_costs_steer_the_sheet_and_bound_it(runs):
    costs = np.where(np.arange(len(ITEMS)) % 2, 0.1, 5.0)
    space = screen.Space(ITEMS, costs=costs)
    assert (costs[propose(runs, space=space)] < 1).mean() > 0.75
    assert costs[propose(runs, space=space, remaining=0.3)].tolist() == [0.1] * 3
    assert len(propose(runs, space=space, remaining=0.05)) == 0


def test_dropped_items_and_dearer_twins_are_left_out(runs):
    favourites = np.unique(propose(runs))
    costs = np.repeat([2.0, 1.0], len(ITEMS))
    space = screen.Space(np.r_[ITEMS, ITEMS], costs=costs, dropped=np.r_[favourites, favourites + len(ITEMS)])
    sheet = propose(runs, space=space) - len(ITEMS)
    assert sheet.min() >= 0
    assert not np.isin(sheet, favourites).any()


def test_equal_outcomes_send_the_search_elsewhere():
    first = propose(NOTHING, 24)
    assert not np.isin(propose(one_sheet(ITEMS[first], np.zeros(24)), 24), first).any()


def test_a_sheet_may_be_far_larger_than_the_table():
    items = grid(2, 2)
    space = screen.Space(items, binary=True)
    assert np.bincount(propose(one_sheet(items[:0], []), 100_001, space)) == pytest.approx(25_000, rel=0.02)
    runs = one_sheet(items, [0.02, 0.05, 0.052, 0.02], counts=np.full(4, 2000))
    counts = np.bincount(propose(runs, 10_001, space, remaining=10_001), minlength=4)
    assert counts.sum() == 10_001
    assert counts[1:3].sum() > 9000


def test_one_cheap_item_does_not_let_another_take_the_whole_budget():
    items = grid(4, 3, 3)
    costs = np.where(np.arange(36) == 0, 0.01, 1.0)
    space, nothing = screen.Space(items, costs=costs, steps=96), screen.Runs(items[:0], [], [])
    spent = costs * screen.allot(space, nothing, 10**6, np.random.default_rng(0), remaining=10_000)
    assert spent.sum() == pytest.approx(10_000) and spent.max() < 1000
