"""One period or person is never counted as two for being spelled in another way."""

from datetime import datetime

import pytest

from armwise import ArmwiseError
from armwise.tables import period_dates, period_order, probably_same, read_periods, read_table


def periods(labels, known=()):
    return read_periods(read_table({"day": labels}, ["day"]), "day", known).tolist()


def test_every_spelling_of_a_day_is_that_day():
    spellings = [
        "2027/03/01", "1 Mar 2027", "2027-03-01T00:00:00Z", "2027-3-1", "March 1st, 2027",
        "01-MAR-27", "01mar2027",
        "Mon, 1 March 2027", "20270301", "2027-03-01 00:00:00+01:00", "01.03.2027", datetime(2027, 3, 1),
    ]  # fmt: skip
    assert set(periods(spellings)) == {"2027-03-01"}
    assert set(periods(spellings, ["1 Mar 2027"])) == {"1 Mar 2027"}


@pytest.mark.parametrize(
    ("known", "again"),
    [
        ("Week 1", "week 01"),
        ("1", "1.0"),
        ("1/3/2027", "01/03/27"),
        ("2027-03-13", "3/13/2027"),
        ("1-Mar", "Mar 1"),
    ],
)
def test_a_period_sent_again_keeps_its_first_name(known, again):
    assert periods([again], [known]) == [known]


def test_different_periods_stay_apart():
    labels = [
        "1",
        "-1",
        "t1",
        "1.1",
        "1.10",
        "2027-03-01",
        "2027-03-01 09:00:00",
        "2027-03-01 web",
        "9/99/99",
    ]
    assert periods(labels) == labels


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("2027-03-01", "02/03/2027"),
        ("2/3/2027", "2027-03-02"),
        ("13/3/2027", "3/14/2027"),
        ("2027-03-01", "1-Mar"),
        ("2027-03-01", "46447"),
    ],
)
def test_dates_that_cannot_be_compared_are_refused(known, new):
    with pytest.raises(ArmwiseError, match="one day could pass for two"):
        periods([new], [known])


@pytest.mark.parametrize(
    "labels",
    [
        ["31 Dec 2026", "31 Jan 2027", "1 Feb 2027"],
        ["30/1/2027", "1/2/2027", "2/2/2027"],
        ["1/30/2027", "2/1/2027", "2/2/2027"],
        ["week 2", "Week 10"],
        ["day -1", "day 0", "day 1"],
        ["Jan", "February", "Apr"],
        ["31 Jan", "1 Feb"],
        ["1 Mar 23:00", "2 Mar 09:00"],
    ],
)
def test_periods_come_in_time_order(labels):
    assert period_order(labels[::-1]) == labels


def test_a_day_and_month_that_nothing_settles_are_read_as_close_together():
    for labels in (["1/3/2027", "2/3/2027", "week 1"], ["3/1/2027", "3/2/2027", "week 1"]):
        assert period_dates(labels) == [datetime(2027, 3, 1), datetime(2027, 3, 2), None]


def test_ids_that_are_probably_the_same():
    known = ["007", "P001", "1|02", "1.1", "a", "A"]
    ids = ["7", "7.0", "p001", "P 1", "01|2", "A", "70", "1.01", "P100"]
    assert probably_same(ids, known).tolist() == [0, 0, 1, 1, 2, 5, -1, -1, -1]
    assert probably_same(["A–01", "a_1", "A01", "11-1", "1–11"], ["A-01", "1-11"]).tolist() == [
        0,
        0,
        0,
        -1,
        1,
    ]


@pytest.mark.parametrize(("known", "new"), [("Week 1", "Wk 1"), ("1", "day 1"), ("D3", "Day 3")])
def test_a_shortened_name_is_not_a_new_period(known, new):
    with pytest.raises(ArmwiseError, match="could pass for two"):
        periods([new], [known])
    assert periods(["Mar 1", "May 1", "A 1", "B 1"]) == ["Mar 1", "May 1", "A 1", "B 1"]
