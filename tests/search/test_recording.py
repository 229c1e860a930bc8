import shutil

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.search.labs import chemistry, fill, findings, finish, plain, refused, screen


@pytest.fixture
def search(tmp_path):
    return plain(tmp_path / "s.db", batch=24)


def with_extras(sheet, *rows, run=None):
    return pd.concat([sheet, pd.DataFrame(rows, columns=["name", "y"]).assign(run=run)], ignore_index=True)


def test_order_parts_and_repeats_change_nothing(search, tmp_path, rng):
    while len(sheet := search.next()):
        messy = armwise.Search.open(shutil.copy(search.journal.path, tmp_path / "copy.db"))
        filled = fill(sheet, rng)
        search.record(filled)
        shuffled = filled.sample(frac=1, random_state=0)
        messy.record(shuffled.assign(y=shuffled["y"].where(shuffled["run"] % 3 == 0)))
        messy.record(pd.concat([shuffled, shuffled.head(3)]))
        assert messy.record(filled).entry is None
        assert messy.record(sheet).entry is None
        assert findings(messy.status()) == findings(search.status())
    assert search.status().certified


def test_a_changed_result_needs_correct_and_is_listed(search, rng):
    filled = fill(search.next(), rng)
    search.record(filled)
    filled.loc[4, "y"] = 12.5
    refused(search, r"run 5 is already recorded as .*, not 12.5.*--correct", lambda: search.record(filled))
    result = search.record(filled, correct=True)
    assert (result.new, result.corrected, result.repeated, result.measurements) == (0, 1, 23, 24)
    assert search.export()["y"].tolist() == filled["y"].tolist()
    assert "corrected" in search.status().cautions[0] and "runs 5." in search.status().cautions[0]


def test_one_run_with_two_outcomes_is_refused(search, rng):
    filled = fill(search.next(), rng)
    refused(search, "twice", lambda: search.record(pd.concat([filled, filled.head(1).assign(y=2.5)])))


@pytest.mark.parametrize("run", [None, 25, 9999])
def test_extra_rows_are_kept_once(search, rng, run):
    filled = with_extras(fill(search.next(), rng), ("D", 0.5), ("D", 0.5), ("A", 1.5), run=run)
    assert search.record(filled).extra == 3
    assert search.record(filled.sample(frac=1, random_state=0)).entry is None
    second = search.next()
    assert second["run"].min() > (run or 0)
    assert search.record(filled).entry is None
    assert search.status().measurements == 27 and search.status().pending == 24


def test_extras_in_a_growing_master_file_are_not_counted_again(search, rng):
    first = with_extras(fill(search.next(), rng), ("A", 1.0))
    search.record(first)
    second = with_extras(fill(search.next(), rng), ("A", 2.0))
    search.record(second)
    master = pd.concat([first, second]).sort_values("name", kind="stable")
    assert search.record(master).entry is None
    assert search.record(with_extras(master, ("A", 2.0))).new == 1
    assert search.record(search.export()).entry is None


def test_a_changed_extra_needs_correct_or_a_period(search, rng):
    filled = fill(search.next(), rng)
    search.record(with_extras(filled, ("A", 1.0)))
    refused(search, "--correct.*--period", lambda: search.record(with_extras(filled, ("A", 7.0))))
    assert search.record(with_extras(filled, ("A", 7.0)), correct=True).measurements == 25
    more = pd.DataFrame({"name": "A", "y": [7.0, 7.0], "day": ["mon", "tue"]})
    assert search.record(more, period="day").measurements == 27
    assert search.record(more, period="day").entry is None


def test_extras_move_the_estimates_but_never_certify(rng):
    search = plain(noise=1)
    search.record(fill(pd.DataFrame({"name": list("ABCD") * 500}), rng))
    status = search.status()
    assert status.best == "B" and status.lead == pytest.approx(0.7, abs=0.2)
    assert not status.certified and len(status.standing) == 4


def test_an_extra_of_a_screen_is_found_by_its_settings(rng):
    search = screen()
    extra = pd.DataFrame({"base": ["Cs"], "ligand": ["L3"], "temp": [100], "y": [60.0]})
    assert search.record(pd.concat([fill(search.next(), rng, chemistry), extra])).extra == 1
    assert search.export().iloc[-1][["base", "ligand", "temp", "note"]].tolist() == ["Cs", "L3", 100, "extra"]


def test_an_extra_whose_id_and_settings_disagree_is_refused(rng):
    search = screen()
    row = fill(search.next(), rng, chemistry).head(1)
    other = row.assign(run=None, temp=60 if row["temp"].item() > 60 else 80)
    refused(search, 'column "item".*rest of the row', lambda: search.record(other))
    assert search.record(other.assign(item=None)).extra == 1


def test_a_sheet_without_its_run_column_is_refused(search, rng):
    filled = fill(search.next(), rng)
    refused(search, 'no column "run"', lambda: search.record(filled.drop(columns="run")))
    assert search.record(filled[["run", "y"]]).new == 24


def test_a_sheet_of_another_search_is_refused(search, rng):
    search.next()
    other = plain(batch=24, seed=2)
    refused(search, "another search", lambda: search.record(fill(other.next(), rng)))
    refused(search, "no such run", lambda: search.record(fill(other.next(new=True), rng)))
    numbers = plain(means={"11": 0, "12": 0}, batch=24).next().assign(y=1.0)
    refused(search, "another search", lambda: search.record(numbers))


def test_a_column_sorted_alone_or_a_changed_setting_is_refused(rng):
    search = screen()
    filled = fill(search.next(), rng, chemistry)
    refused(search, "sorted alone", lambda: search.record(filled.assign(run=filled["run"].to_numpy()[::-1])))
    refused(search, 'column "temp".*"85"', lambda: search.record(filled.assign(temp=85)))


def test_an_unknown_item_is_refused(search, rng):
    filled = with_extras(fill(search.next(), rng), ("Z", 1.0))
    refused(search, 'column "name".*none of the search', lambda: search.record(filled))


def test_a_sheet_saved_again_by_a_spreadsheet_still_records(tmp_path):
    resaved = {
        "007": "7",
        "7": "7",
        "1234567890123456789": "1.23457E+18",
        "1234567890123456790": "1.23457E+18",
        "1-2": "02-Jan",
        "MARCH1": "1-Mar",
        "2027-01-02": "1/2/2027",
        "true": "TRUE",
        "0.50": "0.5",
        "50%": "0.5",
        "1500.5": "1.500,5",
        "2500": "2,500",
        "1234567.5": "1 234 567,5",
        "0.000123456789012": "0.000123457",
        "-ve control": "#NAME?",
    }
    search = plain(means=resaved)
    sheet = search.next()
    saved = sheet.assign(name=sheet["name"].map(resaved), y=(sheet["name"] == "007") + sheet["run"] / 1000)
    saved.to_csv(
        tmp_path / "sheet.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    )
    assert search.record(tmp_path / "sheet.csv").new == len(sheet)
    assert search.status().best == "007"


@pytest.mark.parametrize(
    ("options", "value", "message"),
    [
        ({"noise": "binary"}, 3, 'row 4, column "y": "3" is neither 0 nor 1'),
        ({"range": (0, 100)}, 101, "row 4.*0 to 100"),
        ({}, "12 kg", "row 4.*12 kg"),
        ({}, "inf", "row 4"),
    ],
)
def test_an_impossible_outcome_is_refused_with_its_row(tmp_path, options, value, message):
    search = plain(tmp_path / "s.db", **options)
    sheet = search.next()
    outcomes = [1, 0, value] + [0] * (len(sheet) - 3)
    sheet.assign(y=outcomes).to_csv(tmp_path / "filled.csv", index=False)
    refused(search, message, lambda: search.record(tmp_path / "filled.csv"))


@pytest.mark.parametrize(("words", "options"), [(("No", "Yes"), {}), (("stayed", "left"), {"event": "left"})])
def test_worded_outcomes_are_binary_even_on_a_sheet_with_one_word(words, options, rng):
    search = plain(batch=40, **options)
    search.record(search.next().assign(y=words[0]))
    rates = {"A": 0.2, "B": 0.7, "C": 0.3, "D": 0.1}
    status = finish(search, lambda s: s.assign(y=np.take(words, rng.binomial(1, s["name"].map(rates)))))
    assert status.certified and status.best == "B"


def test_a_misspelt_word_is_not_taken_for_the_other_outcome():
    search = plain(batch=4, event="left")
    search.record(search.next().assign(y=["left", "stayed"] * 2))
    sheet = search.next()
    refused(search, "Lfet", lambda: search.record(sheet.assign(y="Lfet")))


def test_counts_that_begin_as_zeros_and_ones_may_go_on_to_more():
    search = plain(batch=4)
    search.record(search.next().assign(y=[0, 1, 0, 1]))
    assert search.record(search.next().assign(y=[0, 3, 0, 1])).new == 4


def test_export_has_every_run_and_can_start_another_search(search, rng):
    filled = fill(search.next(), rng).astype({"y": object})
    filled.loc[0, "y"], filled.loc[1, "y"] = "FAILED", None
    search.record(filled)
    table = search.export()
    assert table["state"].tolist() == ["failed", "pending"] + ["measured"] * 22
    assert table[["run", "name"]].astype(str).equals(filled[["run", "name"]].astype(str))
    assert plain(earlier=table).status().earlier == 22
