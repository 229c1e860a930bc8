"""Studies whose people have their arms. Enrolling is slow, so simulated trials share a few of them."""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from armwise import Study
from armwise.results.study import Plan

ENROLMENTS = 50


@dataclass(frozen=True)
class Enrolment:
    """A study's file, its plan, and its people. Their "arm" is its place in the plan."""

    file: bytes
    plan: Plan
    people: pd.DataFrame

    @classmethod
    def of(cls, start, plan, people, *, seed, singly=False):
        """`people(size)` draws those who come, all at once or `singly`."""
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            path = Path(folder, "trial")
            study = Study.start(path, seed=seed, **start)
            made = study.plan(**plan)
            table = people(made.size)
            for wave in [table[at : at + 1] for at in range(len(table))] if singly else [table]:
                study.assign(wave)
            return cls(path.read_bytes(), made, table.assign(arm=study.arrays().held.arms[-len(table) :]))

    @contextmanager
    def study(self):
        """A copy to record outcomes in."""
        with TemporaryDirectory() as folder:
            (path := Path(folder, "trial")).write_bytes(self.file)
            yield Study.open(path)
