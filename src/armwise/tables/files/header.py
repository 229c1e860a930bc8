"""Finding the header among a file's first rows, and the wanted columns in the header."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from armwise.core.errors import ArmwiseError, listing
from armwise.tables.columns.labels import as_text, find_name, name_key
from armwise.tables.columns.numerals import NO_VALUE, is_number
from armwise.tables.files.sampling import Sample

HEAD_ROWS = 60
_NO_UNIT = re.compile(r"-?|[Uu]nits?:?|\(.*\)|\[.*\]")


@dataclass(frozen=True)
class Wanted:
    """The columns a caller asks for, in the caller's spelling."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    rest: bool
    sample: Sample | None = None

    def hits(self, row: Collection[str]) -> int:
        return len(
            {name_key(as_text(cell)) for cell in row} & set(map(name_key, self.required + self.optional))
        )

    def locate(self, header: Sequence[str], source: str) -> dict[str, int]:
        """Each column to read, by name, with its position; in the header's order."""
        places: dict[str, int] = {}
        asked = self.required + self.optional
        for name in asked:
            # A header that another wanted name spells exactly is not a loose match for this one.
            found = find_name(name, [title for title in header if title == name or title not in asked])
            if found is not None:
                places[name] = header.index(found)
            elif name in self.required:
                raise ArmwiseError(_absent(name, header, source))
        if self.rest:
            taken = set(places.values())
            places |= {name: at for at, name in enumerate(header) if name and at not in taken}
        for at in places.values():
            if header.count(header[at]) > 1:
                raise ArmwiseError(f'{source} has more than one column named "{header[at]}". Rename one.')
        return dict(sorted(places.items(), key=lambda pair: pair[1]))


def find_header(head: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The first row that names most wanted columns; failing that, the first as wide as the table."""
    hits = [wanted.hits(row) for row in head]
    widths = [_width(row) for row in head]
    # A line above the table, such as `id, 12`, may name a wanted column too.
    wide = [2 * width > max(widths) for width in widths]
    if any(hit and (fits or wanted.required) for hit, fits in zip(hits, wide, strict=True)):
        return max(range(len(head)), key=lambda at: (hits[at], wide[at], -at))
    usual = max(set(widths) - {0}, key=lambda width: (widths.count(width), width), default=0)
    titled = (at for at, row in enumerate(head) if widths[at] >= usual and not all(map(is_number, row)))
    top = next(titled, 0)
    return _ragged_header(head, top) or top + _groups_columns(head[top:])


def _groups_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row only spans groups of columns: it has gaps, and the next names the numbers too."""
    if len(rows) < 3 or all(cell.strip() for cell in rows[0][1 : _width(rows[0])]):
        return False
    names = rows[1][: _width(rows[1])]
    complete = len(names) >= _width(rows[0]) and all(name.strip() and not is_number(name) for name in names)
    return complete and any(_holds_numbers(rows[2:], at) for at in range(len(names)))


def is_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row has words only above columns of numbers, and gaps or brackets where labels belong."""
    cells = [cell.strip() for cell in row]
    if any(map(is_number, cells)) or not any(map(_NO_UNIT.fullmatch, cells)):
        return False
    numeric = [_holds_numbers(below, at) for at in range(len(cells))]
    units = [
        cell
        for cell, number in zip(cells, numeric, strict=True)
        if number and cell.casefold() not in NO_VALUE
    ]
    labels = [cell for cell, number in zip(cells, numeric, strict=True) if not number]
    if not units or not all(_NO_UNIT.fullmatch(cell) for cell in labels):
        return False
    return bool(labels) or all(_NO_UNIT.fullmatch(cell) for cell in units)


def _holds_numbers(rows: Sequence[Sequence[str]], at: int) -> bool:
    cells = [row[at].strip() for row in rows if at < len(row) and row[at].strip()]
    return len(cells) > 1 and all(map(is_number, cells))


def _ragged_header(head: Sequence[Sequence[str]], top: int) -> int | None:
    """The header under a title, where columns of unequal length make most rows as narrow as the title."""
    counts = [sum(bool(cell.strip()) for cell in row) for row in head]
    at = counts.index(max(counts))
    below = [count for count in counts[at:] if count]
    titles = at > top and (max(counts[:at]) == 1 or counts[at - 1] == 0)
    steps_down = len(below) > 2 and below == sorted(below, reverse=True) and below[1] == below[0]
    return at if titles and steps_down and not any(map(is_number, head[at])) else None


def extra_header_rows(header: Sequence[str], below: Sequence[Sequence[str]]) -> int:
    """How many rows Qualtrics put under the names: question text, and in CSV a row of import ids."""
    if len(below) > 1 and any(cell.startswith('{"ImportId"') for cell in below[1]):
        return 2
    return int(bool(below) and ("ResponseId", "Response ID") in zip(header, below[0], strict=False))


def _width(row: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def _absent(name: str, header: Sequence[str], source: str) -> str:
    titles = [title for title in header if title]
    alike = [title for title in titles if name_key(title) == name_key(name)]
    close = alike or difflib.get_close_matches(name, titles, n=1)
    hint = f" Did you mean {' or '.join(listing([title]) for title in close)}?" if close else ""
    return f'{source} has no column "{name}".{hint} Its columns are {listing([t[:40] for t in titles], 20)}.'
