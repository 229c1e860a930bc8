import inspect
import io
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.cli import search as commands
from tests.search.labs import MEANS, RATES, chemistry, day, fill, plain, screen

START = "start s.db --items items.csv --id name --outcome y --seed 1"


@pytest.fixture
def run(command):
    """Run `armwise search ...` in an empty folder with a table of items. Returns what it printed."""
    pd.DataFrame({"name": list(MEANS)}).to_csv("items.csv", index=False)
    return partial(command, "search")


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


@pytest.mark.parametrize("name", ["start", "next", "record", "amend", "retract", "status", "export"])
def test_every_keyword_of_a_method_is_an_option(name):
    method = inspect.signature(getattr(armwise.Search, name)).parameters
    command = inspect.signature(commands.app[name].default_command).parameters
    assert set(method) - {"self", "path"} == set(command) - {"file", "path", "output"}


def test_the_commands_and_python_take_the_same_decisions(run):
    printed = run(f"{START} --batch 24 --tolerance 0.1 --range -50,50 --budget 96")
    assert "higher is better" in printed.err and "-50 to 50" in printed.err
    twin, rng = plain(batch=24, tolerance=0.1, range=(-50, 50), budget=96), np.random.default_rng(0)
    while len(sheet := table(run("next s.db"))):
        assert sheet["name"].tolist() == twin.next()["name"].tolist()
        filled = fill(sheet, rng).round(3)
        filled.to_csv("filled.csv", index=False)
        assert json.loads(run("record s.db filled.csv --json").out)["new"] == twin.record(filled).new
    status, expected = json.loads(run("status s.db --json").out), twin.status()
    assert (status["best"], status["done"], status["lead"]) == (expected.best, True, expected.lead)
    assert status["ranking"][0]["item"] == "B"
    assert table(run("export s.db"))["y"].equals(twin.export()["y"])


def test_a_screen_from_a_table_of_levels(run):
    Path("levels.csv").write_text("base,ligand,temp\nK,L1,60\nCs,L2,80\nNa,L3,100\n,L4,\n")
    run(
        "start s.db --levels levels.csv --factors base,ligand,temp --outcome y --budget 48 --plate 24 "
        "--per-sheet temp --seed 1"
    )
    sheet = table(run("next s.db"))
    assert sheet["item"].astype(str).equals(screen(plate=24, batch=None, per_sheet="temp").next()["item"])
    fill(sheet, np.random.default_rng(0), chemistry).to_csv("filled.csv", index=False)
    run("record s.db filled.csv")
    assert run("status s.db").out.startswith("The best pick so far is")


def test_a_filled_workbook_is_not_overwritten_by_the_same_sheet(run):
    run(START)
    run("next s.db --out plate.xlsx")
    run("next s.db --out plate.xlsx")
    sheet = pd.read_excel("plate.xlsx", engine="openpyxl")
    fill(sheet, np.random.default_rng(0)).to_excel("plate.xlsx", index=False)
    filled = Path("plate.xlsx").read_bytes()
    assert "--overwrite" in run("next s.db --out plate.xlsx", status=2).err
    assert table(run("next s.db"))["run"].equals(sheet["run"])
    run("record s.db plate.xlsx")
    stored = Path("s.db").read_bytes()
    run("next s.db --out plate.xlsx", status=2)
    assert (Path("plate.xlsx").read_bytes(), Path("s.db").read_bytes()) == (filled, stored)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_awkward_labels_survive_a_sheet(run, suffix):
    labels = ["=1+1", "<b>x</b>", "$5 off $20", "007", "NA", "a, b"]
    pd.DataFrame({"name": labels}).to_csv("items.csv", index=False)
    run(START)
    run(f"next s.db --out sheet.{suffix}")
    options = {"dtype": str, "keep_default_na": False}
    sheet = (
        pd.read_csv("sheet.csv", **options)
        if suffix == "csv"
        else pd.read_excel("sheet.xlsx", engine="openpyxl", **options)
    )
    sheet.assign(y=np.arange(len(sheet))).to_csv("filled.csv", index=False)
    run("record s.db filled.csv")
    printed = run("status s.db").out
    assert all(label in printed for label in labels)


def test_running_totals_are_declared_on_the_command_line(run):
    pd.DataFrame({"name": list(RATES)}).to_csv("items.csv", index=False)
    run(f"{START} --totals --noise binary")
    rng = np.random.default_rng(0)
    pd.concat([day(1, 1000, rng), day(2, 2000, rng)]).to_csv("days.csv", index=False)
    line = "record s.db days.csv --period day --trials visitors --json"
    assert "--no-cumulative" in run(line, status=2).err
    assert json.loads(run(f"{line} --no-cumulative").out)["measurements"] == 9000
    assert json.loads(run(f"{line} --cumulative --correct").out)["measurements"] == 6000


@pytest.mark.parametrize(
    "line",
    [
        START,
        "next s.db --size 0",
        "next s.db --new --out s.db",
        "record s.db items.csv",
        "record s.db nowhere.csv",
        "amend s.db --drop Z",
        "amend s.db --range 3",
        "retract s.db 1",
    ],
)
def test_a_refusal_is_one_message_and_changes_nothing(run, line):
    run(START)
    before = Path("s.db").read_bytes()
    printed = run(line, status=2)
    assert printed.out == "" and len(printed.err.splitlines()) == 1
    assert Path("s.db").read_bytes() == before


def test_twenty_captions_replayed_from_their_votes(run, data):
    captions = pd.read_csv(data / "caption_contest/contest_540.csv").sort_values("score", ascending=False)
    captions = captions.iloc[np.linspace(0, len(captions) - 1, 20).astype(int)]
    captions[["caption"]].to_csv("captions.csv", index=False)
    votes = captions[["unfunny", "somewhat_funny", "funny"]].set_axis(captions["caption"].str.strip())
    shares, rng = votes.cumsum(axis=1).div(votes.sum(axis=1), axis=0), np.random.default_rng(0)
    run("start s.db --items captions.csv --id caption --outcome vote --range 1,3 --seed 0")
    while len(sheet := table(run("next s.db"))):
        drawn = 1 + (rng.random((len(sheet), 1)) > shares.loc[sheet["caption"]].to_numpy()).sum(axis=1)
        sheet.assign(vote=drawn).to_csv("votes.csv", index=False)
        run("record s.db votes.csv")
    status = json.loads(run("status s.db --json").out)
    assert status["certified"] and status["best"] == votes.index[0]
    assert status["measurements"] < captions["count"].sum()


def test_buchwald_hartwig_has_a_level_for_none_added(run, data):
    items = data / "buchwald_hartwig/buchwald_hartwig.csv"
    printed = run(
        f"start s.db --items {items} --outcome yield --factors base,ligand,aryl_halide,additive --budget 96"
    )
    assert (
        '"additive" is blank in 192 rows' in printed.err
        and '"aryl_halide" is blank in 287 rows' in printed.err
    )
    assert len(table(run("next s.db"))) == 24
