"""Short forms of benchmarks/race_errors.py, and what the status says of each breach and option."""

import numpy as np
import pandas as pd
import pytest

import armwise
from benchmarks.race_errors import SCENARIOS
from benchmarks.race_peers import snapshots
from benchmarks.race_scenarios import coating, guarded, lab, rare, site, weekends
from tests.search.labs import day, fill, finish, plain

PAGES = {"A": 0.05, "B": 0.06}
NIGHTLY = {"period": "day", "trials": "visitors"}


def trials(scenario, runs):
    """The counts of wrong and of right certificates, and the sum of the measurements."""
    return np.sum([scenario.trial(rng) for rng in np.random.default_rng(7).spawn(runs)], axis=0)


def words(status):
    return " ".join(str(status).split())


@pytest.mark.parametrize(
    "name",
    [
        "Coating: cure adds 8/9.5/10.5/9.3",
        "Coating: a resin × cure interaction",
        "1, 0, 0, 0; each shifts by 1 on each sheet of 96",
        "6% better on weekdays, 25% worse at weekends",
        "Late orders, corrected nightly",
        "The worst of four fails 40% at random",
    ],
)
def test_a_breach_is_allowed_for_and_the_right_item_certified(name):
    assert trials(SCENARIOS[name], 2)[:2].tolist() == [0, 2]


@pytest.mark.parametrize(
    "scenario",
    [
        site([0.05, 0.05], 200_000, 10, wobble=0.1),
        lab([0.01, 0], wobble=1, batch=200, sheets=4),
        rare([100, 130], 10, [0.02, 0], 2900, minimize=True, sheets=6),
    ],
    ids=["days wobble", "sheets wobble", "timeouts"],
)
def test_a_breach_seldom_certifies_the_wrong_item(scenario):
    # Unchecked, each errs in a third of searches or more. Four of 20 has a chance of 2% at a rate of 5%.
    assert trials(scenario, 20)[0] <= 3


def test_a_slow_swing_is_doubted_more_than_the_same_days_in_quick_alternation():
    def status(leads):
        rates = 0.05 * (1 + np.outer(leads, [0, 1]).ravel())
        days = np.arange(len(leads)).repeat(2)
        totals = pd.DataFrame({"day": days, "name": ["A", "B"] * len(leads), "visitors": 100_000})
        search = plain(means=PAGES, totals=True)
        search.record(totals.assign(y=(100_000 * rates).round()), cumulative=False, **NIGHTLY)
        return search.status()

    slow = np.linspace(0.03, 0.17, 10)
    assert status(slow[[4, 9, 0, 7, 2, 8, 1, 6, 3, 5]]).certified and not status(slow).certified


def test_a_wobble_that_lasts_seldom_certifies_the_wrong_page():
    # With days taken as independent, over a tenth of searches err.
    assert trials(site([0.05, 0.04999], 200_000, 14, wobble=0.05, memory=0.6), 160)[0] <= 0.05 * 160


def test_the_status_names_each_breach(rng):
    assert "a bend in cure" in words(coating((6, 8, 10, 6)).run(rng).status())
    assert "varies from period to period" in words(site([0.05] * 2, 200_000, 8, wobble=0.3).run(rng).status())
    assert "whole weeks" in words(site([0.05] * 2, 10**5, 15, by_day=weekends(1.06, 0.75)).run(rng).status())
    status = SCENARIOS["50 ± 5 against 48 ± 15; under 40 fails"].run(rng).status()
    assert (status.reason, status.certified) == ("failures", False) and '"B"' in status.cautions[0]


def test_an_uneven_split_counts_once_it_is_declared(rng):
    search = plain(means=PAGES, totals=True, noise="binary")
    search.record(
        pd.concat([day(n, [9000, 7000], rng, PAGES) for n in range(8)]), cumulative=False, **NIGHTLY
    )
    status = search.status()
    assert (status.waiting, status.standing) == ("traffic", ["B", "A"]) and "amend --shares" in words(status)
    assert search.amend(shares={"A": 9 / 16, "B": 7 / 16}).certified


def test_seven_days_must_pass_however_many_periods_they_hold(rng):
    search, hours = (
        plain(means=PAGES, totals=True, noise="binary"),
        pd.date_range("2027-03-01", periods=14, freq="12h"),
    )
    search.record(
        pd.concat([day(hour, 9000, rng, PAGES) for hour in hours[:13]]), cumulative=False, **NIGHTLY
    )
    assert (search.status().waiting, search.status().periods) == ("periods", 6.5)
    assert search.record(day(hours[13], 9000, rng, PAGES), **NIGHTLY).done


@pytest.mark.parametrize("orders", [30_000, 26_300])
def test_one_clear_total_is_certified(orders):
    search = plain(means=PAGES, totals=True)
    table = pd.DataFrame({"name": ["A", "B"], "visitors": [500_000, 500_100], "y": [25_000, orders]})
    search.record(table, trials="visitors")
    assert search.status().certified and search.status().lead_interval[0] > 0


def test_running_totals_are_judged_by_the_latest_though_earlier_visitors_still_convert(rng):
    search, visitors = plain(means=PAGES, totals=True, noise="binary"), 10_000 + 500 * np.arange(10)
    totals = [
        pd.DataFrame(
            {
                "day": n,
                "name": ["A", "B"],
                "visitors": seen,
                "y": (seen * (0.1 + 0.02 * n) * np.array([1, 1.15])).round(),
            }
        )
        for n, seen in enumerate(visitors)
    ]
    search.record(pd.concat(totals), cumulative=True, **NIGHTLY)
    status = search.status()
    assert status.certified and status.lead == pytest.approx(0.28 * 0.15, rel=0.02)


@pytest.mark.parametrize("trickle", [[0, 0], [1, 0], [2, 3]])
def test_results_that_come_after_enrolment_closes_are_counted(trickle):
    def totals(number):
        seen = 5000 * min(number, 8) + max(number - 8, 0) * np.array(trickle)
        rates = np.array([0.05, 0.04]) + max(number - 8, 0) * np.array([0.002, 0.005])
        return pd.DataFrame(
            {"day": number, "name": ["A", "B"], "visitors": seen, "y": (seen * rates).round()}
        )

    nightly, at_once = (plain(means=PAGES, totals=True) for _ in range(2))
    for number in range(1, 17):
        nightly.record(totals(number), cumulative=True, **NIGHTLY)
    at_once.record(pd.concat(map(totals, range(1, 17))), cumulative=True, **NIGHTLY)
    for search in (nightly, at_once):
        estimates = search.status().ranking.set_index("item")["estimate"]
        assert estimates.to_dict() == pytest.approx({"A": 0.066, "B": 0.08}, rel=0.01)


def test_a_single_mailing_is_shown_the_way_to_a_decision():
    search, totals = plain(means=PAGES, totals=True), pd.DataFrame({"name": ["A", "B"], "visitors": 50_000})
    for number, opened in enumerate([[900, 1200], [1800, 2200], [2000, 2500]]):
        search.record(totals.assign(day=number, y=opened), cumulative=True, **NIGHTLY)
        assert ("without --period" in words(search.status())) == (number > 0)
    whole = plain(means=PAGES, totals=True)
    whole.record(totals.assign(y=opened), trials="visitors")
    assert whole.status().certified and whole.status().best == "B"


def test_rare_results_are_waited_for_unless_the_user_vouches(rng):
    means = {"A": 0.0, "B": 5.0}
    search = plain(means=means, batch=40)
    for _ in range(3):
        search.record(fill(search.next(), rng, means))
    assert search.status().waiting == "runs" and "--noise normal" in words(search.status())
    assert search.amend(noise="normal").certified
    status = finish(plain(means=means), lambda sheet: fill(sheet, rng, means))
    assert status.ranking["measurements"].min() >= 150 and "rarer than 1 in 5" in words(status)
    assert "too small for a certificate" in words(plain(budget=200).status())


@pytest.mark.parametrize("noise", [None, "normal", 1])
@pytest.mark.parametrize("wild", [500, -500])
def test_one_wild_result_is_kept_but_decides_nothing(noise, wild, rng):
    means = {"A": 0.0, "B": 0.1}
    search = plain(means=means, noise=noise, batch=100)
    for sheet in range(5):
        filled = fill(search.next(), rng, means)
        filled.loc[filled.index[0], "y"] += wild * (sheet == 1)
        assert not search.record(filled).done
    assert search.export()["y"].abs().max() > 400


def test_dropping_a_loser_changes_nothing_and_dropping_a_rival_grants_nothing(rng):
    search = lab([0, 1, 0.3, -3], noise=1, batch=40).run(rng)
    assert search.amend(drop=["D"]).certified
    status = search.amend(drop=["B"])
    assert not status.certified and set(status.standing) == {"A", "C"}


def test_a_rate_cannot_fall_by_more_than_all_of_it():
    search = plain(means=PAGES, totals=True, control="A")
    for number in range(3):
        totals = pd.DataFrame({"day": number, "name": ["A", "B"], "visitors": 1000, "y": [20, 4]})
        search.record(totals, cumulative=False, **NIGHTLY)
    lift = search.status().lifts.iloc[0]
    assert lift["lower"] < -0.02 and lift["lift_lower"] == -1


def test_a_guardrail_stops_the_highest_item_and_every_outcome_has_its_lift(rng, tmp_path):
    status = guarded([5, 5.5, 6], [3, 3, 4], 0.4, rho=0.7, tolerance=0.1, batch=200).run(rng).status()
    assert (status.certified, status.best, status.breaking) == (True, "B", ["C"])
    assert words(status).startswith('Replace "A" with "B"')
    lifts = status.lifts.set_index(["item", "outcome"])
    truth = pd.DataFrame({"difference": [0.5, 0, 1, 1], "lift": [0.1, 0, 0.2, 1 / 3]}, lifts.index)
    assert truth["difference"].between(lifts["lower"], lifts["upper"]).all()
    assert truth["lift"].between(lifts["lift_lower"], lifts["lift_upper"]).all()
    assert lifts.loc[("B", "y"), "lower"] > 0 and lifts.loc[("B", "errors"), "upper"] < 0.4
    status.report(tmp_path / "page.html")
    assert "errors against" in (tmp_path / "page.html").read_text()


def test_an_identical_challenger_leaves_the_control_in_place():
    wrong, right, _ = trials(SCENARIOS["Control: an identical challenger"], 20)
    assert wrong <= 3 and wrong + right == 20


def test_a_search_ends_when_no_item_can_meet_a_requirement(rng):
    search = plain(noise=1, also=["cost"], require=["cost <= 5"], batch=100)
    status = finish(search, lambda sheet: fill(sheet, rng).assign(cost=rng.normal(8, 1, len(sheet))))
    assert (status.reason, status.certified, status.best) == ("requirements", False, None)


@pytest.mark.parametrize("affected", [0, 1])
def test_a_covariate_narrows_the_interval_unless_the_item_affects_it(affected):
    def status(covariates):
        rng, search = (
            np.random.default_rng(0),
            plain(means=PAGES, totals=True, control="A", covariates=covariates),
        )
        names, (before, noise) = rng.choice(["A", "B"], 8000), rng.standard_normal((2, 8000))
        before += affected * (names == "B")
        rows = pd.DataFrame(
            {"day": np.arange(8000) % 20, "name": names, "x": before, "y": 0.8 * before + 0.6 * noise}
        )
        search.record(rows, period="day", cumulative=False)
        return search.status()

    widths = [(both := status(names)).lifts.eval("upper - lower")[0] for names in ([], ["x"])]
    assert widths[1] / widths[0] == pytest.approx(1 if affected else 0.6, abs=0.08)
    assert any('"x" differs' in caution for caution in both.cautions) == bool(affected)


def test_traffic_stays_even_between_two_items_and_fixed_shares_never_move(rng):
    even, fixed = (
        plain(means=PAGES, totals=True, batch=1000, shares=shares) for shares in (None, {"A": 0.8, "B": 0.2})
    )
    for number in range(10):
        for search, counts in ((even, [500, 500]), (fixed, [800, 200])):
            assert search.next()["count"].tolist() == counts
            search.record(day(number, counts, rng, {"A": 0.05, "B": 0.051}), cumulative=False, **NIGHTLY)


@pytest.mark.parametrize("model", [None, "color + size"])
def test_the_best_few_are_found_with_each_levels_effect(model, rng):
    levels = {"color": ["red", "blue", "green"], "size": ["s", "l"]}
    search = armwise.Search.start(None, levels=levels, outcome="y", model=model, top=2, noise=1, seed=0)
    status = finish(search, lambda sheet: fill(sheet, rng, lambda runs: 2.0 * (runs["color"] == "blue")))
    assert status.certified and status.top in (["3", "4"], ["4", "3"])
    effects = status.effects.set_index("level")
    truth = pd.Series({"red": -2 / 3, "blue": 4 / 3, "green": -2 / 3, "s": 0, "l": 0})[effects.index]
    assert truth.between(effects["lower"], effects["upper"]).all() and effects["lower"]["blue"] > 0


def test_options_that_cannot_work_together_are_refused():
    for options in ({"control": "A", "top": 2}, {"control": "A", "method": "rage"}):
        with pytest.raises(armwise.ArmwiseError, match="--control"):
            plain(**options)


def test_runs_against_an_omitted_term_are_never_all_of_one_recipe():
    # With an intercept of its own, such a sheet would say nothing, and the search would never end.
    for rng in np.random.default_rng(3).spawn(4):
        runs = coating(sd=3).run(rng).export()
        assert runs.groupby("sheet")["name"].nunique().min() > 1


def test_a_skewed_covariate_is_not_taken_for_extreme_results(rng):
    def measure(rows, rng):
        before = rng.lognormal(0, 1, len(rows))
        return {"y": 5 * before + rng.normal(rows, 1), "x": before}

    status = lab([0, 1], measure, covariates=["x"], batch=100, sheets=5).run(rng).status()
    assert status.certified and not status.cautions


def test_under_a_model_with_earlier_results_the_leader_has_the_highest_estimate(rng):
    doses = pd.DataFrame({"dose": np.arange(9.0)})
    for _ in range(10):
        earlier = doses.assign(y=rng.normal(-((doses["dose"] - 5) ** 2) / 8, 1))
        search = armwise.Search.start(
            None, items=doses, outcome="y", model="dose + I(dose**2)", earlier=earlier
        )
        search.record(fill(search.next(), rng, lambda runs: -((runs["dose"] - 4) ** 2) / 8))
        status = search.status()
        assert status.best == status.ranking.set_index("item")["estimate"].idxmax()


def test_a_certificate_among_several_items_agrees_with_its_lead_interval():
    for rng in np.random.default_rng(0).spawn(6):
        status = lab([0.5, 0, 0, 0, 0], noise=1).run(rng).status()
        assert status.certified and status.lead_interval[0] > 0


def test_a_real_experiment_is_certified_from_its_running_totals(data):
    table = pd.read_csv(data / "asos" / "asos.csv.gz").query("experiment_id == 'e4c4a1' and metric_id == 1")
    search = plain(means=PAGES, totals=True)
    search.record(snapshots(table), period="day", cumulative=True)
    assert (search.status().certified, search.status().best) == (True, "A")


def test_a_true_covariate_is_kept_though_most_sheets_lack_most_items(rng):
    names = np.array([*"ABCDEFGH"])
    day = np.arange(7).repeat(400)
    for _ in range(4):
        search = plain(means=dict.fromkeys(names), totals=True, covariates=["x"])
        # Each day links an item to the next by a few runs only.
        rows = pd.DataFrame({"day": day, "name": names[day + (np.arange(len(day)) % 100 == 0)]})
        search.record(
            rows.assign(x=rng.normal(size=len(day)), y=rng.normal(size=len(day))),
            period="day",
            cumulative=False,
        )
        assert not any('"x" differs' in caution for caution in search.status().cautions)


def test_a_multivariate_test_takes_totals_by_their_settings_and_says_what_is_left(rng):
    levels = {"headline": ["free", "fast"], "button": ["red", "green"]}
    with pytest.warns(armwise.ArmwiseWarning, match="--model"):
        search = armwise.Search.start(None, levels=levels, outcome="y", totals=True, control="1")
    cells = pd.MultiIndex.from_product([range(7), *levels.values()], names=["day", *levels]).to_frame()
    orders = rng.binomial(10_000, 0.04 + 0.02 * (cells["headline"] == "fast"))
    search.record(cells.assign(visitors=10_000, y=orders)[::-1], cumulative=False, **NIGHTLY)
    status = search.status()
    assert (
        status.best_settings["headline"] == "fast" and status.effects.set_index("level")["lower"]["fast"] > 0
    )
    assert 'clearly ahead of "1", but it has not been shown to be the best' in words(status)
