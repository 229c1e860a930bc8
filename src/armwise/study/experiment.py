"""The `Study` class: each method is one command, and one transaction on the study's file."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self, Unpack, cast

import pandas as pd

import armwise
from armwise.core.errors import ArmwiseError
from armwise.journal import Journal
from armwise.journal.people import LAYOUT
from armwise.report.progress import working
from armwise.results.base import ColumnReading
from armwise.results.simulation import StudySimulation
from armwise.results.study import Assessment, Findings, Plan, Recorded, StudyStatus, Withdrawn
from armwise.study import evidence, status
from armwise.study.analysis import learning, recommending
from armwise.study.ledger import Ledger
from armwise.study.people import assigning, erasing, export, recording, recruiting, retracting
from armwise.study.planning import assessing, planning
from armwise.study.setup import starting
from armwise.study.setup.arms import ArmsSource, Capacity
from armwise.tables import Reading, Source, as_names, as_text

Names = str | Sequence[str] | None


class Study:
    """Value a pilot, `plan` a trial, `assign` people, `record` outcomes and `learn` who should get which arm.

    Make one with `Study.start` or `Study.open`. A refused call raises `ArmwiseError` and changes nothing.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    @classmethod
    def start(
        cls,
        path: str | PathLike[str] | None,
        *,
        id: str | Sequence[str],
        arm: str,
        outcome: str,
        covariates: Names = None,
        pilot: Source | None = None,
        pool: Source | None = None,
        arms: ArmsSource = None,
        model: str | None = None,
        probability: str | None = None,
        randomized: bool = False,
        cluster: str | None = None,
        strata: Names = None,
        eligible: str | None = None,
        minimize: bool = False,
        event: object = None,
        categorical: Names = None,
        seed: int | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Begin a study in a new file, or in memory if `path` is None. Only the named columns are kept.

        `pilot` holds people who have had an arm, and `pool` people like those to come.
        """
        request = starting.Request(
            id=as_names(id),
            arm=as_text(arm),
            outcome=as_text(outcome),
            covariates=as_names(covariates),
            pilot=pilot,
            pool=pool,
            arms=arms,
            model=model,
            probability=as_text(probability) or None,
            randomized=bool(randomized),
            cluster=as_text(cluster) or None,
            strata=as_names(strata),
            eligible=as_text(eligible) or None,
            minimize=bool(minimize),
            event=None if event is None else as_text(event),
            categorical=as_names(categorical),
            seed=seed,
        )
        return cls(starting.start(path, request, **reading))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        return cls(Journal.open(path, LAYOUT))

    def assess(self) -> Assessment:
        """What the data in hand is worth, and what an optimal design would gain from here."""
        with self.journal.reading(), working("Assessing"):
            return assessing.assess(Ledger(self.journal))

    def plan(
        self,
        size: int | None = None,
        *,
        worth: int | None = None,
        regret: float | None = None,
        effect: float | None = None,
        method: planning.Method = "optimal",
        floor: float | None = None,
        capacity: Capacity = None,
        sd: float | None = None,
        power: float = 0.8,
        control: object = None,
        attrition: float = 0.0,
        cluster_size: float | None = None,
        correlation: float | None = None,
        focus: bool = False,
        without_pending: bool = False,
        pool: Source | None = None,
        preview: bool = False,
        **reading: Unpack[Reading],
    ) -> Plan:
        """Fix how many more people to enrol and their chances of each arm. Give exactly one goal.

        A `capacity` covers everyone after the pilot, and holds for later plans until it is changed.
        """
        request = planning.Request(
            goals={"size": size, "worth": worth, "regret": regret, "effect": effect},
            method=method,
            floor=floor,
            capacity=capacity,
            sd=sd,
            power=power,
            control=control,
            attrition=attrition,
            cluster_size=cluster_size,
            correlation=correlation,
            focus=bool(focus),
            without_pending=bool(without_pending),
            pool=pool,
            preview=preview,
        )
        with self.journal.reading() if preview else self.journal.writing(), working("Planning"):
            return planning.plan(Ledger(self.journal), request, **reading)

    def recruit(self, table: Source, size: int, **reading: Unpack[Reading]) -> pd.DataFrame:
        """The `size` candidates to enrol, ready for `assign`, with each one's "selection_probability"."""
        with self.journal.writing():
            return recruiting.recruit(Ledger(self.journal), table, size, **reading)

    def assign(self, table: Source, **reading: Unpack[Reading]) -> pd.DataFrame:
        """Each person's arm and the "probability" of it. Someone assigned before keeps their arm."""
        with self.journal.writing():
            return assigning.assign(Ledger(self.journal), table, **reading)

    def record(
        self,
        table: Source,
        *,
        correct: bool = False,
        external: bool = False,
        probability: str | None = None,
        **reading: Unpack[Reading],
    ) -> Recorded:
        """Join outcomes by id. A repeat changes nothing, a blank is pending, and a change needs `correct`.

        With `external` the table may add people who were randomised elsewhere.
        """
        if probability and not external:
            raise ArmwiseError("--probability is for people who were randomised elsewhere. Add --external.")
        with self.journal.writing():
            if external:
                return recording.record_external(Ledger(self.journal), table, correct, probability, **reading)
            return recording.record(Ledger(self.journal), table, correct, **reading)

    def learn(
        self,
        *,
        method: learning.Method = "shrinkage",
        control: object = None,
        without_pilot: bool = False,
        randomized: bool = False,
    ) -> Findings:
        """Learn and store the rule, and measure it on people who did not teach it."""
        with self.journal.writing(), working("Learning"):
            return learning.learn(
                Ledger(self.journal), method, control, bool(without_pilot), bool(randomized)
            )

    def recommend(
        self,
        table: Source,
        *,
        rule: recommending.RuleName = "full",
        capacity: Capacity = None,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """The learned arm for each person. No arm gets more of them than its capacity; nothing is stored."""
        with self.journal.reading():
            return recommending.recommend(Ledger(self.journal), table, rule, capacity, **reading)

    def withdraw(self, id: object) -> Withdrawn:
        """Erase a person's covariates and outcome from the file. Their allocation stays."""
        with self.journal.writing():
            return erasing.withdraw(Ledger(self.journal), id)

    def retract(self, entry: int) -> StudyStatus:
        """Take back an entry that was a mistake. It stays in the journal, and counts for nothing."""
        with self.journal.writing():
            retracting.retract(Ledger(self.journal), entry)
            return self.status()

    def status(self, *, show_seed: bool = False) -> StudyStatus:
        """Who is in, what is awaited, and the latest entries. Whoever sees the seed can foresee arms."""
        with self.journal.reading():
            return status.status(Ledger(self.journal), show_seed)

    def export(self, *, retracted: bool = False) -> pd.DataFrame:
        """Everyone's arm, outcome, covariates and probabilities; or with `retracted`, those taken back."""
        with self.journal.reading():
            return export.export(Ledger(self.journal), retracted)

    def simulate(self, runs: int = 200, **options: Any) -> StudySimulation:
        """Run the planned study many times on simulated outcomes; see `armwise.simulate`."""
        return cast(StudySimulation, armwise.simulate(self, runs, **options))

    def readings(self) -> list[ColumnReading]:
        """How each column is read."""
        with self.journal.reading():
            return status.readings(Ledger(self.journal))

    def arrays(self) -> evidence.Arrays:
        """A copy of the study as plain arrays."""
        with self.journal.reading():
            return evidence.arrays(Ledger(self.journal))
