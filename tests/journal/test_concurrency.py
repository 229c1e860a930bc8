"""Commands that start at the same moment, in separate processes, take turns."""

import shutil

import pandas as pd

import armwise
from armwise.cli import main
from benchmarks.crashes import FORMAT1, PROCESSES, contents


def command(words, barrier):
    barrier.wait()
    raise SystemExit(main(words))


def together(*commands):
    barrier = PROCESSES.Barrier(len(commands))
    processes = [
        PROCESSES.Process(target=command, args=(list(map(str, words)), barrier)) for words in commands
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * len(commands)


def test_a_file_is_migrated_once_while_others_read_and_write_it(tmp_path):
    path = shutil.copyfile(FORMAT1 / "untidy.armwise", tmp_path / "search")
    before = armwise.Search.open(path).export()
    writers = [["search", "amend", path, "--budget", budget] for budget in (401, 402, 403)]
    together(*writers, ["search", "status", path], ["search", "export", path])
    kinds = [kind for _, kind, _ in contents(path)["entries"]]
    assert kinds[-4:] == ["upgrade", "amend", "amend", "amend"]
    pd.testing.assert_frame_equal(armwise.Search.open(path).export(), before)


def test_looks_at_the_same_outcomes_are_logged_once(tmp_path):
    path = shutil.copyfile(FORMAT1 / "study.armwise", tmp_path / "study")
    together(*[["study", "compare", path]] * 3)
    assert [kind for _, kind, _ in contents(path)["entries"]].count("look") == 1


def test_sheets_asked_for_at_once_share_no_run_or_pair(tmp_path):
    search = armwise.Search.start(
        path := tmp_path / "search", items={"p": list("abc")}, cases={"q": range(200)}, outcome="y", batch=5
    )
    together(*[["search", "next", path, "--new"]] * 4)
    runs = search.export()
    assert runs["run"].tolist() == list(range(1, 21)) and not runs.duplicated(["p", "q"]).any()
