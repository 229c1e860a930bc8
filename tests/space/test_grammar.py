import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.space import Factor, parse_range, parse_requirements, parse_rules

FACTORS = [
    *(Factor.between(name, 0, 100) for name in ("a", "b", "a+b", "Temp, °C")),
    Factor.category("solvent", ["water", "water and ice", "N,N-DMF"]),
]
OUTCOMES = ["Yield, %", "lr=1", "cost"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a + b = 30", lambda a, b, ab, t, s: a + b == 30),
        ("a+b = 30", lambda a, b, ab, t, s: ab == 30),
        ("10 <= 2(a - b)/4 < 20", lambda a, b, ab, t, s: (a - b >= 20) & (a - b < 40)),
        ("-a ≥ -0.5 * B and temp,_°c > 1e1", lambda a, b, ab, t, s: (2 * a <= b) & (t > 10)),
        ("solvent = water and ice", lambda a, b, ab, t, s: s == 1),
        ("solvent == Water and a != 10", lambda a, b, ab, t, s: (s == 0) & (a != 10)),
        ("solvent != 'N,N-DMF' or `a` > 20", lambda a, b, ab, t, s: (s != 2) | (a > 20)),
    ],
)
def test_a_condition_means_what_it_says(text, meant):
    points = np.random.default_rng(0).integers(0, [6, 6, 6, 6, 3], (300, 5)) * [10.0, 10, 10, 10, 1]
    expected = meant(*points.T)
    assert 0 < expected.mean() < 1
    assert (parse_rules([text], [], FACTORS).met(points) == expected).all()
    assert (parse_rules([], [text], FACTORS).met(points) == ~expected).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yield, % >= 80", [(0, False, 80, 0)]),
        ("300 >= cost and a <= 5", [(2, True, 300, 0)]),
        ("lr=1 <= control + 0.002", [(1, True, 0.002, 1)]),
        ("cost <= control + 5%", [(2, True, 0, 1.05)]),
        ("cost - control >= -10%", [(2, False, 0, 0.9)]),
        ("6.5 <= cost <= 7.5", [(2, False, 6.5, 0), (2, True, 7.5, 0)]),
    ],
)
def test_conditions_on_outcomes(text, expected):
    found = parse_requirements([text], OUTCOMES, FACTORS)
    assert [(r.outcome, r.at_most, r.limit, r.control) for r in found] == expected
    assert len(parse_rules([text], [], FACTORS, OUTCOMES).required) == ("a <=" in text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a * b <= 3", "not by each other"),
        ("a / 0 <= 3", "divides by 0"),
        ("len('a') > 0", "a number or one of"),
        ("ab <= 3", 'at "ab <= 3"'),
        ("a <= 0,5", "decimal point"),
        ("a <= 1e999", "too large"),
        ("a + b", "one of <="),
        ("1 < 2", "no column"),
        ("solvent > water", "holds labels"),
        ("solvent = oil", "one of the levels"),
        ("cost <= 80%", "without %"),
        ("cost = 7", "never exactly"),
        ("cost <= 2 * a", "one outcome"),
        ("a <= control", "only an outcome"),
        ("(" * 99, "too many brackets"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(ArmwiseError, match=cause):
        parse_rules([text], [], FACTORS, OUTCOMES), parse_requirements([text], OUTCOMES, FACTORS)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("40 .. 122 BY 5", "40..120 by 5"),
        ("-1,5…2", "-1.5..2"),
        ("1e-5..1e-1 log", "1e-05..0.1 log"),
        ("0..0.3 by 0.1", "0..0.3 by 0.1"),
        ("1..512 log by 1", "1..512 by 1 log"),
    ],
)
def test_ranges(text, meant):
    assert parse_range("x", text).describe() == meant


@pytest.mark.parametrize("text", ["5..1", "0..9 log", "1..2 by 3", "1..2 by 0", "40..120 °C", "1,000..5,000"])
def test_a_bad_range_is_refused(text):
    with pytest.raises(ArmwiseError, match='"x"'):
        parse_range("x", text)
