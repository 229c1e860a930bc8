"""Time each search command through Python and through the command line, with its peak memory.

Every figure comes from a new process on a fresh copy of the file, so no earlier call helps it.
"""

import json
import shutil
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.common import parser, print_table
from benchmarks.processes import run_armwise, run_python

IN_PYTHON = """
import json, sys, time, warnings
from armwise import Search
warnings.simplefilter("ignore")
path, command, *arguments = sys.argv[1:]
options = json.loads(arguments.pop())
begun = time.process_time()
getattr(Search.open(path), command)(*arguments, **options)
print(time.process_time() - begun)
"""


def noisy(truth, rng):
    return lambda sheet: sheet.assign(y=truth(sheet) + rng.standard_normal(len(sheet)))


def plain(path, rng, count, **options):
    means = pd.Series(rng.normal(0, 0.1, count), index=[f"item {number}" for number in range(count)])
    search = armwise.Search.start(
        path, items=means.index.to_frame(name="name"), id="name", outcome="y", seed=0, **options
    )
    return search, noisy(lambda sheet: means[sheet["name"]].to_numpy(), rng)


def sphere(path, rng, count, dimension):
    points = rng.standard_normal((count, dimension))
    items = pd.DataFrame(points / np.linalg.norm(points, axis=1, keepdims=True)).add_prefix("x")
    search = armwise.Search.start(path, items=items, outcome="y", model=" + ".join(items), seed=0)
    return search, noisy(lambda sheet: sheet["x0"], rng)


def replay(path, rng, table, id, outcome, batch, **options):
    truth = table[outcome].set_axis(table[id].astype(str))
    search = armwise.Search.start(
        path,
        items=table.drop(columns=outcome),
        id=id,
        outcome="y",
        budget=4 * batch,
        batch=batch,
        seed=0,
        **options,
    )
    return search, noisy(lambda sheet: 4 * truth[sheet[id]].to_numpy() / truth.std(), rng)


def tied(path, rng, batch):
    search = armwise.Search.start(
        path,
        items=pd.DataFrame({"name": list("ABCD")}),
        id="name",
        outcome="y",
        batch=batch,
        confidence=1 - 1e-9,
        seed=0,
    )
    return search, noisy(lambda sheet: 0, rng)


def traffic(path, rng, visitors):
    search, _ = plain(path, rng, 8, totals=True, noise="binary", batch=visitors, confidence=1 - 1e-9)
    return search, lambda sheet: sheet.assign(y=rng.binomial(sheet["count"], 0.05))


def cases(data):
    """Name, how to make the search, the least measurements before the timing, and the options of `record`."""
    yield "4 items", partial(plain, count=4), 50, {}
    yield "5,000 items", partial(plain, count=5000), 50_000, {}
    yield "model, 2,000 items in 10 dimensions", partial(sphere, count=2000, dimension=10), 500, {}
    yield "model, 30,000 items in 2 dimensions", partial(sphere, count=30_000, dimension=2), 500, {}
    yield "4 items, sheets of 25,000", partial(tied, batch=25_000), 10**6, {}
    yield "totals, 1,000 a period", partial(traffic, visitors=1000), 10**5, {"trials": "count"}
    yield "totals, 10 million a period", partial(traffic, visitors=10**7), 10**9, {"trials": "count"}
    if data:
        reactions = pd.read_csv(data / "direct_arylation/direct_arylation.csv")
        factors = ["Base", "Ligand", "Solvent", "Concentration", "Temp_C"]
        make = partial(replay, table=reactions, id="entry", outcome="yield", batch=24, factors=factors)
        yield "factors, 24 of 1,728 reactions", make, 24, {}
        variants = pd.read_csv(data / "gb1/gb1.csv.gz", keep_default_na=False)
        make = partial(
            replay, table=variants, id="Variants", outcome="Fitness", batch=96, sequence="Variants"
        )
        yield "factors, 96 of 149,361 variants", make, 96, {}


def advance(search, fill, least, options):
    """Go on to the end of a round, so that the timed `next` has to plan a new one."""
    while search.record(fill(search.next()), **options).measurements < least:
        pass
    rounds = search.status().rounds
    while (status := search.status()).rounds == rounds:
        search.record(fill(search.next()), **options)
    return status.measurements


def timed(path, command, arguments, options, repeats):
    copy, python, shell, peak = path.with_name("copy.db"), [], [], 0
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    for _ in range(repeats):
        shutil.copy(path, copy)
        python.append(float(run_python(IN_PYTHON, copy, command, *arguments, json.dumps(options))[0]))
        shutil.copy(path, copy)
        seconds, memory = run_armwise(["search", command, copy, *arguments, *flags])
        shell.append(seconds)
        peak = max(peak, memory)
    return f"{min(python):.3f} / {min(shell):.2f}", peak


def measure(name, make, least, options, repeats, seed):
    with tempfile.TemporaryDirectory() as folder:
        path, filled = Path(folder) / "search.db", Path(folder) / "filled.csv"
        search, fill = make(path, np.random.default_rng(seed))
        measurements = advance(search, fill, least, options)
        issue = timed(path, "next", [], {}, repeats)
        sheet = search.next()
        if sheet.empty:
            raise RuntimeError(f"{name}: the search ended before it was timed")
        fill(sheet).to_csv(filled, index=False)
        record = timed(path, "record", [filled], options, repeats)
        search.record(filled, **options)
        status = timed(path, "status", [], {}, repeats)
        times, peaks = zip(issue, record, status, strict=True)
        return name, f"{measurements:,}", *times, round(max(peaks)), f"{path.stat().st_size / 1e6:.2f}"


def main():
    arguments = parser(__doc__, runs=3).parse_args()
    warnings.simplefilter("ignore", armwise.ArmwiseWarning)
    floor = min(run_python("import pandas, scipy.linalg")[1] for _ in range(5))
    print(f"CPU seconds, in Python / as a command. Importing pandas and scipy.linalg takes {floor:.2f}.\n")
    rows = (measure(*case, arguments.runs, arguments.seed) for case in cases(arguments.data))
    print_table(["Search", "Measurements", "next", "record", "status", "Peak MB", "File MB"], rows)


if __name__ == "__main__":
    main()
