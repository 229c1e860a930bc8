"""`armwise search ...`: each command calls the `Search` method of the same name."""

from typing import Any

from cyclopts import App

import armwise
from armwise.cli.commands import command, method_adder
from armwise.cli.output import FindingOutput, PlainOutput, TableOutput, say
from armwise.options import search as options
from armwise.options.running import CommandOptions
from armwise.options.simulation import SearchSimulationOptions

app = App(name="search", help="Find the best item with as few measurements as possible.")


def _start(**given: Any) -> object:
    from armwise.report.text.frame import readings

    search = armwise.Search.start(**given)
    say(readings(search.readings()) + "\n")
    return search.status()


_add = method_adder(app, lambda file: armwise.Search.open(file))
app.command(command(options.StartOptions, _start, FindingOutput, positional=["path"]), name="start")
_add("next", options.NextOptions, TableOutput, writes=True)
_add("record", options.RecordOptions, PlainOutput, "table", writes=True)
_add("run", CommandOptions, FindingOutput)
_add("status", options.StatusOptions, FindingOutput)
_add("amend", options.AmendOptions, FindingOutput, writes=True)
_add("retract", options.RetractOptions, FindingOutput, "entry", writes=True)
_add("predict", options.PredictOptions, TableOutput, "table")
_add("export", options.ExportOptions, TableOutput)
_add("simulate", SearchSimulationOptions, FindingOutput)
