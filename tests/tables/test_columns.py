import pandas as pd
import pytest

from armwise import ArmwiseError, ArmwiseWarning
from armwise.tables import Column, read_table

AGES = [str(age) for age in range(20, 80)]


def table(values, **reading):
    return read_table(pd.DataFrame({"x": values, "row": range(len(values))}), ["x"], **reading)


@pytest.mark.parametrize(
    "values", [[*AGES, "12 kg"], ["0", "1", "1", "0", "yes"], [f"{age} years" for age in AGES]]
)
def test_strays_never_turn_numbers_into_labels(values):
    with pytest.raises(ArmwiseError, match=r"not a plain number.*--categorical x"):
        Column.learn("x", [table(values)])
    assert Column.learn("x", [table(values)], categorical=True).levels is not None


def test_a_marker_of_no_value_is_blank_among_numbers_and_a_label_among_labels():
    with pytest.warns(ArmwiseWarning, match='"n/a" is read as no value'):
        age = Column.learn("x", [table([*AGES, "n/a"])])
    assert (age.levels, age.blanks, age.low, age.high) == (None, 1, 20, 79)
    assert Column.learn("x", [table(["EU", "NA", ""])]).levels == ("", "EU", "NA")


def test_a_likely_code_for_no_value_is_pointed_out(recwarn):
    Column.learn("x", [table([*AGES, "99"])])
    assert not recwarn
    with pytest.warns(ArmwiseWarning, match=r"row 61.*--missing x=-999"):
        Column.learn("x", [table([*AGES, "-999"])])


def test_a_short_scale_with_an_open_end_is_a_category():
    assert Column.learn("x", [table(["1", "2", "3", "4+"] * 20)]).levels == ("1", "2", "3", "4+")


def test_labels_that_differ_only_in_case_are_queried():
    with pytest.raises(ArmwiseError, match='"aa" is spelled "AA"'):
        Column.learn("x", [table(["AA", "aa"])])
    assert Column.learn("x", [table(["AA", "aa"])], categorical=True).levels == ("AA", "aa")


def test_later_tables_are_read_like_the_first():
    column = Column.learn("x", [table(["True", "0.5", "low", "9"], missing={"x": 9})], categorical=True)
    values = column.read(table(["TRUE", "0,50", "9", "new"]))
    assert values.tolist() == ["True", "0.5", "", "new"]
    assert column.unusual(values).tolist() == [False, False, True, True]


def test_free_text_is_refused_by_name():
    with pytest.raises(ArmwiseError, match='"x" has 60 different values'):
        Column.learn("x", [table([f"said {age} things, twice" for age in AGES])]).refuse_free_text()


def test_true_and_false_may_go_on_as_1_and_0():
    later = table(["1", "0", "2"])
    assert Column.learn("x", [table(["True", "False"])]).read(later).tolist() == ["True", "False", "2"]
    assert Column.learn("x", [table(["f", "m"])]).read(later).tolist() == ["1", "0", "2"]
