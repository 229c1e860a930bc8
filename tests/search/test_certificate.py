"""The table layer must not let the order or the repair of results earn a certificate that the data do not."""

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.search.labs import MEANS, day, fill, findings, finish, plain, refused, running, screen

PAIR = {"A": 0.0, "B": 3.0}
FAR_APART = {"A": 0.0, "B": 20.0}  # Two sheets can certify only a huge lead.
TIE = {"A": 0.05, "B": 0.05}


def after_first_round(rng, means=PAIR, **options):
    search = plain(means=means, noise=1, batch=40, **options)
    search.record(fill(search.next(), rng, means))
    return search


def test_wrong_certificates_are_rare_in_a_disorderly_lab():
    """The items all but tie, so errors are as likely as can be. Sheets shift; runs fail, lag and repeat."""
    rng, searches, delta, wrong = np.random.default_rng(1), 80, 0.05, 0
    means = {"A": 0.0, "B": 1e-6}
    for seed in range(searches):
        search, held = plain(means=means, confidence=1 - delta, noise=1, seed=seed), []
        while len(held) < 10 and len(sheet := search.next()):
            filled = fill(sheet, rng, means)
            shifted = (filled["y"] + rng.normal(0, 10)).astype(object)
            filled["y"] = shifted.where(rng.random(len(sheet)) > 0.1, "failed")
            search.record(pd.concat([filled[rng.random(len(sheet)) > 0.1], *held[-2:]]))
            held.append(filled)
        status = search.status()
        wrong += status.certified and status.best != "B"
    assert wrong / searches <= delta


def test_running_totals_keep_the_error_rate_that_misreading_them_would_break():
    def certificates(cumulative):
        rng, found = np.random.default_rng(2), 0
        for seed in range(40):
            search = plain(means=TIE, totals=True, noise="binary", seed=seed)
            table = pd.concat(running([day(number, 1000, rng, TIE) for number in range(30)]))
            found += search.record(table, period="day", trials="visitors", cumulative=cumulative).done
        return found / 40

    # In a tie of two, each may be wrongly ruled out with a chance of 0.05.
    assert certificates(cumulative=True) <= 0.1 < certificates(cumulative=False)


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-6, 0), (-1, 0), (1, 1e4)])
def test_units_and_direction_change_no_decision(scale, shift):
    def run(scale, shift):
        rng, search = np.random.default_rng(3), plain(minimize=scale < 0, tolerance=0.1 * abs(scale))
        status = finish(search, lambda sheet: sheet.assign(y=shift + scale * fill(sheet, rng)["y"]))
        return (
            status.best,
            status.certified,
            search.export()["name"].tolist(),
            pytest.approx(status.lead / abs(scale)),
        )

    assert run(scale, shift) == run(1, 0)


def test_a_plate_that_reads_ten_higher_changes_nothing():
    def run(shift):
        rng = np.random.default_rng(4)

        def measure(sheet):
            filled = fill(sheet, rng, sd=2)
            return filled.assign(y=filled["y"] + shift * (sheet["run"].iloc[0] // 24 % 3 == 1))

        status = finish(plain(plate=24), measure)
        return status.best, status.certified, status.measurements

    assert run(10) == run(0)
    assert run(0)[:2] == ("B", True)


def test_late_results_inform_the_estimates_but_settle_nothing(rng):
    search = after_first_round(rng)
    second = fill(search.next(), rng, PAIR)
    search.record(second.head(1))
    with pytest.warns(armwise.ArmwiseWarning, match="39 of the last one's runs still blank"):
        third = search.next()
    assert search.record(second).late == 39
    status = search.status()
    assert (status.measurements, status.certified) == (80, False)
    assert status.ranking.set_index("item")["measurements"].sum() == 80
    assert search.record(fill(third, rng, PAIR)).done


def test_failed_runs_that_are_run_again_later_settle_nothing(rng):
    search = after_first_round(rng, {"A": 0.0, "B": 0.0})
    second = fill(search.next(), rng, PAIR)
    search.record(second.assign(y=[0.0] + ["failed"] * 39))
    search.next()
    search.record(second.tail(39), correct=True)
    assert (search.status().measurements, search.status().certified) == (80, False)


@pytest.mark.parametrize("first", [0, 1])
def test_of_two_plates_in_the_lab_at_once_either_settles_its_own_round(first, rng):
    search = after_first_round(rng, FAR_APART)
    plates = [search.next(), search.next(new=True)]
    result = search.record(fill(plates[first], rng, FAR_APART))
    assert result.done and result.late == 0
    assert search.record(fill(plates[1 - first], rng, FAR_APART)).late == 0


def test_a_round_with_blanks_is_judged_by_next_and_stays_judged(tmp_path, rng):
    search = after_first_round(rng, FAR_APART, path=tmp_path / "s.db")
    assert not search.record(fill(search.next(), rng, FAR_APART).head(38)).done
    assert search.next().empty
    assert armwise.Search.open(tmp_path / "s.db").status().certified


def test_a_correction_takes_back_a_certificate_that_rested_on_a_mistake(rng):
    search = after_first_round(rng, FAR_APART)
    sheet = search.next()
    search.record(fill(sheet, rng, FAR_APART))
    assert search.status().certified
    search.record(fill(sheet, rng, {"A": 1.0, "B": 0.0}), correct=True)
    assert not search.status().certified and len(search.status().standing) == 2
    assert len(search.next()) == 40


def test_retracting_and_recording_again_restores_the_search_and_says_so(rng):
    search, recorded = plain(batch=24), []
    while len(sheet := search.next()):
        filled = fill(sheet, rng)
        recorded.append((search.record(filled).entry, filled))
    before = search.status()
    for entry, _ in recorded[1:]:
        assert search.retract(entry).measurements < before.measurements
    assert not search.status().certified
    search.record(pd.concat([filled for _, filled in recorded[::-1]]))
    assert findings(search.status()) == findings(before)
    assert "Retracted" in search.status().cautions[0]


def test_retracting_a_correction_restores_the_first_value(rng):
    search = plain()
    filled = fill(search.next(), rng)
    search.record(filled)
    search.retract(search.record(filled.assign(y=0.0), correct=True).entry)
    assert search.export()["y"].tolist() == filled["y"].tolist()


@pytest.mark.parametrize("missing", ["failed", None])
def test_losing_one_items_low_results_withholds_the_certificate(missing, rng):
    def measure(sheet):
        filled = fill(sheet, rng, {"A": 0.0, "B": 0.2}).astype({"y": object})
        filled.loc[(filled["name"] == "A") & (filled["y"] < 0.3), "y"] = missing
        return filled

    status = finish(plain(means=PAIR, noise=1, batch=100), measure)
    assert (status.done, status.certified, status.reason) == (True, False, "failures")
    assert '"A"' in status.cautions[0] and '"B"' not in status.cautions[0]


def test_equal_items_look_tied_and_a_tolerance_ends_it(tmp_path, rng):
    tie = dict.fromkeys("ABC", 1.0)
    search = plain(tmp_path / "my test.db", tie, noise=1)
    for _ in range(30):
        search.record(fill(search.next(), rng, tie))
        if (status := search.status()).tied:
            break
    assert status.tied and not status.done
    assert f"armwise search amend '{tmp_path}/my test.db' --tolerance" in " ".join(str(status).split())
    search.amend(tolerance=0.5)
    refused(search, "only be raised", lambda: search.amend(tolerance=0.1))
    assert finish(search, lambda sheet: fill(sheet, rng, tie)).certified


@pytest.mark.parametrize("noise", [None, "binary"])
def test_items_that_always_read_the_same_look_tied(noise):
    search = plain(noise=noise)
    for _ in range(4):
        search.record(search.next().assign(y=1))
    assert search.status().tied and "--tolerance" in str(search.status())


def test_a_best_item_listed_twice_is_one_winner_with_two_names(rng):
    items = pd.DataFrame({"name": ["low", "top", "mid", "alias"], "x": [0, 2, 1, 2]})
    search = armwise.Search.start(None, items=items, id="name", outcome="y", model="x", seed=0)
    status = finish(search, lambda sheet: fill(sheet, rng, lambda runs: runs["x"]))
    assert status.certified and {status.best, *status.same_as_best} == {"top", "alias"}
    assert (
        '"top"' in str(status)
        and '"alias"' in str(status)
        and "if the model holds" in " ".join(str(status).split())
    )


def test_probes_other_than_the_items_find_the_best_item(rng):
    probes = pd.DataFrame(np.vstack([np.eye(3), np.zeros(3)]), columns=list("abc"))
    items = pd.DataFrame({"mix": ["ab", "ac", "bc"], "a": [1, 1, 0], "b": [1, 0, 1], "c": [0, 1, 1]})
    search = armwise.Search.start(
        None, items=items, probes=probes, id="mix", outcome="y", model="a + b + c", seed=0
    )
    assert list(search.next()) == ["run", "probe", "a", "b", "c", "y"]
    status = finish(search, lambda sheet: fill(sheet, rng, lambda runs: runs["a"] + 2 * runs["c"]))
    assert status.certified and status.best == "ac"


def test_a_model_that_the_data_contradict_ends_uncertified(rng):
    search = screen(factors=None, budget=None, batch=48, model="base + ligand + temp")
    status = finish(
        search, lambda sheet: fill(sheet, rng, lambda runs: 10 * np.sin(runs["item"].astype(int) ** 2))
    )
    assert (status.done, status.certified, status.reason) == (True, False, "misfit")
    assert "--factors" in str(status)


def test_rage_is_reachable_by_name(rng):
    rage, betting = (
        finish(plain(method=method, noise=1), lambda s: fill(s, rng)) for method in ("rage", "betting")
    )
    assert rage.certified and rage.best == "B" and rage.measurements > 2 * betting.measurements


def test_the_history_follows_the_items_round_by_round(rng):
    status = finish(plain(noise=1), lambda sheet: fill(sheet, rng))
    rounds = status.history.groupby("round")
    assert list(rounds.groups) == list(range(1, status.rounds + 1))
    assert rounds["left"].first().is_monotonic_decreasing and rounds["left"].first().iloc[-1] == 1
    last = rounds.get_group(status.rounds)
    assert (last["lower"] <= last["item"].map(MEANS)).all() and (
        last["item"].map(MEANS) <= last["upper"]
    ).all()
    assert status.measured["measurements"].sum() == status.sheets["measurements"].sum() == status.measurements
