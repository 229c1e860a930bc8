"""Where a command's result goes: the terminal, JSON, a table file or a page."""

import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from armwise.journal import Journal

_Json = Annotated[bool, Parameter(help="Print the result's fields as JSON.", show_default=False)]
_Out = Annotated[Path | None, Parameter(help="Write the table to this .csv or .xlsx file.")]
_Report = Annotated[Path | None, Parameter(help="Write the finding as a page to this .html file.")]
_Overwrite = Annotated[bool, Parameter(help="Replace a file that has other contents.", show_default=False)]
_flat = Parameter(name="*", group="Output")


def say(text: str) -> None:
    """Print a message on standard error."""
    from armwise.report.terminal import harmless

    print(harmless(text), file=sys.stderr)


@_flat
@dataclass(frozen=True)
class PlainOutput:
    json: _Json = False

    def deliver(
        self, call: Callable[[], Any], journal: "Journal | None" = None, inputs: Collection[Any] = ()
    ) -> None:
        """Run the command, and show its result only once that is stored.

        Files are written beside their places inside the journal's transaction and moved in after it, so a
        file that cannot be written leaves the experiment as it was.
        """
        import pandas as pd

        from armwise.tables import check_destination, staged, table_bytes

        out, report = getattr(self, "out", None), getattr(self, "report", None)
        overwrite = getattr(self, "overwrite", False)
        if out is not None:
            check_destination(out, (".csv", ".tsv", ".xlsx"), inputs)
        if report is not None:
            from armwise.report.pages import check_page, staged_page

            check_page(report, overwrite, inputs)
        with ExitStack() as files, journal.writing() if journal else nullcontext():
            result = call()
            table = result if isinstance(result, pd.DataFrame) else getattr(result, "sheet", None)
            if out is not None and table is not None:
                files.enter_context(staged(out, table_bytes(table, out.suffix), overwrite))
            if report is not None:
                files.enter_context(staged_page(result, report))

        if self.json:
            from armwise.report.fields import json_text

            print(json_text(result))
        elif table is None:
            print(result)
        else:
            if table is not result:
                say(str(result))
            if out is None:
                from armwise.tables import csv_text

                sys.stdout.write(csv_text(table))
        for path in (out, report):
            if path is not None:
                say(f"Wrote {path}.")


@_flat
@dataclass(frozen=True)
class TableOutput(PlainOutput):
    out: _Out = None
    overwrite: _Overwrite = False


@_flat
@dataclass(frozen=True)
class FindingOutput(PlainOutput):
    report: _Report = None
    overwrite: _Overwrite = False


@_flat
@dataclass(frozen=True)
class SheetOutput(TableOutput):
    report: _Report = None


PLAIN, TABLE, FINDING, SHEET = PlainOutput(), TableOutput(), FindingOutput(), SheetOutput()
