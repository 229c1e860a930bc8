"""Designs from levels and ranges: rules, centre points, split plots, aliasing and power."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import armwise
from armwise import ArmwiseError
from benchmarks.design_optima import KNOWN
from benchmarks.design_problems import TUNING, Problem

OVEN = {"oven": "150..250", "time": "10..30", "flour": ["rye", "wheat"]}
BAKE = "oven * time + flour + I(time**2)"


def grid(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


@pytest.mark.parametrize("name", KNOWN)
def test_known_optima_are_found(name):
    options, found = KNOWN[name]
    assert found(armwise.design(**options, seed=0).sheet)


def test_eight_factors_in_sixteen_runs_are_clear_of_interactions_and_in_twelve_are_not():
    cube = grid(**dict.fromkeys("abcdefgh", (-1, 1)))
    result = armwise.design(cube, " + ".join(cube), 16, seed=0)
    assert result.efficiency > 0.9999
    assert not any(result.sheet[list(word)].prod(axis=1).sum() for word in itertools.combinations(cube, 3))
    assert "No term is confounded" in str(result)

    result = armwise.design(cube, " + ".join(cube), 12, seed=0)
    worst, sheet = result.confounding, result.sheet
    actual = sheet[worst.term].corr(sheet[worst.omitted.split(":")].prod(axis=1))
    assert worst.correlation == pytest.approx(abs(actual)) == pytest.approx(1 / 3)
    assert f'"{worst.term}" and "{worst.omitted}"' in str(result)


def test_full_confounding_that_cannot_be_avoided_is_reported():
    result = armwise.design(levels=dict.fromkeys("abc", "0..1"), model="a + b + c", runs=4, seed=0)
    assert result.correlations.loc["a", "b:c"] == 1
    assert '"a" is fully confounded with "b:c"' in str(result)


@pytest.mark.parametrize(("total", "digits"), [(1, 3), (1, 2), (100, 1)])
def test_rounded_shares_are_a_mixture(total, digits):
    shares = grid(a=range(7), b=range(7), c=range(7)).query("a + b + c == 6")
    result = armwise.design((shares * total / 6).round(digits), "a + b + c", 6, seed=0)
    assert sorted(result.sheet[["a", "b", "c"]].to_numpy().tolist()) == sorted(
        2 * (total * np.eye(3)).tolist()
    )
    assert (result.coefficients, result.aliases) == (3, ())
    assert result.efficiency > 0.999


@pytest.mark.parametrize(
    ("table", "model"),
    [
        (grid(a=list("pqr"), b=list("stu"), c=list("vw")), "a + b + c"),
        (grid(a=[1, 2, 3], b=[1, 2, 3], c=list("vw")), "a + b + c + I(a**2) + I(b**2)"),
    ],
)
def test_eighteen_candidates_in_ten_blocks_of_six_never_repeat_in_a_block(table, model):
    result = armwise.design(table, model, 60, blocks=10, seed=0)
    assert not result.sheet.duplicated(["block", *table]).any()
    assert result.efficiency > 0.999


def test_repeats_stay_where_they_buy_efficiency():
    sheet = armwise.design(levels={"x": [1, 2, 3, 4, 5]}, model="x", runs=8, blocks=2, seed=0).sheet
    assert sheet.groupby(["block", "x"]).size().to_dict() == {(1, 1): 2, (1, 5): 2, (2, 1): 2, (2, 5): 2}


@pytest.mark.parametrize("criterion", ["D", "A", "I", "G", "XY"])
def test_every_run_meets_the_rules_as_printed(criterion):
    levels = {"a": "0..80", "b": "10..70 by 5", "c": "0..100", "temp": "40..120", "solvent": ["water", "THF"]}
    result = armwise.design(
        levels=levels,
        model="(a + b + c)**2 + solvent * temp + I(temp**2)",
        runs=14,
        require=["a + b + c = 100", "a < 2 * b"],
        avoid="solvent = water and temp > 100",
        criterion=criterion,
        effort=0 if criterion in ("G", "XY") else 0.2,
        seed=0,
    )
    sheet = result.sheet
    np.testing.assert_allclose(sheet.a + sheet.b + sheet.c, 100, rtol=1e-12)
    assert ((sheet.a < 2 * sheet.b) & (sheet.b % 5 == 0) & sheet.c.between(0, 100)).all()
    hottest = sheet.temp[sheet.solvent == "water"].max()
    assert hottest == 100 if criterion == "D" else hottest <= 100
    assert sheet.equals(sheet.round(2))
    assert (result.coefficients, result.aliases) == (10, ())
    assert 0.4 < result.efficiency < 1


def test_rules_also_narrow_a_table():
    table = grid(a=range(5), b=range(5))
    sheet = armwise.design(table, "a * b", 8, require="a + b <= 5", avoid="a = 0 and b = 0", seed=0).sheet
    assert (sheet.a + sheet.b).between(1, 5).all()


def test_the_i_optimal_quadratic_puts_half_the_runs_in_the_middle():
    result = armwise.design(levels={"x": "0..10"}, model="x + I(x**2)", runs=8, criterion="I", seed=0)
    assert sorted(result.sheet.x) == [0, 0, 5, 5, 5, 5, 10, 10]
    assert result.value == pytest.approx(32 / 15 / 8)


def test_a_cubic_takes_the_roots_of_legendres_derivative_and_a_log_its_geometric_middle():
    sheet = armwise.design(levels={"x": "-1..1"}, model="x + I(x**2) + I(x**3)", runs=4, seed=0).sheet
    np.testing.assert_allclose(sorted(sheet.x), [-1, -(5**-0.5), 5**-0.5, 1], atol=4e-3)
    sheet = armwise.design(levels={"x": "0.1..1000 log"}, model="log(x)", runs=3, center=1).sheet
    assert sorted(sheet.x) == [0.1, 10, 1000]


def test_the_efficiency_on_ranges_agrees_with_the_proven_one_on_a_grid():
    problem = Problem(14, "quadratic", 3)
    ranged = armwise.design(**problem.options(), seed=0)
    listed = armwise.design(
        **problem.options() | {"levels": dict.fromkeys(problem.process, (-1, 0, 1))}, seed=0
    )
    ideal = problem.information(listed.sheet) / listed.efficiency
    assert -0.02 < ranged.efficiency - problem.information(ranged.sheet) / ideal < 1e-4


@pytest.mark.parametrize(
    "space", [{"table": grid(a=range(7), b=range(7))}, {"levels": dict.fromkeys("ab", "0..6")}]
)
def test_g_is_never_worse_than_the_d_sheet(space):
    g, d = (
        armwise.design(**space, model="a * b + I(a**2) + I(b**2)", runs=7, criterion=name, effort=0.1, seed=3)
        for name in "GD"
    )
    assert max(g.variances) <= _worst(d.sheet, g.settings) * (1 + 1e-9)


def _worst(sheet, settings):
    X, Y = (np.c_[np.ones(len(f)), f.a, f.b, f.a * f.b, f.a**2, f.b**2] for f in (sheet, settings))
    return np.diag(Y @ np.linalg.solve(X.T @ X, Y.T)).max()


def test_centre_points_count_among_the_runs_and_are_spread_over_blocks_and_labels():
    result = armwise.design(levels=OVEN, model="oven + time + flour", runs=12, center=4, blocks=2, seed=0)
    centres = result.sheet.query("oven == 200 and time == 20")
    assert len(result.sheet) == 12
    assert sorted(zip(centres.block, centres.flour, strict=True)) == list(
        itertools.product([1, 2], OVEN["flour"])
    )
    assert result.efficiency > 0.99


def test_centre_points_do_not_confound_two_labels():
    levels = OVEN | {"tin": ["glass", "steel"]}
    sheet = armwise.design(
        levels=levels, model="oven + flour + tin", runs=12, center=4, effort=0, seed=0
    ).sheet
    assert sheet.query("oven == 200").groupby(["flour", "tin"]).size().tolist() == [1] * 4


@pytest.mark.parametrize(
    ("options", "centre"),
    [
        ({"table": grid(a=[10, 20], b=[1, 2, 4, 9], note=["x"])}, {"a": 15, "b": 4, "note": ""}),
        ({"levels": dict.fromkeys("abc", "0..90"), "require": "a + b + c = 90"}, dict.fromkeys("abc", 30)),
    ],
)
def test_the_centre_is_one_that_can_be_run(options, centre):
    sheet = armwise.design(**options, model="a + b", runs=6, center=2, seed=0).sheet
    assert (sheet[list(centre)] == pd.Series(centre)).all(axis=1).sum() == 2


@pytest.mark.parametrize(
    "space", [{"levels": OVEN}, {"table": grid(oven=[150, 250], time=[10, 20, 30], flour="rw")}]
)
@pytest.mark.parametrize("criterion", ["D", "I", "G"])
def test_a_held_factor_keeps_one_setting_in_each_block(space, criterion):
    result = armwise.design(
        **space, model=BAKE, runs=24, blocks=6, per_block="oven", criterion=criterion, effort=0.3, seed=0
    )
    assert (result.sheet.groupby("block").oven.nunique() == 1).all()
    assert result.sheet.oven.value_counts().tolist() == [12, 12]
    assert (result.block_runs, result.noise_runs) == (4, 14)
    assert 0.75 < result.efficiency <= 1


def test_a_split_plot_is_the_best_by_exhaustive_search_and_the_bound_holds():
    problem = Problem(8, "interactions", 3, blocks=4, held=1)
    blocks = [
        [(w, *run) for run in pair]
        for w in (-1, 1)
        for pair in itertools.combinations(grid(a=[-1, 1], b=[-1, 1]).values, 2)
    ]
    sheets = (np.vstack(own).T for own in itertools.combinations_with_replacement(blocks, 4))
    best = max(problem.information(dict(zip(problem.process, sheet, strict=True))) for sheet in sheets)
    result = armwise.design(**problem.options(), seed=0)
    assert problem.information(result.sheet) == pytest.approx(best)
    assert result.value == pytest.approx(7 * np.log(best))
    assert armwise.design(**Problem(16, "interactions", 3, blocks=4, held=1).options()).efficiency > 0.99


def test_a_held_part_of_a_mixture_is_made_up_by_the_others():
    levels = {"a": "10..50", "b": "0..90", "c": "0..90"}
    options = {"require": "a + b + c = 100", "blocks": 5, "per_block": "a", "effort": 0.2, "seed": 0}
    sheet = armwise.design(levels=levels, model="(a + b + c)**2", runs=15, **options).sheet
    np.testing.assert_allclose(sheet.a + sheet.b + sheet.c, 100)
    assert (sheet.groupby("block").a.nunique() == 1).all()
    assert (sheet.a.min(), sheet.a.max()) == (10, 50)


def test_centre_points_of_a_split_plot_take_their_block_to_the_centre():
    sheet = armwise.design(
        levels=OVEN, model=BAKE, runs=20, blocks=5, per_block="oven", center=2, seed=0
    ).sheet
    assert (sheet.groupby("block").oven.nunique() == 1).all()
    assert len(sheet.query("oven == 200 and time == 20")) >= 2


def test_a_split_plot_adds_to_an_earlier_one():
    options = {"levels": OVEN, "per_block": "oven", "seed": 0}
    first = armwise.design(**options, model=BAKE, runs=16, blocks=4).sheet
    result = armwise.design(**options, model=BAKE + " + I(oven**2)", runs=8, blocks=2, made=first)
    assert result.sheet.oven.tolist() == [200] * 8
    assert result.block_runs == 3


def test_power_is_that_of_the_textbook_t_tests():
    def power(error, df):
        return stats.ncf.sf(stats.f.isf(0.05, 1, df), 1, df, (3 / error) ** 2)

    options = {"levels": OVEN, "model": "oven * time + flour", "runs": 16, "effect": 3, "sd": 2, "seed": 0}
    plain, split = armwise.design(**options), armwise.design(**options, blocks=4, per_block="oven")
    np.testing.assert_allclose(plain.power["power"], power(1, 11))
    expected = [power(5**0.5, 2), power(1, 9), power(1, 9), power(1, 9)]
    np.testing.assert_allclose(split.power["power"], expected)
    assert split.power["term"].tolist() == ["oven", "time", "flour", "oven:time"]
    assert f"oven       {expected[0]:.0%}" in str(split)


def test_the_power_to_see_parts_blend_does_not_depend_on_where_their_ranges_start():
    def power(least):
        levels, model = dict.fromkeys("abc", range(least, least + 5)), "(a + b + c)**2"
        require = f"a + b + c = {3 * least + 4}"
        return armwise.design(levels=levels, model=model, runs=12, require=require, effect=2, sd=1).power

    np.testing.assert_allclose(power(10)["power"][1:], power(0)["power"][1:])


def test_power_for_labels_has_two_apart_and_the_rest_between():
    result = armwise.design(levels={"kind": list("pqrs")}, model="kind", runs=20, effect=2, sd=1)
    assert result.power["power"][0] == pytest.approx(stats.ncf.sf(stats.f.isf(0.05, 3, 16), 3, 16, 10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": grid(oven=[1, 2])}, "in one way"),
        ({"levels": None}, "in one way"),
        ({"model": None}, "Give --model"),
        ({"per_block": "oven"}, "needs --blocks"),
        ({"per_block": "stove", "blocks": 2}, 'no column "stove"'),
        ({"per_block": ["oven", "time"], "blocks": 3}, "at least 6 blocks"),
        ({"runs": 5}, "Allow 6 runs"),
        ({"runs": 6, "center": 3}, "Allow 7 runs"),
        ({"center": 12}, "leave none"),
        ({"levels": {"flour": ["a", "b"]}, "model": "flour", "center": 1}, "labels have no middle"),
        ({"effect": 1}, "both --effect"),
        ({"effect": 1, "sd": 0}, "sd must be"),
        ({"replicates": False}, "Give each range a step"),
        ({"require": "oven + time <= 100"}, "No setting"),
        ({"runs": 10**5}, "Too many runs on ranges"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ArmwiseError, match=message):
        armwise.design(**{"levels": OVEN, "model": BAKE, "runs": 12, "effort": 0} | options)


def test_one_target_on_a_range_is_run_itself():
    result = armwise.design(levels={"x": "0..10"}, model="x + I(x**2)", runs=3, targets={"x": [3.3]}, seed=0)
    assert result.sheet.x.tolist() == [3.3] * 3


@pytest.mark.parametrize("name", ["4 ranges", "10 ranges, linear", "3 ranges, two cuts", "2 held, 1 free"])
def test_the_last_bits_of_the_arithmetic_change_no_sheet(name, monkeypatch):
    options = TUNING[name].options() | {"seed": 0, "effort": 0.3}
    sheet, invert, rng = armwise.design(**options).sheet, np.linalg.inv, np.random.default_rng(0)
    monkeypatch.setattr(np.linalg, "inv", lambda A: invert(A) * (1 + 4e-16 * rng.normal(size=A.shape)))
    pd.testing.assert_frame_equal(armwise.design(**options).sheet, sheet)
