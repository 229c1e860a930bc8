import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise import ArmwiseError
from armwise.tables import parse_formula

NAMES = ["a", "b", "C", "yield", "dose (mg)", "a:b", "Temp_C"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a*b", {"", "a", "b", "a:b"}),
        ("0 + a + b", {"a", "b"}),
        ("yield ~ a - 1", {"a"}),
        ("(a + b + C)**2 - a:C", {"", "a", "b", "C", "a:b", "b:C"}),
        ("C(C) + I(yield**2) + log(dose (mg))", {"", "C", "I(yield**2)", "log(dose (mg))"}),
        ("`dose (mg)` + temp_c", {"", "dose (mg)", "Temp_C"}),
    ],
)
def test_terms(text, terms):
    assert {":".join(map(str, term)) for term in parse_formula(text, NAMES).terms} == terms


@pytest.mark.parametrize(
    "text",
    ["", "0", "a +", "(a", "a b", "a**2", "a/b", "2*a", "z", "exp(a)", "I(a+b)", "{a}", "I(a**99)", "a | b"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ArmwiseError):
        parse_formula(text, NAMES)


def test_a_formula_cannot_run_code(tmp_path):
    target = tmp_path / "ran"
    for call in ("I({})", "C({})", "{{{}}}", "`{}`", "a + {}"):
        with pytest.raises(ArmwiseError):
            parse_formula(call.format(f"open({str(target)!r}, 'w')"), NAMES)
    assert not target.exists()


@pytest.mark.parametrize("text", ["{star}", "({plus})**9", "(" * 900 + "x1" + "+x2)" * 900])
def test_an_explosive_formula_is_refused_before_it_is_expanded(text):
    names = [f"x{i}" for i in range(40)]
    with pytest.raises(ArmwiseError, match="Too many"):
        parse_formula(text.format(star="*".join(names), plus="+".join(names)), names)


@settings(max_examples=600)
@given(st.lists(st.sampled_from([*NAMES, *"+-:*()01`~ .", "**2", "C(", "I(", "log("]), max_size=9))
def test_any_text_parses_to_known_columns_or_is_refused(pieces):
    with contextlib.suppress(ArmwiseError):
        assert set(parse_formula("".join(pieces), NAMES).names) <= set(NAMES)
