"""`armwise study ...`: each command calls the `Study` method of the same name."""

from typing import Any

from cyclopts import App

import armwise
from armwise.cli.commands import command, method_adder
from armwise.cli.output import FindingOutput, PlainOutput, TableOutput, say
from armwise.options import analysis, study

app = App(name="study", help="Plan a trial, assign people, compare the arms and learn who should get which.")


def _start(**given: Any) -> object:
    from armwise.report.text.frame import readings

    begun = armwise.Study.start(**given)
    say(readings(begun.readings()) + "\n")
    return begun.status() if given.get("trial") else begun.assess()


_add = method_adder(app, lambda file: armwise.Study.open(file))
app.command(command(study.StartOptions, _start, FindingOutput, positional=["path"]), name="start")
_add("assess", study.AssessOptions, FindingOutput)
_add("plan", study.PlanOptions, FindingOutput, writes=True)
_add("recruit", study.RecruitOptions, TableOutput, "table", writes=True)
_add("assign", study.AssignOptions, TableOutput, "table", writes=True)
_add("schedule", study.ScheduleOptions, TableOutput, writes=True)
_add("record", study.RecordOptions, PlainOutput, "table")
_add("withdraw", study.WithdrawOptions, PlainOutput, "id")
_add("retract", study.RetractOptions, PlainOutput, "entry")
_add("status", study.StatusOptions, FindingOutput)
_add("export", study.ExportOptions, TableOutput)
app.command(
    "armwise.cli.simulate:simulate_study", name="simulate", help="Try the study on simulated outcomes."
)
_add("compare", analysis.CompareOptions, FindingOutput, writes=True)
_add("learn", analysis.LearnOptions, FindingOutput, writes=True)
_add("recommend", analysis.RecommendOptions, TableOutput, "table")
_add("rule", analysis.RuleOptions, PlainOutput)
