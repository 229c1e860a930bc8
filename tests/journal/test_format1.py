"""Files written in format 1 open whole and continue. Never regenerate the files in format1/."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.journal.stored import assert_rows

FOLDER = Path(__file__).with_name("format1")
NEWCOMERS = pd.DataFrame({"id": ["n1", "n2", "n3"], "age": [22, 47, 78], "site": ["north", "south", "north"]})


def summary(experiment):
    """The part of the status that follows from what is stored, whatever later estimates are like."""
    status = experiment.status()
    if isinstance(experiment, armwise.Search):
        names = ["best", "done", "certified", "measurements", "pending", "failed", "earlier", "tolerance"]
        found = {name: getattr(status, name) for name in names}
        return found | ({} if status.kind == "factors" else {"standing": sorted(status.standing)})
    names = ["people", "pilot", "assigned", "outcomes", "pending", "withdrawn", "planned", "enrolled", "rule"]
    recommended = experiment.recommend(NEWCOMERS)["arm"].tolist()
    return {name: getattr(status, name) for name in names} | {"recommended": recommended}


def copy_of(name, folder):
    path = shutil.copyfile(FOLDER / f"{name}.armwise", folder / name)
    return (armwise.Study if name == "study" else armwise.Search).open(path)


@pytest.mark.parametrize("name", ["study", "race", "totals", "screen"])
def test_status_and_every_row_are_as_they_were(name, tmp_path):
    experiment = copy_of(name, tmp_path)
    assert summary(experiment) == json.loads((FOLDER / f"{name}.json").read_text())
    assert_rows(experiment, FOLDER / f"{name}.csv")


def test_a_study_continues(tmp_path):
    study = copy_of("study", tmp_path)
    before = study.learn().rows
    assert study.assign(NEWCOMERS)["probability"].between(0.1, 0.9).all()
    study.record(NEWCOMERS.assign(y=[0.5, -1, 2]))
    study.withdraw("a01")
    assert study.learn().rows == before + 2
    assert study.plan(size=30).size == 30


@pytest.mark.parametrize("name", ["race", "totals", "screen"])
def test_a_search_continues(name, tmp_path):
    search = copy_of(name, tmp_path)
    before, sheet = search.status().measurements, search.next()
    if name == "totals":
        runs = sheet["count"].sum()
        search.record(sheet.assign(y=sheet["count"] // 3), trials="count")
    else:
        runs = len(sheet)
        search.record(sheet.assign(y=np.linspace(0, 1, runs)))
    assert search.status().measurements == before + runs > before
