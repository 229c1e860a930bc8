"""A screen on ranges and mixtures, with several outcomes, failures, wild values and earlier campaigns."""

import json

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.bestarm.screen.exact import exact_values
from armwise.core.observations import Observations
from armwise.report.fields import json_text

RANGES = {"temp": "40..120", "time": "1..100 log", "base": ["K", "Cs", "Na"]}
GRID = {"ligand": list("ABCDEF"), "base": list("wxyz"), "temp": [40, 60, 80, 100, 120]}


def start(levels, outcome="y", budget=40, batch=10, seed=0, **options):
    options = {"outcome": outcome, "budget": budget, "batch": batch, "seed": seed} | options
    return armwise.Search.start(None, levels=levels, factors=list(levels), **options)


def finish(search, measure):
    while len(sheet := search.next()):
        search.record(sheet.assign(**measure(sheet)))
    return search.status()


def pick_of(status):
    return status.front.head(1)


def hill(s):
    return 80 - ((s["temp"] - 95) / 8) ** 2 - 10 * (np.log10(s["time"]) - 1.3) ** 2 + 8 * (s["base"] == "Cs")


def grid_yield(s):
    ligand = s["ligand"].map(dict(zip("ABCDEF", [0, 12, 5, 25, 9, 3], strict=True)))
    return 20 + ligand + 10 * (s["base"] == "x") + (s["temp"] - 40) / 2


def noisy(truth, sd, seed=0):
    rng = np.random.default_rng(seed)
    return lambda sheet: {"y": truth(sheet) + rng.normal(0, sd, len(sheet))}


def every_item():
    return pd.MultiIndex.from_product(GRID.values(), names=GRID).to_frame(index=False)


@pytest.fixture(scope="module")
def climbed():
    search = start(RANGES)
    return search, finish(search, noisy(hill, 0.5))


def test_ranges_are_searched_to_near_the_peak(climbed):
    search, status = climbed
    # The best of 40 random runs falls about 1.6 short.
    assert hill(pick_of(status)).item() > 88 - 0.4
    assert status.best_settings["base"] == "Cs" and status.done
    assert search.export()["temp"].between(40, 120).all()
    assert "amend" in str(status) and "0 items" not in str(status)


def test_predictions_cover_the_truth_and_agree_with_the_status(climbed):
    (search, status), rng = climbed, np.random.default_rng(0)
    asked = pd.DataFrame({"note": "x", "temp": rng.uniform(40, 120, 200), "time": 100 ** rng.random(200)})
    asked["base"] = rng.choice(RANGES["base"], 200)
    found = search.predict(asked)
    assert list(found) == [*asked, "y", "y_lower", "y_upper"]
    assert hill(asked).between(found["y_lower"], found["y_upper"]).mean() > 0.7
    assert (found["y"] - hill(asked)).abs().mean() < hill(asked).std() / 5
    again = search.predict(pick_of(status)[list(RANGES)]).iloc[0]
    assert again[["y", "y_lower", "y_upper"]].tolist() == pytest.approx(
        status.ranking.iloc[0][["estimate", "lower", "upper"]].tolist()
    )


def test_predict_says_what_it_cannot_answer(climbed):
    search, row = climbed[0], {"temp": [90], "time": [5], "base": ["Cs"]}
    for table, message in [
        (row | {"base": ["Rb"]}, '"Rb".*none of'),
        (row | {"temp": [None]}, "temp.*blank"),
        ({"temp": [90], "base": ["Cs"]}, 'lacks "time"'),
    ]:
        with pytest.raises(armwise.ArmwiseError, match=message):
            search.predict(pd.DataFrame(table))
    with pytest.warns(armwise.ArmwiseWarning, match="extrapolations"):
        search.predict(pd.DataFrame(row | {"temp": [150]}))
    assert search.predict(pd.DataFrame(row | {"y": [3.5]}))["y_given"].item() == 3.5
    with pytest.raises(armwise.ArmwiseError, match="no result"):
        start(RANGES).predict(pd.DataFrame(row))
    race = armwise.Search.start(None, items=pd.DataFrame({"id": ["a", "b"]}), id="id", outcome="y")
    with pytest.raises(armwise.ArmwiseError, match="--factors"):
        race.predict(pd.DataFrame({"id": ["a"]}))


def test_the_page_shows_the_model(climbed, tmp_path):
    status = climbed[1]
    status.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for title in (
        "The best so far",
        "How y responds",
        "temp and time together",
        "Predicted against measured",
    ):
        assert title in page
    curve = status.screen.curves.query("factor == 'temp'")
    assert curve["setting"][curve["estimate"].idxmax()] == pytest.approx(95, abs=6)
    assert json.loads(json_text(status))["front"][0]["base"] == "Cs"


def test_every_run_of_a_mixture_sums_as_printed():
    search = start(dict.fromkeys("abc", "0..100"), budget=24, batch=8, require=["a + b + c = 100", "a >= 10"])
    status = finish(search, noisy(lambda s: -((s["b"] - 70) ** 2) / 100 - s["c"] / 5, 0.1))
    runs = pd.concat([search.export(), pick_of(status)])
    assert (runs[list("abc")].sum(axis=1) - 100).abs().max() < 1e-9 and runs["a"].min() >= 10
    assert pick_of(status)[list("abc")].iloc[0].tolist() == pytest.approx([30, 70, 0], abs=6)


def test_a_per_sheet_range_is_constant_on_each_sheet():
    search = start(RANGES, budget=24, batch=8, per_sheet="temp")
    finish(search, noisy(hill, 0.5))
    assert search.export().groupby("sheet")["temp"].nunique().tolist() == [1, 1, 1]


def test_the_pick_meets_a_requirement_that_the_peak_breaks():
    picks = []
    for seed in range(4):
        search, rng = (
            start(RANGES, also="waste", require="waste <= 30", seed=seed),
            np.random.default_rng(seed),
        )
        measure = noisy(hill, 0.5, seed)
        status = finish(
            search, lambda s, m=measure, r=rng: m(s) | {"waste": s["temp"] - 50 + r.normal(0, 1, len(s))}
        )
        assert "waste <= 30" in " ".join(str(status).split())
        picks.append(pick_of(status))
    picks = pd.concat(picks)
    assert (picks["temp"] <= 80).sum() >= 3 and picks["temp"].between(76, 81).all()


def test_a_requirement_that_nothing_meets_is_said_to_be_unmet():
    search = start(GRID, also="waste", require="waste <= 1", budget=20)
    status = finish(search, lambda s: {"y": grid_yield(s), "waste": s["temp"]})
    assert str(status).startswith('No setting is known to meet "waste <= 1"')
    assert status.front.empty and status.best_settings["temp"] == "40"


def test_an_exact_outcome_may_sit_on_its_limit():
    search = start({"n": [1, 2, 3, 4, 5, 6], "kind": ["u", "v"]}, also="cost", require="cost <= 4", budget=20)
    status = finish(search, lambda s: {"y": s["n"] + (s["kind"] == "u"), "cost": s["n"]})
    assert status.best_settings == {"n": "4", "kind": "u"}


def test_a_target_is_hit_and_not_passed():
    search = start({"acid": "0..10", "salt": "0..1"}, {"pH": 7}, budget=18, batch=6)
    status = finish(search, lambda s: {"pH": 11 - s["acid"] ** 0.8 + s["salt"]})
    pick = pick_of(status).iloc[0]
    assert 11 - pick["acid"] ** 0.8 + pick["salt"] == pytest.approx(7, abs=0.1)


def test_the_front_holds_the_trade_off_although_an_outcome_comes_late(tmp_path):
    search, sheets = start(GRID, {"y": "max", "cost": "min"}, budget=36, batch=12), []
    for _ in range(3):
        sheets.append(search.next(new=True).assign(y=grid_yield))
        search.record(sheets[-1])
        if len(sheets) == 1:
            assert 'no result yet for "cost"' in " ".join(search.status().cautions)
        search.record(sheets[-1].assign(cost=lambda s: s["temp"] ** 2 / 100))
    status = search.status()
    front = status.front.sort_values("temp")
    # At each temperature the best ligand and base cost no more than the others.
    assert len(front.query("ligand == 'D' and base == 'x'")) >= max(4, len(front) - 1)
    assert front["y"].is_monotonic_increasing and front["cost"].is_monotonic_increasing
    assert status.best_settings["temp"] in ("60", "80", "100") and status.front["item"][0] == status.best
    status.report(tmp_path / "page.html")
    assert "The trade-off" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("temp", [GRID["temp"], "40..120"])
def test_a_region_where_every_run_fails_is_left_alone(temp):
    failed = []
    for seed in range(3):
        search, measure = (
            start(GRID | {"temp": temp}, budget=60, batch=15, seed=seed),
            noisy(grid_yield, 3, seed),
        )
        status = finish(
            search, lambda s, m=measure: {"y": m(s)["y"].astype(object).mask(s["temp"] > 104, "failed")}
        )
        failed.append(status.failed)
        assert 85 < float(status.best_settings["temp"]) <= 105
        assert status.effects.query("factor == 'temp'")["level"].astype(float).max() <= 104
    # A random choice loses 12.
    assert np.mean(failed) < 10
    assert "tend to fail at temp" in " ".join(status.cautions)


@pytest.mark.parametrize("real", [False, True])
def test_a_wild_value_is_run_again_before_it_decides(real):
    search, measure = start(GRID, budget=48, batch=24), noisy(grid_yield, 2)
    sheet = search.next().assign(y=lambda s: measure(s)["y"])
    row = sheet["y"].idxmin()
    item, wild = sheet["item"][row], 100 * sheet["y"][row]
    search.record(sheet.assign(y=sheet["y"].mask(sheet.index == row, wild)))
    status = search.status()
    assert status.best != item and status.ranking["upper"].max() < 130 and "run again" in status.cautions[0]
    sheet = search.next()
    assert item in sheet["item"].tolist()
    search.record(sheet.assign(y=measure(sheet)["y"].mask(real & (sheet["item"] == item), wild * 1.01)))
    status = search.status()
    assert (status.best == item) == real
    assert ("--correct" in " ".join(status.cautions)) != real


def test_earlier_plates_that_read_high_do_not_take_the_prize():
    earlier = every_item().sample(90, random_state=0).assign(y=lambda s: noisy(grid_yield, 1)(s)["y"])
    high = earlier["ligand"].isin(["B", "E"]) & (earlier["temp"] > 60) | (np.arange(90) % 6 == 0)
    earlier = earlier.assign(sheet=np.where(high, 1, 2 + np.arange(90) % 2), y=earlier["y"] + 25 * high)
    assert earlier["ligand"][earlier["y"].nlargest(5).index].ne("D").sum() >= 3
    assert start(GRID, earlier=earlier).status().best_settings == {"ligand": "D", "base": "x", "temp": "120"}


def test_another_substrate_is_not_taken_at_its_word():
    earlier = every_item().sample(80, random_state=0).assign(y=grid_yield, substrate="old")
    search = start(GRID, earlier=earlier, budget=24, batch=12)
    search.record(search.next().assign(y=lambda s: 0.7 * grid_yield(s)))
    pick = search.status().ranking.iloc[0]
    assert pick["lower"] < 0.7 * 95 + 1 and pick["estimate"] < 75


def test_a_relevant_campaign_helps_and_a_misleading_one_is_overruled():
    old = every_item().sample(60, random_state=0)
    helped = start(GRID, earlier=old.assign(y=grid_yield), budget=6, batch=6)
    misled = start(GRID, earlier=old.assign(y=115 - grid_yield(old)), budget=40)
    for search in (helped, misled):
        assert grid_yield(pick_of(finish(search, noisy(grid_yield, 2)))).item() == 95
    assert "set aside" in " ".join(misled.status().cautions) and not helped.status().cautions


def test_one_sheet_without_noise_gives_a_narrow_interval():
    search = start({"a": "0..100"}, budget=30, batch=30)
    pick = finish(search, lambda s: {"y": 100 - (s["a"] - 60) ** 2 / 36}).ranking.iloc[0]
    # Doubt about the one sheet's shift would make it about 5 wide.
    assert pick["upper"] - pick["lower"] < 1.5


def rippled(sheet):
    ripples = sum(np.sin(pace * sheet["a"]) for pace in (37, 61, 89, 113, 151, 197))
    return 100 - (sheet["a"] - 60) ** 2 / 36 - (sheet["b"] - 30) ** 2 / 50 + ripples


def test_an_outcome_without_noise_is_taken_at_its_word():
    search = start({"a": "0..100", "b": "0..100"}, budget=40, batch=4)
    status = finish(search, lambda s: {"y": rippled(s)})
    runs, pick = search.export(), status.ranking.iloc[0]
    assert runs["item"].duplicated().any() and not runs["item"].duplicated().tail(8).any()
    assert pick["lower"] == pick["upper"] == pytest.approx(runs["y"].max())
    # The model takes the ripples for noise, but they are part of the true values.
    near = pd.DataFrame({"a": np.linspace(55, 65, 97), "b": 30.0})
    found = search.predict(near)
    assert rippled(near).between(found["y_lower"], found["y_upper"]).mean() > 0.7


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        ([3.5, 3.5, 9, 9], True),
        ([3.5, 3.5, 9, 9.1], False),
        ([0, 0, 9, 9], False),
        ([3.5, 3.5, 3.5, 3.5], False),
    ],
)
def test_repeats_show_no_noise_unless_they_differ_or_may_be_clipped(values, exact):
    def shown(others):
        rows = Observations.of([0, 0, 1, 1, 2, 3, 4], [*values, *others])
        return exact_values(rows, 5, coarse=False) is not None

    assert shown([1, 2, 2.001]) == exact
    assert not shown([1, 2, 3])


def test_a_rough_top_without_noise_is_modelled_on_a_finer_scale():
    def rough(sheet):
        settings = sheet[["a", "b", "c"]].to_numpy(float)
        return -((settings - [1.3, -2, 0.7]) ** 2 * (1.2 + np.sin(2.5 * settings))).sum(axis=1)

    regrets = []
    for seed in range(3):
        search = start(dict.fromkeys("abc", "-6..6"), budget=48, batch=4, seed=seed)
        regrets += [-rough(pick_of(finish(search, lambda s: {"y": rough(s)}))).item()]
    # On the plain scale the mean regret is about 0.6, and on the finer 0.1.
    assert np.median(regrets) < 0.35
