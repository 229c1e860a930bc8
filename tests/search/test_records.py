"""Tables as people resend, split and code them: nothing is counted twice, and nothing is lost."""

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.search.labs import MEANS, RATES, chemistry, day, fill, plain, refused, running, screen

NIGHTLY = {"period": "day", "trials": "visitors"}


@pytest.fixture
def totals(tmp_path):
    return plain(tmp_path / "s.db", RATES, totals=True, noise="binary")


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("2027-03-01", "2027/03/01"),
        ("2027-03-01", "1 Mar 2027"),
        ("2027-03-01", "2027-03-01T00:00:00Z"),
        ("March 1, 2027", "2027-03-01"),
        ("Week 1", "week 1"),
    ],
)
def test_a_period_resent_in_another_spelling_is_the_same_period(totals, rng, first, again):
    totals.record(day(first, 1000, rng), **NIGHTLY)
    revised = day(again, 1010, rng)
    refused(totals, "--correct", lambda: totals.record(revised, **NIGHTLY))
    assert totals.record(revised, correct=True, **NIGHTLY).measurements == 3030


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 1, 3, 2], [3, 1, 0, 2], [[3, 2, 1, 0]]])
def test_running_totals_are_put_in_order(totals, rng, order):
    days = [day(number, 300 + 10 * number, rng, dict.fromkeys(RATES, 0.05)) for number in range(4)]
    names = ["30 Jan 2027", "31 Jan 2027", "1 Feb 2027", "2 Feb 2027"]
    tables = [table.assign(day=name) for table, name in zip(running(days), names, strict=True)]
    for places in order:
        totals.record(pd.concat(tables[at] for at in np.atleast_1d(places)), cumulative=True, **NIGHTLY)
    made, expected = armwise.Search.open(totals.journal.path).export(), pd.concat(days)
    assert made["n"].tolist() == expected["visitors"].tolist()
    np.testing.assert_allclose(made["n"] * made["y"], expected["y"])
    assert made.equals(totals.export()) and totals.status().left_out == {}


@pytest.mark.parametrize("outcomes", [chemistry, lambda sheet: (chemistry(sheet) > 25) * 1.0])
def test_a_sheet_resent_without_its_run_numbers_changes_nothing(outcomes):
    search = screen()
    sheet = search.next()
    search.record(filled := sheet.assign(y=outcomes(sheet)))
    for table in (
        filled.drop(columns="run"),
        filled.drop(columns=["run", "item"])[::-1],
        filled.assign(run=None),
    ):
        again = search.record(table)
        assert (again.entry, again.repeated, again.measurements) == (None, 12, 12)


def test_a_further_measurement_that_agrees_by_chance_is_kept():
    search = screen()
    search.record(filled := search.next().assign(y=1))
    assert search.record(filled.drop(columns="run").head(2)).measurements == 14


def test_two_days_with_equal_totals_both_count():
    search, table = (
        plain(means={"A": 0, "B": 0}, totals=True),
        {"name": ["A", "B"], "visitors": 1000, "y": [50, 55]},
    )
    for number in (1, 2):
        search.record(pd.DataFrame(table | {"day": number}), **NIGHTLY)
    assert (search.status().measurements, search.status().left_out) == (4000, {})


@pytest.mark.parametrize("mobile", [20, 31])
def test_segments_of_a_period_are_added_up_whether_or_not_they_are_equal(totals, rng, mobile):
    desktop = day(1, 400, rng).assign(device="desktop", y=20)
    table = pd.concat([desktop, desktop.assign(device="mobile", y=mobile)])
    everyone = desktop.assign(device="all", visitors=800, y=20 + mobile)
    refused(totals, "subtotals", lambda: totals.record(pd.concat([table, everyone]), **NIGHTLY))
    refused(totals, "--period", lambda: totals.record(table.drop(columns="day"), trials="visitors"))
    totals.record(pd.concat([table, table.head(1)]), **NIGHTLY)
    assert totals.export()[["n", "y"]].values.tolist() == [[800, pytest.approx((20 + mobile) / 800)]] * 3


def test_a_small_day_may_be_the_sum_of_two_others_by_chance():
    search = plain(means={"A": 0, "B": 0}, totals=True)
    for number, size in enumerate([1, 1, 2]):
        table = pd.DataFrame(
            {"name": ["A", "B"], "day": number, "visitors": 100 * size, "y": [5 * size, 7 * size]}
        )
        search.record(table, cumulative=False, **NIGHTLY)
    assert search.status().measurements == 800


def test_conversions_without_visitors_are_refused(totals, rng):
    table = day(1, 100, rng).assign(visitors=[100, 0, 100])
    refused(totals, "row 2.*successes", lambda: totals.record(table.assign(y=2), **NIGHTLY))
    assert totals.record(table.assign(y=[2, 0, 2]), **NIGHTLY).blank == 1


def test_results_stay_while_any_standing_entry_gave_them(totals, rng):
    search = plain()
    filled = fill(search.next(), rng)
    part = search.record(filled.head(8)).entry
    search.record(filled)
    assert search.retract(part).measurements == len(filled)
    monday, tuesday = day(1, 500, rng), day(2, 400, rng)
    part = totals.record(monday, **NIGHTLY).entry
    totals.record(pd.concat([monday, tuesday]), **NIGHTLY)
    assert totals.retract(part).measurements == 2700


def test_a_far_out_code_is_refused_and_any_other_far_out_result_is_stored(rng):
    search = plain(batch=16)
    filled = fill(search.next(), rng)
    search.record(filled.head(14))
    refused(search, "--missing y=999", lambda: search.record(filled.tail(2).assign(y=[0.5, 999])))
    assert search.record(filled.tail(2).assign(y=[0.5, 1234])).new == 2


def test_missing_codes_hold_from_the_start(tmp_path, rng):
    plain(tmp_path / "s.db", missing={"y": 999}, batch=16)
    search = armwise.Search.open(tmp_path / "s.db")
    filled = fill(search.next(), rng)
    filled.loc[0, "y"] = 999
    assert (search.record(filled).blank, search.status().pending) == (1, 1)


def test_a_missing_code_named_later_holds_for_stored_results_too(rng):
    search = plain(batch=16)
    filled = fill(search.next(), rng)
    filled.loc[:1, "y"] = -77
    search.record(filled)
    refused(search, "--correct", lambda: search.record(filled, missing={"y": -77}))
    named = search.record(filled, missing={"y": -77}, correct=True)
    assert (named.corrected, named.measurements, named.pending) == (2, 14, 2)
    assert search.record(filled).entry is None and search.export()["y"].min() > -9
    assert search.retract(named.entry).measurements == 16


def test_the_decimal_mark_is_remembered(tmp_path):
    search = plain(decimal=",", batch=16)
    rows = search.next().head(2)
    (tmp_path / "r.tsv").write_text("run\ty\n" + "".join(f"{run}\t1.234\n" for run in rows["run"]))
    search.record(tmp_path / "r.tsv")
    assert search.export()["y"].dropna().tolist() == [1234, 1234]


@pytest.mark.parametrize("cell", ["<5", "n.d."])
def test_a_censored_result_needs_a_number(cell):
    search = plain()
    sheet = search.next().assign(y="1.5")
    sheet.loc[0, "y"] = cell
    refused(search, "(?i)give a number", lambda: search.record(sheet))


def test_next_and_status_agree_that_the_rest_of_a_budget_buys_nothing_that_works():
    items = pd.DataFrame({"name": list(MEANS), "price": [1, 5, 5, 5]})
    search = armwise.Search.start(
        None, items=items, id="name", outcome="y", factors="name", cost="price", budget=24, batch=2, seed=1
    )
    while len(sheet := search.next()):
        search.record(sheet.assign(y=sheet["name"].map(MEANS | {"A": "failed"})))
    assert search.status().done


def test_other_outcomes_may_come_later_and_a_blank_erases_nothing(rng):
    search = plain(also=["cost", "mass"], batch=16)
    filled = fill(search.next(), rng)
    assert list(filled)[-3:] == ["y", "cost", "mass"]
    search.record(filled.assign(cost=2.5))
    assert search.record(filled[["run"]].assign(mass=7.5)).new == 16
    assert search.record(filled).entry is None
    refused(search, '"cost".*--correct', lambda: search.record(filled.assign(cost=3.5)))
    made = search.export()
    assert made[["cost", "mass"]].drop_duplicates().values.tolist() == [[2.5, 7.5]]
    assert made["y"].tolist() == filled["y"].tolist() and set(made["note"]) == {""}


def test_totals_of_several_outcomes_are_counts_unless_they_have_an_sd(rng):
    search = plain(means=RATES, totals=True, also=["errors", "latency"])
    table = day(1, 1000, rng).assign(errors=4, latency=120.5)
    refused(search, "latency_sd", lambda: search.record(table, **NIGHTLY))
    search.record(table.assign(latency_sd=30), **NIGHTLY)
    made = search.export()
    np.testing.assert_allclose(made[["errors", "latency", "latency_sd", "n"]], [[0.004, 120.5, 30, 1000]] * 3)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["yield,cost:min,pH:7"], ["yield", "cost", "pH"]),
        (["yield", "cost:min"], ["yield", "cost"]),
        ({"yield": "max", "pH": 7}, ["yield", "pH"]),
        (["Yield, %"], ["Yield, %"]),
        ("a,b:min", ["a,b:min"]),
    ],
)
def test_outcomes_are_named_as_documented(given, names):
    levels = {"t": [1, 2, 3]}
    search = armwise.Search.start(None, outcome=given, levels=levels, factors="t", budget=6)
    assert list(search.next())[3:] == names


@pytest.mark.parametrize(("separator", "mark"), [(",", ","), (",", "."), (";", "."), ("\t", ",")])
def test_counts_may_have_their_thousands_marked(tmp_path, separator, mark):
    def recorded(first):
        cells = [["page", "visitors", "y"], ["A", first, "1_204"], ["B", "21_000", "998"]]
        lines = (separator.join(f'"{cell}"' for cell in line).replace("_", mark) for line in cells)
        (path := tmp_path / "day.csv").write_text("\n".join(lines))
        search = armwise.Search.start(None, items={"page": ["A", "B"]}, id="page", outcome="y", totals=True)
        search.record(path, trials="visitors")
        return search.export()

    totals = recorded("20_045")
    assert totals["n"].tolist() == [20_045, 21_000]
    assert (totals["n"] * totals["y"]).round().tolist() == [1204, 998]
    with pytest.raises(armwise.ArmwiseError):
        recorded("20_45")
