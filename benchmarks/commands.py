"""Time every command and its Python method at three sizes, each in a fresh process, with peak memory."""

import compileall
import json
import shutil
import tempfile
import warnings
from contextlib import chdir
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.common import parser, print_table
from benchmarks.processes import run_armwise, run_python

# Small, usual and ten times the usual: people, items or candidates, shared cases, and runs on ranges.
PEOPLE, ITEMS = (200, 5_000, 50_000), (8, 400, 4_000)
CASES, RUNS = (400, 2_000, 20_000), (16, 48, 480)
KINDS = {"screen": "factors", "cases": "cases", "ranges": "ranges"}
METHOD = """
import json, time, warnings
import armwise
warnings.simplefilter("ignore")
(job, *command), arguments, options = json.loads(sys.argv[1])
target = getattr(armwise, job.capitalize() if command else job)
begun = time.process_time()
if command and command != ["start"]:
    target = target.open(arguments.pop(0))
(getattr(target, command[0]) if command else target)(*arguments, **options)
print(time.process_time() - begun)
"""
BARE_APP = """
from cyclopts import App
app = App()
app.command(lambda file: None, name="run", help="Run a file.")
app(["--help"])
"""


def study_steps(people, rng):
    table = pd.DataFrame(rng.normal(size=(3 * people, 6)).round(3)).add_prefix("x")
    table = table.assign(id=range(len(table)), site=rng.choice(list("PQRS"), len(table)))
    arms = rng.choice(list("ABC"), len(table))
    table["y"] = (table["x0"] * (1 + (arms == "A")) + rng.normal(size=len(table))).round(3)
    table.assign(arm=arms)[: people // 4].to_csv("pilot.csv", index=False)
    table[people:].to_csv("pool.csv", index=False)
    table[-people:].to_csv("new.csv", index=False)
    covariates = [*table.columns[:6], "site"]
    roles = {"id": "id", "arm": "arm", "outcome": "y", "covariates": covariates, "seed": 1}
    yield "study start", [], {"pilot": "pilot.csv", "pool": "pool.csv", **roles}
    yield "study assess", [], {}
    yield "study plan", [], {"regret": 20 / people}
    yield "study plan", [], {"effect": 12 / people**0.5}
    yield "study schedule", [], {"size": people}
    yield "study plan", [], {"size": people}
    yield "study simulate", [], {"runs": 10, "jobs": 1}
    yield "study assign", ["new.csv"], {}
    yield "study record", ["new.csv"], {}
    yield "study compare", [], {}
    yield "study learn", [], {}
    yield "study rule", [], {}
    yield "study recommend", ["pool.csv"], {}
    yield "study status", [], {}
    yield "study export", [], {}
    yield "study withdraw", ["3"], {}
    table[people : 2 * people].to_csv("candidates.csv", index=False)
    yield "study recruit", ["candidates.csv"], {"size": people // 5}
    yield "study retract", [last_entry("study")], {}


def search_steps(items, rng, label="search", **options):
    side = max(2, round(items ** (1 / 3)))
    table = pd.DataFrame(
        product([f"p{k}" for k in range(side)], range(side), range(side)), columns=list("abc")
    )
    table.to_csv("items.csv", index=False)
    yield f"{label} start", [], {"items": "items.csv", "outcome": "y", "seed": 1, **options}
    yield from sheet_steps(
        label,
        3,
        lambda sheet: (
            np.sin(sheet["b"].astype(float) * sheet["c"].astype(float)) / 4 + rng.normal(size=len(sheet))
        ),
    )
    if label == "search":
        yield "search export", [], {}
        yield "search amend", [], {"tolerance": 1.0}
        yield "search simulate", [], {"runs": 10, "jobs": 1}
        yield "search retract", [last_entry("search")], {}
        yield "design", ["items.csv"], {"model": "a + b*c", "runs": 2 * side + 8, "seed": 1}
    else:
        yield "screen predict", ["items.csv"], {}


def cases_steps(cases, rng):
    pd.DataFrame({"prompt": range(20)}).to_csv("items.csv", index=False)
    pd.DataFrame({"question": range(cases)}).to_csv("cases.csv", index=False)
    options = {"items": "items.csv", "id": "prompt", "cases": "cases.csv", "outcome": "y", "seed": 1}
    yield "cases start", [], options
    yield from sheet_steps("cases", 8, lambda sheet: (rng.random(len(sheet)) < 0.5) * 1)
    yield "cases run", [], {"command": "printf %.0s1 {run}", "limit": cases // 20}


def range_steps(runs, rng):
    pd.DataFrame(dict.fromkeys("abcdef", ("0..1",))).to_csv("levels.csv", index=False)
    options = {"levels": "levels.csv", "factors": list("abcdef"), "budget": runs, "outcome": "y", "seed": 1}

    def outcomes(sheet):
        return np.sin(5 * sheet["a"] * sheet["b"]) + sheet["c"] + rng.normal(0, 0.1, len(sheet))

    yield "ranges start", [], options | {"batch": runs // 4}
    yield from sheet_steps("ranges", 3, outcomes)
    model = "(a + b + c + d + e + f)**2 + I(a**2)"
    yield "design (ranges)", [], {"levels": "levels.csv", "model": model, "runs": max(runs, 24), "seed": 1}
    sheet = armwise.design(levels="levels.csv", model=model, runs=max(runs, 30), effort=0).sheet
    sheet.assign(y=outcomes(sheet)).to_csv("filled.csv", index=False)
    yield "fit", ["filled.csv"], {"model": model, "outcome": "y"}


def sheet_steps(label, sheets, outcomes):
    """Take some sheets, and time the commands of the last."""
    search = armwise.Search.open("file")
    for left in reversed(range(sheets)):
        if not left:
            yield f"{label} next", [], {}
        sheet = search.next()
        sheet.assign(y=outcomes(sheet)).to_csv("sheet.csv", index=False)
        if left:
            search.record("sheet.csv")
    yield f"{label} record", ["sheet.csv"], {}
    yield f"{label} status", [], {}


def last_entry(job):
    return getattr(armwise, job.capitalize()).open("file").journal.next_number() - 1


def title(name, options):
    job, _, command = name.partition(" ")
    if job in KINDS:
        return f"search {command} ({KINDS[job]})"
    return name + "".join(f" --{goal}" for goal in options if name == "study plan")


def measure(name, arguments, options, repeats):
    """Seconds in Python, seconds as a command, and the command's peak MB. Leaves the command done."""
    words = title(name, {}).partition(" (")[0].split()
    arguments = ["file", *arguments] if words[1:] else arguments
    flags = [
        f"--{key}={','.join(value) if isinstance(value, list) else value}" for key, value in options.items()
    ]
    Path("before").unlink(missing_ok=True)
    if Path("file").exists():
        shutil.copy("file", "before")

    def afresh(run, *how):
        Path("file").unlink(missing_ok=True)
        if Path("before").exists():
            shutil.copy("before", "file")
        return run(*how)

    call = json.dumps([words, arguments, options])
    method = min(float(afresh(run_python, METHOD, call)[0]) for _ in range(repeats))
    seconds, peak = min(afresh(run_armwise, [*words, *arguments, *flags]) for _ in range(repeats))
    return f"{method:.2f} / {seconds:.2f} / {peak:.0f}"


def main():
    arguments = parser(__doc__, runs=2).parse_args()
    warnings.simplefilter("ignore", armwise.ArmwiseWarning)
    compileall.compile_dir(armwise.__path__[0], quiet=1)
    floors = {
        "A bare cyclopts app, `--help`": lambda: run_python(BARE_APP)[1],
        "`armwise --help`": lambda: run_armwise(["--help"])[0],
        "`import pandas, scipy.linalg`": lambda: run_python("import pandas, scipy.linalg")[1],
    }
    times = np.min([[run() for run in floors.values()] for _ in range(7)], axis=0)
    print_table(["Start-up", "CPU seconds"], zip(floors, times, strict=True))

    rng, rows = np.random.default_rng(arguments.seed), {}
    for people, items, cases, runs in zip(PEOPLE, ITEMS, CASES, RUNS, strict=True):
        screen = search_steps(items, rng, "screen", factors=list("abc"), budget=192, batch=48)
        others = cases_steps(cases, rng), range_steps(runs, rng)
        for steps in study_steps(people, rng), search_steps(items, rng), screen, *others:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                for name, given, options in steps:
                    cells = rows.setdefault(title(name, options), [])
                    cells.append(measure(name, given, options, arguments.runs))
    print("CPU seconds in Python / CPU seconds as a command / the command's peak MB\n")
    print_table(
        ["Command", "Small", "Usual", "Ten times"], ((f"`{name}`", *cells) for name, cells in rows.items())
    )


if __name__ == "__main__":
    main()
