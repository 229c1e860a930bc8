"""The pictures of a search within a budget."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.charts import BLUE, ORANGE, WIDTH, short
from armwise.report.pages.style import GREY, new_figure


def front_chart(front: pd.DataFrame, across: str, up: str) -> Figure:
    """The first row is the balanced pick."""
    figure, axes = new_figure(WIDTH, 3.5)
    axes.hlines(front[up], front[f"{across}_lower"], front[f"{across}_upper"], color=BLUE, alpha=0.25)
    axes.vlines(front[across], front[f"{up}_lower"], front[f"{up}_upper"], color=BLUE, alpha=0.25)
    axes.plot(front[across][1:], front[up][1:], "o", color=BLUE, label="On the front")
    axes.plot(front[across][:1], front[up][:1], "D", color=ORANGE, markersize=8, label="Balanced pick")
    _label(axes, across, up)
    charts.legend(figure)
    return figure


def trace_chart(trace: pd.DataFrame) -> Figure:
    figure, panels = _panels(trace["outcome"].nunique(), 1)
    for axes, (outcome, own) in zip(panels, trace.groupby("outcome", sort=False), strict=True):
        first = axes is panels[0]
        axes.plot(own["measurements"], own["value"], ".", color=BLUE, label="Result" * first)
        axes.plot(
            own["measurements"],
            own["best"],
            drawstyle="steps-post",
            color=ORANGE,
            label="Best so far" * first,
        )
        _label(axes, "Measurements", outcome)
    charts.legend(figure)
    return figure


def curves_chart(curves: pd.DataFrame) -> Figure:
    """One outcome against each factor, on one scale."""
    count = curves["factor"].nunique()
    figure, panels = _panels(count, min(count, 2))
    for place, (axes, (factor, own)) in enumerate(
        zip(panels, curves.groupby("factor", sort=False), strict=True)
    ):
        axes.fill_between(own["setting"], own["lower"], own["upper"], color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(own["setting"], own["estimate"], color=BLUE)
        axes.axvline(own["pick"].iloc[0], color=ORANGE, linestyle="--")
        axes.set_xscale(_scale(own["setting"]))
        _label(axes, factor, "" if place % 2 else own["outcome"].iloc[0])
        if place:
            axes.sharey(panels[0])
    panels[0].autoscale(axis="y")
    return figure


def contour_chart(contour: pd.DataFrame, pick: Mapping[str, float]) -> Figure:
    across, up, outcome = contour.columns
    table = contour.pivot(index=up, columns=across, values=outcome)
    figure, axes = new_figure(WIDTH, 3.7)
    filled = axes.contourf(
        table.columns, table.index, np.ma.masked_invalid(table.to_numpy(float)), 10, cmap="viridis"
    )
    charts.colour_bar(figure, filled, ax=axes, label=short(outcome, 30))
    axes.plot(pick[across], pick[up], "D", color=ORANGE, markeredgecolor="white", markersize=9, clip_on=False)
    axes.set(xscale=_scale(table.columns), yscale=_scale(table.index))
    axes.grid(False)
    _label(axes, across, up)
    return figure


def fitted_chart(fitted: pd.DataFrame) -> Figure:
    count = fitted["outcome"].nunique()
    figure, panels = _panels(count, min(count, 2))
    for axes, (outcome, own) in zip(panels, fitted.groupby("outcome", sort=False), strict=True):
        ends = [own["measured"].min(), own["measured"].max()]
        axes.plot(ends, ends, color=GREY, linewidth=0.8)
        axes.plot(own["predicted"], own["measured"], ".", color=BLUE)
        _label(axes, f"Predicted {outcome}", "Measured")
    return figure


def _panels(count: int, columns: int) -> tuple[Figure, list[Any]]:
    rows = -(-count // columns)
    figure, grid = new_figure(WIDTH, 3.2 if count == 1 else 0.3 + 2.1 * rows, rows, columns)
    panels = list(np.ravel(grid))
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _scale(settings: Any) -> str:
    """Logarithmic for settings that were spread that way."""
    values = np.sort(np.asarray(settings, float))
    return "log" if values[0] > 0 and np.median(values) < 0.2 * values[-1] else "linear"


def _label(axes: Any, across: object, up: object) -> None:
    axes.set(xlabel=short(across, 28), ylabel=short(up, 24))
    charts.plain_ticks(axes.xaxis)
    charts.plain_ticks(axes.yaxis)
