"""The pictures of a trial's analysis: a forest plot, survival curves and the flow of people."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from armwise.report.pages import charts
from armwise.report.pages.style import GREY, new_figure
from armwise.report.text.effects import SCALES, null_of
from armwise.report.text.study_phrases import people

_FLOW = {"no_outcome": "no outcome", "withdrawn": "withdrew", "set_aside": "set aside"}


def forest(labels: Iterable[object], rows: pd.DataFrame, scale: str, what: str) -> Figure:
    ends = rows[["estimate", "low", "high"]].to_numpy(float)
    figure = charts.intervals(
        labels,
        # On a log scale, 0 is infinitely far to the left.
        ends if scale == "difference" else np.where(ends <= 0, -np.inf, ends),
        ["usual"] * len(rows),
        f"{SCALES[scale].capitalize()} {'in' if scale == 'difference' else 'for'} {what}",
    )
    axes = figure.axes[0]
    axes.axvline(null_of(scale), color=GREY, linewidth=1)
    if scale != "difference":
        axes.set_xscale("log")
        charts.plain_ticks(axes.xaxis)
    return figure


def survival_chart(curves: pd.DataFrame, outcome: str, horizon: float) -> Figure:
    figure, axes = charts.curve_chart(outcome, "Without the event")
    for (arm, curve), style in zip(
        curves.groupby("arm", sort=False), cycle(("-", "--", "-.", ":")), strict=False
    ):
        axes.step(curve["time"], curve["survival"], where="post", ls=style, label=charts.legend_label(arm))
    axes.axvline(horizon, color=GREY, linewidth=1)
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    charts.plain_ticks(axes.xaxis)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    charts.legend(figure)
    return figure


def flow_chart(flow: pd.DataFrame) -> Figure:
    """A CONSORT diagram, from randomisation on."""
    figure, axes = new_figure(charts.WIDTH, 3.2)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()

    def box(x: float, y: float, text: str) -> None:
        frame = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": GREY}
        axes.text(x, y, text, ha="center", va="center", fontsize=8.5, bbox=frame)

    places = (np.arange(len(flow)) + 0.5) / len(flow)
    axes.plot(
        [0.5, 0.5, np.nan, places[0], places[-1]], [0.94, 0.83, np.nan, 0.83, 0.83], color=GREY, linewidth=1
    )
    box(0.5, 0.94, f"Randomised: {flow.people.sum():,}")
    for x, row in zip(places, flow.to_dict("records"), strict=True):
        axes.plot([x, x], [0.83, 0.06], color=GREY, linewidth=1)
        clusters = f"\nin {row['clusters']:,} clusters" if "clusters" in row else ""
        box(x, 0.66, f"{charts.short(row['arm'], 60 // len(flow))}\n{people(row['people'])}{clusters}")
        lost = [f"{row[column]:,} {words}" for column, words in _FLOW.items() if row[column]]
        box(x, 0.33, "\n".join(lost) or "None lost")
        box(x, 0.06, f"Analysed: {row['used']:,}")
    return figure
