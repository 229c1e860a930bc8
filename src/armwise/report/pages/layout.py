"""What a page says, apart from how it is drawn. Each job registers a `compose` for its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch

import pandas as pd
from matplotlib.figure import Figure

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


def capitalised(table: pd.DataFrame) -> pd.DataFrame:
    """Only the titles' first letters change, since they may hold the user's names. A p-value stays "p"."""
    return table.rename(columns=lambda name: name if name[:2] in ("p", "p,") else name[:1].upper() + name[1:])


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """With a result's own column names as titles."""
    return capitalised(table.rename(columns=lambda name: name.replace("_", " ")))
