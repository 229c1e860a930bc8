from decimal import Decimal

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.space import Factor, Space, parse_range, parse_rules


def space(levels, require=(), avoid=(), most=0):
    def factor(name, own):
        if isinstance(own, str):
            return parse_range(name, own)
        return Factor.category(name, own) if isinstance(own[0], str) else Factor.numbers(name, own)

    factors = [factor(*pair) for pair in levels.items()]
    return Space.of_factors(factors, parse_rules(require, avoid, factors), most)


def printed(points):
    return np.array([[Decimal(repr(value)) for value in row] for row in points.tolist()])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_samples_fill_each_scale_with_round_numbers(rng):
    open_ = space({"t": "40..120", "c": "0.1..100 log", "n": "1..9 by 2", "base": ["K", "Cs"]})
    points = open_.sample(600, rng)
    assert len(points) == 600 and open_.check(points).all() and not open_.complete
    assert all(value == round(value, 1) for value in points[:, 0].tolist())
    assert all(value == float(f"{value:.3g}") for value in points[:, 1].tolist())
    assert np.mean(points[:, 1] < 1) == pytest.approx(1 / 3, abs=0.01)
    assert np.unique(points[:, 2], return_counts=True)[1].tolist() == [120] * 5


def test_a_mixture_is_sampled_uniformly(rng):
    points = space(dict.fromkeys("abcd", "0..1"), ["a + b + c + d = 1"]).sample(2000, rng)
    # Each share is Beta(1, 3).
    assert (points > 0.5).mean(axis=0) == pytest.approx([1 / 8] * 4, abs=0.03)
    assert (points < 0.1).mean(axis=0) == pytest.approx([0.271] * 4, abs=0.04)


def test_edges_reach_every_corner_and_face(rng):
    points = space(dict.fromkeys("abc", "0..100"), ["a + b + c = 100", "a <= 60"]).sample(300, rng, edges=0.5)
    assert {(60, 40, 0), (60, 0, 40), (0, 100, 0), (0, 0, 100)} <= set(map(tuple, points.tolist()))
    assert (((points == 0).sum(axis=1) == 1) & (points[:, 0] < 60)).sum() > 10


@pytest.mark.parametrize(
    ("levels", "require", "sums"),
    [
        (dict.fromkeys("abcdefgh", "0..1"), "a+b+c+d+e+f+g+h = 1", {(1,) * 8: 1}),
        ({"a": "0.01..2 log", "b": "0..40 by 5", "c": "50..100"}, "a+b+c = 100", {(1, 1, 1): 100}),
        ({"a": "0..100 by 4", "b": [0, 10, 25], "c": "0..100 by 1"}, "a+b+c = 100", {(1, 1, 1): 100}),
        (dict.fromkeys("abcd", "0..100"), "a+b+c+d = 100 and a = 2b", {(1, 1, 1, 1): 100, (1, -2, 0, 0): 0}),
        (dict.fromkeys("abc", "0..1"), "a+b+c <= 1 and a+b+c >= 1", {(1, 1, 1): 1}),
    ],
)
def test_sums_are_exact_as_printed(levels, require, sums, rng):
    mixture = space(levels, [require])
    drawn = mixture.sample(60, rng, edges=0.3)
    stepped, legal = mixture.step(drawn, rng, 0.2)
    rounded, kept = mixture.round(drawn + rng.normal(size=drawn.shape))
    assert len(drawn) >= 30 and legal.mean() > 0.9 and kept.mean() > 0.9
    points = np.vstack([drawn, stepped[legal], rounded[kept]])
    assert mixture.check(points).all()
    for weights, total in sums.items():
        assert (printed(points) @ np.array(weights, dtype=object) == total).all()


def test_a_trace_keeps_its_digits_in_a_mixture(rng):
    points = space(
        {"trace": "0..0.5", "water": "50..100", "oil": "0..50"}, ["trace + water + oil = 100"]
    ).sample(200, rng)
    assert len(set(points[:, 0])) > 100 and (printed(points).sum(axis=1) == 100).all()


def test_an_equality_that_round_numbers_miss_gets_more_digits(rng):
    points = space(dict.fromkeys("ab", "0..5"), ["1.2347 a + 5.6713 b = 10"]).sample(50, rng)
    assert len(points) >= 25 and points @ [1.2347, 5.6713] == pytest.approx(10, abs=1e-8)


def test_a_step_holds_the_factors_asked_for(rng):
    mixture = space(dict.fromkeys("abcd", "0..100"), ["a + b + c = 100"])
    ends, legal = mixture.step(np.tile([20.0, 30, 50, 7], (100, 1)), rng, 1.0, hold=[0, 3])
    assert legal.all() and (ends[:, [0, 3]] == [20, 7]).all() and np.ptp(ends[:, 1]) > 40


def test_avoided_combinations_are_never_drawn_and_their_border_is_not_crowded(rng):
    open_ = space({"solvent": ["water", "DMF"], "t": "40..140"}, avoid=["solvent = water and t > 100"])
    points = open_.sample(400, rng)
    water = points[points[:, 0] == 0, 1]
    assert 95 < water.max() <= 100 and points[:, 1].max() > 135
    assert len(water) / len(points) == pytest.approx(0.6 / 1.6, abs=0.08)


def test_a_grid_is_listed_under_its_rules_or_left_open(rng):
    levels, total = dict.fromkeys("abcde", "0..100 by 5"), ["a + b + c + d + e = 100"]
    assert len(space(levels, total, most=20_000)) == 10_626
    huge = space(
        {f"x{n}": [0, 1] for n in range(40)}, [" + ".join(f"x{n}" for n in range(40)) + " <= 3"], most=99
    )
    points = huge.sample(50, rng)
    assert not huge.complete and len(points) >= 25 and points.sum(axis=1).max() == 3


@pytest.mark.parametrize("most", [0, 1000])
@pytest.mark.parametrize(
    ("levels", "require", "avoid"),
    [
        (dict.fromkeys("ab", "0..40"), ["a + b = 100"], []),
        (dict.fromkeys("ab", "0..100 by 10"), ["a + b = 55"], []),
        ({"a": "0..1", "s": ["x", "y"]}, ["a > 0.5"], ["s = x", "s = y and a >= 0.2"]),
    ],
)
def test_an_empty_space_is_refused(levels, require, avoid, most):
    with pytest.raises(ArmwiseError, match="No setting of the factors is left"):
        space(levels, require, avoid, most)


def test_a_sliver_is_not_taken_for_empty(rng):
    sliver = space(dict.fromkeys("abc", "0..1"), avoid=["a < 0.99 or b < 0.99 or c < 0.99"])
    assert sliver.sample(20, rng).min() >= 0.99


def test_points_keep_their_rows_as_the_space_grows(rng):
    grown, rows = space({"t": "0..3 by 1"}).with_points(np.array([[2.0], [9], [2], [0]]))
    assert rows.tolist() == [0, 1, 0, 2] and grown.allowed.tolist() == [True, False, True]
    grown, rows = grown.without([0]).with_points(np.array([[1.0], [2], [-0.0]]))
    assert rows.tolist() == [3, 0, 2] and not grown.allowed[0]
    assert sorted(grown.sample(9, rng)[:, 0]) == [0, 1, 3]
    listed, rows = space({"t": [80, 90]}, most=9).with_points(np.array([[93.0], [90]]))
    assert rows.tolist() == [2, 1] and listed.allowed.tolist() == [True, True, False]


def test_typed_rows_may_miss_a_sum_by_their_rounding():
    factors = [Factor.between(name, 0, 1) for name in "abc"]
    rows = np.array([[0.333, 0.333, 0.333], [0.167, 0.167, 0.667], [0.5, 0.5, 0.005], [1, 0, 0]])
    typed = Space.of_rows(factors, rows, rules=parse_rules(["a + b + c = 1"], [], factors))
    assert typed.allowed.tolist() == [True, True, False, True]
