import numpy as np
import pandas as pd
import pytest

import armwise
from armwise import ArmwiseError
from armwise.cli import main
from armwise.simulation.papers.clicks import ClickModel

METHODS = ["armwise", "RAGE", "LinGapE", "static", "oracle", "lower bound"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reproduction")


@pytest.fixture(scope="module")
def result(folder):
    return armwise.reproduce(out=folder, runs=2, jobs=1)


def click_log(rows=20_000):
    rng = np.random.default_rng(0)
    features = np.eye(4)[rng.integers(4, size=rows)]
    log = pd.DataFrame(features, columns=list("abcd"))
    return log.assign(click=1 * (rng.random(rows) < features @ [0.5, 0.3, 0.2, 0.1]))


def test_every_experiment_writes_its_table_and_figure(result, folder):
    assert len(result.tables) == 7
    for name, table in result.tables.items():
        written = pd.read_csv(folder / f"{name}.csv")
        assert np.allclose(written.select_dtypes("number"), table.select_dtypes("number"), equal_nan=True)
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    text = " ".join(str(result).split())
    assert "our reconstruction" in text
    assert "stand-in" in text


@pytest.mark.parametrize("name", ["benchmark", "duplicate-arms", "sphere", "transductive", "click-through"])
def test_the_default_lies_between_rage_and_the_bound(result, name):
    means = result.tables[name].groupby("method", sort=False)["times_bound"].mean()
    assert list(means.index) == METHODS
    assert 0.5 < means["armwise"] < means["RAGE"] / 2


def test_good_pilots_are_worth_more(result):
    table = result.tables["figure1-left"].query("size == 100").set_index("pilot")
    assert len(table) == 6
    assert table["paper"][["Sampler", "LinUCB"]].min() > 1.5 * table["paper"][["Random", "Fixed"]].max()
    assert (table[["paper", "paper_rescaled", "lower"]].max(axis=1) <= table["estimate"]).all()


def test_good_pilots_save_people(result):
    stops = result.tables["figure1-right"].query("point == 'stop'").set_index(["method", "pilot"])
    for method in ("paper", "armwise"):
        assert stops["people"][method, "LinUCB"] < 56 < stops["people"][method, "Fixed"]
        assert stops["people"][method, "none"] == 60
    assert stops["regret"].max() < 0.2  # Random arms leave about 0.35.


def test_the_stand_in_has_the_posters_shape():
    instance = ClickModel.stand_in().instance(40, np.random.default_rng(0))
    assert instance.items.shape == (40, 36)
    assert np.linalg.matrix_rank(instance.items) == 36
    assert 0 < instance.values.min() < np.sort(instance.values)[-2] < instance.values[0] - 0.01


def test_a_users_log_replaces_the_stand_in(tmp_path, capsys):
    click_log().to_csv(log := tmp_path / "log.csv", index=False)
    command = ["reproduce", "click-through", f"--clicks={log}", f"--out={tmp_path}", "--runs=1", "--jobs=1"]
    assert main(command) == 0
    assert "stand-in" not in capsys.readouterr().out
    bound = pd.read_csv(tmp_path / "click-through.csv").set_index("method")["measurements"]["lower bound"]
    true = armwise.bestarm.hardness(np.eye(4), [0.5, 0.3, 0.2, 0.1], noise="binary").lower_bound()
    assert bound == pytest.approx(true, rel=0.3)  # Three standard errors of the fitted gap, squared.
    assert main(command) == 0


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (theirs := tmp_path / "sphere.csv").write_text("my,data\n")
    with pytest.raises(ArmwiseError, match="not a reproduction"):
        armwise.reproduce(out=tmp_path)
    assert theirs.read_text() == "my,data\n"


@pytest.mark.parametrize(
    ("name", "clicks", "message"),
    [
        ("yahoo", None, 'no experiment "yahoo".*"click-through"'),
        ("sphere", click_log(10), "--clicks is for"),
        ("click-through", click_log(10).assign(click=2), "is not 0 or 1"),
        ("click-through", click_log(10).assign(click=0), "nothing to search for"),
        ("click-through", click_log(10)[["click"]], "no features"),
    ],
)
def test_refusals(name, clicks, message):
    with pytest.raises(ArmwiseError, match=message):
        armwise.reproduce(name, clicks=clicks, out=None)
