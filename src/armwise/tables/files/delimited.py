"""Reading CSV and its relatives, whatever the separator."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.tables.files.grid import Row, table_from_rows
from armwise.tables.files.header import HEAD_ROWS, Wanted, find_header
from armwise.tables.table import Table

# Each separator, with the decimal mark that goes with it.
_SEPARATORS = {",": ".", ";": ",", "\t": None, "|": None}
_GUARDED = re.compile(r"^'(?='*[=+\-@])")
_BLOCK_CHARACTERS = 1 << 18
_LONGEST_CELL = 2**31 - 1


def read_delimited(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    with _rows(path, encoding, lambda head, separator: _fit(head, separator, wanted)) as (rows, separator):
        # In a file that armwise wrote, the names come first. The cells lose their guards below.
        head = [list(map(_unguard, row)) for row in islice(rows, 1)]
        table = table_from_rows(chain(head, rows), wanted, path.name, separator)
    for column in table.cells.values():
        for row in np.flatnonzero(np.strings.startswith(column, "'")):
            column[row] = _unguard(column[row])
    return replace(table, custom=_SEPARATORS.get(separator))


def delimited_grid(path: Path, encoding: str | None) -> list[Row]:
    """Every row as it stands. The separator is the one that most lines have, and decimal commas come last."""

    def fit(head: list[str], separator: str) -> tuple[int, ...]:
        return sum(line.count(separator) > 1 for line in head), separator != ","

    with _rows(path, encoding, fit) as (rows, _):
        return list(rows)


@contextmanager
def _rows(
    path: Path, encoding: str | None, fit: Callable[[list[str], str], tuple[int, ...]]
) -> Iterator[tuple[Iterator[Row], str]]:
    """The file's rows, and the separator that has the best `fit` to its first lines."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    longest = csv.field_size_limit(_LONGEST_CELL)
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            head = list(islice(file, 10 * HEAD_ROWS))
            if head and "\0" in head[0]:
                raise UnicodeError
            declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
            if declared:
                head[0] = "\n"
            separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: fit(head, mark))
            lines = chain.from_iterable(_blocks(head, file, separator, path.name))
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            yield rows, separator
    except csv.Error as error:
        raise ArmwiseError(_unpaired(path.name, f"{rows.line_num} or above")) from error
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
    except (EOFError, zlib.error):
        raise ArmwiseError(f"{path.name} is cut off or damaged. Copy it again.") from None
    finally:
        csv.field_size_limit(longest)


def _blocks(lines: list[str], file: IO[str], separator: str, source: str) -> Iterator[list[str]]:
    """The file's lines, of which none holds a zero byte, or a quote that would swallow the rows below."""
    number, inside = 1, False
    full = max(map(len, islice(csv.reader(lines, delimiter=separator), HEAD_ROWS)), default=1) - 1
    while lines:
        following = file.readlines(_BLOCK_CHARACTERS)
        text = "".join(lines)
        if "\0" in text:
            number += next(at for at, line in enumerate(lines) if "\0" in line)
            raise ArmwiseError(f"{source}, line {number} holds zero bytes, so it is damaged. Save it again.")
        odd = [at for at, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
        if separator == "\t" and '\t"\t"' in text:
            odd = sorted({*odd, *(at for at, line in enumerate(lines) if '\t"\t"' in line)})
        for at in odd:
            line = lines[at]
            below = next(filter(str.strip, chain(lines[at + 1 : at + HEAD_ROWS], following)), "")
            if inside or f'{separator}"' not in separator + line:
                inside = False
            elif not _is_stray(line, below, separator, full):
                inside = True
            elif separator == "\t":
                # Programs that write tabs seldom quote, so there a quote is just a character.
                cells = line.rstrip("\r\n").replace('"', '""').split("\t")
                lines[at] = "\t".join(f'"{cell}"' for cell in cells) + "\n"
            else:
                raise ArmwiseError(_unpaired(source, str(number + at)))
        yield lines
        number, lines = number + len(lines), following


def _is_stray(line: str, below: str, separator: str, full: int) -> bool:
    """Whether the quote that this line leaves open is followed by a row, not by more of its cell.

    A row has `full` separators.
    """
    if separator == "\t":
        return not below or line.count("\t") + below.count("\t") > full
    # In prose a space follows the comma.
    separators = below.count(separator) - below.count(separator + " ")
    lone = separator + '"' + separator in separator + line.rstrip() + separator
    return line.count(separator) >= full and separators >= (max(full - 1, 1) if lone else max(full, 2))


def _unpaired(source: str, line: str) -> str:
    return (
        f"{source}, line {line}: a cell's double quotes do not pair up. Delete the stray one, or save the "
        'table as .xlsx. A quote inside a quoted cell is written twice: "".'
    )


def _fit(lines: list[str], separator: str, wanted: Wanted) -> tuple[int, bool, int, int]:
    """How well a separator explains the first lines: names found, no row overflowing, rows split, columns."""
    head = list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEAD_ROWS))
    if not head:
        return 0, False, 0, 0
    header, *below = head[find_header(head, wanted) :]
    fits = not any(cell.strip() for row in below for cell in row[len(header) :])
    split = sum(len(row) > 1 for row in (header, *below))
    return wanted.hits(list(map(_unguard, header))), fits or len(header) > 1, split, len(header)


def _unguard(cell: str) -> str:
    """Take off the apostrophe that keeps a spreadsheet from running a label such as =1+1."""
    return _GUARDED.sub("", cell)
