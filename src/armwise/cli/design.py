"""`armwise design`."""

import armwise
from armwise.cli.commands import command
from armwise.cli.output import SheetOutput
from armwise.options.design import DesignOptions

design = command(DesignOptions, lambda **given: armwise.design(**given), SheetOutput, positional=["table"])
