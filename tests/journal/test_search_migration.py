"""A search in format 1, however far it had come, is read as it is and migrated by the first write."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import armwise
from armwise.journal import search_formats
from tests.journal.stored import assert_rows

FOLDER = Path(__file__).with_name("format1")
UNFINISHED, ENDED = ["untidy", "screen_earlier", "model"], ["ended", "ended_totals"]


def opened(name, folder):
    return armwise.Search.open(shutil.copyfile(FOLDER / f"{name}.armwise", folder / name))


def version(search):
    with closing(sqlite3.connect(search.journal.path)) as sql:
        return sql.execute("PRAGMA user_version").fetchone()[0]


def assert_whole(search, name):
    expected, status = json.loads((FOLDER / f"{name}.json").read_text()), search.status()
    assert {field: getattr(status, field) for field in expected} == expected
    assert_rows(search, FOLDER / f"{name}.csv")


@pytest.mark.parametrize("name", UNFINISHED + ENDED)
def test_reading_leaves_the_file_and_writing_keeps_all_of_it(name, tmp_path):
    search = opened(name, tmp_path)
    assert_whole(search, name)
    assert search.journal.path.read_bytes() == (FOLDER / f"{name}.armwise").read_bytes()
    assert search.next().empty == (name in ENDED)
    assert version(search) == 2
    assert_whole(search, name)
    assert_whole(armwise.Search.open(search.journal.path), name)


@pytest.mark.parametrize("name", UNFINISHED)
def test_the_open_sheet_can_be_recorded_and_the_search_goes_on(name, tmp_path):
    search = opened(name, tmp_path)
    before, sheet = search.status().measurements, search.next()
    values = np.resize(["pass", "fail"], len(sheet)) if name == "screen_earlier" else np.cos(sheet["run"])
    assert search.record(sheet.assign(y=values)).measurements == before + len(sheet)
    assert search.next()["run"].min() > sheet["run"].max()


def test_an_entry_from_before_can_be_retracted(tmp_path):
    search = opened("ended", tmp_path)
    last = search.export()["recorded_in"].max()
    assert not search.retract(last).done


def test_a_refusal_or_an_interruption_leaves_the_old_file(tmp_path, monkeypatch):
    search, old = opened("untidy", tmp_path), (FOLDER / "untidy.armwise").read_bytes()
    with pytest.raises(armwise.ArmwiseError, match="--budget"):
        search.amend(budget=-1)
    assert search.journal.path.read_bytes() == old

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(search_formats, "_results", interrupt)
        search.amend(budget=400)
    assert search.journal.path.read_bytes() == old
    assert search.amend(budget=400).budget == 400
