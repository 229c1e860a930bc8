import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise import ArmwiseError
from armwise.cli import main


def grid(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


CUBE = grid(a=[-1, 1], b=[-1, 1], c=[-1, 1], d=[-1, 1])
LINE = pd.DataFrame({"dose": np.arange(0, 101, 5)})
CURVE = "dose + I(dose**2)"


def test_main_effects_take_an_orthogonal_half_fraction():
    result = armwise.design(CUBE, model="a + b + c + d", runs=8, seed=0)
    assert list(result.sheet) == ["run", "a", "b", "c", "d"]
    assert result.sheet["run"].tolist() == list(range(1, 9))
    rows = np.c_[np.ones(8), result.sheet[list("abcd")]]
    np.testing.assert_array_equal(rows.T @ rows, 8 * np.eye(5))
    assert result.efficiency > 0.9999
    # Every other row of the cube holds one factor constant, so equal steps need more runs.
    assert 8 < result.even_runs <= 16
    assert result.noise_runs == 3
    assert result.random_runs > 9
    np.testing.assert_allclose(result.variances, 5 / 8)
    assert str(result).startswith("These 8 runs are at least 99.9% as efficient")


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_a_quadratic_takes_the_ends_and_the_middle_in_any_unit(unit):
    sheet = armwise.design(LINE * unit, CURVE, 9).sheet
    np.testing.assert_allclose(np.sort(sheet["dose"]) / unit, np.repeat([0, 50, 100], 3))


def test_the_order_is_random_and_a_seed_repeats_it():
    sheets = [armwise.design(LINE, CURVE, 12, seed=seed).sheet for seed in (1, 1, 2)]
    pd.testing.assert_frame_equal(sheets[0], sheets[1])
    assert not sheets[0].equals(sheets[2])
    assert not sheets[0]["dose"].is_monotonic_increasing


def test_labels_and_other_columns_come_back_as_typed():
    table = pd.DataFrame({"run": ["007", "008", "009"], "salt": ["None", "NA", "=1+1"], "yield": [1, 2, 3]})
    sheet = armwise.design(table, "salt", 3, outcome="yield").sheet
    assert sheet.iloc[:, 0].tolist() == [1, 2, 3]
    assert sorted(zip(sheet["run"], sheet["salt"], strict=True)) == [
        ("007", "None"),
        ("008", "NA"),
        ("009", "=1+1"),
    ]
    assert sheet["yield"].isna().all()


@pytest.mark.parametrize("criterion", ["D", "A", "I", "G", "XY"])
def test_terms_that_cannot_be_separated_are_named(criterion):
    half = CUBE[CUBE.c == CUBE.a * CUBE.b]
    result = armwise.design(half, "a + b + c + a:b", 8, criterion=criterion)
    assert [(alias.term, alias.others) for alias in result.aliases] == [("a:b", ("c",))]
    assert result.coefficients == 4
    assert '"a:b" cannot be told from "c"' in str(result)


def test_one_factor_at_a_time_says_nothing_about_an_interaction():
    star = pd.DataFrame({"a": [0.1, 0.7, 0.4, 0.4, 0.4], "b": [0.2, 0.2, 0.1, 0.3, 0.2]})
    assert [alias.term for alias in armwise.design(star, "a * b", 4).aliases] == ["a:b"]


def test_new_runs_fill_the_gap_in_those_already_made():
    made = pd.DataFrame({"dose": [0, 0, 100, 100], "result": [1, 2, 3, 4]})
    assert armwise.design(LINE, CURVE, 2, made=made).sheet["dose"].tolist() == [50, 50]


def test_without_replicates_no_candidate_is_used_again():
    people = pd.DataFrame({"id": list("pqrstu"), "age": [20, 20, 40, 50, 70, 80]})
    sheet = armwise.design(people, "age", 3, made=people.iloc[[1]], replicates=False).sheet
    assert sorted(sheet["id"]) == ["p", "t", "u"]
    sheet = armwise.design(people, "age", 2, made=pd.DataFrame({"age": [80]}), replicates=False).sheet
    assert sorted(sheet["id"]) == ["p", "q"]


def test_each_block_is_balanced_and_listed_together():
    sheet = armwise.design(CUBE, "a + b + c + d", 16, blocks=4, seed=0).sheet
    assert sheet["block"].tolist() == np.repeat([1, 2, 3, 4], 4).tolist()
    assert not sheet.groupby("block")[list("abcd")].sum().to_numpy().any()


def test_targets_draw_the_runs_to_where_predictions_matter():
    result = armwise.design(LINE, CURVE, 4, targets=pd.DataFrame({"dose": [35]}))
    assert result.criterion == "I"
    assert result.sheet["dose"].tolist() == [35] * 4
    assert np.isnan(result.variances).sum() == len(LINE) - 1


def test_a_model_of_the_mean_alone_takes_any_runs():
    assert len(armwise.design(LINE, "1", 3).sheet) == 3


def test_numbers_can_be_declared_labels():
    table = pd.DataFrame({"site": [1, 2, 3, 4]})
    assert sorted(armwise.design(table, "site", 4, categorical=["site"]).sheet["site"]) == list("1234")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 2}, "Allow 3 runs"),
        ({"runs": 0}, "runs must be a whole number"),
        ({"model": "doze"}, "doze"),
        ({"criterion": "E"}, "criterion must be"),
        ({"criterion": "D", "targets": LINE}, "takes no targets"),
        ({"runs": 22, "replicates": False}, "there are 21"),
        ({"made": LINE, "replicates": False}, "has been run already"),
        ({"categorical": ["site"]}, 'no column "site"'),
        ({"outcome": "dose"}, "also in the model"),
        ({"table": pd.DataFrame({"dose": [1, None, 3, 4], "x": 1})}, "row"),
        ({"table": LINE.iloc[[0, -1]], "targets": LINE}, "the targets, row .* no choice of candidates"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ArmwiseError, match=message):
        armwise.design(**{"table": LINE, "model": CURVE, "runs": 6} | options)


def test_the_command_prints_the_sheet_and_says_what_it_is_worth(tmp_path, capsys):
    CUBE.to_csv(tmp_path / "cube.csv", index=False)
    command = ["design", str(tmp_path / "cube.csv"), "--model", "a * b", "--runs", "12", "--no-replicates"]
    assert main(command) == 0
    printed = capsys.readouterr()
    sheet = pd.read_csv(io.StringIO(printed.out))
    assert sheet.groupby(["a", "b"]).size().tolist() == [3] * 4
    assert not sheet.duplicated(list("abcd")).any()
    assert "These 12 runs" in printed.err

    assert main([*command, "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert (len(fields["sheet"]), round(fields["efficiency"], 3)) == (12, 1)


def test_a_real_reaction_table(data):
    table = pd.read_csv(next((data / "direct_arylation").glob("*.csv")))
    factors = ["Base", "Ligand", "Solvent", "Concentration", "Temp_C"]
    result = armwise.design(table, " + ".join(factors), 24, seed=0)
    assert result.sheet["Ligand"].value_counts().tolist() == [2] * 12
    assert result.sheet["Base"].value_counts().tolist() == [6] * 4
    assert not result.sheet.duplicated(["Ligand", "Base"]).any()
    assert result.coefficients == 20


def test_an_outcome_may_be_named_by_a_number():
    assert list(armwise.design(LINE, model=CURVE, runs=3, outcome=2027).sheet) == ["run", "dose", "2027"]
