"""What a page says, apart from how it is drawn. Each job registers a `compose` for its results."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch

import pandas as pd
from matplotlib.figure import Figure

from armwise.report.text import number
from armwise.results.base import Result


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    draw: Callable[[], Figure] | None = None
    table: pd.DataFrame | None = None
    points: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    """The answer is the first paragraph of the result's text; the first figure is its `.plot()`."""

    title: str
    # The few numbers to remember, by what they are.
    figures: Mapping[str, str] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    sections: Sequence[Section] = ()
    methods: str = ""
    assumptions: Sequence[str] = ()
    left_out: Mapping[str, int] | None = None


@singledispatch
def compose(result: Result) -> Page:
    return Page("armwise")


def span(low: float | None, high: float | None) -> str:
    """An interval in words, or a dash where there is none yet."""
    if low is None or high is None or not math.isfinite(high - low):
        return "–"
    return f"{number(low)} to {number(high)}"
