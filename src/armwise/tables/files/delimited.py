"""Reading CSV and its relatives, whatever the separator."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.tables.files.grid import table_from_rows
from armwise.tables.files.header import HEAD_ROWS, Wanted, find_header
from armwise.tables.table import Table

# Each separator, with the decimal mark that goes with it.
_SEPARATORS = {",": ".", ";": ",", "\t": None, "|": None}
_GUARDED = re.compile(r"^'(?='*[=+\-@])")


def read_delimited(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            head = list(islice(file, 10 * HEAD_ROWS))
            if head and "\0" in head[0]:
                raise UnicodeError
            declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
            if declared:
                head[0] = "\n"
            separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _fit(head, s, wanted))
            table = _parse(chain(head, file), separator, wanted, path.name)
    except UnicodeError:
        if zipfile.is_zipfile(path):
            raise ArmwiseError(
                f"{path.name} is a workbook or a zip archive, not text. End a workbook's name in .xlsx, or "
                "unpack the archive."
            ) from None
        raise ArmwiseError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's plain CSV, --encoding utf-16 for its Unicode text."
        ) from None
    except LookupError:
        raise ArmwiseError(f'--encoding "{encoding}" is not a text encoding. Try cp1252 or utf-16.') from None
    except (EOFError, zlib.error):
        raise ArmwiseError(f"{path.name} is cut off or damaged. Copy it again.") from None
    for column in table.cells.values():
        for row in np.flatnonzero(np.strings.startswith(column, "'")):
            column[row] = _unguard(column[row])
    return table


def _parse(lines: Iterable[str], separator: str, wanted: Wanted, source: str) -> Table:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        # In a file that armwise wrote, the names come first. The cells lose their guards later.
        head = [list(map(_unguard, row)) for row in islice(rows, 1)]
        return table_from_rows(chain(head, rows), wanted, source, _SEPARATORS.get(separator))
    except csv.Error as error:
        raise ArmwiseError(
            f"{source}, line {rows.line_num} or above: a cell's double quotes do not pair up, or it is far "
            f'too long ({error}). A quote inside a quoted cell is written twice: "".'
        ) from None


def _fit(lines: list[str], separator: str, wanted: Wanted) -> tuple[int, bool, int]:
    """How well a separator explains the first lines: names found, no row overflowing, columns."""
    try:
        head = list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEAD_ROWS))
    except csv.Error:
        head = []
    if not head:
        return 0, False, 0
    header, *below = head[find_header(head, wanted) :]
    fits = not any(cell.strip() for row in below for cell in row[len(header) :])
    return wanted.hits(list(map(_unguard, header))), fits or len(header) > 1, len(header)


def _unguard(cell: str) -> str:
    """Take off the apostrophe that keeps a spreadsheet from running a label such as =1+1."""
    return _GUARDED.sub("", cell)
