"""What every command shares: refusals, JSON, and files that are never overwritten by accident."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import matplotlib.style
import pytest

from armwise.cli import main

START = "search start s.armwise --items items.csv --id name --outcome y --batch 6 --seed 1"


@pytest.fixture
def armwise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("items.csv").write_text('name,kind\n=1+1,a\n"\x1b[2Jb",a\nc,b\n')

    def run(command):
        status = main(command.split())
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "command", ["--help", "study --help", "search start --help", "design --help", "fit --help"]
)
def test_help_imports_nothing_heavy(command):
    script = (
        f"import sys; from armwise.cli import main; assert main({command.split()}) == 0; "
        "assert not {'numpy', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_search_imports_no_study_and_no_slow_library():
    script = (
        "import sys, scipy.linalg; anyway = set(sys.modules); import armwise; "
        "print(armwise.Search.start(None, items={'x': [1, 2]}, outcome='y').status()); "
        "slow = 'armwise.contextual matplotlib scipy.optimize scipy.sparse scipy.spatial scipy.stats'; "
        "assert not set(slow.split()) & set(sys.modules) - anyway"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("search status nothing.armwise", "There is no file"),
        ("search statsu", "statsu"),
        (f"{START} --batch x", "--batch"),
        (f"{START} --where kind", "COLUMN=VALUE"),
        (f"{START} --report items.csv", "an input"),
        (f"{START} --report nowhere/r.html", "no folder"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(armwise, command, cause):
    status, out, err = armwise(command)
    assert (status, out) == (2, "")
    assert cause in err
    assert "Traceback" not in err
    assert not Path("s.armwise").exists()


def test_json_has_rows_and_nulls_and_nothing_else_on_standard_output(armwise):
    assert json.loads(armwise(f"{START} --where kind=a --json")[1])["items"] == 2
    rows = json.loads(armwise("search next s.armwise --json")[1])
    assert {row["name"] for row in rows} == {"=1+1", "\x1b[2Jb"}
    assert {row["y"] for row in rows} == {None}


def test_a_label_cannot_steer_the_terminal(armwise):
    _, out, err = armwise(START)
    _, _, refusal = armwise("search start t.armwise --items items.csv --outcome y --where name=z")
    assert "\\x1b" in refusal
    assert "\x1b" not in out + err + refusal


def test_out_is_checked_before_anything_is_stored(armwise):
    armwise(START)
    before = Path("s.armwise").read_bytes()
    Path("filled.csv").write_text("run,y\n1,5\n")
    Path("other.csv").write_bytes(before)
    for target in ("filled.csv", "s.armwise --overwrite", "other.csv --overwrite", "sheet.txt"):
        assert armwise(f"search next s.armwise --out {target}")[0] == 2
    assert Path("s.armwise").read_bytes() == Path("other.csv").read_bytes() == before
    assert Path("filled.csv").read_text() == "run,y\n1,5\n"
    assert armwise("search next s.armwise --out filled.csv --overwrite")[0] == 0
    assert armwise("search next s.armwise --out filled.csv")[0] == 0


def test_a_report_replaces_only_an_earlier_report(armwise):
    Path("mine.html").write_text("<p>My notes</p>")
    assert armwise(f"{START} --report mine.html")[0] == 2
    assert armwise(f"{START} --report r.html")[0] == 0
    armwise("search next s.armwise")
    assert armwise("search status s.armwise --report r.html")[0] == 0
    assert Path("mine.html").read_text() == "<p>My notes</p>"


def test_completion_offers_the_public_names_before_they_are_loaded():
    script = "import armwise; assert {'Study', 'Search', 'design', 'simulate'} <= set(dir(armwise))"
    subprocess.run([sys.executable, "-c", script], check=True)


POSIX = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, modes and devices")
PROGRAM = [sys.executable, "-m", "armwise"]


def test_output_is_utf8_whatever_the_locale(armwise):
    Path("items.csv").write_text("name\nTGF-β\nIL-2\n", encoding="utf-8")
    armwise(START)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*PROGRAM, "search", "next", "s.armwise"], env=environment, capture_output=True)
    assert "TGF-β" in done.stdout.decode()


@POSIX
def test_ctrl_c_ends_the_wait_for_a_lock(armwise):
    armwise(START)
    with closing(sqlite3.connect("s.armwise", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with subprocess.Popen(
            [*PROGRAM, "search", "next", "s.armwise"],
            stderr=subprocess.PIPE,
            text=True,
            # A test run in the background would hand down its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as waiting:
            assert "Waiting" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait(60) == 130
            assert "Traceback" not in waiting.stderr.read()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_full_or_closed_output_is_one_message(armwise, monkeypatch):
    armwise(START)
    before = Path("s.armwise").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert armwise("search next s.armwise")[0] == 2
    assert Path("s.armwise").read_bytes() == before
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        status, _, message = armwise("search next s.armwise")
    assert status == 1
    assert "could not be written: No space" in message


@POSIX
def test_a_replaced_file_keeps_its_mode_and_a_link_its_target(armwise):
    armwise(START)
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    assert armwise("search next s.armwise --out link.csv")[0] == 0
    assert Path("link.csv").is_symlink()
    assert Path("private.csv").read_text().startswith("run,")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


def test_a_page_ignores_the_users_matplotlib_settings(armwise):
    armwise(START)
    Path("results.csv").write_text("name,y\n=1+1,1\nc,2\n=1+1,3\nc,5\n")
    armwise("search record s.armwise results.csv")
    armwise("search status s.armwise --report plain.html")
    with matplotlib.style.context(["dark_background", {"text.usetex": True}]):
        armwise("search status s.armwise --report dark.html")
    assert "<svg" in Path("plain.html").read_text("utf-8")
    assert Path("dark.html").read_bytes() == Path("plain.html").read_bytes()
