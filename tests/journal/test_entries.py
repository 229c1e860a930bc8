import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np
import pytest
from numpy.typing import NDArray

from armwise import ArmwiseError
from armwise.journal import Journal, Layout, database, generator

STUDY, SEARCH = Layout("study", (), {}), Layout("search", (), {})


@dataclass(frozen=True)
class Note:
    text: str
    values: NDArray[np.float64] | None = None
    limit: float = np.inf
    seed: int = 2**127


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "my trial?.armwise"
    with Journal.create(path, STUDY) as journal:
        journal.append("note", Note("'); DROP TABLE entries; --", np.array([[np.nan, 0.1]] * 900)))
    return path


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript(statement)


def test_a_body_comes_back_whole(path):
    note = Journal.open(path, STUDY).body(1, Note)
    assert (note.text, note.limit, note.seed) == ("'); DROP TABLE entries; --", np.inf, 2**127)
    np.testing.assert_array_equal(note.values, [[np.nan, 0.1]] * 900)


def test_a_failed_command_stores_nothing(path):
    journal, before = Journal.open(path, STUDY), path.read_bytes()
    with pytest.raises(KeyError), journal.writing():
        journal.body(journal.append("note", Note("lost")), Note)
        raise KeyError
    assert path.read_bytes() == before
    with journal.writing():
        journal.append("note", Note("kept"))
    assert journal.body(2, Note).text == "kept"


def test_create_never_overwrites_and_leaves_no_half_file(path):
    before = path.read_bytes()
    with pytest.raises(ArmwiseError, match="never overwrites"), Journal.create(path, STUDY):
        pass
    with pytest.raises(KeyError), Journal.create(path.with_name("other"), STUDY):
        raise KeyError
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_retraction_is_a_new_entry(path):
    journal = Journal.open(path, STUDY)
    with journal.writing():
        journal.retract(1, ["note"])
    assert journal.last("note") is None
    assert [(e.kind, e.retracted) for e in journal.entries(retracted=True)] == [
        ("note", True),
        ("retract", False),
    ]
    for number, message in ((1, "already"), (2, "cannot be retracted"), (10**30, "no entry")):
        with pytest.raises(ArmwiseError, match=message), journal.writing():
            journal.retract(number, ["note"])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "cut off"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "cut off"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("id,arm\n" * 99), "not an armwise experiment"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not an armwise experiment"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "newer release"),
        (lambda path: run_sql(path, "UPDATE entries SET body = '{\"text\": 1}'"), "entry 1, is damaged"),
        (
            lambda path: run_sql(
                path, "CREATE TRIGGER t AFTER INSERT ON entries BEGIN DELETE FROM entries; END"
            ),
            "changed by another program",
        ),
    ],
)
def test_an_unusable_file_is_explained_and_left_alone(path, harm, message):
    harm(path)
    before = path.read_bytes()
    with pytest.raises(ArmwiseError, match=message):
        Journal.open(path, STUDY).body(1, Note)
    assert path.read_bytes() == before


def test_the_other_jobs_file_and_a_missing_one(path):
    with pytest.raises(ArmwiseError, match="holds a study, not a search"):
        Journal.open(path, SEARCH)
    with pytest.raises(ArmwiseError, match="There is no file"):
        Journal.open(path.with_name("typo"), STUDY)
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_file_can_be_read_but_not_written(path):
    path.chmod(0o444)
    journal = Journal.open(path, STUDY)
    assert len(journal.entries()) == 1
    with pytest.raises(ArmwiseError, match="read-only"), journal.writing():
        pass


def test_a_full_disk_stores_nothing(path):
    journal, before = Journal.open(path, STUDY), path.read_bytes()
    with pytest.raises(ArmwiseError, match="disk is full"), journal.writing():
        journal.sql.execute("PRAGMA max_page_count = 12")
        journal.append("note", Note("x" * 100_000))
    assert path.read_bytes() == before


def test_rewritten_values_leave_the_files_bytes(path):
    journal = Journal.open(path, STUDY)
    with journal.writing():
        journal.rewrite(1, Note("erased"))
        journal.scrub()
    assert b"DROP TABLE" not in path.read_bytes()


def test_each_entry_has_its_own_repeatable_stream():
    assert generator(5, 1).random() == generator(5, 1).random() != generator(5, 2).random()


def test_a_tilde_is_the_home_folder(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    assert Journal.open(f"~/{path.name}", STUDY).path == path
    with pytest.raises(ArmwiseError, match="already exists"):
        Journal.refuse_existing(f"~/{path.name}")


def test_a_study_is_private_and_commits_survive_a_power_cut(path):
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    journal = Journal.open(path, STUDY)
    with journal.writing():
        assert journal.sql.execute("PRAGMA synchronous").fetchone() == (3,)


def test_a_windows_share_is_no_host_to_sqlite(path):
    assert database.address(PureWindowsPath(r"\\lab\a b\s.db")) == "file:////lab/a%20b/s.db?mode=rw"
    assert database.address(PureWindowsPath(r"C:\s.db")) == "file:///C:/s.db?mode=rw"
    if os.name != "nt":
        assert len(Journal.open(f"/{path}", STUDY).entries()) == 1


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT * FROM entries"])
def test_a_writer_says_that_it_waits_and_then_goes_on(path, lock, monkeypatch):
    journal = Journal.open(path, STUDY)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.executescript(lock)
        monkeypatch.setattr(database, "warn", lambda message: other.execute("ROLLBACK"))
        with journal.writing():
            journal.append("note", Note("late"))
        assert not other.in_transaction
    assert journal.body(2, Note).text == "late"
