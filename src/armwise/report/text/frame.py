"""Plain text for a terminal: the frame that each job's wording is set in."""

import math
from collections.abc import Iterable
from functools import singledispatch

import pandas as pd

from armwise.report.terminal import INDENT, wrap
from armwise.results.base import ColumnReading, Result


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
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def estimate(value: float, low: float, high: float) -> tuple[str, str]:
    """An estimate and its interval ("" if it has none), to the second digit of the interval's half-width.

    An end that would round to zero gets the digits that show on which side of zero it lies.
    """
    if not math.isfinite(value + high - low):
        return number(value), ""
    decimals = max(0, 1 - math.floor(math.log10((high - low) / 2))) if high > low else 99
    while decimals <= 8 and any(end and not round(end, decimals) for end in (low, high)):
        decimals += 1
    middle, start, end = (
        f"{x:z,.{decimals}f}" if decimals <= 8 else number(x, 4) for x in (value, low, high)
    )
    return middle, f"{start} to {end}"


def percent(share: float | None, decimals: int = 0) -> str:
    if share is None or math.isnan(share):
        return "–"
    # 99.9% must not read as certainty, nor 0.1% as none.
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100) and decimals < 4:
        decimals += 1
    return f"{share:.{decimals}%}"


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
