"""CPU time and peak memory of a study's commands on large tables, from the command line and from Python."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.common import cpu_seconds, parser, print_table
from benchmarks.processes import run_armwise

ARMS = list("ABCDE")
COVARIATES = [f"x{number}" for number in range(20)]
NAMES = {"id": "id", "arm": "arm", "outcome": "y", "covariates": COVARIATES, "randomized": True}
OPTIONS = ["--id", "id", "--arm", "arm", "--outcome", "y", "--covariates", ",".join(COVARIATES)]


def people(rng, count, prefix):
    """Eighteen numbers and two yes/no categories."""
    frame = pd.DataFrame(rng.standard_normal((count, 20)).round(3), columns=COVARIATES)
    for name in COVARIATES[-2:]:
        frame[name] = np.where(frame[name] > 0.3, "yes", "no")
    return frame.assign(id=[f"{prefix}{number}" for number in range(count)])


def trial(rng, count):
    frame, arms = people(rng, count, "t"), rng.choice(5, count, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    outcomes = 0.1 * arms + 0.5 * frame.x0 + 0.3 * frame.x1 * (arms == 2) + rng.standard_normal(count)
    return frame.assign(arm=np.array(ARMS)[arms], y=outcomes)


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def both(title, work, arguments):
    return title, cpu_seconds(work, 1)[0], *run_armwise(["study", *arguments])


def planning(rng, folder):
    pilot, pool = trial(rng, 500), people(rng, 100_000, "p")
    tables = ["--pilot", saved(pilot, folder / "pilot.csv"), "--pool", saved(pool, folder / "pool.csv")]
    file, study = folder / "plan.study", armwise.Study.start(None, pilot=pilot, pool=pool, **NAMES)
    yield both(
        "`start` and `assess`, pool of 100,000",
        lambda: armwise.Study.start(None, pilot=pilot, pool=pool, **NAMES).assess(),
        ["start", file, *OPTIONS, *tables],
    )
    yield both("`assess`", study.assess, ["assess", file])
    yield both("`plan --size 1000`", lambda: study.plan(1000), ["plan", file, "--size", 1000])
    yield both("`plan --effect 0.2`", lambda: study.plan(effect=0.2), ["plan", file, "--effect", 0.2])
    yield both("`plan --regret 0.01`", lambda: study.plan(regret=0.01), ["plan", file, "--regret", 0.01])


def million(rng, folder, count):
    crowd, pilot = people(rng, count, "m"), trial(rng, 500)
    table, out = saved(crowd, folder / "crowd.csv"), ["--out", folder / "out.csv", "--overwrite"]
    yield f"`pandas.read_csv`, {count:,} people", cpu_seconds(lambda: pd.read_csv(table), 1)[0], None, None
    yield both(
        f"`start` and `assess`, pool of {count:,}",
        lambda: armwise.Study.start(None, pilot=pilot, pool=crowd, **NAMES).assess(),
        [
            "start",
            folder / "wide.study",
            *OPTIONS,
            "--pilot",
            saved(pilot, folder / "few.csv"),
            "--pool",
            table,
        ],
    )
    study, file = armwise.Study.start(folder / "api.study", pilot=pilot, **NAMES), folder / "cli.study"
    study.plan(count)
    study.learn()
    file.write_bytes(study.journal.path.read_bytes())
    yield both(
        f"`recommend`, {count:,} people", lambda: study.recommend(crowd), ["recommend", file, table, *out]
    )
    yield both(f"`assign`, {count:,} people", lambda: study.assign(crowd), ["assign", file, table, *out])
    outcomes = crowd[["id"]].assign(y=rng.standard_normal(count).round(3))
    yield both(
        f"`record`, {count:,} outcomes",
        lambda: study.record(outcomes),
        ["record", file, saved(outcomes, folder / "outcomes.csv")],
    )
    yield both("`status`, after those", study.status, ["status", file])
    one = people(rng, 1, "late")
    yield both(
        "`assign` one more", lambda: study.assign(one), ["assign", file, saved(one, folder / "one.csv")]
    )


def singles(rng, folder, count):
    """Wall time as well, since a commit waits for the disk."""
    study = armwise.Study.start(folder / "one.study", pilot=trial(rng, 500), strata="x19", **NAMES)
    study.plan(count, capacity={"A": count // 10})
    queue, times = people(rng, count, "s"), []
    for row in range(count):
        person = queue.iloc[row : row + 1]
        start = time.process_time(), time.perf_counter()
        study.assign(person)
        times.append((time.process_time() - start[0], time.perf_counter() - start[1]))
    for title, part in (("the first 200", times[:200]), (f"the last 200 of {count:,}", times[-200:])):
        yield title, *(1000 * np.median(part, axis=0)), 1000 * min(wall for _, wall in part)


def main():
    options = parser(__doc__, runs=3000)
    options.add_argument("--people", type=int, default=1_000_000, help="rows of the largest table")
    options.add_argument("--only", choices=["planning", "million", "singles"])
    arguments = options.parse_args()
    rng, header = np.random.default_rng(arguments.seed), ["", "Python, s", "Command, s", "Command, peak MB"]
    warnings.simplefilter("ignore", armwise.ArmwiseWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.only in (None, "planning"):
            print_table(header, planning(rng, folder))
        if arguments.only in (None, "million"):
            print_table(header, million(rng, folder, arguments.people))
        if arguments.only in (None, "singles"):
            header = ["Assigning one person", "Median CPU, ms", "Median wall, ms", "Least wall, ms"]
            print_table(header, singles(rng, folder, arguments.runs))


if __name__ == "__main__":
    main()
