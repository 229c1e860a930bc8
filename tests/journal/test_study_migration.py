"""A half-finished study of format 1 is read as it is, and migrated whole or not at all."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from armwise import ArmwiseError, Study
from armwise.journal import bodies

STORED = Path(__file__).with_name("format1") / "study.armwise"


def version(path):
    with closing(sqlite3.connect(path)) as sql:
        return sql.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def path(tmp_path):
    return shutil.copyfile(STORED, tmp_path / "old.study")


def test_reading_leaves_the_file_and_writing_keeps_every_row(path):
    study = Study.open(path)
    before, status = study.export(), study.status()
    assert status.pending > 0 and status.enrolled < status.planned
    study.plan(10, preview=True)
    assert path.read_bytes() == STORED.read_bytes()
    study.plan(10, method="equal")
    assert version(path) == 2
    pd.testing.assert_frame_equal(Study.open(path).export(), before)


def test_ids_from_before_are_known_in_other_spellings(path):
    with pytest.raises(ArmwiseError, match='"A1" is probably the same person as "a01"'):
        Study.open(path).assign({"id": ["A1"], "age": [40], "site": ["north"]})
    assert path.read_bytes() == STORED.read_bytes()


def test_an_interrupted_migration_leaves_the_old_file(path, monkeypatch):
    def interrupt(body):
        raise KeyboardInterrupt

    study = Study.open(path)
    monkeypatch.setattr(bodies, "encode", interrupt)
    with pytest.raises(KeyboardInterrupt):
        study.withdraw("a01")
    assert path.read_bytes() == STORED.read_bytes()
