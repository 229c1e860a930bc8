"""`armwise design` and `armwise fit`."""

import armwise
from armwise.cli.commands import command
from armwise.cli.output import FindingOutput, SheetOutput
from armwise.options.design import DesignOptions, FitOptions

design = command(DesignOptions, lambda **given: armwise.design(**given), SheetOutput, positional=["table"])
fit = command(FitOptions, lambda **given: armwise.fit(**given), FindingOutput, positional=["table"])
