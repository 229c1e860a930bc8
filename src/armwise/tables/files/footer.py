"""Rows under a table that are not data: totals, averages and notes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from armwise.core.errors import warn
from armwise.tables.columns.numerals import parse_number
from armwise.tables.table import Table

_TOTAL = re.compile(r"(grand )?(totals?|sum)\s*:?", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand |overall |sub-?)?(totals?|sum|averages?|avg|mean|median|min(imum)?|max(imum)?|count|overall|all|"
    r"s\.?d|sem?|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?|stdev|variance|cv|n)[.:]?( \(.*\))?",
    re.IGNORECASE,
)
_FIRST_SUMMARY = re.compile(r"total|sum|av|mean|median|all", re.IGNORECASE)
# Unlike "max" or "n", these are seldom the name of an item.
_SELDOM_DATA = re.compile(r"(Grand [Tt]otal|Sub-?total|Averages?|AVERAGE|Mean|MEAN|.*:)")
# Totals with this many digits between them add up by chance less than once in a hundred tables.
_PROOF_DIGITS = 3


def without_footer(table: Table, places: Mapping[str, int], tail: Sequence[Sequence[str]]) -> Table:
    """Leave out a last row that is proven to hold totals, and refuse rows that only look like no data.

    `tail` is the table's last rows in full, and `places` says where its columns are in them.
    """
    if len(table) < 2:
        return table
    _refuse_note(table, tail[-1])
    labels = [next(filter(None, map(str.strip, row))) for row in tail]
    start = len(tail)
    while start and _SUMMARY.fullmatch(labels[start - 1]):
        start -= 1
    # A word that the rows above use too is one of their labels.
    while start < len(tail) and (not _FIRST_SUMMARY.search(labels[start]) or labels[start] in labels[:start]):
        start += 1
    if start in (0, len(tail)):
        return table
    above = len(table) - (len(tail) - start)
    whole = len(tail) == len(table)
    columns = [list(cells) for cells in zip(*tail, strict=True)] if whole else []
    columns = columns or [table.texts(name).tolist() for name in places]
    for row, label in enumerate(labels[start:], above):
        digits = sum(_digits_matched(column[:above], column[row], label) for column in columns)
        if digits >= _PROOF_DIGITS and above == len(table) - 1 and _TOTAL.fullmatch(label):
            warn(f"{table.source}, row {table.lines[-1]} is a row of totals, and is left out.")
            return table.take(slice(-1))
        if digits or _stands_apart(tail[:start], tail[row - len(table)], label):
            raise table.error(
                row,
                None,
                f'"{label}" looks like a row of totals or averages. Delete it, or if it is data, move it '
                "above the other rows.",
            )
    return table


def _digits_matched(cells: Sequence[str], summary: str, label: str) -> int:
    """The summary's number of digits if it is the cells' sum, mean or median, as far as it shows; else 0."""
    for mark in ".,":
        shown = parse_number(summary.strip(), mark)
        numbers = [parse_number(cell.strip(), mark) for cell in cells] if shown else []
        values = [number for number in numbers if number is not None]
        if not shown or np.count_nonzero(values) < 2:
            continue
        unit = 10.0 ** -len(summary.strip().partition(mark)[2][:10])
        if "total" in label.casefold() or _TOTAL.fullmatch(label):
            expected = [sum(values)]
        elif label.casefold().startswith(("av", "me")):
            expected = [float(np.mean(values)), float(np.median(values))]
        else:
            expected = [sum(values)] if label.casefold() in ("all", "overall") else []
        if any(abs(value - shown) <= unit / 2 + 1e-12 * abs(shown) for value in expected):
            return len(str(round(abs(shown) / unit)))
    return 0


def _stands_apart(above: Sequence[Sequence[str]], row: Sequence[str], label: str) -> bool:
    """Whether a row is unlike those above: a word under numbers, or figures beside gaps or such a label."""
    at = [cell.strip() for cell in row].index(label)
    figures = any(_is_figure(cell) for cell in row[at + 1 :])
    numbered = all(_is_figure(other[at]) for other in above)
    gaps = any(not cell.strip() and all(other[k].strip() for other in above) for k, cell in enumerate(row))
    if _SELDOM_DATA.fullmatch(label):
        return figures or numbered
    return bool(_TOTAL.fullmatch(label)) and (numbered or (figures and gaps))


def _is_figure(cell: str) -> bool:
    return any(parse_number(cell.strip().removesuffix("%"), mark) is not None for mark in ".,")


def _refuse_note(table: Table, last: Sequence[str]) -> None:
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
