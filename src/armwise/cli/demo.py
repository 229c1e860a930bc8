"""`armwise demo`: real commands on example tables, printed as they run."""

import io
import shlex
from contextlib import chdir, redirect_stderr, redirect_stdout
from itertools import count
from pathlib import Path

from armwise.cli.app import app
from armwise.core.errors import ArmwiseError

_PILOT, _PLATES = 100, 4


def demo(folder: Path | None = None, /) -> None:
    """Run a trial, a prompt search and a lab campaign on simulated data, with their reports.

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
    print(f"$ cd {shlex.quote(str(folder))}\n")
    with chdir(folder):
        _trial()
        _prompts()
        _lab()
    _narrate(
        f"The tables and the three reports are in {folder.resolve()}. Each command prints more than is shown "
        "here: try them there, then on your own files."
    )


def _trial() -> None:
    import numpy as np
    import pandas as pd

    import armwise
    from armwise.simulation.demo import patients, treated
    from armwise.tables import write_table

    rng = np.random.default_rng(1)
    pilot = patients(_PILOT, 1, rng).assign(care=rng.permutation(["usual", "therapy"] * (_PILOT // 2)))
    write_table(treated(pilot, rng), "pilot.csv")
    _narrate("1. A TRIAL. Does therapy lower a depression score? The patients are simulated.")
    _run(
        "study start trial.armwise --pilot pilot.csv --id patient --arm care --outcome score --minimize "
        "--covariates baseline --seed 1"
    )
    _run("study plan trial.armwise --effect 3 --power 0.9", paragraphs=1)
    study = armwise.Study.open("trial.armwise")
    size, usual = study.status().planned or 0, study.plan(effect=3, power=0.9, explained=0, preview=True).size
    _narrate(
        f"SAVED: {size} people in place of {usual}, since the pilot shows how much the baseline explains."
    )
    write_table(people := patients(size, _PILOT + 1, rng), "enrolled.csv")
    _run("study assign trial.armwise enrolled.csv --out arms.csv")
    write_table(treated(people.merge(pd.read_csv("arms.csv")), rng)[["patient", "score"]], "scores.csv")
    _run("study record trial.armwise scores.csv")
    _run("study compare trial.armwise --report trial.html", paragraphs=1)


def _prompts() -> None:
    import numpy as np
    import pandas as pd

    import armwise
    from armwise.simulation.demo import answers
    from armwise.tables import write_table

    right = answers(np.random.default_rng(1))
    write_table(pd.DataFrame({"prompt": right.index}), "prompts.csv")
    write_table(pd.DataFrame({"question": right.columns}), "questions.csv")
    _narrate(f"2. THE BEST PROMPT of {len(right)}, on {right.shape[1]:,} questions. The judge is simulated.")
    _run(
        "search start prompts.armwise --items prompts.csv --id prompt --cases questions.csv "
        "--outcome score --seed 1"
    )
    print('>>> armwise.Search.open("prompts.armwise").run(judge)')
    status = armwise.Search.open("prompts.armwise").run(lambda run: right.at[run["prompt"], run["question"]])
    _run("search status prompts.armwise --report prompts.html", paragraphs=1)
    _narrate(
        f"SAVED: {status.measurements:,} runs in place of {right.size:,}. Running them all gives "
        f'"{right.mean(axis=1).idxmax()}".'
    )


def _lab() -> None:
    import numpy as np
    import pandas as pd

    import armwise
    from armwise.simulation.demo import LEVELS, true_yields
    from armwise.tables import write_table

    rng = np.random.default_rng(1)
    write_table(LEVELS, "levels.csv")
    _narrate(
        f"3. A LAB CAMPAIGN. Which conditions give the best yield? A simulated lab fills {_PLATES} plates."
    )
    _run(
        f"search start lab.armwise --levels levels.csv --factors {','.join(LEVELS.columns)} "
        f"--outcome yield --budget {24 * _PLATES} --plate 24 --seed 1"
    )
    for plate in (f"plate{number}.csv" for number in range(1, _PLATES + 1)):
        _run(f"search next lab.armwise --out {plate}")
        sheet = pd.read_csv(plate)
        sheet["yield"] = (true_yields(sheet) + rng.normal(0, 3, len(sheet))).clip(0, 100).round(1)
        write_table(sheet, plate)
        _run(f"search record lab.armwise {plate}")
    _run("search status lab.armwise --report lab.html", paragraphs=2)
    status = armwise.Search.open("lab.armwise").status()
    _narrate(
        f"SAVED: {status.measurements} runs in place of {status.items}. The pick's true yield is "
        f"{true_yields(pd.DataFrame([status.best_settings]))[0]:.0f}, and the best possible is 94."
    )


def _run(command: str, paragraphs: int = 0) -> None:
    """Run a command, and show the first paragraphs of its answer."""
    print(f"$ armwise {command}", flush=True)
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        app(command, exit_on_error=False, print_error=False)
    for paragraph in printed.getvalue().split("\n\n")[:paragraphs]:
        print(paragraph, end="\n\n")


def _narrate(text: str) -> None:
    from armwise.report.terminal import wrap

    print(wrap(f"# {text}").replace("\n", "\n# "), end="\n\n", flush=True)
