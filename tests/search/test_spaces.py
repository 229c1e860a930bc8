"""Ranges, mixtures and rules in a search, and a space that changes on the way."""

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.cli import main
from tests.search.labs import LEVELS, chemistry, fill, finish, plain, refused, screen

RANGES = {"temp": "40..120", "conc": "0.1..100 log", "solvent": ["water", "DMF"]}
MIXTURE = {"a": "0..100", "b": "0..100", "c": "0..100"}


def ranged(path=None, levels=RANGES, **options):
    return screen(path, **{"levels": levels, "factors": list(levels), "batch": 8} | options)


def warmth(sheet):
    return sheet["temp"].to_numpy(dtype=float) / 10


def measure(search, truth=warmth):
    sheet = search.next()
    search.record(fill(sheet, np.random.default_rng(0), truth, sd=0.1))
    return sheet


def test_ranges_are_numbered_as_proposed_and_keep_out_of_what_is_avoided(tmp_path):
    search = ranged(tmp_path / "s.db", avoid="solvent = water and temp > 80")
    runs = pd.concat([measure(search) for _ in range(3)])
    assert sorted(set(runs["item"].astype(int))) == list(range(1, runs["item"].nunique() + 1))
    assert runs["temp"].between(40, 120).all() and runs["conc"].between(0.1, 100).all()
    assert runs["temp"].max() > 110 and runs.query("solvent == 'water'")["temp"].max() <= 80
    assert (
        armwise.Search.open(tmp_path / "s.db").export()[runs.columns[:-1]].values.tolist()
        == runs.iloc[:, :-1].values.tolist()
    )


def test_a_mixture_sums_exactly_as_the_command_line_prints_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame([MIXTURE]).to_csv("levels.csv", index=False)
    rules = ["--require", "a + b + c = 100", "--require", "a <= 2 * b", "--avoid", "c > 90"]
    start = "search start s.db --levels levels.csv --factors a,b,c --outcome y --budget 40"
    assert main([*start.split(), *rules]) == main(["search", "next", "s.db", "--out", "sheet.csv"]) == 0
    tenths = pd.read_csv("sheet.csv", dtype=str)[list("abc")].map(lambda cell: float(f"{cell}e1"))
    assert (tenths.sum(axis=1) == 1000).all() and (tenths % 1 == 0).all(axis=None)
    assert (tenths["a"] <= 2 * tenths["b"]).all() and tenths["c"].max() <= 900


def test_a_grid_too_large_to_list_is_searched():
    levels = {f"x{number}": [1, 2, 3, 4] for number in range(14)}
    assert (
        measure(ranged(levels=levels), lambda sheet: sheet["x0"])[list(levels)]
        .isin([1, 2, 3, 4])
        .all(axis=None)
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"levels": MIXTURE, "require": "a + b + c = 400"}, "No setting of the factors is left"),
        ({"levels": {"t": "40-120", "b": [1, 2]}}, "is written 40..120"),
        ({"levels": {"t": ["40..120", 130]}}, "must be the only level"),
        ({"levels": {"t": "1..2", "b": [40, "6O", 80]}}, "as the other levels are"),
        ({"factors": None, "model": "temp + conc"}, "Give it a step"),
        ({"factors": ["tmp"]}, '"tmp"'),
        ({"avoid": "solvent = oil"}, "one of the levels"),
        ({"levels": {f"x{number}": "0..1" for number in range(201)}}, "Too many factors"),
    ],
)
def test_a_space_that_cannot_be_searched_is_refused(options, cause, tmp_path):
    with pytest.raises(armwise.ArmwiseError, match=cause):
        ranged(tmp_path / "s.db", **options)
    assert not (tmp_path / "s.db").exists()


def test_a_lone_string_or_number_is_one_level():
    sheet = ranged(levels={"solvent": "DMAc", "t": 90, "base": ["K", "Cs"]}).next()
    assert set(map(tuple, sheet[["solvent", "t", "base"]].values)) == {("DMAc", 90, "K"), ("DMAc", 90, "Cs")}


@pytest.mark.parametrize("other", [["K", "Cs", "Na"], "1..2"])
def test_no_value_among_numbers_is_refused_at_its_own_row(other):
    with pytest.raises(armwise.ArmwiseError, match='row 2, column "t": "NaN" is not a number'):
        ranged(levels={"t": [60, "NaN"], "other": other})


def test_a_column_of_the_levels_that_is_no_factor_is_named():
    levels = pd.DataFrame({"ligand": ["A", "B", "C"], "t": [60, 80, 100], "Remarks": ["ok", "ok", "new"]})
    assert screen(levels=levels, factors=["ligand", "t"]).status().items == 9
    with pytest.raises(armwise.ArmwiseError, match="delete this one if it is no factor"):
        screen(levels=levels.rename(columns={"Remarks": "maker"}), factors=["ligand", "t"])
    with pytest.warns(armwise.ArmwiseWarning, match='"maker" has several levels'):
        screen(levels=levels.assign(maker=["x", "y", "z"]), factors=["ligand", "t"])


def test_a_title_above_the_levels_is_passed_over(tmp_path):
    (tmp_path / "l.csv").write_text("Screen 3,,\nligand,base,t\nL1,K,60\nL2,Cs,80\nL3,,\nL4,,\nL5,,\nL6,,\n")
    assert screen(levels=tmp_path / "l.csv", factors=["ligand", "base", "t"]).status().items == 24


@pytest.mark.parametrize("last", ["Average,2\n", "Total,6\nMean,2\n"])
def test_summary_rows_do_not_become_items(last, tmp_path):
    (tmp_path / "i.csv").write_text(f"name,size\nA,1\nB,2\nC,3\n{last}")
    with pytest.raises(armwise.ArmwiseError, match=r"Average|Total|Mean"):
        armwise.Search.start(None, items=tmp_path / "i.csv", id="name", outcome="y")


def test_rules_may_name_any_column_of_the_items():
    items = pd.DataFrame({"name": list("ABCD"), "price": [1, 9, 2, 3], "maker": ["x", "x", "y", "x"]})
    search = armwise.Search.start(
        None, items=items, id="name", outcome="y", require="price < 5", avoid="maker = y"
    )
    assert set(search.next()["name"]) == {"A", "D"}


def test_a_long_sequence_takes_one_column():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"dna": sorted({"".join(rng.choice(list("ACGT"), 12)) for _ in range(40)})})
    earlier = pd.DataFrame({"dna": ["A" * 12, "C" * 12], "y": [1, 2]})
    search = armwise.Search.start(None, items=items, sequence="dna", outcome="y", budget=20, earlier=earlier)
    sheet = measure(search, lambda sheet: sheet["dna"].str.count("A"))
    assert list(sheet) == ["run", "item", "dna", "y"] and list(search.status().best_settings) == ["dna"]


@pytest.mark.parametrize("variants", [["A23V", "K45R"], ["WT", "A23V", "A23V:K145R"]])
def test_names_of_mutations_are_no_sequences(variants):
    with pytest.raises(armwise.ArmwiseError, match="names a mutation"):
        armwise.Search.start(None, items={"v": variants}, sequence="v", outcome="y", budget=9)


def test_a_run_made_at_another_temperature_is_recorded_as_made(tmp_path):
    search = screen(tmp_path / "s.db")
    asked = fill(search.next(), np.random.default_rng(0), chemistry)
    made = asked.copy()
    made.loc[0, "temp"] += 3
    with pytest.warns(armwise.ArmwiseWarning, match="other settings"):
        entry = search.record(made).entry
    exported = armwise.Search.open(tmp_path / "s.db").export()
    assert exported["temp"].tolist() == made["temp"].tolist()
    for again in (made, made[["run", "y"]], exported):
        assert search.record(again).entry is None
    assert set(measure(search, chemistry)["temp"]) <= {60, 80, 100}
    refused(search, "--correct", lambda: search.record(asked))
    search.retract(entry)
    assert search.export()["temp"][:12].tolist() == asked["temp"].tolist()


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda sheet: sheet.assign(temp=np.sort(sheet["temp"])), "sorted alone"),
        (lambda sheet: sheet.assign(temp=sheet["temp"] * [10, *[1] * 11]), "far outside"),
        (lambda sheet: sheet.assign(ligand="L9"), "amend --levels"),
        (lambda sheet: sheet.assign(ligand="L1"), "really run so, give --correct"),
    ],
)
def test_slips_are_not_taken_for_what_was_run(slip, cause):
    search = screen()
    sheet = fill(search.next(), np.random.default_rng(0), chemistry)
    refused(search, cause, lambda: search.record(slip(sheet)))


def test_another_search_of_the_same_ranges_is_not_taken_for_what_was_run():
    levels = {"temp": "40..120", "time": "1..24", "ph": "2..9"}
    ours, theirs = (ranged(levels=levels, seed=seed) for seed in (1, 2))
    ours.next()
    refused(ours, "another search", lambda: ours.record(theirs.next().drop(columns="item").assign(y=1.5)))


def test_an_extra_run_may_lie_off_the_list():
    search = screen()
    search.record({"run": [None], "base": ["K"], "ligand": ["L1"], "temp": [93], "y": [4.5]})
    assert search.export()["temp"].tolist() == [93] and search.status().items == 36


def test_a_new_ligand_joins_halfway_and_every_result_is_kept(tmp_path):
    search = screen(tmp_path / "s.db", budget=60)
    measure(search, chemistry)
    before = search.export()
    assert search.amend(levels={"ligand": ["L0", "L2", "L3", "L4"]}).items == 36
    entries = search.journal.entries()
    search.amend(levels=LEVELS | {"ligand": ["L0", "L2", "L3", "L4"]})
    assert search.journal.entries() == entries
    search = armwise.Search.open(tmp_path / "s.db")
    pd.testing.assert_frame_equal(search.export(), before)
    later = pd.concat(
        [measure(search, lambda s: chemistry(s) + 30 * (s["ligand"] == "L0")) for _ in range(4)]
    )
    assert "L1" not in set(later["ligand"]) and search.status().best_settings["ligand"] == "L0"


def test_a_list_can_become_a_range_and_a_range_can_widen():
    search = screen(avoid="base = Na and temp > 80")
    measure(search, warmth)
    search.amend(levels={"temp": "60..100"})
    assert measure(search)["temp"].max() <= 100
    search.amend(levels={"temp": "90..140"})
    sheet = measure(search)
    assert sheet["temp"].min() >= 90 and sheet["temp"].max() > 120 and "Na" not in set(sheet["base"])


@pytest.mark.parametrize(
    "start", [ranged, lambda: ranged(levels=RANGES | {"temp": [40, 80, 120], "conc": [1, 2]})]
)
def test_a_level_can_be_dropped_and_a_rule_added(start):
    search = start()
    measure(search)
    refused(search, "no level of", lambda: search.amend(drop="solvent=water,oil"))
    search.amend(drop="solvent=water", avoid="temp > 100")
    search.amend(levels={"conc": [3, 4]})
    sheet = measure(search)
    assert set(sheet["solvent"]) == {"DMF"} and sheet["temp"].max() <= 100 and set(sheet["conc"]) <= {3, 4}
    refused(search, "every item|no level left", lambda: search.amend(drop="solvent=DMF"))
    refused(search, "No setting", lambda: search.amend(require="temp >= 110"))
    refused(search, "cannot become a factor", lambda: search.amend(levels={"time": [1, 2]}))


def test_a_column_that_is_no_factor_cannot_change_under_its_results():
    search = screen(levels=LEVELS | {"substrate": "x"})
    refused(search, "cannot become a factor or change", lambda: search.amend(levels={"substrate": "y"}))
    search.amend(levels={"temp": "60..100"})
    search.amend(levels={"ligand": ["L7"]})
    assert set(map(tuple, search.next()[["substrate", "ligand"]].values)) == {("x", "L7")}


def test_items_take_levels_for_one_factor_only_if_they_are_a_grid():
    grid = pd.MultiIndex.from_product(LEVELS.values(), names=list(LEVELS)).to_frame(index=False)
    assert screen(levels=None, items=grid).amend(levels={"base": ["K", "Li"]}).items == 24
    ragged = screen(levels=None, items=grid[1:])
    refused(ragged, "needs levels too", lambda: ragged.amend(levels={"base": ["K", "Li"]}))


def test_an_exact_id_wins_over_the_syntax_of_drop():
    items = {"name": ["lr=1", "b", "c", "d"], "lr": [5, 1, 1, 2]}
    search = armwise.Search.start(None, items=items, id="name", outcome="y")
    assert search.amend(drop="lr=1").items == 3
    assert search.amend(drop="lr=2").items == 2
    assert set(search.next()["name"]) == {"b", "c"}


def test_a_retracted_space_leaves_its_results_readable():
    search = screen()
    search.amend(levels={"ligand": ["L8", "L9"]})
    amendment = search.journal.entries()[-1].number
    first = measure(search, chemistry)
    search.retract(amendment)
    assert search.export()["ligand"].tolist() == first["ligand"].tolist()
    assert set(search.next()["ligand"]) <= set(LEVELS["ligand"])


def test_an_item_that_joins_a_certified_search_can_win():
    means, rng = {"A": 0.0, "B": 1.0, "C": 0.8, "E": 3.0}, np.random.default_rng(0)
    search = plain(means=dict.fromkeys("ABC"), batch=12, noise=1)
    search.record(fill(search.next(), rng, means))
    search.amend(items={"name": ["B", "C", "E"]})
    status = finish(search, lambda sheet: fill(sheet, rng, means))
    assert (status.best, status.certified) == ("E", True)
    assert "A" not in set(search.export()["name"][12:])


def test_a_level_that_joins_a_model_gets_a_term_of_its_own():
    rng, options = np.random.default_rng(0), {"model": "base + ligand", "noise": 1, "trust_model": True}
    search = screen(levels=LEVELS | {"temp": 80}, factors=None, budget=None, **options)

    def run(sheet):
        return fill(sheet, rng, lambda s: 3.0 * (s["base"] == "Cs") + 3 * (s["ligand"] == "L0"))

    search.record(run(search.next()))
    search.amend(levels={"ligand": ["L0", "L1", "L2"]})
    status = finish(search, run)
    assert status.certified and status.best_settings == {"base": "Cs", "ligand": "L0"}


def test_an_id_cannot_change_its_settings():
    items = pd.DataFrame({"name": list("ABC"), "t": [1, 2, 3]})
    search = armwise.Search.start(None, items=items, id="name", factors="t", outcome="y", budget=9)
    refused(search, "a new id", lambda: search.amend(items=items.assign(t=[1, 2, 4])))
