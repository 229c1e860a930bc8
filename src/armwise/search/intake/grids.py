"""Find the grids in a plate reader's export: numbers across the top, and letters down the side."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from armwise.search.plates import ROW_NAMES
from armwise.tables.columns.numerals import is_number

Lines = list[list[str]]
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
    grids = list(_labelled(lines, shape))
    if not grids and len(lines) <= 2 * shape[1]:
        grids = list(_labelled([list(line) for line in zip_longest(*lines, fillvalue="")], shape))
    filled = [(number, line) for number, line in enumerate(lines) if any(line)]
    if not grids and len(filled) == shape[0] and all(len(line) == shape[1] for _, line in filled):
        rows = [(ROW_NAMES[row], *own) for row, own in enumerate(filled)]
        bare = _grid("", rows, range(shape[1]), 1)
        # A list's header would make it a table.
        grids = [bare] if all(is_number(cell) or cell in ("", "failed") for cell in filled[0][1]) else []
    return [grid for grid in grids if grid.numeric]


def _labelled(lines: Lines, shape: tuple[int, int]) -> Iterator[Grid]:
    for top, header in enumerate(lines[:-1]):
        for places in _countings(header):
            first = int(header[places[0]])
            # Some programs leave out the corner, so that the numbers stand one place too far left.
            if places[0] == 0 and _cell(lines[top + 1], 0).upper() in ROW_NAMES:
                places = range(1, len(places) + 1)
            whole = first == 1 and len(places) == shape[1]
            series = _lettered(lines, top + 1, places) or (_bare(lines, top + 1, places, shape[0]) * whole)
            above = (" ".join(filter(None, line)) for line in reversed(lines[max(top - 2, 0) : top]))
            title = _cell(header, places[0] - 1).strip("<>") or next(filter(None, above), "")
            for rows in series:
                yield _grid(_cell(rows[0][2], places[-1] + 1) or title, rows, places, first)


def _countings(line: list[str]) -> Iterator[range]:
    """The places of each run of three or more whole numbers that count up."""
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 3 else -9 for cell in line]
    start = 0
    for place in range(1, len(line) + 1):
        if place == len(line) or numbers[place] != numbers[place - 1] + 1:
            if place - start >= 3 and numbers[start] > 0:
                yield range(start, place)
            start = place


def _lettered(lines: Lines, start: int, places: range) -> list[Rows]:
    """For each reading, its rows. A line without a letter is a further reading of the row above."""
    series: list[Rows] = []
    row, depth = -1, 0
    if _cell(lines[start - 1], places[0] - 1).upper() in ROW_NAMES:
        return series  # These numbers are a row of results that happen to count up.
    for number in range(start, len(lines)):
        line = lines[number]
        letter = _cell(line, places[0] - 1).upper()
        if letter in ROW_NAMES[row + 1 :]:
            row, depth = ROW_NAMES.index(letter), 0
        elif (
            row >= 0 and not letter and _cell(line, places[-1] + 1) and any(line[places[0] : places[-1] + 1])
        ):
            depth += 1
        else:
            break
        series += [[]] * (depth == len(series))
        series[depth].append((ROW_NAMES[row], number, line))
    return series


def _bare(lines: Lines, start: int, places: range, height: int) -> list[Rows]:
    rows = list(zip(ROW_NAMES, range(start, start + height), lines[start : start + height], strict=False))
    filled = sum(any(line[places[0] : places[-1] + 1]) for line in lines[start : start + height + 1])
    return [rows] if len(rows) == height == filled else []


def _grid(name: str, rows: Rows, places: range, first: int) -> Grid:
    cells = {
        f"{letter}{first + offset}": (_cell(line, place), number + 1)
        for letter, number, line in rows
        for offset, place in enumerate(places)
    }
    return Grid(name, (len(rows), len(places)), cells)


def _cell(line: list[str], place: int) -> str:
    return line[place] if 0 <= place < len(line) else ""
