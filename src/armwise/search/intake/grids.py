"""Find the grids in a plate reader's export: numbers across the top, and letters down the side."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest

from armwise.search.plates import ROW_NAMES
from armwise.tables.columns.numerals import is_number

# 32 rows, of up to 16 readings each.
_MOST_LINES = 512
Lines = list[list[str]]
Numbered = list[tuple[int, list[str]]]
# The rows of one reading: each one's letter, the number of its line, and that line.
Rows = list[tuple[str, int, list[str]]]


@dataclass(frozen=True)
class Grid:
    """One reading of a plate: by the name of each well, its cell and the line that it is on."""

    name: str
    shape: tuple[int, int]
    cells: dict[str, tuple[str, int]] = field(default_factory=dict)

    @property
    def numeric(self) -> bool:
        """Whether it holds results, and not the names of samples."""
        filled = [cell for cell, _ in self.cells.values() if cell and cell.casefold() != "failed"]
        return 2 * sum(map(is_number, filled)) > len(filled)


def find_grids(lines: Lines, shape: tuple[int, int]) -> list[Grid]:
    """The grids of numbers, in order. One without letters counts only if it has the plate's `shape`."""
    filled = [(number, line) for number, line in enumerate(lines) if any(line)]
    grids = list(_labelled(filled, shape))
    if not grids and len(filled) <= 2 * shape[1]:
        turned = zip_longest(*(line for _, line in filled), fillvalue="")
        grids = list(_labelled([(filled[0][0], list(line)) for line in turned], shape))
    if not grids and len(filled) == shape[0] and all(len(line) == shape[1] for _, line in filled):
        # A header, of a list or of a grid that lacks a row, is no row of results.
        first = filled[0][1]
        header = range(shape[1]) in _countings(first) or not all(map(_is_result, first))
        grids = [] if header else [_grid("", _bare(filled, range(shape[1]), shape[0]), range(shape[1]), 1)]
    return [grid for grid in grids if grid.numeric]


def _labelled(filled: Numbered, shape: tuple[int, int]) -> Iterator[Grid]:
    for top, (_, header) in enumerate(filled[:-1]):
        for places in _countings(header):
            first, below = _count(header[places[0]]), filled[top + 1 : top + 1 + _MOST_LINES]
            if _cell(header, places[0] - 1).upper() in ROW_NAMES:
                continue  # A row of results that happen to count up.
            # Some programs leave out the corner, so that the numbers stand one place too far left.
            if places[0] == 0 and below[0][1][0].upper() in ROW_NAMES:
                places = range(1, len(places) + 1)
            series = _lettered(below, places)
            if not series and first == 1 and len(places) == shape[1]:
                series = [_bare(below, places, shape[0])]
            title = _cell(header, places[0] - 1).strip("<>") or " ".join(
                filter(None, filled[top - 1][1] if top else ())
            )
            for rows in (rows for rows in series if len(rows) > 1):
                yield _grid(_cell(rows[0][2], places[-1] + 1) or title, rows, places, first)


def _countings(line: list[str]) -> Iterator[range]:
    """The places of each run of three or more whole numbers that count up."""
    numbers, start = list(map(_count, line)), 0
    for place in range(1, len(line) + 1):
        if place == len(line) or numbers[place] != numbers[place - 1] + 1:
            if place - start >= 3 and numbers[start] > 0:
                yield range(start, place)
            start = place


def _count(cell: str) -> int:
    whole = cell.removesuffix(".0")
    return int(whole) if whole.isdecimal() and len(whole) < 3 else -9


def _lettered(below: Numbered, places: range) -> list[Rows]:
    """For each reading, its rows. A named line without a letter is a further reading of the row above."""
    series: list[Rows] = []
    row, depth = -1, 0
    for number, line in below:
        letter = _cell(line, places[0] - 1).upper()
        if letter in ROW_NAMES[row + 1 :]:
            row, depth = ROW_NAMES.index(letter), 0
        elif row >= 0 and not letter and _cell(line, places[-1] + 1) and places not in _countings(line):
            depth += 1
        else:
            break
        if depth == len(series):
            series.append([])
        series[depth].append((ROW_NAMES[row], number, line))
    return series


def _bare(below: Numbered, places: range, height: int) -> Rows:
    """Rows without letters are known by their order alone, so there must be as many as the plate has."""
    cells = ((number, line, line[places[0] : places[-1] + 1]) for number, line in below)
    block = list(
        takewhile(lambda row: any(map(is_number, row[2])) and places not in _countings(row[1]), cells)
    )
    return (
        [(ROW_NAMES[at], number, line) for at, (number, line, _) in enumerate(block)]
        if len(block) == height
        else []
    )


def _is_result(cell: str) -> bool:
    return is_number(cell) or cell.casefold() in ("", "failed")


def _grid(name: str, rows: Rows, places: range, first: int) -> Grid:
    cells = {
        f"{letter}{first + offset}": (_cell(line, place), number + 1)
        for letter, number, line in rows
        for offset, place in enumerate(places)
    }
    return Grid(name, (len(rows), len(places)), cells)


def _cell(line: list[str], place: int) -> str:
    return line[place] if 0 <= place < len(line) else ""
