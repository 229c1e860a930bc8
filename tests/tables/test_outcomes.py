"""An outcome's cells become the right numbers whatever their labels and codes, or are refused."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from armwise import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.tables import learn_outcome, likely_codes, read_outcome, read_table

NAN = np.nan


def table(values):
    return read_table({"id": range(len(values)), "x": values}, ["x"])


def learned(*tables, event=None):
    outcome = Outcome("x", event=None if event is None else str(event))
    for each in tables:
        outcome = learn_outcome(outcome, each, ["failed"])
    return outcome


def last(*tables, event=None):
    return read_outcome(learned(*tables, event=event), tables[-1]).tolist()


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def read(codes, labels):
        path = tmp_path / f"t.{request.param}"
        frame = pd.DataFrame({"id": range(len(codes)), "x": codes})
        getattr(pyreadstat, f"write_{request.param}")(frame, path, variable_value_labels={"x": labels})
        return read_table(path, ["id", "x"])

    return read


@pytest.mark.parametrize(
    ("codes", "labels", "values"),
    [
        ([1, 2, 1], {1: "Yes", 2: "No", 9: "Missing"}, [1, 0, 1]),
        ([1, 2, 8, 9], {1: "Yes", 2: "No", 8: "Don’t know", 9: "9. Refused"}, [1, 0, NAN, NAN]),
        ([1, 2, 3], {1: "Missing", 2: "No", 3: "Yes"}, [NAN, 0, 1]),
        ([1, 2, 2, 1], {1: "0", 2: "1"}, [0, 1, 1, 0]),
        ([1, 2, 3, 4], {1: "0", 2: "10", 3: "20", 4: "5"}, [0, 10, 20, 5]),
        ([1, 3, 5, 9], {1: "Poor", 5: "Excellent", 9: "Refused"}, [1, 3, 5, NAN]),
        ([1, 2, 3], {1: "1 Poor", 2: "2 Fair", 3: "3 Good"}, [1, 2, 3]),
        ([1, 5, 6], {1: "Poor", 5: "Good", 3: "Fair", 6: "NA"}, [1, 5, NAN]),
        ([40, 999], {999: "Not measured"}, [40, NAN]),
        ([1, 1], {1: "No"}, [0, 0]),
        ([1, 0], {1: "dead"}, [1, 0]),
    ],
)
def test_a_labelled_outcome_means_its_labels(labelled, codes, labels, values):
    np.testing.assert_array_equal(last(labelled(codes, labels)), values)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({1: "Yes", 2: "No", 3: "Maybe"}, '"Maybe" is neither'),
        ({1: "0 mg", 2: "5 mg", 3: "20 mg"}, "not a number"),
        ({1: "dead", 2: "alive", 3: "Missing"}, "--event"),
    ],
)
def test_labels_that_give_no_number_are_refused(labelled, labels, message):
    with pytest.raises(ArmwiseError, match=message):
        last(labelled([1, 2, 3], labels))


def test_refused_may_be_one_of_two_answers(labelled):
    assert last(labelled([1, 2], {1: "Accepted", 2: "Refused"}), event="Accepted") == [1, 0]


@pytest.mark.parametrize(
    ("labels", "event", "later", "values"),
    [
        ({1: "No", 2: "Yes"}, None, [1, 0, 1, 0], [1, 0, 1, 0]),
        ({1: "No", 2: "Yes"}, None, [1, 2], [0, 1]),
        ({1: "No", 2: "Yes"}, None, [1, 1], None),
        ({1: "No", 2: "Yes"}, None, [0, 1, 2], None),
        ({1: "No", 2: "Yes"}, "No", [1, 0], [0, 1]),
        ({1: "Yes", 2: "No", 9: "Missing"}, None, [1, 9, 2], [1, NAN, 0]),
        ({1: "Yes", 2: "No"}, None, [1, 1], [1, 1]),
        ({0: "Yes", 1: "No"}, None, [1, 0], None),
        ({1: "alive", 2: "dead"}, "dead", [2, 1], [1, 0]),
        ({1: "alive", 2: "dead"}, 2, ["dead", "alive"], [1, 0]),
        ({1: "alive", 2: "dead"}, "dead", [1, 1], None),
        ({1: "alive", 2: "dead"}, "dead", [1, 0], None),
        ({0: "dead", 1: "alive"}, "dead", [1, 1], [0, 0]),
        ({1: "0", 2: "1"}, None, [1, 0], [1, 0]),
        ({1: "0", 2: "1"}, 1, [1, 0], [1, 0]),
        ({1: "0", 2: "1"}, None, [1, 2], None),
        ({1: "0", 2: "5"}, None, [5, 2], [5, 2]),
    ],
)
def test_a_plain_file_after_a_labelled_one(labelled, labels, event, later, values):
    pilot = labelled(list(labels), labels)
    if values is None:
        with pytest.raises(ArmwiseError, match="code"):
            last(pilot, table(later), event=event)
    else:
        np.testing.assert_array_equal(last(pilot, table(later), event=event), values)


def test_a_labelled_file_after_a_plain_one(labelled):
    for labels in ({1: "No"}, {1: "No", 2: "Yes"}, {0: "Yes", 1: "No"}, {1: "0"}):
        for event in (None, 1):
            assert last(table([0, 1]), labelled([1, 1], labels), event=event) == [0, 0]
    assert last(table([0, 1]), labelled([1, 0], {0: "alive", 1: "dead"})) == [1, 0]
    assert last(table([1, 2]), labelled([1, 2], {1: "alive", 2: "dead"}), event=2) == [0, 1]
    for labels in ({1: "alive"}, {1: "alive", 2: "dead"}):
        with pytest.raises(ArmwiseError, match='"alive" is not a number'):
            last(table([0, 1]), labelled([1, 1], labels))


def test_each_labelled_file_follows_its_own_codes(labelled):
    first = labelled([1, 2, 3], {1: "Yes", 2: "No", 3: "Missing"})
    np.testing.assert_array_equal(
        last(first, labelled([1, 2, 3], {1: "Missing", 2: "No", 3: "Yes"})), [NAN, 0, 1]
    )


def test_missing_codes_hold_from_then_on():
    named = read_table({"x": [None, 999]}, ["x"], missing={"x": 999})
    np.testing.assert_array_equal(last(table([3.0]), named, table([999, 4])), [NAN, 4])


@pytest.mark.parametrize("cell", ["<5", "n.d.", "> 200", "BDL"])
def test_a_result_beyond_detection_is_not_to_be_left_blank(cell):
    with pytest.raises(ArmwiseError, match="Give a number in its place"):
        last(table(["7", "9", cell]))
    with pytest.raises(ArmwiseError, match="Give a number in its place"):
        last(table([cell]))


@pytest.mark.parametrize("code", [999, -99, 9999, 998, 888, 999.9, -9])
def test_a_code_in_a_batch_of_two_is_told_from_the_values_before_it(code):
    known, batch = np.random.default_rng(0).normal(55, 8, 35).round(), np.array([57.0, code])
    assert likely_codes(batch, known).tolist() == [False, True]
    assert not likely_codes(batch, np.r_[known, code]).any()
    assert likely_codes(batch, known, nines_only=True)[1] == (code in (999, -99, 9999, 999.9))


def test_honest_values_are_not_taken_for_codes():
    rng = np.random.default_rng(1)
    revenues = (rng.lognormal(3.5, 1.3, (300, 200)) * (rng.random((300, 200)) < 0.3)).round()
    assert sum(likely_codes(np.array([999.0]), revenue).any() for revenue in revenues) == 0
    assert not likely_codes(np.r_[rng.choice([0, 9, 19, 29], 90), 999.0]).any()
    assert not likely_codes(np.r_[rng.uniform(0, 25, 48), 99], nines_only=True).any()
    assert not likely_codes(np.r_[rng.normal(55, 8, 35), 5500, 99]).any()


@pytest.mark.parametrize(
    ("values", "event"),
    [
        (["Yes", "no", "", "YES"], None),
        ([True, False, None, True], None),
        ([1, 0, None, 1], None),
        (["dead", "alive", "NA", "dead"], "Dead"),
        ([2, 1, None, 2], 2),
        ([0, 1, None, 0], 0),
        (["No", "Yes", "", "No"], "no"),
    ],
)
def test_binary_outcomes(values, event):
    outcome = learned(table(values), event=event)
    assert outcome.binary
    np.testing.assert_array_equal(read_outcome(outcome, table(values)), [1, 0, np.nan, 1])


def test_an_event_that_is_not_plain_or_not_there_is_queried():
    with pytest.raises(ArmwiseError, match="--event"):
        learned(table(["dead", "alive"]))
    with pytest.raises(ArmwiseError, match="Check --event"):
        learned(table(["dead", "alive"]), event="died")
    with pytest.raises(ArmwiseError, match='"U" is neither'):
        last(table(["Y", "N"]), table(["U"]))


def test_the_first_outcomes_settle_the_kind():
    assert learned(table(["", "failed"])).family is None
    assert last(table(["", "failed"]), table(["No"]), table(["Yes", "No"])) == [1, 0]


@pytest.mark.parametrize("event", [None, "Yes"])
@pytest.mark.parametrize("later", ["1", "TRUE", "y"])
def test_another_spelling_of_yes_is_not_taken_for_the_label_still_unseen(event, later):
    assert last(table(["Yes", "Yes"]), table([later]), table([later, "No"]), event=event) == [1, 0]


def test_a_stranger_is_not_taken_for_the_label_still_unseen():
    with pytest.raises(ArmwiseError, match='"waiting" is neither "Yes" nor "no"'):
        last(table(["Yes"]), table(["waiting"]))
    with pytest.raises(ArmwiseError, match="could mean that or its opposite"):
        learned(table(["dead"]), table(["1"]), event="dead")
    assert last(table(["2"]), table(["1", "2"]), event=2) == [0, 1]


def test_outcomes_of_0_and_1_may_go_on_as_words():
    words = table(["TRUE", "No", "1", ""])
    np.testing.assert_array_equal(last(table(["0", "1"]), words), [1, 0, 1, NAN])
    with pytest.raises(ArmwiseError, match='"N" is not a number'):
        last(table(["0", "1"]), table(["N"]))
    with pytest.raises(ArmwiseError, match='"TRUE" is not a number'):
        last(table(["0", "2"]), words)


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        ([1, 2, 8], {1: "Ja", 2: "Nein", 8: "weiß nicht"}),
        ([12, -9, 15], {-9: "Withdrew consent"}),
        ([120, 97, 150], {97: "Could not be measured"}),
        ([1, 3, 9], {1: "Poor", 7: "Good", 9: "Sans opinion"}),
    ],
)
def test_a_labelled_code_off_the_scale_is_never_a_value(labelled, codes, labels):
    with pytest.raises(ArmwiseError, match="--missing x="):
        last(labelled(codes, labels))


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        ([1, 4, 7], {1: "Poor", 7: "Good"}),
        ([1, 5, 9], {1: "Poor", 5: "Fair", 9: "Good"}),
        ([-1, 0, 1], {-1: "Worse", 0: "Same", 1: "Better"}),
        ([5, 8, 9], dict(enumerate("abcdefghi", 1))),
        ([40, 99], {99: "99 or more"}),
    ],
)
def test_the_ends_of_a_scale_are_values(labelled, codes, labels):
    assert last(labelled(codes, labels)) == codes


def test_two_answers_in_any_language_are_never_scored_by_their_codes(labelled):
    unused = labelled([1, 2], {1: "Ja", 2: "Nein", 8: "weiß nicht"})
    named = labelled([1, 2, 3], {1: "Ja", 2: "Nein", 3: "Vielleicht"}).without("x", ["3"])
    for each in (unused, named):
        with pytest.raises(ArmwiseError, match="--event"):
            last(each)
        assert last(each, event="Ja")[:2] == [1, 0]


@pytest.mark.parametrize(("cell", "sign"), [("45%", "%"), ("$1,047.50", "$"), ("12,50 €", "€")])
def test_a_unit_is_named_as_the_cause(cell, sign):
    with pytest.raises(ArmwiseError, match=f'Take "[{sign}]" off'):
        last(table(["3", cell]))
