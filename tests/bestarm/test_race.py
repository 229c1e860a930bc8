import tracemalloc

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.bestarm import OutsideSpan, Race
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from tests.bestarm.helpers import at_most, drawn, factorial, finished, run

MEANS = [0.0, 0.5, 0.2, -1.0]
_, GRID = factorial(3, 2)
GRID_MEANS = GRID @ [5, 0.5, -0.4, 0.3, 0.9]


def mean_cost(instance, runs, size=None, **options):
    costs = []
    for seed in range(runs):
        race = Race(instance.items, instance.probes, **{"noise": instance.noise, "seed": seed, **options})
        costs.append(run_search(race, instance, np.random.default_rng(seed), size=size).measurements)
        assert race.certified
    return np.mean(costs)


@pytest.mark.parametrize(
    ("instance", "rho"),
    [
        (instances.benchmark(6, 0.1), 111.1),
        (instances.many_arms(100, np.random.default_rng(0)), 11),
        (instances.transductive(20), 452),
        (instances.plain_arms(), 1600),
        (instances.click_rates(), 6250),
    ],
)
def test_the_cost_is_a_small_multiple_of_the_lower_bound(instance, rho):
    assert 1 < mean_cost(instance, 15) / (5.3 * rho) < 3.8


def test_a_near_tie_is_miscalled_within_delta():
    races = [finished([0.01, 0], seed, delta=0.2, noise=1.0) for seed in range(80)]
    assert 1 < sum(race.certified and race.best == 1 for race in races) <= at_most(0.2, 80)


def test_a_gap_just_over_the_tolerance_is_miscalled_within_delta():
    races = [finished([0.202, 0, 0, 0], seed, delta=0.2, tolerance=0.2) for seed in range(60)]
    assert all(race.certified for race in races)
    assert sum(race.best != 0 for race in races) <= at_most(0.2, 60)


@pytest.mark.parametrize(
    "draws",
    [
        (lambda rng, n: rng.normal(1, 5, n), lambda rng, n: rng.normal(1, 1, n)),
        (lambda rng, n: rng.lognormal(-0.5, 1, n), lambda rng, n: rng.lognormal(-1 / 32, 0.25, n)),
        (lambda rng, n: 50.0 * (rng.random(n) < 0.02), lambda rng, n: 5.0 * (rng.random(n) < 0.2)),
    ],
    ids=["noisy", "log-normal", "revenue"],
)
def test_an_awkward_item_tied_for_best_is_ruled_out_within_delta(draws):
    def draw(rng, probes):
        return np.concatenate([law(rng, n) for law, n in zip(draws, np.bincount(probes), strict=True)])

    races = [drawn(Race(2, seed=seed), draw, seed, limit=1000) for seed in range(50)]
    assert sum(not race.standings().standing[0] for race in races) <= at_most(0.05, 50)


def test_a_leader_that_sometimes_crashes_is_seldom_certified():
    def draw(rng, probes):
        crashes = (probes == 0) & (rng.random(len(probes)) < 0.1)
        return rng.normal(80 - 5 * probes, 2) * ~crashes

    races = [drawn(Race(2, seed=seed), draw, seed, limit=200) for seed in range(60)]
    assert sum(race.certified and race.best == 0 for race in races) <= at_most(0.03, 60)


def test_rare_sales_under_a_true_model_seldom_rule_out_the_best():
    items = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
    means, buyers = items @ [1, 0.5, 0.2], np.array([0.2, 0.02, 0.2, 0.02])

    def draw(rng, probes):
        amounts = (means / buyers)[probes] * rng.lognormal(-0.125, 0.5, len(probes))
        return amounts * (rng.random(len(probes)) < buyers[probes])

    races = [drawn(Race(items, seed=seed), draw, seed, limit=2000) for seed in range(60)]
    assert sum(not race.standings().standing[3] for race in races) <= at_most(0.03, 60)


@pytest.mark.parametrize(("items", "means"), [(4, MEANS), (GRID, GRID_MEANS)], ids=["arms", "model"])
@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e4), (-3, 7)])
@pytest.mark.parametrize("known", [False, True])
def test_units_and_direction_change_no_decision(items, means, scale, shift, known):
    def sheets(scale, shift):
        options = {
            "noise": abs(scale) if known else None,
            "tolerance": 0.1 * abs(scale),
            "minimize": scale < 0,
        }
        race = Race(items, seed=3, **options)
        asked = run(
            race, means, distort=lambda m, s, k: (m * scale + shift, s * abs(scale), k * np.sign(scale))
        )
        return race.best, asked.tolist()

    assert sheets(scale, shift) == sheets(1, 0)


@pytest.mark.parametrize(("items", "means"), [(4, MEANS), (GRID, GRID_MEANS)], ids=["arms", "model"])
def test_sheets_that_shift_change_no_decision(items, means):
    rng = np.random.default_rng(5)
    steady, shifting = Race(items, seed=1), Race(items, seed=1)
    calm = run(steady, means, size=24)
    assert (calm.sum(1) == 24).all()
    assert len(calm) > steady.rounds
    shifted = run(shifting, means, size=24, distort=lambda m, s, k: (m + rng.normal(0, 10), s, k))
    assert shifting.certified
    assert shifting.best == np.argmax(means)
    np.testing.assert_array_equal(shifted, calm)


@pytest.mark.parametrize("size", [1, 2, 5, 24])
@pytest.mark.parametrize("model", [False, True])
def test_sheets_far_smaller_than_a_round_still_finish(size, model):
    items = factorial(5, 2)[1] if model else np.eye(30)
    means = items @ np.r_[np.zeros(items.shape[1] - 1), 2.5] + (2.5 * items[:, 1] if model else 0)
    race = Race(items, seed=0)
    assert (run(race, means, size=size, limit=5000).sum(1) == size).all()
    assert race.certified
    assert race.best == means.argmax()


def test_an_intercept_is_left_out_where_it_would_be_ruinous():
    items = instances.benchmark(5).items
    assert not Race(items).evidence.problem.drift
    assert Race(items, np.vstack([items, np.zeros(5)])).evidence.problem.drift
    assert Race(GRID).evidence.problem.drift


def test_costs_move_runs_to_the_cheap_probe():
    items, probes, costs = [[0.0], [1.0]], [[1.0], [0.9]], [10, 1]
    assert finished([0.2, 0.18], items=items, probes=probes, noise=1.0).standings().measured.argmax() == 0
    thrifty = finished([0.2, 0.18], items=items, probes=probes, noise=1.0, costs=costs).standings()
    assert thrifty.measured[1] > 5 * thrifty.measured[0]
    assert thrifty.spent == thrifty.measured @ costs
    measured = finished([0.05, 0], noise=1.0, costs=[1, 16]).standings().measured
    assert measured[0] / measured[1] == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("budget", [0, 3, 20, 333])
@pytest.mark.parametrize("size", [None, 24])
@pytest.mark.parametrize("method", ["betting", "rage"])
def test_a_budget_is_spent_and_never_exceeded(budget, size, method):
    race = finished(np.linspace(0, 0.05, 12), budget=budget, size=size, method=method)
    assert (race.measurements, race.reason, race.certified) == (budget, "budget", False)


@pytest.mark.parametrize("size", [None, 1, 2])
@pytest.mark.parametrize("budget", [1, 3, 5])
def test_a_budget_below_the_number_of_items_picks_the_best_one_measured(size, budget):
    means = np.arange(18) * 100.0
    race = finished(means, budget=budget, size=size)
    assert race.best == np.flatnonzero(race.standings().measured).max()


def test_a_budget_in_money_is_never_exceeded():
    race = finished([0, 0.01, 0.02], budget=100.0, costs=[1.5, 7, 3.25], noise=1.0)
    assert 98.5 < race.standings().spent <= 100
    assert finished([0, 0.01, 0.02], budget=3.0, costs=[0.1] * 3).measurements == 30


def test_a_budget_buys_a_better_pick_than_equal_shares():
    means, rng = np.r_[0.8, np.linspace(0.4, -1, 39)], np.random.default_rng(0)
    equal = np.mean((means + rng.standard_normal((4000, 40)) / np.sqrt(10)).argmax(1) != 0)
    wrong = sum(finished(means, seed, budget=400, noise=1.0).best != 0 for seed in range(80))
    assert wrong <= at_most(equal / 4, 80) < 80 * equal


def test_an_ample_budget_ends_early_with_a_certificate():
    race = finished(MEANS, budget=10**6)
    assert (race.reason, race.best) == ("certified", 1)
    assert race.measurements < 5000


def test_combinatorial_items_are_found_from_their_parts():
    items = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1], [1, 1, 1, 0]])
    race = finished([1, 0.5, -0.4, 0], items=items, probes=np.eye(4))
    assert (race.certified, race.best) == (True, 0)


@pytest.mark.parametrize("method", ["betting", "rage"])
def test_twins_are_one_winner(method):
    items = np.array([[0, 1], [1, 0], [0.5, 0.1], [1, 0]])
    race = finished(items[:, 0], items=items, noise=1.0, method=method)
    assert (race.certified, race.best) == (True, 1)
    assert race.standings().standing.tolist() == [False, True, False, True]


@pytest.mark.parametrize("items", [1, [[2.0, 1.0]], np.ones((3, 2)), np.zeros((2, 2))])
def test_a_single_item_wins_at_once(items):
    race = Race(items)
    assert (race.done, race.certified, race.best, race.ask().sum()) == (True, True, 0, 0)
    assert race.standings().runner_up is None


def test_an_exact_tie_is_named_never_overflows_and_ends_with_a_tolerance():
    race = finished([1, 1, 1], limit=5000)
    assert not race.done
    assert race.standings().tied
    race.amend(tolerance=0.2)
    run(race, [1, 1, 1])
    assert race.certified
    assert finished([1, 1, 1]).reason == "tied"


def test_results_that_never_vary_are_believed_only_after_many_runs():
    race = finished([0, 3, 1], sd=np.array([0.2, 0, 0.2]))
    assert (race.certified, race.best) == (True, 1)
    assert race.standings().measured[1] >= 150
    assert finished(GRID_MEANS, items=GRID, sd=0.0).best == GRID_MEANS.argmax()
    assert finished([1, 3, 3], sd=0.0).reason == "constant"


def test_undeclared_clicks_cost_about_what_declared_ones_do():
    instance = instances.plain_arms([0.06, 0.03, 0.03], "binary")
    assert mean_cost(instance, 20, noise=None) < 1.3 * mean_cost(instance, 20)


def test_dropping_the_winner_reopens_the_race():
    race = finished(MEANS)
    race.amend(drop=[1])
    assert not race.standings().standing[1]
    assert not race.certified
    assert not run(race, MEANS)[:, 1].any()
    assert (race.certified, race.best) == (True, 2)


def test_asking_twice_gives_the_same_sheet_and_any_traffic_may_be_told():
    race = Race(3, noise="binary", seed=0)
    np.testing.assert_array_equal(race.ask(10), race.ask(10))
    for _ in range(2):
        race.tell([10**6] * 3, [0.04, 0.05, 0.03])
    assert (race.certified, race.best, race.measurements) == (True, 1, 6 * 10**6)


def test_thousands_of_arms_need_no_square_matrix():
    means = np.r_[np.zeros(4999), 2.0]
    tracemalloc.start()
    race = finished(means, noise=1.0)
    race.standings()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (race.certified, race.best) == (True, 4999)
    assert peak < 8 * 5000**2 / 5


def test_items_that_the_probes_cannot_tell_apart_are_named():
    with pytest.raises(OutsideSpan, match=r"items\[0\] from items\[2\]") as caught:
        Race([[1, 0, 5], [0, 1, 5], [1, 0, 6]], np.eye(3)[:2])
    assert (caught.value.first, caught.value.second) == (0, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": [[1, np.nan]]}, r"items\[0, 1\] is NaN"),
        ({"items": [1, 2]}, "items must be a 2-dimensional"),
        ({"probes": np.eye(3)}, "probes has shape"),
        ({"delta": 1.0}, "delta"),
        ({"noise": 0}, "noise"),
        ({"noise": "gaussian"}, "noise"),
        ({"noise": (1, 1)}, "noise"),
        ({"tolerance": -1}, "tolerance"),
        ({"budget": np.nan}, "budget"),
        ({"method": "ucb"}, "method"),
        ({"seed": -1}, "seed"),
        ({"costs": [1, 0]}, r"costs\[1\]"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ArmwiseError, match=message):
        Race(**{"items": np.eye(2), **options})


@pytest.mark.parametrize(
    ("noise", "sheet", "message"),
    [
        ("binary", ([2, 2], [0, 3]), r"means\[1\] is 3"),
        (None, ([2, 2], [0, 3]), "sds are missing"),
        (1.0, ([2, 2, 2], [0, 1, 2]), "there are 2 probes"),
    ],
)
def test_a_bad_sheet_is_refused_and_changes_nothing(noise, sheet, message):
    race = Race(2, noise=noise, seed=0)
    asked = race.ask(6)
    with pytest.raises(ArmwiseError, match=message):
        race.tell(*sheet)
    assert race.measurements == 0
    np.testing.assert_array_equal(race.ask(6), asked)
