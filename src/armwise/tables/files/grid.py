"""From rows of text, as a CSV file or a worksheet holds them, to a table's columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from armwise.core import limits
from armwise.core.errors import ArmwiseError, warn
from armwise.tables.columns.labels import as_labels, as_text
from armwise.tables.columns.numerals import TEXT, parse_number
from armwise.tables.files.header import HEAD_ROWS, Wanted, extra_header_rows, find_header
from armwise.tables.table import Cells, Table

Row = list[str]
_BLOCK_CELLS = 20_000
_RULE = re.compile(r"\s*[-=_`]{3,}\s*")
_ODD_START = re.compile(r"^(?:\s*$|# |\s*[-=_`]{3})", re.MULTILINE)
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

    blocks: dict[str, list[Cells]] = {name: [np.empty(0, TEXT)] for name in places}
    numbers, last, count, line = [np.empty(0, np.intp)], Row(), 0, start + 1
    rows = chain(head[start:], rows)
    while block := list(islice(rows, _BLOCK_CELLS // len(header) + 1)):
        lines = np.arange(line, line := line + len(block))
        if not _is_regular(block, head[top]):
            kept = [at for at, row in enumerate(block) if _is_data(row, head[top], width)]
            block, lines = (
                [_fit(block[at], len(header), f"{source}, row {lines[at]}") for at in kept],
                lines[kept],
            )
        last, count = block[-1] if block else last, count + len(block)
        limits.check_table(count, len(places), source)
        if sample := wanted.sample:
            ids = [as_labels([row[places[name]] for row in block]) for name in sample.ids if name in places]
            chosen = sample.offer(len(block), ids)
            block, lines = [block[at] for at in chosen], lines[chosen]
        cells = list(chain.from_iterable(block))
        for name, at in places.items():
            blocks[name].append(np.array(cells[at :: len(header)], TEXT))
        numbers.append(lines)
    columns = {name: np.concatenate(blocks.pop(name)) for name in places}
    table = Table(source, columns, np.concatenate(numbers), tuple(header), custom=custom)
    if wanted.sample and count > wanted.sample.most:
        return table.take(wanted.sample.chosen())
    table = _without_total(table, last)
    _refuse_footnote(table, last)
    return table


def _is_regular(block: list[Row], header: Row) -> bool:
    """Whether every row is plainly data and of full width, as nearly all are."""
    if set(map(len, block)) != {len(header)}:
        return False
    firsts = [row[0] for row in block]
    return header[0] not in firsts and not _ODD_START.search("\n".join(firsts))


def _is_data(row: Row, header: Row, width: int) -> bool:
    """False for an empty row, a rule, a comment, or the header again where files were joined."""
    filled = [cell for cell in row if cell.strip()]
    comment = width > 1 and len(filled) == 1 and row[0].startswith("# ")
    return row != header and not comment and not all(_RULE.fullmatch(cell) for cell in filled)


def _fit(row: Row, width: int, place: str) -> Row:
    if any(cell.strip() for cell in row[width:]):
        raise ArmwiseError(
            f"{place}: {len(row)} cells under {width} column names. If a cell holds the separator, "
            "as a decimal comma does, put it in double quotes."
        )
    return row[:width] + [""] * (width - len(row))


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


def _refuse_footnote(table: Table, last: Sequence[str]) -> None:
    """Sentences set apart under the table would become people or items with blank values."""
    gaps = np.flatnonzero(np.diff(table.lines) > 1)
    if not (gaps.size and table.names and sum(bool(cell.strip()) for cell in last) == 1):
        return
    start = int(gaps[-1]) + 1
    words = np.array([len(text.split()) for text in table.texts(table.names[0])])
    if words[start:].max() > words[:start].max() + 1:
        raise table.error(
            start,
            None,
            "this looks like a note under the table. Delete it, or if it is data, the empty row above it.",
        )
