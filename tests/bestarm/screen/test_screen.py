import numpy as np
import pandas as pd
import pytest

from armwise import ArmwiseError
from armwise.bestarm import Screen, screen
from tests.bestarm.screen.grids import finish, grid, interacting, noisy, one_sheet

ITEMS = grid(8, 5, 4, 3)


@pytest.mark.parametrize("noise", [0.3, 4.0])
def test_picks_beat_random_screening_and_their_intervals_cover(noise):
    ours, random, covered = [], [], []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        truth, search = interacting(ITEMS, rng), Screen(ITEMS, budget=64, batch=16, seed=seed)
        finish(search, noisy(truth, noise, rng))
        found = search.appraise(top=1)
        ours.append(truth.max() - truth[found.items[0]])
        covered.append(found.lower[0] <= truth[found.items[0]] <= found.upper[0])
        samples = rng.integers(len(truth), size=(50, 64))
        winners = (truth[samples] + noise * rng.standard_normal(samples.shape)).argmax(axis=1)
        random.append(truth.max() - truth[samples[np.arange(50), winners]].mean())
    # At 90% coverage, fewer than 19 of 25 has chance 1%.
    assert sum(covered) >= 19
    assert np.mean(ours) < np.mean(random) * (0.4 if noise < 1 else 1.1)


@pytest.mark.parametrize(("scale", "shift"), [(1e6, -3e7), (1e-6, 0.001)])
def test_units_change_no_decision(scale, shift):
    def run(scale, shift):
        rng = np.random.default_rng(0)
        measure, search = noisy(interacting(ITEMS, rng), 0.3, rng), Screen(ITEMS, 48, 16, numeric=[3], seed=1)
        return finish(search, lambda *sheet: shift + scale * measure(*sheet)), search.best, search.appraise()

    (sheets, best, plain), (scaled_sheets, scaled_best, scaled) = run(1, 0), run(scale, shift)
    assert np.array_equal(sheets, scaled_sheets)
    assert best == scaled_best == plain.items[0]
    assert (scaled.lower - shift) / scale == pytest.approx(plain.lower)
    assert scaled.gain / scale == pytest.approx(plain.gain)


def test_binary_outcomes():
    items, rng = grid(5, 4), np.random.default_rng(0)
    rates = 0.05 + 0.1 * (items[:, 0] == 3) + 0.1 * (items[:, 1] == 1)
    search = Screen(items, budget=1600, batch=400, binary=True, seed=0)
    finish(search, lambda rows, counts: rng.binomial(counts, rates[rows]) / counts)
    found = search.appraise(level=0.99)
    assert items[search.best].tolist() == [3, 1]
    assert found.lower[0] < 0.25 < found.upper[0]
    binomial_width = 2 * 2.576 * np.sqrt(0.25 * 0.75 / found.counts[0])
    assert found.upper[0] - found.lower[0] == pytest.approx(binomial_width, rel=0.3)


@pytest.mark.parametrize(("items", "budget"), [(ITEMS, 3), (ITEMS, 30), (grid(1), 5)])
def test_the_budget_is_spent_exactly(items, budget):
    rng, search = np.random.default_rng(0), Screen(items, budget, batch=24, seed=0)
    assert search.best is None
    assert finish(search, noisy(items[:, 0], 1.0, rng)).sum() == budget
    assert not search.ask().any()
    found = search.appraise()
    assert found.lower[0] < found.means[0] < found.upper[0]


def test_the_search_ends_when_the_only_affordable_item_keeps_failing():
    search = Screen(grid(2), budget=14, costs=[1, 10], seed=0)
    search.tell([2, 1], [np.nan, 3.0])
    assert search.done and search.best == 1


def test_earlier_runs_steer_the_first_sheet_and_cost_nothing():
    rng = np.random.default_rng(0)
    truth, rows = interacting(ITEMS, rng), rng.permutation(len(ITEMS))[:80]
    search = Screen(ITEMS, budget=8, earlier=one_sheet(ITEMS[rows], truth[rows]), seed=0)
    counts = search.ask()
    assert counts.sum() == 8
    assert counts @ truth / 8 > 1


def test_a_refused_sheet_changes_nothing():
    search = Screen(grid(3), budget=9, binary=True)
    with pytest.raises(ArmwiseError, match="must be 0 or 1, but row 1 is 3"):
        search.tell([1, 1, 1], [0, 3, 1])
    assert search.spent == 0 and search.best is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Screen([[0.0], [np.nan]], 5), "NaN"),
        (lambda: Screen([0, 1], 5), "2-dimensional"),
        (lambda: Screen(ITEMS, 0.5), "buys no run"),
        (lambda: Screen(ITEMS, 5, batch=0), "batch"),
        (lambda: Screen(ITEMS, 5, numeric=[4]), "numeric must hold whole numbers from 0 to 3"),
        (lambda: Screen(ITEMS, 5, numeric=[True, False, False, False]), "numeric must hold"),
        (lambda: Screen(grid(2), 5, costs=[1, 0]), "costs must be positive"),
        (lambda: Screen(ITEMS, 5, descriptors={0: np.eye(3)}), "has 3 rows"),
        (lambda: Screen(ITEMS, 5, numeric=[3], descriptors={3: np.eye(3)}), "listed as numeric"),
        (lambda: Screen(ITEMS, 5, earlier=one_sheet(grid(2), [1, 2])), "1 factors, but the items have 4"),
        (lambda: Screen(grid(2), 5).tell([1, -1], [0, 0]), "counts"),
        (lambda: Screen(grid(2), 5).tell([1, 1], [0, np.inf]), "infinite"),
        (lambda: Screen(grid(2), 5).tell([1, 1], [0]), "needs 2 entries"),
        (lambda: Screen(grid(2), 5).appraise(level=90), "level"),
        (lambda: screen.Space(grid(2), dropped=[0, 1]), "every item"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ArmwiseError, match=message):
        call()


def test_four_plates_find_a_top_reaction(data):
    frame = pd.read_csv(data / "direct_arylation" / "direct_arylation.csv")
    codes = [pd.factorize(frame[name])[0] for name in ("Base", "Ligand", "Solvent")]
    items, truth = np.column_stack([*codes, frame[["Concentration", "Temp_C"]]]), frame["yield"].to_numpy()
    picks = []
    for seed in range(8):
        search = Screen(items, budget=96, numeric=[3, 4], seed=seed)
        finish(search, noisy(truth, 5, np.random.default_rng(seed)))
        picks.append(search.best)
    # Random screening averages 91.
    assert truth[picks].mean() > 96.5


def test_one_lucky_result_from_a_long_tail_does_not_set_the_interval():
    items, covered = np.indices((6, 4, 5)).reshape(3, -1).T, 0
    for seed in range(10):
        rng, search = np.random.default_rng(seed), Screen(items, budget=32, batch=16, seed=seed)
        while not search.done:
            counts = search.ask()
            search.tell(counts, [rng.lognormal(-0.5, 1, max(count, 1)).mean() for count in counts])
        found = search.appraise()
        covered += found.lower[0] <= 1 <= found.upper[0]
    assert covered >= 7


def test_a_space_stands_for_the_items_and_their_options():
    space = screen.Space(grid(10, 10, 3), steps=8)
    counts = Screen(space, budget=4000, batch=1000, seed=0).ask()
    assert counts[counts > 0].tolist() == [125] * 8
    with pytest.raises(ArmwiseError, match="items is a Space"):
        Screen(space, budget=10, numeric=[2])
