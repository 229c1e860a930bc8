"""`armwise demo`: real commands on example tables, printed as they run."""

import shlex
from contextlib import chdir
from itertools import count
from pathlib import Path

from armwise.cli.app import app
from armwise.core.errors import ArmwiseError

_PILOT, _ENROLLED, _SHEETS = 200, 800, 4


def demo(folder: Path | None = None, /) -> None:
    """Run a study and a search from start to finish, with their reports.

    Parameters
    ----------
    folder
        A new or empty folder for the tables and reports. The default is armwise-demo.
    """
    names = (Path("armwise-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    folder = folder or next(name for name in names if not name.exists())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise ArmwiseError(f"{folder} is not empty, and the demo overwrites nothing. Name a new folder.")
    except OSError as error:
        raise ArmwiseError(f"{folder} cannot be used as a folder: {error.strerror}.") from None
    print(f"$ cd {shlex.quote(str(folder))}")
    with chdir(folder):
        _study()
        _search()
    _narrate(
        f"The tables are in {folder.resolve()}. Open findings.html and search.html there, then run the same "
        "commands on your own files."
    )


def _study() -> None:
    import numpy as np
    import pandas as pd

    from armwise.simulation.demo_tables import incentive_trial
    from armwise.tables import write_table

    trial = incentive_trial(np.random.default_rng(1))
    pool = trial.people.iloc[_PILOT:][["id", "age", "distance_km"]]
    write_table(trial.people.iloc[:_PILOT], "pilot.csv")
    write_table(pool, "pool.csv")
    write_table(pool.iloc[:_ENROLLED], "enrolled.csv")
    write_table(pool.iloc[-5:], "newcomers.csv")

    _narrate(f"A STUDY: which incentive works, and for whom? {trial.source}")
    _run(
        "study start study.armwise --pilot pilot.csv --pool pool.csv --id id --arm incentive "
        "--outcome collected --covariates age,distance_km --randomized --seed 1 --report worth.html"
    )
    _run(f"study plan study.armwise --size {_ENROLLED} --report plan.html")
    _run("study assign study.armwise enrolled.csv --out assigned.csv")
    write_table(trial.outcomes(pd.read_csv("assigned.csv"), _PILOT), "outcomes.csv")
    _narrate(
        "In this replay, each outcome is that of a participant who had the same arm and lived as far away."
    )
    _run("study record study.armwise outcomes.csv")
    _run("study learn study.armwise --control none --report findings.html")
    _run("study recommend study.armwise newcomers.csv")


def _search() -> None:
    import numpy as np
    import pandas as pd

    from armwise.simulation.demo_tables import LEVELS, lab_yields
    from armwise.tables import write_table

    rng = np.random.default_rng(1)
    write_table(LEVELS, "levels.csv")
    _narrate(
        f"A SEARCH: which conditions give the best yield? A simulated lab fills in {_SHEETS} plates of 24."
    )
    _run(
        f"search start search.armwise --levels levels.csv --factors {','.join(LEVELS.columns)} "
        f"--outcome yield --budget {24 * _SHEETS} --batch 24 --plate 24 --seed 1"
    )
    for sheet in (f"plate{number}.csv" for number in range(1, _SHEETS + 1)):
        _run(f"search next search.armwise --out {sheet}")
        write_table(lab_yields(pd.read_csv(sheet), rng), sheet)
        _run(f"search record search.armwise {sheet}")
    _run("search status search.armwise --report search.html")


def _run(command: str) -> None:
    print(f"\n$ armwise {command}", flush=True)
    app(command, exit_on_error=False, print_error=False)


def _narrate(text: str) -> None:
    from armwise.report.terminal import wrap

    print("\n" + wrap(f"# {text}").replace("\n", "\n# "), flush=True)
