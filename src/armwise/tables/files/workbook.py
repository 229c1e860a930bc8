"""Reading Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from armwise.core.errors import ArmwiseError, listing, warn
from armwise.tables.columns.labels import as_text, find_name
from armwise.tables.files.grid import Row, table_from_rows
from armwise.tables.files.header import HEAD_ROWS, Wanted
from armwise.tables.files.workbook_xml import COVERED, PERCENT, UNCALCULATED, marked
from armwise.tables.table import Cells, Table, as_cells

_MERGED = "this cell is merged with others. Give each row its own value."
_UNCALCULATED = "has never been calculated. Open the workbook in a spreadsheet program and save it first."


def read_workbook(path: Path, wanted: Wanted, worksheet: str | None) -> Table:
    with _sheets(path, worksheet) as sheets:
        sheet = _choose(sheets, wanted, path.name)
        table = table_from_rows(iter(_rows(sheet)), wanted, path.name, None)
        if path.suffix.lower() != ".ods":
            _refuse_merged(sheet, table)
    return replace(table, cells={name: _settled(table, name) for name in table.names}, custom=".")


def workbook_grids(path: Path, worksheet: str | None) -> dict[str, list[Row]]:
    def text(value: Any) -> str:
        if value == UNCALCULATED:
            raise ArmwiseError(f"{path.name} has a formula that {_UNCALCULATED}")
        return "" if isinstance(value, CellError) else _as_shown(as_text(value))

    with _sheets(path, worksheet) as sheets:
        return {sheet.name: [list(map(text, row)) for row in _rows(sheet)] for sheet in sheets}


@contextmanager
def _sheets(path: Path, worksheet: str | None) -> Iterator[list[CalamineSheet]]:
    """The worksheet asked for, or else those that are visible."""
    contents = path.read_bytes()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(marked(contents, path.name)))
        names = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        if worksheet is not None:
            name = find_name(as_text(worksheet), book.sheet_names)
            if name is None:
                others = listing(book.sheet_names)
                raise ArmwiseError(f'{path.name} has no worksheet "{worksheet}", only {others}.')
            names = [name]
        merges = path.suffix.lower() != ".ods"
        yield [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names or book.sheet_names]
    except (CalamineError, OSError, zipfile.BadZipFile, zlib.error, ParseError, UnicodeError) as error:
        raise ArmwiseError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, without a password, "
            "as .xlsx or CSV."
        ) from None


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True) if sheet.height else []


def _choose(sheets: list[CalamineSheet], wanted: Wanted, source: str) -> CalamineSheet:
    """The only worksheet that has most of the wanted columns."""
    scores = [
        (max(map(wanted.hits, _rows(sheet, HEAD_ROWS)), default=0), sheet.height > 1) for sheet in sheets
    ]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    hits, filled = max(scores)
    if len(best) > 1 and filled and (hits or not wanted.required):
        names = listing([sheet.name for sheet in best])
        raise ArmwiseError(f"{source} has several worksheets that fit: {names}. Choose one with --worksheet.")
    return best[0]


def _refuse_merged(sheet: CalamineSheet, table: Table) -> None:
    """Cells merged down a column hold their value in the first row only; the rest would read as blank."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        rows = np.flatnonzero((table.lines > top) & (table.lines <= bottom + 1))
        name = find_name(table.header[left], table.names) if left < len(table.header) else None
        if len(rows) > 1 and name is not None:
            raise table.error(rows[0], name, _MERGED)


def _settled(table: Table, name: str) -> Cells:
    """A column's values, once its errors, percentages and marks have been dealt with."""
    values = table.cells[name].tolist()
    kinds = set(map(type, values))
    if CellError in kinds:
        rows = [at for at, value in enumerate(values) if isinstance(value, CellError)]
        problem = f"the formula error {values[rows[0]].value} is read as empty ({len(rows):,} in the column)."
        warn(str(table.error(rows[0], name, problem)))
        values = ["" if isinstance(value, CellError) else value for value in values]
    texts = {value for value in values if isinstance(value, str)} if str in kinds else set()
    for mark, problem in ((UNCALCULATED, f"this formula {_UNCALCULATED}"), (COVERED, _MERGED)):
        if mark in texts:
            raise table.error(values.index(mark), name, problem)
    if percentages := {text: float(text[1:]) for text in texts if text.startswith(PERCENT)}:
        if any(type(value) in (int, float) and abs(value) > 1 for value in values):
            # Among 45 and 52, 47% is not 0.47. As text it is refused wherever a number is needed.
            values = [_as_shown(value) if value in percentages else value for value in values]
        else:
            warn(f'{table.source}, column "{name}": percentages are read as fractions, so 50% is 0.5.')
            values = [percentages.get(value, value) for value in values]
    cells = as_cells(values)
    if float in kinds and (cells.dtype == object or (np.abs(cells) >= 1e15).any()):
        # A spreadsheet keeps 15 digits, so a longer whole number must not pass for an exact id.
        return as_cells([f"{v:.16e}" if type(v) is float and abs(v) >= 1e15 else v for v in values])
    return cells


def _as_shown(text: str) -> str:
    return f"{100 * float(text[1:]):.12g}%" if text.startswith(PERCENT) else text
