"""What a page says, apart from how it is drawn. Each job registers a `compose` for its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch

import pandas as pd
from matplotlib.figure import Figure

from armwise.report.text.frame import estimate
from armwise.results.base import Result


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    draw: Callable[[], Figure] | None = None
    table: pd.DataFrame | None = None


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


def estimates(frame: pd.DataFrame, value: str, low: str, high: str) -> tuple[list[str], list[str]]:
    """Three columns of a frame as two of text: the estimates, and their intervals."""
    pairs = [estimate(*row) for row in frame[[value, low, high]].to_numpy(float)]
    return [text for text, _ in pairs], [span or "–" for _, span in pairs]
