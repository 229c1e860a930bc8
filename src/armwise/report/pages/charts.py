"""The kinds of chart that several pages use, sized to stay legible at the width of a phone."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from armwise.report.pages.style import COLOURS, GREY, new_figure
from armwise.report.text.frame import magnitude, number

WIDTH = 5.0
BLUE, ORANGE = COLOURS[:2]
EFFECTS_KEY = "A point is filled if its interval excludes 0."
_MOST_CHARACTERS = 40  # In the labels along a horizontal axis.


def short(label: object, width: int = 22, lines: int = 2) -> str:
    """A label cut to fit. The middle goes, because long labels tend to differ at either end."""
    text = " ".join(str(label).split())
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    if lines == 1:
        return f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"
    ending = textwrap.wrap(text[::-1], width)[0][::-1]
    return f"{wrapped[0]}…\n{ending}"


def legend_label(label: object) -> str:
    """Matplotlib leaves out of a legend any label that begins with an underscore."""
    return f" {short(label, 24, 1)}"


def tick_text(value: float, span: float) -> str:
    """With the digits that tell it from its neighbours on a scale of this length."""
    return number(round(float(value), 3 - magnitude(span)), 15)


class _FittingLocator(MaxNLocator):
    """Has fewer ticks where their labels would run into each other."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        for bins in (5, 3, 2):
            self.set_params(nbins=bins)
            ticks = super().tick_values(vmin, vmax)
            lengths = [len(tick_text(tick, vmax - vmin)) for tick in ticks if vmin <= tick <= vmax]
            if len(lengths) * max(lengths, default=0) <= _MOST_CHARACTERS:
                break
        return ticks


def plain_ticks(axis: Any, whole: bool = False) -> None:
    """Numbers written out. Call it once a log axis has its data."""
    # A log axis would label its minor ticks with formulas, which our style prints as their source.
    axis.set_minor_locator(NullLocator())
    if axis.get_scale() == "log" and (decades := np.ptp(np.log10(axis.get_view_interval()))) > 1:
        axis.set_major_locator(LogLocator(subs=(1, 3) if decades < 2.5 else (1,), numticks=7))
        axis.set_major_formatter("{x:,g}")
        return
    locator = _FittingLocator if axis.axis_name == "x" else MaxNLocator
    axis.set_major_locator(locator(5, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: tick_text(value, np.ptp(axis.get_view_interval())))
    )


def curve_chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = new_figure(WIDTH, 3.3)
    axes.set(xlabel=short(x_label, 50, 1), ylabel=short(y_label, 34))
    plain_ticks(axes.xaxis, whole=True)
    plain_ticks(axes.yaxis)
    return figure, axes


def legend(figure: Figure, columns: int = 2) -> None:
    figure.legend(loc="outside upper left", ncols=columns, fontsize=9, columnspacing=1.2)


def colour_bar(figure: Figure, colours: Any, **options: Any) -> None:
    bar: Any = figure.colorbar(colours, **options)
    # As a picture the bar would be an embedded image; as vectors it needs edges to close its seams.
    bar.solids.set(rasterized=False, edgecolor="face")


def row_chart(labels: Iterable[object], x_label: str) -> tuple[Figure, Axes]:
    """An empty chart with a row for each label, the first at the top."""
    texts = [short(label) for label in labels]
    pitch = 0.36 if any("\n" in text for text in texts) else 0.24
    figure, axes = new_figure(WIDTH, 0.9 + pitch * len(texts))
    axes.set_yticks(range(len(texts)), texts, fontsize=9)
    axes.set(ylim=(len(texts) - 0.5, -0.5), xlabel=short(x_label, 36))
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", labeltop=len(texts) > 20)
    axes.spines["left"].set_visible(False)
    plain_ticks(axes.xaxis)
    return figure, axes


def bars(labels: Iterable[object], values: ArrayLike, notes: Sequence[str], x_label: str) -> Figure:
    figure, axes = row_chart(labels, x_label)
    drawn = axes.barh(range(len(notes)), values, 0.66, color=BLUE)
    axes.bar_label(drawn, notes, padding=3, fontsize=9)
    axes.margins(x=0.2)
    axes.grid(False)
    axes.tick_params(axis="x", bottom=False, labelbottom=False, labeltop=False)
    axes.spines["bottom"].set_visible(False)
    return figure


def intervals(labels: Iterable[object], rows: ArrayLike, looks: Sequence[str], x_label: str) -> Figure:
    """A point and a line per row of (estimate, low, high). A look is "lead", "usual" or "faint".

    An infinite end is an arrow to the edge.
    """
    figure, axes = row_chart(labels, x_label)
    # Shape repeats what colour says, for print and for colour-blind readers.
    styles = {"lead": (ORANGE, "D", ORANGE), "usual": (BLUE, "o", BLUE), "faint": (GREY, "o", "white")}
    for place, ((middle, low, high), look) in enumerate(zip(np.asarray(rows, float), looks, strict=True)):
        colour, marker, fill = styles[look]
        known = [x for x in (low, middle, high) if np.isfinite(x)]
        if known and low <= high:
            axes.plot([min(known), max(known)], [place, place], color=colour, linewidth=2)
            for edge in np.flatnonzero(np.isinf([low, high])):
                arrow = {"arrowstyle": "->", "color": colour, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
                axes.annotate("", (edge, place), (known[0], place), axes.get_yaxis_transform(), "data", arrow)
                axes.margins(x=0.2)
        axes.plot(middle, place, marker, color=colour, markerfacecolor=fill)
    return figure


def effects(labels: Iterable[object], rows: ArrayLike, x_label: str) -> Figure:
    """`intervals` about a line at zero."""
    looks = ["usual" if low > 0 or high < 0 else "faint" for _, low, high in np.asarray(rows, float)]
    figure = intervals(labels, rows, looks, x_label)
    figure.axes[0].axvline(0, color=GREY, linewidth=1)
    return figure
