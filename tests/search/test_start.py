import pickle

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.simulation.rehearsal.search_copy import SearchCopy
from tests.search.labs import LEVELS, chemistry, fill, finish, plain, screen

ITEMS = pd.DataFrame({"name": list("abcd"), "x": [0, 1, 2, 3], "kind": list("ppqq"), "price": [1, 1, 0, 2]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": ["x"]}, "--factors needs --budget.*neither.*--model"),
        ({"factors": ["x"], "budget": 9, "model": "x"}, "cannot be combined"),
        ({"levels": LEVELS}, "either --items"),
        ({"items": None}, "either --items"),
        ({"probes": ITEMS}, "--probes needs --model"),
        ({"descriptors": ITEMS}, "--descriptors"),
        ({"confidence": 95}, "--confidence.*95"),
        ({"outcome": None}, "--outcome"),
        ({"cost": 2.5}, "2.5"),
        ({"confidence": 0}, "--confidence"),
        ({"tolerance": -1}, "--tolerance"),
        ({"tolerance": 2, "noise": "binary"}, "percentage point"),
        ({"budget": float("nan")}, "--budget"),
        ({"batch": 2.5}, "--batch"),
        ({"noise": "loud"}, '--noise is "loud"'),
        ({"noise": 0}, "--noise"),
        ({"noise": 1, "range": (0, 1)}, "Give one of them"),
        ({"range": (5, 1)}, "--range"),
        ({"method": "magic"}, "--method"),
        ({"plate": 100}, "96, 384 or 1536"),
        ({"plate": 24, "batch": 25}, "does not fit"),
        ({"plate": 24, "totals": True}, "no single runs"),
        ({"cost": "price"}, 'column "price".*above 0'),
        ({"id": "kind"}, '"p"'),
        ({"id": "nowhere"}, "nowhere"),
        ({"factors": ["x", "x"], "budget": 9}, "twice"),
        ({"factors": ["x"], "budget": 9, "per_sheet": "kind"}, "--per-sheet"),
        ({"outcome": "x", "model": "x"}, "is the outcome"),
        ({"items": ITEMS.rename(columns={"name": "Run"}), "id": "Run"}, 'Rename your column "Run"'),
        ({"items": ITEMS.assign(x=[0, None, 2, 3]), "model": "x"}, "Write 0"),
        ({"earlier": pd.DataFrame({"name": ["z"], "y": [1]})}, "no row that can be used"),
    ],
)
def test_a_bad_start_is_refused_and_leaves_no_file(tmp_path, options, message):
    with pytest.raises(armwise.ArmwiseError, match=message):
        armwise.Search.start(tmp_path / "s.db", **({"items": ITEMS, "id": "name", "outcome": "y"} | options))
    assert not list(tmp_path.iterdir())


def test_start_never_overwrites(tmp_path):
    (tmp_path / "s.db").write_text("mine")
    with pytest.raises(armwise.ArmwiseError):
        plain(tmp_path / "s.db")
    assert (tmp_path / "s.db").read_text() == "mine"


def test_an_item_outside_the_probes_span_is_refused_naming_both(tmp_path):
    items = pd.DataFrame({"name": ["near", "twin", "far"], "a": [1, 0, 1], "b": [0, 0, 1]})
    probes = pd.DataFrame({"a": [0, 1], "b": [0, 0]})
    with pytest.raises(armwise.ArmwiseError, match=r'"far"') as refusal:
        armwise.Search.start(
            tmp_path / "s.db", items=items, probes=probes, id="name", outcome="y", model="a + b"
        )
    assert '"near"' in str(refusal.value) or '"twin"' in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_one_item_is_done_at_once():
    search = plain(means={"only": 1})
    status = search.status()
    assert (status.done, status.best, status.measurements) == (True, "only", 0)
    assert search.next().empty


def test_nothing_is_claimed_before_any_result():
    status = plain().status()
    assert (status.best, status.done, status.certified, status.standing) == (None, False, False, list("ABCD"))
    assert screen().status().best is None


def test_the_forecast_needs_a_tolerance_and_the_noise_and_is_near_the_cost_of_a_tie():
    assert plain(noise=1).status().forecast is None
    tie, rng = dict.fromkeys("ABCD", 0.0), np.random.default_rng(0)
    forecast = plain(noise=1, tolerance=0.5).status().forecast
    searches = (plain(means=tie, noise=1, tolerance=0.5, seed=seed) for seed in range(5))
    costs = [finish(search, lambda sheet: fill(sheet, rng, tie)).measurements for search in searches]
    assert forecast / 3 < np.mean(costs) < forecast * 2


def test_an_outcome_column_among_the_items_is_ignored_with_a_message():
    with pytest.warns(armwise.ArmwiseWarning, match="ignored.*--earlier"):
        search = armwise.Search.start(None, items=ITEMS.assign(y=[9, 1, 1, 1]), id="name", outcome="y")
    assert search.status().best is None
    assert search.next()["y"].isna().all()


def test_a_column_that_a_sheet_needs_for_itself_is_left_off_with_a_message():
    with pytest.warns(armwise.ArmwiseWarning, match='"Run".*left off'):
        search = armwise.Search.start(None, items=ITEMS.assign(Run=7), id="name", outcome="y")
    assert "Run" not in search.next()


def test_items_without_an_id_are_numbered_and_several_columns_can_be_one():
    numbered = armwise.Search.start(None, items=ITEMS, outcome="y").next()
    assert list(numbered) == ["run", "item", "name", "x", "kind", "price", "y"]
    assert dict(zip(numbered["item"], numbered["name"], strict=True)) == dict(
        zip("1234", "abcd", strict=True)
    )
    search = armwise.Search.start(None, items=ITEMS, id=["kind", "x"], outcome="y")
    sheet = search.next()
    search.record(sheet.assign(y=(sheet["name"] == "c") + np.linspace(0, 0.1, len(sheet))))
    assert search.status().best.startswith("q") and search.status().best.endswith("2")


def test_levels_make_the_same_grid_from_a_wide_table_a_long_one_or_a_dict(tmp_path):
    (tmp_path / "wide.csv").write_text("base,ligand,temp\nK,L1,60\nCs,L2,80\nNa,L3,100\n,L4,\n")
    long = pd.DataFrame([(f, level) for f in LEVELS for level in LEVELS[f]], columns=["Factor", "Level"])
    expected = screen().next()
    assert screen().status().items == 36
    for levels in (tmp_path / "wide.csv", long):
        pd.testing.assert_frame_equal(screen(levels=levels).next(), expected)


def test_a_repeated_level_and_a_grid_too_large_are_refused():
    with pytest.raises(armwise.ArmwiseError, match="twice"):
        screen(levels=LEVELS | {"base": ["K", "K"]})
    with pytest.raises(armwise.ArmwiseError, match="combinations"):
        screen(levels={name: range(100) for name in "abcdef"}, factors=None)


def test_a_blank_factor_is_a_level_of_its_own_and_said_so():
    items = pd.DataFrame({"additive": ["", "salt", "acid"] * 2, "base": list("KKKNNN")})
    with pytest.warns(armwise.ArmwiseWarning, match='"additive" is blank in 2 rows.*level of its own'):
        search = armwise.Search.start(None, items=items, outcome="y", factors=list(items), budget=24, seed=0)
    rng = np.random.default_rng(0)
    status = finish(
        search, lambda sheet: fill(sheet, rng, lambda runs: 9.0 * (runs["additive"] == ""), sd=0.1)
    )
    assert status.best_settings["additive"] == ""
    assert "(none)" in list(status.effects["level"])


def test_earlier_results_steer_but_certify_nothing_and_use_no_budget():
    rng = np.random.default_rng(0)
    earlier = fill(pd.DataFrame({"name": list("ABCD") * 200 + ["gone"]}), rng).fillna(0.0)
    with pytest.warns(armwise.ArmwiseWarning, match="1 earlier rows that match no item"):
        search = plain(earlier=earlier, budget=500)
    status = search.status()
    assert (status.best, status.certified, status.measurements, status.spent) == ("B", False, 0, 0)
    assert status.earlier == 800
    assert status.ranking["estimate"][0] == pytest.approx(1, abs=0.25)


def test_earlier_results_may_be_totals():
    earlier = pd.DataFrame({"name": list("AABC"), "y": [1, 3, 5, 0], "sd": 1, "n": [10, 30, 10, 10]})
    view = SearchCopy.of(plain(earlier=earlier))
    np.testing.assert_allclose(view.means[:3], [2.5, 5, 0])
    np.testing.assert_allclose(view.sds[0], np.sqrt((38 + 10 * 1.5**2 + 30 * 0.5**2) / 39))


def test_the_array_view_does_not_take_a_sheets_shift_for_noise(rng):
    search = plain(batch=200, confidence=1 - 1e-12)
    for shift in (0, 50):
        filled = fill(search.next(), rng)
        search.record(filled.assign(y=filled["y"] + shift))
    view = SearchCopy.of(search)
    assert view.counts.sum() == 400
    np.testing.assert_allclose(view.sds, 1, atol=0.3)


def test_earlier_results_of_a_screen_may_lie_off_the_grid():
    earlier = screen(budget=200, batch=100).next().drop(columns=["run", "item"])
    earlier = earlier.assign(temp=earlier["temp"] - 3)
    status = screen(earlier=fill(earlier, np.random.default_rng(0), chemistry)).status()
    assert status.best_settings == {"base": "Cs", "ligand": "L3", "temp": "100"}
    assert (status.earlier, status.measurements) == (100, 0)


@pytest.mark.parametrize("make", [plain, screen])
def test_the_array_view_is_picklable_and_keeps_amendments(make):
    search = make(budget=40)
    search.amend(budget=60, drop=search.next().iloc[0, 1])
    view = pickle.loads(pickle.dumps(SearchCopy.of(search)))
    sheet = view.loop(0).next_sheet(24)
    assert view.settings.budget == 60
    assert sheet.size == 24 and len(view.dropped) == 1 and view.dropped[0] not in sheet.points
