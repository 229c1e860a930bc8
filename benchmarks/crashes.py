"""Kill commands at random moments, and check that the file holds all of the command or none of it."""

import multiprocessing
import shutil
import sqlite3
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from armwise.cli import main as command_line
from benchmarks.common import parser, print_table

# Children are forked from a process that has done its imports, so that kills land in the work itself.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["armwise.cli.study", "armwise.cli.search", "armwise.study", "armwise.search"]
)
FORMAT1 = Path(__file__).parents[1] / "tests" / "journal" / "format1"
COMMANDS = (
    *(f"study {name}" for name in ("plan", "schedule", "assign", "record", "compare", "plan (migrating)")),
    *(f"search {name}" for name in ("next", "record", "amend", "amend (migrating)")),
)


def prepare(folder, rows):
    """For each command, its arguments. The file before it is `<command>.armwise`."""
    rng, path = np.random.default_rng(0), folder / "work.armwise"
    people = pd.DataFrame({"id": range(rows), "age": rng.integers(18, 90, rows), "y": rng.normal(size=rows)})
    people.to_csv(table := folder / "people.csv", index=False)

    def keep(command):
        shutil.copy(path, folder / f"{command}.armwise")

    study = armwise.Study.start(
        path, pool=people[:500], arms=["A", "B"], id="id", arm="arm", outcome="y", covariates=["age"], seed=0
    )
    keep("study plan")
    study.plan(size=rows)
    keep("study schedule")
    keep("study assign")
    study.assign(people)
    keep("study record")
    study.record(people)
    keep("study compare")
    path.unlink()
    search = armwise.Search.start(path, items=people[["id"]][:50], id="id", outcome="y", batch=rows, seed=0)
    keep("search next")
    sheet = search.next()
    sheet.assign(y=rng.normal(size=len(sheet))).to_csv(filled := folder / "sheet.csv", index=False)
    keep("search record")
    search.record(filled)
    keep("search amend")
    shutil.copyfile(FORMAT1 / "study.armwise", folder / "study plan (migrating).armwise")
    shutil.copyfile(FORMAT1 / "race.armwise", folder / "search amend (migrating).armwise")
    size = ["--size", str(rows)]
    options = [size, size, [table], [table], [], ["--size", "40"], [], [filled], ["--drop", "7"]]
    return {
        command: list(map(str, words))
        for command, words in zip(COMMANDS, [*options, ["--budget", "9999"]], strict=True)
    }


def contents(path):
    """Everything stored, apart from the times."""
    with closing(sqlite3.connect(path)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = {"entries": sql.execute("SELECT number, kind, body FROM entries").fetchall()}
        stored["format"] = sql.execute("PRAGMA user_version").fetchall()
        for (table,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            stored.setdefault(table, sql.execute(f"SELECT * FROM {table}").fetchall())
    return stored


def child(arguments, printed, begun):
    with printed.open("w", buffering=1) as sys.stdout, printed.with_suffix(".err").open("w") as sys.stderr:
        begun.send(None)
        command_line(arguments)


def attempt(folder, command, options, wait):
    """Run a command on a fresh copy, and kill it when `wait` returns. Gives whether it was inside a write."""
    path = folder / "work.armwise"
    rollback = path.with_name(path.name + "-journal")
    rollback.unlink(missing_ok=True)
    shutil.copy(folder / f"{command}.armwise", path)
    ready, begun = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(
        target=child, args=([*command.split()[:2], str(path), *options], folder / "out", begun)
    )
    process.start()
    ready.recv()
    wait(process, rollback)
    process.kill()
    process.join()
    return rollback.exists()


def trial(folder, command, options, kills, rng):
    """How the kills left the file. Half are at any moment, and half once the write has begun."""
    path, times = folder / "work.armwise", {}

    def until_writing(process, rollback):
        while process.is_alive() and not rollback.exists():
            time.sleep(1e-4)

    def to_the_end(process, rollback):
        start = time.perf_counter()
        until_writing(process, rollback)
        writing = time.perf_counter()
        process.join()
        times.update(whole=time.perf_counter() - start, write=time.perf_counter() - writing)

    def at_any_moment(process, _):
        process.join(rng.uniform(0, 1.1 * times["whole"]))

    def while_writing(process, rollback):
        until_writing(process, rollback)
        process.join(rng.uniform(0, 1) ** 2 * times["write"])

    attempt(folder, command, options, to_the_end)
    before, after = contents(folder / f"{command}.armwise"), contents(path)
    assert before != after
    seen = Counter()
    for kill in range(kills):
        seen["mid-write"] += attempt(folder, command, options, (while_writing, at_any_moment)[kill % 2])
        (armwise.Study if command.startswith("study") else armwise.Search).open(path).status()
        now = contents(path)
        seen["all" if now == after else "none" if now == before else "part"] += 1
        seen["printed early"] += bool((folder / "out").stat().st_size) and now != after
    return seen


def main():
    arguments = parser(__doc__, runs=200).parse_args()
    warnings.simplefilter("ignore", armwise.ArmwiseWarning)
    rng, kills = np.random.default_rng(arguments.seed), arguments.runs // len(COMMANDS)
    columns = ["mid-write", "none", "all", "part", "printed early"]
    with tempfile.TemporaryDirectory() as name:
        commands = prepare(Path(name), 30_000)
        results = (
            (command, trial(Path(name), command, options, kills, rng))
            for command, options in commands.items()
        )
        print_table(
            ["Command", "Kills", *map(str.capitalize, columns)],
            ((command, kills, *(seen[column] for column in columns)) for command, seen in results),
        )


if __name__ == "__main__":
    main()
