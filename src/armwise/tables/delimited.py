"""Reading CSV and its relatives, whatever the separator."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from armwise.errors import ArmwiseError
from armwise.tables.grid import Row, table_from_rows
from armwise.tables.header import HEAD_ROWS, Wanted, find_header
from armwise.tables.table import Table

# Each separator, with the decimal mark that goes with it.
_SEPARATORS = {",": ".", ";": ",", "\t": None, "|": None}
_GUARDED = re.compile(r"^'(?='*[=+\-@])")
_LONGEST_LINE = 1 << 22


def read_delimited(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            head = list(islice(lines, 10 * HEAD_ROWS))
            if head and "\0" in head[0]:
                raise UnicodeError
            declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
            if declared:
                head[0] = "\n"
            separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _fit(head, s, wanted))
            rows = _rows(chain(head, lines), separator, path.name)
            rows = (list(map(_unguard, row)) if "'" in "".join(row) else row for row in rows)
            return table_from_rows(rows, wanted, path.name, _SEPARATORS.get(separator))
    except UnicodeError:
        raise ArmwiseError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's plain CSV, --encoding utf-16 for its Unicode text."
        ) from None
    except LookupError:
        raise ArmwiseError(f'--encoding "{encoding}" is not a text encoding. Try cp1252 or utf-16.') from None
    except (EOFError, zlib.error):
        raise ArmwiseError(f"{path.name} is cut off or damaged. Copy it again.") from None


def _rows(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    count = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            count += 1
            yield row
    except csv.Error as error:
        raise ArmwiseError(
            f"{source}, row {count + 1}: a cell's double quotes do not pair up, or it is far too long "
            f'({error}). A quote inside a quoted cell is written twice: "".'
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
