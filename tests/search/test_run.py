"""`run`: a search that takes its own measurements."""

import io
import os
import shlex
import sys
import threading
import time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise import ArmwiseError
from armwise.cli import main
from benchmarks.cases_tables import graded, lookup, start

MEANS = {"a": 0.0, "b": 3.0, "c": 1.0}
PYTHON = f"{shlex.quote(sys.executable)} -S -I"


def plain(path=None, names=MEANS, **options):
    options = {"outcome": "y", "noise": 1.0, "seed": 0} | options
    return armwise.Search.start(path, items=pd.DataFrame({"name": list(names)}), id="name", **options)


def noisy(row):
    return MEANS[row["name"]] + np.random.default_rng(row["run"]).standard_normal()


@pytest.mark.parametrize("options", [{}, {"batch": 6}, {"totals": True}, {"plate": 24}], ids=str)
def test_a_race_is_run_to_its_certificate(options):
    status = plain(**options).run(noisy)
    assert (status.best, status.certified, status.pending) == ("b", True, 0)


def test_a_screen_is_run_to_its_budget_and_gets_numbers_as_numbers():
    levels = {"temp": [20, 40, 60, 80], "base": ["x", "y", "z"]}
    search = armwise.Search.start(
        None, levels=levels, factors=["temp", "base"], outcome="y", budget=12, batch=6, seed=0
    )
    status = search.run(lambda row: -abs(row["temp"] - 60) + 10 * (row["base"] == "y"))
    assert (status.reason, status.measurements, status.best_settings["temp"]) == ("budget", 12, "60")


def test_threads_give_the_same_search_and_work_at_once():
    meeting, first = threading.Barrier(3, timeout=20), iter(range(3))

    def measure(row):
        if next(first, None) is not None:
            meeting.wait()
        return noisy(row)

    alone, together = plain(batch=6), plain(batch=6)
    alone.run(noisy), together.run(measure, jobs=3)
    pd.testing.assert_frame_equal(
        *(search.export().drop(columns="recorded_in") for search in (alone, together))
    )


def test_processes_take_the_runs():
    search = plain(also="pid")
    search.run(
        lambda row: {"y": 1 / (row["name"] != "a"), "pid": os.getpid()}, jobs=2, processes=True, limit=6
    )
    runs = search.export().query("state != 'pending'")
    assert os.getpid() not in set(runs["pid"]) and runs["pid"].notna().any()
    assert set(runs.query("name == 'a'")["message"]) == {"ZeroDivisionError: division by zero"}


def test_any_number_is_accepted():
    given = [
        1,
        2.5,
        True,
        np.float32(0.1),
        np.int8(-3),
        Decimal("1.5"),
        Fraction(1, 4),
        np.array([7.0]),
        999999,
        "1e3",
    ]
    search, answers = plain(batch=12), iter(given)
    search.run(lambda row: next(answers), limit=len(given))
    assert list(search.export()["y"][: len(given)]) == [1, 2.5, 1, 0.1, -3, 1.5, 0.25, 7, 999999, 1000]


def test_what_is_no_number_is_a_failed_run_with_its_reason():
    search, answers = plain(batch=12, missing={"y": "-99"}), iter([1.0, None, np.inf, "n/a", {"z": 1}, -99])
    assert search.run(lambda row: next(answers), limit=6).failed == 5
    messages = list(search.export()["message"][1:6])
    assert messages[2] == "'n/a' is not a number for \"y\"" and all('"y"' in message for message in messages)


def test_a_value_outside_the_range_stops_the_runs_and_is_not_stored():
    search, answers = plain(noise=None, range=(0, 1), batch=6), iter([0.5, 0.25, 7])
    with pytest.raises(ArmwiseError, match='Run 3 gave 7 for "y", which must be from 0 to 1'):
        search.run(lambda row: next(answers))
    assert (search.status().measurements, search.status().failed) == (2, 0)


def test_a_function_that_always_fails_stops_early_with_its_error():
    search, calls = plain(batch=96), []
    with pytest.raises(ArmwiseError, match="KeyError: 'prompt'") as refusal:
        search.run(lambda row: calls.append(row) or row["prompt"])
    assert len(calls) <= 10 and isinstance(refusal.value.__cause__, KeyError)
    status = search.run(noisy, retry=True)
    assert status.certified and not status.failed


def test_a_service_that_goes_down_stops_the_runs():
    table, calls = graded(np.linspace(0, 1, 20), 300, np.random.default_rng(0)), iter(range(100))
    search = start(table)
    with pytest.raises(ArmwiseError, match="The last 30 runs all failed"):
        search.run(lambda row: lookup(table)(row) * (next(calls) >= 0))


def test_after_an_interruption_only_the_run_in_flight_is_repeated(tmp_path):
    calls = []

    def measure(row):
        calls.append(row["run"])
        if len(calls) == 5:
            raise KeyboardInterrupt
        return noisy(row)

    with pytest.raises(KeyboardInterrupt):
        plain(tmp_path / "s.db", batch=12).run(measure)
    status = armwise.Search.open(tmp_path / "s.db").run(measure)
    assert status.certified and len(calls) == status.measurements + 1 and calls[4] == calls[5]


def test_quick_results_are_stored_while_a_slow_run_is_under_way(tmp_path):
    seen = []

    def measure(row):
        for _ in range(400 * (row["run"] == 5)):
            if armwise.Search.open(tmp_path / "s.db").export()["y"].count() == 4:
                seen.append(True)
                break
            time.sleep(0.05)
        return noisy(row)

    plain(tmp_path / "s.db", batch=12).run(measure, limit=5)
    assert seen


@pytest.fixture
def script(tmp_path):
    (tmp_path / "score.py").write_text(
        "import sys\n"
        "assert len(sys.argv) == 2\n"
        "if sys.argv[1] == 'bad': sys.exit('out of credit')\n"
        "print('warming up')\n"
        "print(('{\"y\": %d}\\n' if ';' in sys.argv[1] else '%d') % len(sys.argv[1]))\n"
    )
    return f"{PYTHON} {shlex.quote(str(tmp_path / 'score.py'))}"


def test_a_command_gets_each_label_as_one_argument(script, tmp_path, capsys):
    labels = ["two words", "a; echo 'b' $HOME {run}", "bad"]
    plain(tmp_path / "s.db", labels, batch=6)
    assert (
        main(["search", "run", str(tmp_path / "s.db"), "--command", f"{script} {{name}}", "--limit", "6"])
        == 0
    )
    runs = armwise.Search.open(tmp_path / "s.db").export().set_index("name")
    assert set(runs.loc[[labels[0]], "y"]) == {9} and set(runs.loc[[labels[1]], "y"]) == {len(labels[1])}
    assert set(runs.loc[["bad"], "message"]) == {"exit status 1: out of credit"}


def test_a_command_that_hangs_is_stopped():
    with pytest.raises(ArmwiseError, match=r"no result within 0\.05 seconds"):
        plain().run(command=f'{PYTHON} -c "import time; time.sleep(60)" {{name}}', timeout=0.05, limit=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{PYTHON} x.py {{nmae}}", "a run's columns are"),
        (f"{PYTHON} x.py", "does not tell the program"),
        (f"{PYTHON} x.py {{name}} | tail", "no shell"),
        (f"{PYTHON} 'x.py {{name}}", "quotes"),
        ("no-such-program {name}", "not a program"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_any_run(command, cause, tmp_path, capsys):
    plain(tmp_path / "s.db")
    before = (tmp_path / "s.db").read_bytes()
    assert main(["search", "run", str(tmp_path / "s.db"), "--command", command]) == 2
    assert cause in capsys.readouterr().err and (tmp_path / "s.db").read_bytes() == before


def test_a_terminal_is_shown_the_leader_the_items_left_and_the_share_spent(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr("armwise.report.running.PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    table = graded([3, -1, -2], 100, np.random.default_rng(0))
    start(table).run(lookup(table))
    assert all(part in screen.getvalue() for part in ('"m0" leads', "of 3 left", "% of all pairs run"))


@pytest.mark.parametrize(
    "options",
    [
        {"levels": {"x": "0..1"}, "factors": "x", "outcome": {"y": "max", "z": "min"}},
        {"levels": {"x": [0, 0.5, 1]}, "model": "x", "outcome": "y", "also": "z", "noise": 0.1},
        {"levels": {"x": [0, 1]}, "outcome": "y", "covariates": "z", "noise": 0.1, "control": "1"},
    ],
    ids=["ranges and two objectives", "a model", "a control and a covariate"],
)
def test_every_kind_of_search_stores_what_the_function_returns(options):
    def measure(row):
        return {"y": row["x"] + 0.01 * np.sin(row["run"]), "z": row["run"] % 3}

    search = armwise.Search.start(None, budget=12, batch=6, seed=0, **options)
    status, runs = search.run(measure), search.export()
    assert status.done and not status.failed and len(runs) >= 6
    expected = pd.DataFrame(map(measure, runs.astype({"x": float}).to_dict("records")))
    np.testing.assert_allclose(runs[["y", "z"]], expected)
