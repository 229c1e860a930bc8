"""From rows of cells, as a CSV file or a worksheet holds them, to a table's columns."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.tables.columns.labels import as_labels, as_text
from armwise.tables.columns.numerals import TEXT
from armwise.tables.files.footer import without_footer
from armwise.tables.files.header import HEAD_ROWS, Wanted, extra_header_rows, find_header, is_units
from armwise.tables.table import Cells, Table

Row = list[str]
# More rows than this at once would wake the garbage collector.
_BLOCK_ROWS, _BLOCK_CELLS = 500, 100_000
_RULE = re.compile(r"\s*[-=_`]{3,}\s*")
_SIGNS = re.compile(r"\s*[-+]*\+[-+]*\s*")
_ODD_START = re.compile(r"\n(?:\s|# |[-=_`]{3})")


def table_from_rows(rows: Iterator[list[Any]], wanted: Wanted, source: str, separator: str | None) -> Table:
    """Keep the wanted columns of the rows under the header. Only those are ever held in memory.

    With a `separator` the cells are text. Without, they are a worksheet's values, and stay as they are.
    """

    def as_texts(block: list[list[Any]]) -> list[Row]:
        return block if separator else [list(map(as_text, row)) for row in block]

    first = list(islice(rows, HEAD_ROWS))
    head = as_texts(first)
    if not any(cell.strip() for row in head for cell in row):
        raise ArmwiseError(f"{source} is empty. It needs a row of column names, and data under it.")
    top = find_header(head, wanted)
    header = [as_text(cell) for cell in head[top]]
    places = wanted.locate(header, source)
    start = top + 1 + extra_header_rows(header, head[top + 1 :])
    if head[start:] and is_units(head[start], head[start + 1 :]):
        raise ArmwiseError(
            f"{source}, row {start + 1} looks like a row of units. Delete it, or if it is data, move it down."
        )
    shape = _Shape(source, head[top], head[start:], separator)

    kind = TEXT if separator else np.dtype(object)
    blocks: dict[str, list[Cells]] = {name: [np.empty(0, kind)] for name in places}
    numbers, count, line = [np.empty(0, np.intp)], 0, start + 1
    tail: list[list[Any]] = []
    rows = chain(first[start:], rows)
    while block := list(islice(rows, min(_BLOCK_ROWS, _BLOCK_CELLS // len(header) + 1))):
        lines = np.arange(line, line := line + len(block))
        if not shape.is_regular(block):
            kept = [at for at, row in enumerate(as_texts(block)) if shape.is_data(row, lines[at])]
            block, lines = [shape.fit(block[at]) for at in kept], lines[kept]
        tail, count = [*tail, *block[-HEAD_ROWS:]][-HEAD_ROWS:], count + len(block)
        limits.check_table(count, len(places), source)
        if sample := wanted.sample:
            ids = [as_labels([row[places[name]] for row in block]) for name in sample.ids if name in places]
            chosen = sample.offer(len(block), ids)
            block, lines = [block[at] for at in chosen], lines[chosen]
        cells = list(chain.from_iterable(block))
        for name, at in places.items():
            blocks[name].append(np.array(cells[at :: len(header)], kind))
        numbers.append(lines)
    columns = {name: np.concatenate(blocks.pop(name)) for name in places}
    table = Table(source, columns, np.concatenate(numbers), tuple(header))
    if wanted.sample and count > wanted.sample.most:
        return table.take(wanted.sample.chosen())
    return without_footer(table, places, as_texts(tail))


class _Shape:
    """What a row of data looks like, going by the header and the first rows under it."""

    def __init__(self, source: str, header: Row, below: list[Row], separator: str | None) -> None:
        self.source, self.header, self.separator = source, header, separator
        self.named = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
        # A stray comma pushes a row's last cell into a column without a name.
        self.width = self.named if separator == "," else len(header)
        self.signs = any(_SIGNS.fullmatch(cell) for row in below for cell in row)
        self.hashes = any(row[0].startswith("#") and any(map(str.strip, row[1:])) for row in below if row)

    def is_regular(self, block: list[list[Any]]) -> bool:
        """Whether every row is plainly data and of full width, as nearly all are."""
        if set(map(len, block)) != {len(self.header)}:
            return False
        if self.width < len(self.header) and any(any(row[self.width :]) for row in block):
            return False
        firsts = [row[0] if self.separator else str(row[0]) for row in block]
        return self.header[0] not in firsts and not _ODD_START.search("\n".join(["", *firsts, ""]))

    def is_data(self, row: Row, line: int) -> bool:
        """False for an empty row, a rule, a comment, or the header again where files were joined."""
        filled = [cell for cell in row if cell.strip()]
        if not filled or row == self.header:
            return False
        if self.named > 1 and len(filled) == 1 and row[0].startswith("# ") and not self.hashes:
            return False
        if not self.signs and all(_RULE.fullmatch(cell) for cell in filled):
            if len(filled) > 1 or len(filled[0].strip()) > 4 or "`" in filled[0]:
                return False
            raise ArmwiseError(
                f'{self.source}, row {line}: "{filled[0].strip()}" could be a label or a dividing line. '
                "Delete the row, or give the label another name."
            )
        if any(cell.strip() for cell in row[self.width :]):
            cells = max(at + 1 for at, cell in enumerate(row) if cell.strip())
            raise ArmwiseError(
                f"{self.source}, row {line}: {cells} cells under {self.named} column names. If a cell "
                "holds the separator, as a decimal comma does, put it in double quotes; otherwise name every "
                "column."
            )
        return True

    def fit(self, row: list[Any]) -> list[Any]:
        return row[: len(self.header)] + [""] * (len(self.header) - len(row))
