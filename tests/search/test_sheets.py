import pandas as pd
import pytest

import armwise
from tests.search.labs import LEVELS, chemistry, fill, finish, plain, refused, screen


def test_next_repeats_the_open_sheet_until_any_of_it_is_recorded(tmp_path, rng):
    search = plain(tmp_path / "s.db", batch=24)
    first = search.next()
    pd.testing.assert_frame_equal(armwise.Search.open(tmp_path / "s.db").next(), first)
    search.record(first)
    pd.testing.assert_frame_equal(search.next(), first)
    second = search.next(new=True)
    search.record(fill(second, rng).head(1))
    assert pd.concat([first, second, search.next()])["run"].tolist() == list(range(1, 73))


def test_another_size_does_not_replace_the_open_sheet():
    search = plain(batch=24)
    search.next()
    with pytest.warns(armwise.ArmwiseWarning, match="--new"):
        assert len(search.next(size=40)) == 24
    assert len(search.next(size=40, new=True)) == 40


def test_runs_are_shuffled_and_the_seed_repeats_them():
    names = plain(batch=96).next()["name"]
    assert (names != names.shift()).sum() > 50
    assert names.equals(plain(batch=96).next()["name"])
    assert not names.equals(plain(batch=96, seed=2).next()["name"])


def test_a_round_spans_sheets_of_the_batch_size(rng):
    close = {"A": 0.0, "B": 0.25, "C": 0.0}
    sizes = []

    def measure(sheet):
        sizes.append(len(sheet))
        return fill(sheet, rng, close)

    status = finish(plain(means=close, batch=12), measure)
    assert set(sizes) == {12}
    assert status.certified and status.best == "B" and status.rounds < len(sizes) / 2


def test_a_huge_round_comes_in_sheets_that_can_be_opened():
    earlier = pd.DataFrame({"name": ["A", "B"], "y": [0, 0.001], "sd": 1, "n": 10_000_000})
    search = plain(means={"A": 0, "B": 0}, earlier=earlier, noise=1)
    assert 500 <= len(search.next()) <= 1000
    assert (
        plain(means={"A": 0, "B": 0}, earlier=earlier, noise=1, totals=True).next()["count"].sum() > 500_000
    )


@pytest.mark.parametrize(("plate", "last"), [(24, "D6"), (96, "H12"), (384, "P24")])
def test_a_plate_gives_each_run_its_own_well(plate, last, rng):
    search = plain(plate=plate)
    sheet = search.next()
    assert sheet["well"].nunique() == len(sheet) == plate
    assert (sheet["well"].iloc[0], sheet["well"].iloc[-1]) == ("A1", last)
    refused(search, "does not fit", lambda: search.next(size=plate + 1, new=True))
    search.record(fill(sheet, rng).head(5))
    wells = search.status().plate
    assert (
        wells["well"].tolist() == sheet["well"].tolist() and wells["probe"].tolist() == sheet["name"].tolist()
    )
    assert wells["state"].value_counts().to_dict() == {"pending": plate - 5, "measured": 5}


def test_a_part_of_a_plate_is_spread_over_all_of_it():
    assert plain(plate=96, batch=24).next()["well"].str[0].nunique() > 4


@pytest.mark.parametrize(
    "options",
    [{}, {"factors": None, "model": "base * ligand + temp", "budget": 400, "batch": 24, "noise": 1}],
)
def test_a_heating_block_holds_one_temperature(options, rng):
    temperatures = []

    def measure(sheet):
        temperatures.append(set(sheet["temp"]))
        return fill(sheet, rng, chemistry)

    status = finish(screen(per_sheet="temp", **options), measure)
    assert {len(values) for values in temperatures} == {1} and len(set.union(*temperatures)) > 1
    assert status.best_settings == {"base": "Cs", "ligand": "L3", "temp": "100"}
    assert any('"temp"' in assumption for assumption in status.assumptions)


@pytest.mark.parametrize("budget", [1, 3, 10])
@pytest.mark.parametrize("factors", [None, list(LEVELS)])
def test_a_budget_below_one_batch_works_and_claims_little(budget, factors, rng):
    search = screen(budget=budget, batch=24, factors=factors)
    status = finish(search, lambda sheet: fill(sheet, rng, chemistry))
    assert (status.done, status.certified, status.measurements) == (True, False, budget)
    made = search.export()
    assert len(made) == budget
    # Only a screen may pick an item that it has not run, and then it says so.
    untried = status.best not in set(made["item"])
    assert untried == ("has not been run" in " ".join(str(status).split()))
    assert "not a certificate" in str(status) or "too little to certify" in str(status)


@pytest.mark.parametrize("factors", [None, list(LEVELS)])
def test_pending_runs_hold_the_budget_and_failed_ones_use_it(factors, rng):
    search = screen(budget=20, batch=12, factors=factors)
    first, second = search.next(), search.next(new=True)
    assert len(first) + len(second) == 20
    with pytest.warns(armwise.ArmwiseWarning, match="20 blank runs are back.*hold the rest of the budget"):
        assert search.next(new=True).empty
    search.record(fill(second, rng, chemistry))
    assert not search.status().done
    search.record(first.assign(y="failed"))
    status = search.status()
    assert (status.done, status.spent, status.failed, status.measurements) == (True, 20, 12, 8)


def test_a_retracted_sheet_frees_its_budget_but_not_its_run_numbers():
    search = screen(budget=12)
    search.next()
    search.retract(int(search.status().entries["entry"].iloc[-1]))
    assert search.next()["run"].tolist() == list(range(13, 25))


@pytest.mark.parametrize("options", [{}, {"factors": ["name"]}])
def test_a_budget_under_costs_is_money(options, rng):
    items = pd.DataFrame({"name": list("ABCD"), "price": [1, 2.5, 10, 4]})
    search = armwise.Search.start(
        None, items=items, id="name", outcome="y", cost="price", budget=150, seed=0, **options
    )
    status = finish(search, lambda sheet: fill(sheet, rng, sd=5))
    assert 140 < status.spent <= 150
    assert status.spent == search.export()["price"].sum()


def test_labels_come_back_as_typed_and_numbers_as_numbers():
    items = pd.DataFrame({"name": ["007", "None", "=1+1"], "lot": ["01", "02", "03"], "mg": [1.5, 2, 3]})
    sheet = armwise.Search.start(None, items=items, id="name", outcome="y").next()
    pd.testing.assert_frame_equal(
        sheet[list(items)].drop_duplicates().sort_values("lot", ignore_index=True), items, check_dtype=False
    )
