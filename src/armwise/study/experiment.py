"""The `Study` class: each method is one command, and one transaction on the study's file."""

from os import PathLike
from typing import Self

import pandas as pd

import armwise
from armwise.journal import Journal
from armwise.options import analysis, method_of, study
from armwise.options.simulation import StudySimulationOptions
from armwise.report.progress import working
from armwise.results.analysis import Comparison, Findings
from armwise.results.base import ColumnReading
from armwise.results.simulation import StudySimulation
from armwise.results.study import Assessment, Plan, Recorded, StudyStatus, Withdrawn
from armwise.study import evidence, status
from armwise.study.analysis import comparing, learning, recommending, rules
from armwise.study.ledger import LAYOUT, Ledger
from armwise.study.people import assigning, erasing, export, recording, recruiting, retracting, scheduling
from armwise.study.planning import assessing, planning
from armwise.study.setup import starting


class Study:
    """`plan` a trial, `assign` people, `record` outcomes, `compare` the arms and `learn` who gets which.

    Make one with `Study.start` or `Study.open`. A refused call raises `ArmwiseError` and changes nothing.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    @classmethod
    @method_of(study.StartOptions)
    def start(cls, options: study.StartOptions) -> "Study":
        """Begin a study in a new file, or in memory if `path` is None. Only the named columns are kept."""
        return cls(starting.start(options))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        return cls(Journal.open(path, LAYOUT))

    def assess(self) -> Assessment:
        """What the data in hand is worth, and what an optimal design would gain from here."""
        with self.journal.reading(), working("Assessing"):
            return assessing.assess(Ledger(self.journal))

    @method_of(study.PlanOptions)
    def plan(self, options: study.PlanOptions) -> Plan:
        with self.journal.reading() if options.preview else self.journal.writing(), working("Planning"):
            return planning.plan(Ledger(self.journal), options)

    @method_of(study.RecruitOptions)
    def recruit(self, options: study.RecruitOptions) -> pd.DataFrame:
        """The `size` candidates to enrol, ready for `assign`, with each one's "selection_probability"."""
        with self.journal.writing():
            return recruiting.recruit(Ledger(self.journal), options)

    @method_of(study.AssignOptions)
    def assign(self, options: study.AssignOptions) -> pd.DataFrame:
        """Each person's arm and the "probability" of it. Someone assigned before keeps their arm."""
        with self.journal.writing():
            return assigning.assign(Ledger(self.journal), options)

    @method_of(study.ScheduleOptions)
    def schedule(self, options: study.ScheduleOptions) -> pd.DataFrame:
        with self.journal.reading() if options.preview else self.journal.writing():
            return scheduling.schedule(Ledger(self.journal), options)

    @method_of(study.RecordOptions)
    def record(self, options: study.RecordOptions) -> Recorded:
        with self.journal.writing():
            return recording.record(Ledger(self.journal), options)

    @method_of(study.WithdrawOptions)
    def withdraw(self, options: study.WithdrawOptions) -> Withdrawn:
        with self.journal.writing():
            return erasing.withdraw(Ledger(self.journal), options.id)

    @method_of(study.RetractOptions)
    def retract(self, options: study.RetractOptions) -> StudyStatus:
        with self.journal.writing():
            retracting.retract(Ledger(self.journal), options.entry)
            return self.status()

    @method_of(study.StatusOptions)
    def status(self, options: study.StatusOptions) -> StudyStatus:
        with self.journal.reading():
            return status.status(Ledger(self.journal), options.show_seed)

    @method_of(study.ExportOptions)
    def export(self, options: study.ExportOptions) -> pd.DataFrame:
        with self.journal.reading():
            return export.export(Ledger(self.journal), options.retracted)

    @method_of(StudySimulationOptions)
    def simulate(self, options: StudySimulationOptions) -> StudySimulation:
        return armwise.simulate(self, **vars(options))

    def readings(self) -> list[ColumnReading]:
        """How each column is read."""
        with self.journal.reading():
            return status.readings(Ledger(self.journal))

    def arrays(self) -> evidence.Arrays:
        """A copy of the study as plain arrays."""
        with self.journal.reading():
            return evidence.arrays(Ledger(self.journal))

    @method_of(analysis.CompareOptions)
    def compare(self, options: analysis.CompareOptions) -> Comparison:
        with self.journal.reading() if options.blind else self.journal.writing(), working("Comparing"):
            return comparing.compare(Ledger(self.journal), options)

    @method_of(analysis.LearnOptions)
    def learn(self, options: analysis.LearnOptions) -> Findings:
        with self.journal.writing(), working("Learning"):
            return learning.learn(Ledger(self.journal), options)

    @method_of(analysis.RecommendOptions)
    def recommend(self, options: analysis.RecommendOptions) -> pd.DataFrame:
        with self.journal.reading():
            return recommending.recommend(Ledger(self.journal), options)

    @method_of(analysis.RuleOptions)
    def rule(self, options: analysis.RuleOptions) -> str:
        with self.journal.reading():
            return rules.rule(Ledger(self.journal), options)
