import numpy as np
import pandas as pd
import pytest

import armwise
from tests.search.labs import (
    MEANS,
    RATES,
    chemistry,
    day,
    fill,
    findings,
    finish,
    plain,
    refused,
    running,
    screen,
)

NIGHTLY = {"period": "day", "trials": "visitors"}
TIE = dict.fromkeys(RATES, 0.05)


@pytest.fixture
def search(tmp_path):
    return plain(tmp_path / "s.db", RATES, totals=True, noise="binary")


def test_a_sheet_for_a_million_visitors_has_a_row_for_each_item(search):
    sheet = search.next(size=1_000_000)
    assert list(sheet) == ["run", "name", "count", "share", "y"]
    assert sheet["name"].tolist() == list(RATES)
    assert sheet["count"].sum() == 1_000_000 and sheet["share"].sum() == pytest.approx(1)
    assert search.journal.path.stat().st_size < 100_000


@pytest.mark.parametrize("noise", ["binary", None])
def test_filled_sheets_of_successes_lead_to_a_certificate(noise, rng):
    def measure(sheet):
        return sheet.assign(y=rng.binomial(sheet["count"], sheet["name"].map(RATES)))

    status = finish(plain(means=RATES, totals=True, noise=noise), measure, trials="count")
    assert status.certified and status.best == "B"


def test_means_with_sd_and_n_lead_to_a_certificate(rng):
    def measure(sheet):
        draws = [
            rng.normal(MEANS[name], 3, count)
            for name, count in zip(sheet["name"], sheet["count"], strict=True)
        ]
        return sheet.assign(
            y=[d.mean() for d in draws], sd=[pd.Series(d).std() for d in draws], n=sheet["count"]
        )

    status = finish(plain(totals=True), measure)
    assert status.certified and status.best == "B"


@pytest.mark.parametrize("totals", [True, False])
def test_a_nightly_job_needs_no_sheets(totals, rng):
    search, night = plain(means=RATES, totals=totals), 0
    while not search.record(day(night := night + 1, 400, rng), **NIGHTLY).done:
        assert night < 40
    assert (search.status().best, search.status().measurements) == ("B", 1200 * night)


def test_one_table_of_many_days_is_judged_in_their_order_whatever_its_own(rng):
    days = [day(f"day {number}", 150, rng) for number in range(1, 13)]
    nightly, at_once = plain(means=RATES, totals=True), plain(means=RATES, totals=True)
    for table in days:
        nightly.record(table, **NIGHTLY)
    at_once.record(pd.concat(days).sort_values("y"), **NIGHTLY)
    assert at_once.export().equals(nightly.export())
    assert at_once.status().standing == nightly.status().standing


def test_the_same_day_twice_changes_nothing(search, rng):
    monday = day("2027-01-04", 1000, rng)
    search.record(monday, **NIGHTLY)
    before = search.journal.path.read_bytes()
    for table in (monday, monday[::-1], monday.assign(day=pd.Timestamp("2027-01-04"))):
        assert search.record(table, **NIGHTLY).repeated == 3
    assert search.journal.path.read_bytes() == before
    refused(search, "--correct", lambda: search.record(monday.assign(y=60), **NIGHTLY))
    assert search.record(monday.assign(y=60), correct=True, **NIGHTLY).measurements == 3000


def test_dates_that_a_spreadsheet_rewrote_are_not_new_days(search, rng):
    search.record(day("2027-01-04", 1000, rng), **NIGHTLY)
    refused(search, "could pass for two", lambda: search.record(day("1/4/2027", 1000, rng), **NIGHTLY))
    other, monday = plain(means=RATES, totals=True), day("04.01.2027", 1000, rng)
    other.record(monday, **NIGHTLY)
    assert other.record(monday.assign(day="4/1/27"), **NIGHTLY).entry is None


def test_running_totals_are_noticed_although_successes_were_revised(search, rng):
    search.record(day(1, 1000, rng).assign(y=[50, 3, 40]), **NIGHTLY)
    refused(
        search, "running totals", lambda: search.record(day(2, 2000, rng).assign(y=[99, 2, 80]), **NIGHTLY)
    )


@pytest.mark.parametrize("label", ["All", "total"])
def test_a_row_of_subtotals_is_not_another_period(search, rng, label):
    days = pd.concat([day(name, 300, rng) for name in ("d1", "d2", "d3")])
    total = days.groupby("name", as_index=False)[["visitors", "y"]].sum().assign(day=label)
    options = NIGHTLY | {"cumulative": False}
    refused(search, "sum of other periods", lambda: search.record(pd.concat([days, total]), **options))
    search.record(day("d0", 300, rng), **options)
    search.record(days, **options)
    refused(search, "sum of other periods", lambda: search.record(total, **options))


def test_the_mean_may_be_called_so():
    table = pd.DataFrame({"name": list(MEANS), "mean": list(MEANS.values()), "sd": 1, "n": 10})
    search = plain(totals=True)
    search.record(table)
    assert search.export()["y"].tolist() == list(MEANS.values())


def test_stale_totals_under_new_dates_never_certify(search, rng):
    stale = day(0, 1000, rng).assign(y=[50, 62, 45])
    search.record(stale, **NIGHTLY)
    search.record(stale.assign(day=1), **NIGHTLY)  # Once may be chance.
    for number in range(2, 12):
        with pytest.warns(armwise.ArmwiseWarning, match="exactly those of"):
            assert not search.record(stale.assign(day=number), **NIGHTLY).done


def test_running_totals_are_refused_until_declared_and_then_read_as_increments(search, rng):
    days = [day(number, 300, rng) for number in range(1, 7)]
    first, second, *rest = running(days)
    search.record(first, **NIGHTLY)
    refused(search, "look like running totals.*--cumulative", lambda: search.record(second, **NIGHTLY))
    search.record(second, cumulative=True, **NIGHTLY)
    daily = plain(means=RATES, totals=True, noise="binary")
    for table in rest:
        search.record(table, **NIGHTLY)
    for table in days:
        daily.record(table, **NIGHTLY)
    assert findings(search.status()) == findings(daily.status())
    refused(search, "cannot fall", lambda: search.record(day(7, 300, rng), **NIGHTLY))
    refused(
        search, "impossible", lambda: search.record(rest[-1].assign(day=7, visitors=2000, y=0), **NIGHTLY)
    )
    refused(search, "--correct", lambda: search.record(first, cumulative=False, **NIGHTLY))


def test_running_totals_are_noticed_in_one_table_after_a_big_first_period_and_after_a_switch(rng):
    week = [day(number, visitors, rng, TIE) for number, visitors in enumerate([700, 100, 100, 100])]
    even = [day(number, 100, rng, TIE) for number in range(4)]
    for tables in ([pd.concat(running(even))], running(week)[:3], [*even[:3], running(even)[3]]):
        search = plain(means=RATES, totals=True)
        for table in tables[:-1]:
            search.record(table, **NIGHTLY)
        with pytest.raises(armwise.ArmwiseError, match="running totals"):
            search.record(tables[-1], **NIGHTLY)


def test_totals_that_could_be_running_cannot_end_a_search_unasked(rng):
    search = plain(means=RATES, totals=True, noise="binary", min_periods=2)
    first, second = running([day(1, 20_000, rng), day(2, 2000, rng)])
    search.record(first, **NIGHTLY)
    refused(search, "running totals", lambda: search.record(second, **NIGHTLY))
    assert search.record(second, cumulative=False, **NIGHTLY).done


def test_ordinary_days_are_seldom_questioned(rng):
    asked = 0
    for _ in range(20):
        search = plain(means=TIE, totals=True)
        try:
            for number in range(5):
                search.record(day(number, rng.poisson(rng.uniform(400, 600), 3), rng, TIE), **NIGHTLY)
        except armwise.ArmwiseError:
            asked += 1
    assert asked <= 3


def test_running_means_give_each_periods_own_mean_and_sd(rng):
    draws, search = rng.normal(5, 2, (2, 50)), plain(means={"A": 0, "B": 0}, totals=True)
    for size in (20, 50):
        table = {
            "name": ["A", "B"],
            "y": draws[:, :size].mean(1),
            "sd": draws[:, :size].std(1, ddof=1),
            "n": size,
        }
        search.record(pd.DataFrame(table | {"day": size}), period="day", cumulative=True)
    second = search.export().tail(2)
    np.testing.assert_allclose(second[["y", "sd"]].T, [draws[:, 20:].mean(1), draws[:, 20:].std(1, ddof=1)])


def test_a_log_of_single_visits_is_added_up_by_period(rng):
    log = fill(pd.DataFrame({"name": list(MEANS) * 30, "day": np.repeat([1, 2], 60)}), rng)
    search = plain(totals=True)
    search.record(log, period="day")
    expected = log.groupby(["day", "name"])["y"].agg(["mean", "std", "size"])
    np.testing.assert_allclose(search.export()[["y", "sd", "n"]], expected)
    assert search.record(log.sample(frac=1, random_state=0), period="day").entry is None


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 0.05}, NIGHTLY, "not a number of successes"),
        ({"y": 2000}, NIGHTLY, "not a number of successes"),
        ({"visitors": [5000, None, 5000]}, NIGHTLY, "no number of measurements"),
        ({"visitors": 999.5}, NIGHTLY, "whole number"),
        ({"day": [1, None, 1]}, NIGHTLY, "names no period"),
        ({"name": "A"}, NIGHTLY, "--period"),
        ({"name": list("ABZ")}, NIGHTLY, "none of the search's items"),
        ({}, {"period": "day"}, "--trials"),
        ({"n": 1000}, {"period": "day"}, "--trials n"),
        ({}, {"trials": "y"}, "different column"),
    ],
)
def test_bad_totals_are_refused(search, rng, change, options, message):
    table = day(1, 1000, rng).assign(**change)
    refused(search, message, lambda: search.record(table, **options))


def test_means_need_their_sd_and_totals_do_not_mix_with_single_results(rng):
    totals, single = plain(totals=True), plain()
    means = pd.DataFrame({"name": list(MEANS), "y": 1.5, "n": 10})
    refused(totals, '"sd"', lambda: totals.record(means))
    refused(totals, "how many", lambda: totals.record(means.drop(columns="n")))
    sheet = single.next().assign(y=3, of=9)
    refused(single, "single runs", lambda: single.record(sheet, trials="of"))
    single.record(fill(single.next(), rng))
    refused(single, "might repeat", lambda: single.record(means.assign(sd=1)))


def test_a_second_day_without_a_period_is_refused_not_added(search, rng):
    search.record(day(1, 1000, rng), trials="visitors")
    refused(search, "--period", lambda: search.record(day(2, 1000, rng), trials="visitors"))


def test_retracted_totals_count_only_once_when_they_come_back(rng):
    search = plain(means=RATES, totals=True, noise="binary", min_periods=2)
    decisive = day("typo", 50_000, rng)
    entry = search.record(decisive, **NIGHTLY).entry
    search.next(size=150_000)
    search.retract(entry)
    assert not search.record(decisive.assign(day="right"), **NIGHTLY).done
    assert search.record(day("later", 50_000, rng), **NIGHTLY).done


def test_a_screen_takes_totals(rng):
    def measure(sheet):
        return sheet.assign(y=rng.binomial(sheet["count"], chemistry(sheet) / 200))

    status = finish(screen(totals=True, noise="binary", budget=40_000, batch=10_000), measure, trials="count")
    assert status.best_settings["base"] == "Cs" and status.best_settings["ligand"] == "L3"
    assert status.done and status.measurements == 40_000


def close_rates(search, rng, size=None):
    """Record a sheet of clicks at about 5%, with several items too close to call."""
    sheet = search.next(size=size)
    search.record(
        sheet.assign(y=rng.binomial(sheet["count"], 0.05 + chemistry(sheet) / 5000)), trials="count"
    )
    return sheet


def test_a_screen_shares_every_sheet_of_totals_among_the_rivals(rng):
    search = screen(totals=True, noise="binary", budget=80_000, batch=20_000)
    for _ in range(4):
        counts = close_rates(search, rng)["count"]
        assert counts.sum() == 20_000 and counts.max() < 10_000


def test_the_gain_from_another_sheet_is_for_a_sheet_of_that_size():
    gains = []
    for batch in 400, 400_000:
        search = screen(totals=True, noise="binary", budget=1_000_000, batch=batch)
        close_rates(search, np.random.default_rng(0), 20_000)
        status = search.status()
        gains.append(status.gain / status.regret)
    assert gains[0] < 0.2 and gains[1] > 0.7
