import numpy as np
import pytest

from armwise import ArmwiseWarning
from armwise.bestarm import screen
from armwise.bestarm.screen import survey
from armwise.bestarm.screen.model import surrogate
from tests.bestarm.screen.grids import grid, interacting, one_sheet


def appraise(space, runs, size=24, **options):
    return screen.appraise(space, runs, size, np.random.default_rng(0), **options)


def test_no_results_and_equal_results_claim_nothing():
    items = grid(4, 4)
    space = screen.Space(items)
    assert appraise(space, one_sheet(items[:2], [np.nan, np.nan])) is None
    for size in (1, 5):
        found = appraise(space, one_sheet(items[:size], np.full(size, 0.1)))
        assert found.means == pytest.approx(0.1)
        assert np.isneginf(found.lower).all() and np.isposinf(found.upper).all()
        assert np.isnan(found.gain) and not found.importance.any()


def test_the_factors_that_matter_are_found_even_without_a_main_effect():
    items, rng = grid(2, 2, 3, 5), np.random.default_rng(0)
    truth = 2 * (items[:, 0] == items[:, 1]) + items[:, 2]
    found = appraise(screen.Space(items), one_sheet(items, truth + 0.1 * rng.standard_normal(60)))
    assert found.importance == pytest.approx([3 / 8, 3 / 8, 2 / 8, 0], abs=0.06)
    assert found.levels[2].tolist() == [0, 1, 2]
    assert found.effects[2] == pytest.approx([-1, 0, 1], abs=0.1)
    assert found.effects[0] == pytest.approx([0, 0], abs=0.1)
    assert found.noise == pytest.approx(0.1, rel=0.5)


def test_earlier_runs_between_the_items_locate_a_numeric_optimum():
    items, doses = np.linspace(0, 10, 101)[:, None], np.linspace(0.03, 9.93, 12)
    runs = one_sheet(doses[:, None], np.exp(-((doses - 6.8) ** 2) / 8))
    found = appraise(screen.Space(items, numeric=[0]), runs)
    assert items[found.items[0], 0] == pytest.approx(6.8, abs=0.3)
    assert not found.counts.any()
    assert len(found.levels[0]) == 40


def test_descriptors_point_to_a_level_that_was_never_run():
    size = np.array([9, 1, 4, 7, 2, 6.2, 8, 5, 3, 10])
    items = grid(10, 3)
    truth, seen = -((size[items[:, 0].astype(int)] - 6.2) ** 2) + items[:, 1], items[:, 0] != 5
    runs = one_sheet(items[seen], truth[seen])
    described = screen.Space(items, descriptors={0: np.c_[1000 * size, np.ones(10)]})
    # Descriptors are never trusted fully, so a near tie with a level in hand is settled by running it.
    assert items[screen.propose(described, runs, 1, np.random.default_rng(0))].tolist() == [[5, 2]]
    # If the levels on either side of it cannot be picked, their results make it the pick.
    sides = np.flatnonzero(np.isin(items[:, 0], [3, 7]))
    described = screen.Space(items, descriptors=described.descriptors, dropped=sides)
    assert items[screen.pick(described, runs)].tolist() == [5, 2]
    assert items[screen.pick(screen.Space(items, dropped=sides), runs), 0] != 5


def test_a_sheet_that_reads_high_does_not_take_the_prize():
    items, rng = grid(6, 5, 4), np.random.default_rng(3)
    truth = np.maximum(10 * interacting(items, rng), 0)
    best = truth.argmax()
    rows = np.r_[best, rng.permutation(np.delete(np.arange(120), best))]
    sheets = np.arange(120) // 40
    outcomes = truth[rows] + 0.5 * rng.standard_normal(120) + 20 * (sheets == 2)
    assert rows[outcomes.argmax()] != best
    found = appraise(screen.Space(items), screen.Runs(items[rows], outcomes, sheets))
    assert found.items[0] == best
    assert found.lower[0] < truth[best] < found.upper[0]


def test_totals_say_what_their_rows_say():
    items, rng = grid(4, 3), np.random.default_rng(0)
    outcomes = interacting(items, rng)[:, None] + 3 * rng.standard_normal((12, 400))
    space = screen.Space(items)
    rows = appraise(space, one_sheet(np.repeat(items, 400, axis=0), outcomes.ravel()))
    moments = {"counts": np.full(12, 400), "sds": outcomes.std(axis=1, ddof=1)}
    totals = appraise(space, one_sheet(items, outcomes.mean(axis=1), **moments))
    assert totals.lower == pytest.approx(rows.lower)
    assert totals.counts.tolist() == [400] * 5
    assert totals.noise == pytest.approx(3, rel=0.1)


def test_more_results_leave_less_to_gain():
    items, rng = grid(6, 5, 4), np.random.default_rng(1)
    truth, rows = interacting(items, rng), np.tile(rng.permutation(120), 4)
    outcomes = truth[rows] + 0.3 * rng.standard_normal(480)
    early, late = (appraise(screen.Space(items), one_sheet(items[rows[:n]], outcomes[:n])) for n in (15, 480))
    assert early.regret > early.gain > 3 * late.gain
    assert late.chances[0] > early.chances[0]
    assert np.all(np.diff(early.means) <= 0) and early.chances.sum() <= 1


def test_many_results_are_thinned_with_a_warning_and_keep_the_best(monkeypatch):
    monkeypatch.setattr(surrogate, "MOST_RESULTS", 700)
    monkeypatch.setattr(survey, "MOST_WORK", 700**2 * 300)
    items, rng = grid(10, 10, 5, 4), np.random.default_rng(0)
    truth = interacting(items, rng)
    with pytest.warns(ArmwiseWarning, match="2,000 results.*uses 700"):
        best = screen.pick(screen.Space(items), one_sheet(items, truth + 0.05 * rng.standard_normal(2000)))
    assert truth[best] > truth.max() - 0.05


def test_the_luckiest_of_many_at_a_ceiling_is_not_credited_with_its_luck():
    items, errors = grid(6, 5, 2), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = interacting(items, rng)
        truth = np.minimum(100 + 30 * (values - np.sort(values)[-8]), 100)
        outcomes = np.repeat(truth, 10) + 5 * rng.standard_normal(600)
        found = appraise(screen.Space(items), one_sheet(np.repeat(items, 10, axis=0), outcomes), size=1)
        errors.append(found.means[0] - truth[found.items[0]])
    # The luckiest of eight means is 2.25 too high on average; the standard error here is 0.2.
    assert abs(np.mean(errors)) < 2.25 / 2


@pytest.mark.parametrize("sign", [1, -1])
def test_outcomes_of_0_and_1_are_binary_unasked(sign):
    items = grid(6, 4, 5)
    outcomes = sign * (np.random.default_rng(0).random(120) < 0.3)
    found = appraise(screen.Space(items), one_sheet(items, outcomes))
    declared = appraise(screen.Space(items, binary=True), one_sheet(items, outcomes + (sign < 0)))
    assert found.means + (sign < 0) == pytest.approx(declared.means)
    assert abs(found.means[0] - 0.3 * sign) < 0.35


def test_where_effects_multiply_the_upper_limit_reaches_the_best_item():
    items, missed = grid(8, 6, 5), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        truth = np.exp(0.8 * interacting(items, rng))
        rows = np.r_[rng.permutation(len(items))[:40], np.repeat(np.argsort(truth)[-6:], 3)]
        runs = one_sheet(items[rows], truth[rows] * rng.lognormal(-0.02, 0.2, len(rows)))
        found = appraise(screen.Space(items), runs, size=1)
        missed += truth[found.items[0]] > found.upper[0]
    # Five are expected, with a standard error of 2.2. The posterior's own limit misses 18.
    assert missed <= 10


def test_a_pick_is_seldom_called_sure_while_most_items_are_unseen():
    items, sure = grid(6, 6, 6, 3), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = np.logaddexp(0, 3 * interacting(items, rng) - 4)
        # Nothing here hints at a higher peak, but on real tables there often is one.
        rows = np.r_[rng.permutation(len(items))[:40], np.argsort(truth)[-25:]]
        runs = one_sheet(items[rows], truth[rows] + 0.1 * rng.standard_normal(len(rows)))
        sure += appraise(screen.Space(items), runs, size=1).chances[0] > 0.95
    assert sure <= 3


@pytest.mark.parametrize("options", [{"numeric": [0]}, {"descriptors": {0: np.arange(16.0)[:, None] // 2}}])
def test_numbers_that_say_nothing_do_not_blur_the_levels(options):
    items, errors = grid(16, 6, 4), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        effects, rows = rng.standard_normal(16), rng.permutation(len(items))[:64]
        outcomes = effects[items[rows, 0].astype(int)] + 0.2 * items[rows, 1] + 0.2 * rng.standard_normal(64)
        found = appraise(screen.Space(items, **options), one_sheet(items[rows], outcomes), size=1)
        errors.append(np.std(found.effects[0] - effects))
    # Four runs of a level leave an error of about 0.1. A smooth curve through the levels leaves 0.36 or more.
    assert np.mean(errors) < 0.2


@pytest.mark.parametrize("rate", [1e-3, 1e-5, 1e-7])
def test_rare_events_among_many_visitors_get_their_true_rate(rate):
    items, errors = grid(4, 3, 3), []
    space = screen.Space(items, binary=True, steps=96)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth = rate * (1 + 0.05 * interacting(items, rng))
        search = screen.Screen(space, budget=3000 / rate, batch=round(1000 / rate), seed=seed)
        while not search.done:
            counts = search.ask()
            search.tell(counts, rng.binomial(counts, truth) / np.maximum(counts, 1))
        found = search.appraise()
        errors.append(found.means[0] / truth[found.items[0]] - 1)
    # The pick has some hundreds of events, so its own count is good to under 10%.
    assert np.abs(errors).max() < 0.3
