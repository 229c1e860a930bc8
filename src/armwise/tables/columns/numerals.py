"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What R, Stata, databases and spreadsheets write for no value. In a column of labels these are labels.
NO_VALUE = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"})
TEXT = np.dtypes.StringDType()
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?P<gap>[{other} '])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_BEYOND_DETECTION = re.compile(
    r"[<>≤≥].+|n\.?d\.?|b[dq]l|[bl]?lo[dq]|traces?|ovr?flw|overflow|over|"
    r"(not |un)de(tected|termined)|below .+"
)
# A typeset minus and apostrophe, and the full-width forms of East Asian keyboards.
_SIGNS = {ord("−"): "-", ord("’"): "'"} | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}


def parse_number(text: str, mark: str) -> float | None:
    """The finite number that `text` spells with this decimal mark, or None."""
    if not text.isascii():
        text = "".join(" " if unicodedata.category(c) == "Zs" else c for c in text.translate(_SIGNS))
    found = _SPELLINGS[mark].fullmatch(text)
    if found is None:
        return None
    value = float((text.replace(found["gap"], "") if found["gap"] else text).replace(mark, "."))
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in ".,")


def beyond_detection(text: str) -> bool:
    """Whether a cell reports a result too low or too high to measure, as <5 and n.d. do."""
    return bool(_BEYOND_DETECTION.fullmatch(text.casefold()))


def unit_of(text: str) -> str | None:
    """The sign of money or per cent that alone keeps a cell from being a number."""
    return next((sign for sign in "%$€£¥" if is_number(text.replace(sign, "", 1).strip())), None)


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves, by being a number with that mark only."""
    fits = ([mark for mark in ".," if parse_number(text, mark) is not None] for text in texts)
    return {marks[0] for marks in fits if len(marks) == 1}


def parse_plain(cells: NDArray[Any], mark: str) -> NDArray[np.float64] | None:
    """The whole column at once, if each cell is blank or a number with this mark and no grouping."""
    try:
        cells = cells.astype(TEXT, copy=False)
        filled = cells != ""
        digits = cells if filled.all() else cells[filled]
        numbers = (np.strings.replace(digits, ",", ".") if mark == "," else digits).astype(float)
    except ValueError:
        return None
    # Python also reads inf, nan and 1_000, and a point whatever the mark.
    foreign = "_." if mark == "," else "_"
    if not np.isfinite(numbers).all() or any((np.strings.find(digits, sign) >= 0).any() for sign in foreign):
        return None
    values = np.full(len(cells), np.nan)
    values[filled] = numbers
    return values
