"""Files written in format 2 open whole and continue. Never regenerate the files in format2/."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.journal.stored import assert_rows

FOLDER = Path(__file__).with_name("format2")
STUDIES = ["study", "scheduled", "trial"]
SINGLE, TOTALS = ["top", "model", "cases", "ranges", "factors", "migrated"], ["control", "running"]
NEWCOMERS = pd.DataFrame({"id": ["n1", "n2", "n3"], "age": [22, 47, 78], "site": ["north", "south", "north"]})


def summary(experiment):
    """The part of the status that follows from what is stored, whatever later estimates are like."""
    status = experiment.status()
    if isinstance(experiment, armwise.Search):
        names = ["done", "certified", "measurements", "pending", "failed", "earlier", "tolerance", "control"]
        return {name: getattr(status, name) for name in names + ["best"] * status.certified}
    names = ["people", "pilot", "assigned", "outcomes", "pending", "withdrawn", "planned", "rule"]
    rule = (
        {"recommended": experiment.recommend(NEWCOMERS)["arm"].tolist()}
        if experiment.journal.last("learn")
        else {}
    )
    return {name: getattr(status, name) for name in names} | rule


def copy_of(name, folder):
    path = shutil.copyfile(FOLDER / f"{name}.armwise", folder / name)
    return (armwise.Study if name in STUDIES else armwise.Search).open(path)


@pytest.mark.parametrize("name", [*STUDIES, *SINGLE, *TOTALS, "ended"])
def test_status_and_every_row_are_as_they_were(name, tmp_path):
    experiment = copy_of(name, tmp_path)
    assert summary(experiment) == json.loads((FOLDER / f"{name}.json").read_text())
    assert_rows(experiment, FOLDER / f"{name}.csv")


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_continues(name, tmp_path):
    study = copy_of(name, tmp_path)
    before = study.status().people
    study.plan(size=30)
    assert len(study.assign(NEWCOMERS)) == 3
    assert study.status().people == before + 3
    assert np.isfinite(study.compare().effects["estimate"]).all()


@pytest.mark.parametrize("name", SINGLE)
def test_a_search_continues(name, tmp_path):
    search = copy_of(name, tmp_path)
    before, sheet = search.status().measurements, search.next()
    assert search.record(sheet.assign(y=sheet["run"] % 2)).measurements == before + len(sheet) > before


def test_totals_continue(tmp_path):
    week = {"day": "Week 4", "page": ["A", "B"], "n": [2000, 2010], "y": [101, 115]}
    assert copy_of("running", tmp_path).record(week, period="day", trials="n").measurements == 4010
    day = {"day": "2027-03-04", "page": list("ABAB"), "before": 0.0, "y": [1, 2, 0, 1], "errors": 0}
    assert copy_of("control", tmp_path).record(day, period="day").measurements == 364
