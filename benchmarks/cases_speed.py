"""A search on shared cases at scale, what `run` adds to a run, and what survives killing it."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import armwise
from benchmarks.cases_tables import graded, lookup, start
from benchmarks.common import parser, print_table

VICTIM = """
import sys, time, armwise
log = open(sys.argv[2], "a", buffering=1)
def measure(row):
    time.sleep(0.002)
    score = float((hash((int(row["model"][1:]), int(row["question"][1:]))) >> 8) % 2)
    print(row["run"], score, time.time(), file=log)
    return score
search = armwise.Search.open(sys.argv[1])
print("ready", flush=True)
search.run(measure, jobs=int(sys.argv[3]))
"""


def at_scale(items, cases, seed, folder, traced):
    """`next` and `record` on a file, with each cell drawn only when it is asked for."""
    rng = np.random.default_rng(seed)
    abilities, easiness = rng.normal(0, 1, items), rng.normal(0, 2, cases)
    if traced:
        tracemalloc.start()
    search, times = start(np.broadcast_to(0, (items, cases)), folder / f"{items}-{cases}-{traced}.db"), []
    while True:
        before = time.process_time()
        if not len(sheet := search.next()):
            break
        taken = time.process_time() - before
        rows, columns = (sheet[name].str[1:].astype(int) for name in ("model", "question"))
        sheet["score"] = 1.0 * (rng.random(len(sheet)) < expit(abilities[rows] + easiness[columns]))
        before = time.process_time()
        search.record(sheet)
        times.append(taken + time.process_time() - before)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    status = search.status()
    assert status.certified
    return status.measurements, len(times), np.mean(times), max(times), peak


def overhead(search, measure, **options):
    """Milliseconds a run, of CPU and on the clock."""
    before = np.array([time.process_time(), time.perf_counter()])
    runs = search.run(measure, **options).measurements
    return runs, *(1000 * (np.array([time.process_time(), time.perf_counter()]) - before) / runs)


def overheads(seed, folder):
    rng = np.random.default_rng(seed)
    table = graded(rng.normal(0, 1, 60), 1000, rng)
    start(table[:3, :20]).run(lookup(table))  # Imports are not timed.
    for jobs in (1, 4):
        yield (
            f"shared cases, {jobs} at once",
            *overhead(start(table, folder / f"{jobs}.db"), lookup(table), jobs=jobs),
        )
    items = pd.DataFrame({"name": range(10)})
    race = armwise.Search.start(folder / "race.db", items=items, id="name", outcome="y", noise=1.0, seed=seed)
    yield (
        "ten items, no cases",
        *overhead(race, lambda row: 0.15 * (row["name"] == "0") + rng.standard_normal()),
    )


def kills(count, seed, folder):
    """Results that had been stored, or were over a second old, and were then missing or changed."""
    rng, path, log = np.random.default_rng(seed), folder / "killed.db", folder / "calls.txt"
    start(np.broadcast_to(0, (40, 5000)), path)
    stored, lost, oldest = pd.Series(dtype=float), 0, 0.0
    for kill in range(count):
        log.write_text("")
        words = [sys.executable, "-c", VICTIM, path, log, str(1 + 3 * (kill % 2))]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as victim:
            victim.stdout.readline()
            time.sleep(rng.uniform(0.2, 1.6))
            assert victim.poll() is None
            victim.kill()
            killed = time.time()
        now = armwise.Search.open(path).export().set_index("run")["score"].dropna()
        calls = np.array([line.split() for line in log.read_text().split("\n")[:-1]], float).reshape(-1, 3)
        lost += int((now.reindex(stored.index) != stored).sum() + np.isin(calls[:, 0], stored.index).sum())
        stored, oldest = (
            now,
            max(oldest, killed - calls[~np.isin(calls[:, 0], now.index), 2].min(initial=killed)),
        )
    return count, len(stored), lost, oldest


def main():
    options = parser(__doc__, runs=50)
    options.add_argument("parts", nargs="*", default=["scale", "overhead", "kills"])
    options = options.parse_args()
    warnings.filterwarnings("ignore", "There is nothing more to run")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "scale" in options.parts:
            header = ["items", "cases", "runs", "rounds", "mean s a round", "longest", "peak MB"]
            sizes = (100, 100_000), (1000, 10_000), (1000, 100_000)
            both = (
                (size, [at_scale(*size, options.seed, folder, traced) for traced in (False, True)])
                for size in sizes
            )
            print_table(header, ((*size, *timed[:4], traced[4]) for size, (timed, traced) in both))
        if "overhead" in options.parts:
            print_table(
                ["search", "runs", "CPU ms a run", "elapsed ms a run"], overheads(options.seed, folder)
            )
        if "kills" in options.parts:
            header = ["kills", "results stored", "stored results lost or run again", "oldest unstored, s"]
            print_table(header, [kills(options.runs, options.seed, folder)])


if __name__ == "__main__":
    main()
