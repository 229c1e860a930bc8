"""Plain text for a terminal: the frame that each job's wording is set in."""

import math
from collections.abc import Iterable, Sequence
from functools import singledispatch
from statistics import median

import pandas as pd

from armwise.report.terminal import INDENT, wrap
from armwise.results.base import ColumnReading, Result

_MOST_DECIMALS = 8  # A figure that needs more goes by significant digits.
_MOST_DIGITS = 12  # Any more would show rounding errors.
_HUGE = 1e15


@singledispatch
def describe(result: Result) -> str:
    """A result in words: paragraphs apart by blank lines, the answer first. Each job registers its own."""
    raise TypeError(f"{type(result).__name__} has no wording")


def render(result: Result) -> str:
    return wrap(describe(result))


def number(value: float | None, digits: int = 3) -> str:
    """A number to about this many significant digits; whole parts are never rounded away."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < _HUGE:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - magnitude(value))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def magnitude(value: float) -> int:
    """The power of ten of the first digit."""
    return math.floor(math.log10(abs(value))) if value else 0


def fewest_decimals(values: Sequence[float], most: int) -> int:
    """`most`, less the trailing zeros that all the values would have."""
    return next((own for own in range(most) if all(round(x, own) == round(x, most) for x in values)), most)


def digits_apart(value: float, threshold: float, least: int) -> int:
    """The significant digits that show on which side of the threshold a value lies."""
    for digits in range(least, _MOST_DIGITS + 1):
        if _same_side(float(f"{value:.{digits}g}"), value, threshold):
            return digits
    return least


def estimate(value: float, low: float, high: float, null: float | None = 0.0) -> tuple[str, str]:
    """An estimate and its interval ("" if it has none), to the second digit of the interval's half-width.

    There are more digits if it takes them to show on which side of `null` an end lies. A ratio's null is 1.
    """
    return estimates([(value, low, high)], null)[0]


def estimates(rows: Iterable[Iterable[float]], null: float | None = 0.0) -> list[tuple[str, str]]:
    """`estimate` for each row of a table, all with the same decimals."""
    table = [tuple(map(float, row)) for row in rows]
    needed = _decimals(table, ratio=null == 1)
    ends = [end for row in table for end in row[1:] if math.isfinite(end)]
    decimals = max(needed, 0)
    while null is not None and decimals <= _MOST_DECIMALS:
        if all(_same_side(round(end, decimals), end, null) for end in ends):
            break
        decimals += 1

    def text(x: float) -> str:
        if not math.isfinite(x):
            return number(x)
        if decimals <= _MOST_DECIMALS and abs(x) < _HUGE:
            return f"{x:z,.{decimals}f}"
        digits = min(max(needed + magnitude(x) + 1, 2), _MOST_DIGITS)
        return number(x, digits if null is None else digits_apart(x, null, digits))

    def interval(low: float, high: float) -> str:
        bounded = low <= high and (math.isfinite(low) or math.isfinite(high))
        return f"{text(low)} to {text(high)}" if bounded else ""

    return [(text(value), interval(low, high)) for value, low, high in table]


def _decimals(rows: list[tuple[float, ...]], ratio: bool) -> int:
    """What the narrowest interval needs. Rows that have no width need three digits, or four if exact."""
    widths: list[float] = []
    others: list[float] = []
    digits = 3
    for value, low, high in rows:
        # A ratio's interval is lopsided, and its shorter side counts.
        width = (min(value - low, high - value) if ratio else 0) or (high - low) / 2
        exact = math.isclose(low, high, rel_tol=10.0**-_MOST_DIGITS)
        if 0 < width < math.inf and not exact:
            widths.append(width)
        else:
            others += filter(math.isfinite, (value, low, high))
            digits = 4 if exact else digits
    # One very narrow interval must not lengthen all the others.
    needs = [1 - magnitude(max(min(widths), median(widths) / 100))] if widths else []
    if others:
        needs.append(fewest_decimals(others, digits - 1 - magnitude(max(others, key=abs))))
    return max(needs, default=0)


def _same_side(first: float, second: float, threshold: float) -> bool:
    return (first < threshold, first > threshold) == (second < threshold, second > threshold)


def percent(share: float | None, decimals: int = 0) -> str:
    if share is None or math.isnan(share):
        return "–"
    # 99.9% must not read as certainty, nor 0.1% as none.
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100) and decimals < 4:
        decimals += 1
    return f"{share:.{decimals}%}"


def exact_percent(share: float) -> str:
    """A share that the user chose, such as a confidence, which must not be rounded."""
    return f"{number(100 * share, 9)}%"


def chance_text(share: float) -> str:
    """An estimated chance, which never reads as certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def joined(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def count(amount: float, one: str, many: str | None = None) -> str:
    """`count(1, "person", "people")` is "1 person"; `count(2000, "run")` is "2,000 runs"."""
    return f"{amount:,.0f} {one if round(amount) == 1 else many or one + 's'}"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(heading: str, lines: Iterable[str]) -> str:
    """A list under its heading; nothing if it is empty."""
    body = "".join(f"\n- {line}" for line in lines)
    return body and heading + body


def assumed(assumptions: Iterable[str]) -> str:
    return bullets("This assumes:", assumptions)


def cell(value: object) -> str:
    if value is None or isinstance(value, float):
        return number(value)
    return f"{value:,}" if type(value) is int else " ".join(str(value).splitlines())


def grid(frame: pd.DataFrame) -> str:
    """An indented table, with numbers aligned right and text left."""
    columns = []
    for name, values in frame.items():
        cells = [str(name), *map(cell, values.tolist())]
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        width = max(map(len, cells))
        columns.append([align(text, width) for text in cells])
    return "\n".join((INDENT + "  ".join(row)).rstrip() for row in zip(*columns, strict=True))


def readings(rows: Iterable[ColumnReading]) -> str:
    table = [(row.name, row.role, row.reading) for row in rows]
    return "How the columns were read:\n" + grid(pd.DataFrame(table, columns=["column", "role", "read as"]))
