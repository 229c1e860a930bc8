import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import armwise
from armwise import ArmwiseError, Search
from armwise.cli import main
from armwise.simulation.rehearsal.landscapes import Landscape
from armwise.simulation.rehearsal.search_copy import SearchCopy

ITEMS = pd.DataFrame({"name": list("abcd"), "x": [0.0, 1, 2, 3], "price": [1, 2, 3, 4]})
GRID = pd.DataFrame(itertools.product("pqr", "uvwx", [10, 20, 30]), columns=["base", "solvent", "heat"])


def plain(path=None, items=ITEMS, **options):
    return Search.start(path, items=items, id="name", outcome="y", seed=0, **options)


def simulate(search, runs=20, **options):
    return armwise.simulate(search, runs, jobs=1, **options)


def truth(*means):
    return pd.DataFrame({"name": list("abcd")[: len(means)], "y": means}).iloc[::-1]


def test_error_and_regret_match_the_closed_form_for_one_sheet():
    # One sheet of 50 runs each: the pick is wrong when a normal difference changes sign.
    result = simulate(plain(items=ITEMS[:2], noise=1.0, budget=100, batch=100), 400, effect=0.2)
    expected = norm.cdf(-0.2 / np.sqrt(2 / 50))
    assert result.cost == 100
    assert result.error == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / 400))
    assert result.regret == pytest.approx(0.2 * result.error)


def test_cost_matches_real_searches_on_the_same_truth():
    means, rng, costs = {"a": 1.0, "b": 0.0, "c": 0.0, "d": 0.0}, np.random.default_rng(0), []
    for seed in range(15):
        search = Search.start(None, items=ITEMS, id="name", outcome="y", noise=1.0, batch=24, seed=seed)
        spent = 0
        while len(sheet := search.next()):
            search.record(sheet.assign(y=sheet["name"].map(means) + rng.standard_normal(len(sheet))))
            spent += len(sheet)
        costs.append(spent)
    result = simulate(plain(noise=1.0, batch=24), 100, truth=truth(*means.values()))
    assert result.cost == pytest.approx(np.mean(costs), abs=3 * result.table["cost"].std() / np.sqrt(13))
    assert result.certified > 0.95


@pytest.mark.parametrize("options", [{"noise": 0.1}, {"noise": "binary"}, {"range": (0, 1)}])
def test_minimize_looks_for_the_lowest(options):
    search = plain(minimize=True, **options)
    result = simulate(search, 10, truth=truth(0.8, 0.1, 0.7, 0.9))
    assert result.table["regret"].median() == 0
    assert result.certified > 0.7


def test_a_dropped_item_is_not_the_one_to_find():
    search = plain(noise=0.1)
    search.amend(drop=["a"])
    assert simulate(search, 5, truth=truth(9, 1, 0, 0)).regret == 0


def test_a_pick_within_the_tolerance_is_not_an_error():
    result = simulate(plain(noise=1.0, tolerance=0.5), truth=truth(0.01, 0, 0, 0))
    assert result.error == 0
    assert result.regret > 0


def test_a_tie_is_cut_off_and_said_to_be():
    result = simulate(plain(noise=1.0, confidence=0.999), 4, truth=truth(1, 1, 0, 0), limit=2000)
    assert result.unfinished == 1
    assert "cut off after 2,000" in " ".join(str(result).split())


def test_cost_is_money_under_a_cost_column():
    result = simulate(plain(noise=1.0, cost="price", budget=300), 5, effect=0.01)
    assert result.priced
    assert (result.table["cost"] <= 300).all()
    assert (result.table["cost"] > 1.5 * result.table["measurements"]).all()


def test_a_model_search_may_measure_other_things_than_its_items():
    probes = pd.DataFrame({"name": ["low", "high"], "x": [-5.0, 8.0]})
    result = simulate(plain(model="x", probes=probes, noise=1.0), 10, truth=truth(0, 0.1, 0.2, 0.3))
    assert result.table["regret"].median() == 0
    assert result.certified > 0.7
    assert simulate(plain(model="x", noise=1.0), 5).cost > 0


@pytest.mark.parametrize("minimize", [False, True])
def test_a_search_by_factors_beats_a_blind_pick(minimize):
    search = Search.start(
        None, items=GRID, outcome="y", factors=list(GRID), budget=24, batch=12, minimize=minimize
    )
    result = simulate(search, 8, spread=3.0, sd=1.0)
    assert (result.cost, result.certified) == (24, None)
    assert result.regret < 2  # A blind pick falls short by about two spreads.


def test_truths_drawn_from_results_follow_the_posterior():
    earlier = pd.DataFrame({"name": list("aaaab"), "y": [3.0, 1, 2, 2, -2]})
    landscape = Landscape.of(SearchCopy.of(plain(earlier=earlier)), baseline=0, spread=1, sd=2, informed=True)
    rng = np.random.default_rng(0)
    draws = np.array([landscape.draw(rng)[:4] for _ in range(600)])
    assert draws.mean(axis=0) == pytest.approx([1, -0.4, 0, 0], abs=3.5 / np.sqrt(600))
    assert draws.std(axis=0) == pytest.approx(np.sqrt([0.5, 0.8, 1, 1]), abs=3.5 / np.sqrt(1200))


def test_guesses_are_called_guesses():
    guessed = " ".join(simulate(plain(), 3).assumptions)
    assert "give --spread or --truth" in guessed
    assert "give --sd" in guessed
    assert "guess" not in " ".join(simulate(plain(noise=2.0), 3, effect=1.0).assumptions)


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        ({}, {"effect": 1.0}, "Give --sd"),
        ({"noise": 1.0}, {"effect": 1.0, "spread": 1.0}, "Give one"),
        ({"noise": 1.0}, {"effect": -1.0}, "--effect must be a positive"),
        ({"noise": 1.0}, {"efect": 1.0}, "no use of --efect"),
        ({"noise": 1.0}, {"truth": truth(1, 2)}, 'no row for "c", "d"'),
        ({"noise": 1.0, "model": "x"}, {"effect": 1.0}, "give --spread"),
        ({"noise": "binary"}, {"baseline": 0.9, "effect": 0.2}, "between 0 and 1"),
        ({"noise": "binary"}, {"truth": truth(0.1, 5, 0.1, 0.1)}, "not from 0 to 1"),
        ({}, {"size": 10}, "no use of --size"),
        ({}, {"runs": 0}, "runs must be"),
    ],
)
def test_refusals(start, options, message):
    with pytest.raises(ArmwiseError, match=message):
        simulate(plain(**start), **options)


def test_the_command_leaves_the_file_as_it_was(tmp_path, capsys):
    path = tmp_path / "search.db"
    result = simulate(plain(path, noise=1.0), 5, effect=1.0)
    before = path.read_bytes()
    assert main(["search", "simulate", str(path), "--runs=5", "--effect=1", "--jobs=1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cost"] == result.cost
    assert path.read_bytes() == before
