"""Which of point and comma is a column's decimal mark. Taking one for thousands needs proof."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from armwise.tables.columns.numerals import marks_shown, parse_number

_OTHER = {".": ",", ",": "."}
# Read as thousands, 1,234 must be nearer to the column's other numbers than read as a decimal.
_NEARER = 1000**0.5


@dataclass(frozen=True)
class Doubt:
    """A cell that could be read in two ways, and perhaps another that is written in the opposite way."""

    cell: str
    against: str | None = None


def decimal_mark(
    counts: Mapping[str, int], shown: Collection[str], custom: str | None, usual: str | None, typed: bool
) -> str | Doubt:
    """The mark for a column with these `counts` of each text.

    `shown` holds the marks that any column proves, `custom` the one that goes with the file's format, and
    `usual` the one the user gave for an earlier file. `typed` says that other cells are already numbers.
    """
    proving: dict[str, Counter[str]] = {".": Counter(), ",": Counter()}
    doubtful: dict[str, Counter[str]] = {".": Counter(), ",": Counter()}
    for text, count in counts.items():
        if "." in text or "," in text:
            if marks := marks_shown([text]):
                proving[marks.pop()][text] = count
            elif parse_number(text, ".") is not None:
                doubtful["." if "." in text else ","][text] = count
    if typed and usual != "," and (commas := proving[","] + doubtful[","]):
        return Doubt(next(iter(commas)))
    if any(proving.values()):
        # Cells that prove the rarer mark are then no numbers.
        mark = max(proving, key=lambda mark: (proving[mark].total(), mark == custom))
        grouped = doubtful[_OTHER[mark]]
        if not grouped or any(_OTHER[mark] in text for text in proving[mark]):
            return mark
        if (custom != _OTHER[mark] or usual == mark) and _like_the_rest(grouped, counts, mark):
            return mark
        rare, common = sorted((proving[mark] + doubtful[mark], grouped), key=Counter.total)
        return Doubt(next(iter(rare)), next(iter(common)))
    if all(doubtful.values()):
        rare, common = sorted(doubtful.values(), key=Counter.total)
        return usual or Doubt(next(iter(rare)), next(iter(common)))
    if not any(doubtful.values()):
        return "."
    written = "." if doubtful["."] else ","
    other, doubt = _OTHER[written], Doubt(next(iter(doubtful[written])))
    if written in shown:
        # A comma does not become the decimal mark of a comma-separated file on another column's word.
        alone = other not in shown and (written, custom) != (",", ".")
        return written if alone or written == (usual or custom) else doubt
    if usual == other or other in shown:
        expected = other == (usual or custom) and custom != written
        return other if expected and _like_the_rest(doubtful[written], counts, other) else doubt
    return written if written == (usual or custom or ".") else doubt


def _like_the_rest(grouped: Collection[str], texts: Collection[str], mark: str) -> bool:
    sizes = {text: abs(parse_number(text, mark) or 0.0) for text in texts}
    rest = max((size for text, size in sizes.items() if text not in grouped), default=0.0)
    return rest == 0 or min(sizes[text] for text in grouped) < _NEARER * rest
