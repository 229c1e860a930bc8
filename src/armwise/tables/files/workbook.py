"""Reading Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from armwise.core.errors import ArmwiseError, listing, warn
from armwise.tables.columns.labels import as_text, find_name
from armwise.tables.files.grid import Row, table_from_rows
from armwise.tables.files.header import HEAD_ROWS, Wanted
from armwise.tables.table import Table

_ERROR_CELL = re.compile(rb'<c r="([A-Z]+[0-9]+)"[^>]* t="e"')


def read_workbook(path: Path, wanted: Wanted, worksheet: str | None) -> Table:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = _choose(book, wanted, worksheet, path.name)
        table = table_from_rows(_rows(sheet), wanted, path.name)
    except CalamineError as error:
        raise ArmwiseError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, without a password, "
            "as .xlsx or CSV."
        ) from None
    _refuse_merged(sheet, table)
    if zipfile.is_zipfile(path):
        _tell_errors(path)
    # Numeric cells have just been written out with a point.
    return replace(table, custom=".")


def _tell_errors(path: Path) -> None:
    """calamine gives a cell that shows #DIV/0! or #REF! as empty, which must not pass in silence."""
    with zipfile.ZipFile(path) as archive:
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        cells = [cell.decode() for xml in sheets if b't="e"' in xml for cell in _ERROR_CELL.findall(xml)]
    if cells:
        warn(f"{path.name} has cells that show a formula error, and are read as empty: {listing(cells)}.")


def _refuse_merged(sheet: CalamineSheet, table: Table) -> None:
    """Cells merged down a column hold their value in the first row only; the rest would read as blank."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        rows = np.flatnonzero((table.lines > top) & (table.lines <= bottom + 1))
        name = find_name(table.header[left], table.names) if left < len(table.header) else None
        if len(rows) > 1 and name is not None:
            raise table.error(
                rows[0], name, "this cell is merged with those below. Give each row its own value."
            )


def _rows(sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    for row in sheet.to_python(skip_empty_area=False, nrows=most) if sheet.height else ():
        yield [_cell(value) for value in row]


def _cell(value: object) -> str:
    # A spreadsheet keeps 15 digits, so a longer whole number must not pass for an exact id.
    return f"{value:.16e}" if isinstance(value, float) and abs(value) >= 1e15 else as_text(value)


def _choose(book: CalamineWorkbook, wanted: Wanted, worksheet: str | None, source: str) -> CalamineSheet:
    """The worksheet asked for, or the only visible one that has most of the wanted columns."""
    if worksheet is not None:
        name = find_name(worksheet, book.sheet_names)
        if name is None:
            raise ArmwiseError(f'{source} has no worksheet "{worksheet}", only {listing(book.sheet_names)}.')
        return book.get_sheet_by_name(name, load_merged_cells=True)
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in visible or book.sheet_names]
    scores = [
        (max(map(wanted.hits, _rows(sheet, HEAD_ROWS)), default=0), sheet.height > 1) for sheet in sheets
    ]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    hits, filled = max(scores)
    if len(best) > 1 and filled and (hits or not wanted.required):
        names = listing([sheet.name for sheet in best])
        raise ArmwiseError(f"{source} has several worksheets that fit: {names}. Choose one with --worksheet.")
    return best[0]
