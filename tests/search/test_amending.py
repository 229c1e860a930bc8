import pytest

import armwise
from tests.search.labs import chemistry, fill, finish, plain, refused, screen


def last_entry(search):
    return int(search.status().entries["entry"].iloc[-1])


def test_dropping_the_winner_revives_the_others_and_starts_afresh(rng):
    search = plain(noise=1)
    assert finish(search, lambda sheet: fill(sheet, rng)).best == "B"
    status = search.amend(drop="B")
    assert (status.done, sorted(status.standing)) == (False, ["A", "C", "D"])
    assert "B" not in set(search.next()["name"])
    status = finish(search, lambda sheet: fill(sheet, rng))
    assert status.certified and status.best == "C" and '"B"' in status.cautions[0]


def test_a_sheet_planned_before_a_drop_is_replaced_and_settles_nothing(rng):
    means = {"A": 0.0, "B": 5.0, "C": 9.0}
    search = plain(means=means, noise=1, batch=60)
    search.record(fill(search.next(), rng, means))
    stale = search.next()
    with pytest.warns(armwise.ArmwiseWarning, match="planned before this change"):
        search.amend(drop=["C"])
    result = search.record(fill(stale, rng, means))
    assert (result.late, result.done) == (60, False)


def test_an_id_with_a_comma_can_be_dropped_and_so_can_a_list():
    search = plain(means=dict.fromkeys(["Well, hello", "A", "B", "C", "D"], 0))
    assert search.amend(drop=["Well, hello", "A, B"]).standing == ["C", "D"]


@pytest.mark.parametrize("make", [plain, screen])
def test_a_larger_budget_reopens_a_search(make, rng):
    def measure(sheet):
        return sheet.assign(y=rng.standard_normal(len(sheet)))

    search = make(budget=12)
    assert finish(search, measure).reason == "budget"
    assert not search.amend(budget=30).done
    assert finish(search, measure).measurements == 30


def test_a_range_must_hold_what_is_already_recorded():
    means = {"A": 2.0, "B": 7.0}
    search = plain(means=means)
    search.record((sheet := search.next()).assign(y=sheet["name"].map(means)))
    refused(search, "7 is already recorded", lambda: search.amend(range=(0, 5)))
    search.amend(range=(0, 10))
    status = finish(search, lambda sheet: sheet.assign(y=sheet["name"].map(means)))
    assert status.certified and status.measurements < 300


def test_noise_declared_too_small_earns_no_certificate_until_it_is_amended(rng):
    search = plain(noise=0.2, batch=40)
    status = finish(search, lambda sheet: fill(sheet, rng))
    assert (status.reason, status.certified) == ("noise", False) and "--noise SD" in str(status)
    assert len(search.amend(noise=1).standing) == 4
    status = finish(search, lambda sheet: fill(sheet, rng))
    assert status.certified and status.best == "B" and "noise was changed" in status.cautions[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "nothing to amend"),
        ({"drop": ["Z"]}, '"Z"'),
        ({"drop": list("ABCD")}, "every item"),
        ({"budget": 0}, "--budget"),
        ({"tolerance": float("inf")}, "--tolerance"),
    ],
)
def test_a_bad_amendment_is_refused(tmp_path, change, message):
    search = plain(tmp_path / "s.db", noise=1)
    refused(search, message, lambda: search.amend(**change))


def test_a_screen_has_no_tolerance_and_never_picks_a_dropped_item(rng):
    search = screen()
    refused(search, "cannot use --tolerance", lambda: search.amend(tolerance=1))
    best = finish(search, lambda sheet: fill(sheet, rng, chemistry)).best
    assert best not in search.amend(drop=best).standing


def test_a_mistyped_tolerance_can_be_retracted_only_before_it_is_bet_on():
    search = plain(tolerance=0.1)
    search.amend(tolerance=50)
    assert search.retract(last_entry(search)).tolerance == 0.1
    search.amend(tolerance=5)
    entry = last_entry(search)
    search.next()
    refused(search, "has to stand", lambda: search.retract(entry))


def test_what_cannot_be_retracted(tmp_path, rng):
    search = plain(tmp_path / "s.db")
    sheet = search.next()
    issued = last_entry(search)
    recorded = search.record(fill(sheet, rng)).entry
    refused(search, f"retract entry {recorded}", lambda: search.retract(issued))
    search.retract(recorded)
    for entry in (1, issued - 1, recorded, 99):
        refused(search, str(entry), lambda entry=entry: search.retract(entry))
