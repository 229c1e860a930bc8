"""From rows of text, as a CSV file or a worksheet holds them, to a table's columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from armwise.errors import ArmwiseError, warn
from armwise.tables import limits
from armwise.tables.header import HEAD_ROWS, Wanted, extra_header_rows, find_header
from armwise.tables.labels import as_text
from armwise.tables.numerals import parse_number
from armwise.tables.table import Table

Row = list[str]
_TEXT = np.dtypes.StringDType()
_BLOCK_CELLS = 20_000
_RULE = re.compile(r"\s*[-=_`]{3,}\s*")
_TOTAL = re.compile(r"(grand )?(totals?|sum)\s*:?", re.IGNORECASE)


def table_from_rows(rows: Iterator[Row], wanted: Wanted, source: str, custom: str | None = None) -> Table:
    """Keep the wanted columns of the rows under the header. Only those are ever held in memory."""
    head = list(islice(rows, HEAD_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise ArmwiseError(f"{source} is empty. It needs a row of column names, and data under it.")
    top = find_header(head, wanted)
    header = [as_text(cell) for cell in head[top]]
    places = wanted.locate(header, source)
    width = max(at + 1 for at, name in enumerate(header) if name) if any(header) else 0
    start = top + 1 + extra_header_rows(header, head[top + 1 :])

    blocks, lines, last = [], [], []
    numbered = enumerate(chain(head[start:], rows), start + 1)
    while block := list(islice(numbered, _BLOCK_CELLS // len(header) + 1)):
        kept = [(line, row) for line, row in block if _is_data(row, head[top], width)]
        for line, row in kept:
            if len(row) != len(header):
                _fit(row, len(header), f"{source}, row {line}")
        if kept:
            last = kept[-1][1]
            cells = np.array([row for _, row in kept], dtype=object)
            blocks.append([cells[:, at].astype(_TEXT) for at in places.values()])
            lines += [line for line, _ in kept]
        limits.check(len(lines), limits.ROWS, f"rows in {source}", "Use a sample of them.")
        limits.check(
            len(lines) * len(places), limits.CELLS, f"cells in {source}", "Use fewer rows or columns."
        )
    columns = {
        name: np.concatenate([np.empty(0, _TEXT), *(block[at] for block in blocks)])
        for at, name in enumerate(places)
    }
    return _without_total(
        Table(source, columns, np.array(lines, np.intp), tuple(header), custom=custom), last
    )


def _is_data(row: Row, header: Row, width: int) -> bool:
    """False for an empty row, a rule, a comment, or the header again where files were joined."""
    if row and row[0][:1].isalnum():
        return row != header
    filled = [cell for cell in row if cell.strip()]
    comment = width > 1 and len(filled) == 1 and row[0].startswith("# ")
    return row != header and not comment and not all(_RULE.fullmatch(cell) for cell in filled)


def _fit(row: Row, width: int, place: str) -> None:
    if any(cell.strip() for cell in row[width:]):
        raise ArmwiseError(
            f"{place}: {len(row)} cells under {width} column names. If a cell holds the separator, "
            "as a decimal comma does, put it in double quotes."
        )
    row[:] = row[:width] + [""] * (width - len(row))


def _without_total(table: Table, last: Sequence[str]) -> Table:
    """Leave out a last row that says "Total" and adds up the rows above; an item may be named Total."""
    if len(table) < 2 or not any(_TOTAL.fullmatch(cell.strip()) for cell in last):
        return table
    for name in table.names:
        for mark in ".,":
            *above, total = (parse_number(text, mark) or 0.0 for text in table.texts(name))
            if total and np.isclose(sum(above), total, rtol=1e-3) and np.count_nonzero(above) > 1:
                warn(f"{table.source}, row {table.lines[-1]} is a row of totals, and is left out.")
                return table.take(slice(-1))
    if not all(cell.strip() for cell in last):
        raise table.error(-1, None, "this looks like a row of totals. Delete it, or fill in its empty cells.")
    return table
