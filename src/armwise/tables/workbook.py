"""Reading Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from armwise.errors import ArmwiseError, listing
from armwise.tables.grid import Row, table_from_rows
from armwise.tables.header import HEAD_ROWS, Wanted
from armwise.tables.labels import as_text, find_name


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
    # Numeric cells have just been written out with a point.
    return replace(table, custom=".")


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for row in sheet.iter_rows() if sheet.height else ():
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
        return book.get_sheet_by_name(name)
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name) for name in visible or book.sheet_names]
    scores = [
        (max(map(wanted.hits, islice(_rows(sheet), HEAD_ROWS)), default=0), sheet.height > 1)
        for sheet in sheets
    ]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    hits, filled = max(scores)
    if len(best) > 1 and filled and (hits or not wanted.required):
        names = listing([sheet.name for sheet in best])
        raise ArmwiseError(f"{source} has several worksheets that fit: {names}. Choose one with --worksheet.")
    return best[0]
