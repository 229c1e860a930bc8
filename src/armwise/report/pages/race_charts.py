"""The pictures of a search for a certificate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from armwise.core.arrays import Vector
from armwise.report.pages import charts
from armwise.report.pages.style import COLOURS, GREY, new_figure

_TRACED = (("D", COLOURS[1]), ("o", COLOURS[0]), ("s", COLOURS[2]), ("^", COLOURS[3]))


def rounds_chart(history: pd.DataFrame, outcome: str) -> Figure:
    """The leaders' estimates and intervals round by round, over the number of items still standing."""
    figure, (top, bottom) = new_figure(charts.WIDTH, 4.4, rows=2)
    top.get_gridspec().set_height_ratios([3, 1])
    top.sharex(bottom)
    traces = _traces(history)
    _frame(top, traces, pd.concat(traces)["estimate"].to_numpy(float), 0.25)
    step = history["round"].max() / history["round"].nunique()
    for rank, (trace, (marker, colour)) in enumerate(zip(traces, _TRACED, strict=False), 1):
        trace = trace[trace["standing"].shift(fill_value=True).astype(bool)]
        name = charts.legend_label(trace["item"].iloc[0])
        # Side by side within a round, so that intervals do not hide each other.
        across = trace["round"] + 0.15 * step * (rank - (len(traces) + 1) / 2)
        top.plot(across, trace["estimate"], marker=marker, markersize=4, color=colour, label=name)
        top.vlines(across, *_ends(top, trace), color=colour, alpha=0.45, linewidth=1.5)
    top.set_ylabel(charts.short(outcome, 30))
    top.tick_params(labelbottom=False)
    left = history.drop_duplicates("round")
    bottom.plot(left["round"], left["left"], drawstyle="steps-post", color=GREY)
    bottom.set(xlabel="Round", ylabel="Standing", ylim=(0, 1.15 * left["left"].max() or None))
    for axis, whole in ((top.yaxis, False), (bottom.xaxis, True), (bottom.yaxis, True)):
        charts.plain_ticks(axis, whole)
    charts.legend(figure)
    return figure


def lifts_chart(history: pd.DataFrame, outcome: str) -> Figure:
    """The leading challengers' differences from the control as results came in, each in its band."""
    figure, axes = charts.curve_chart("Measurements", f"Change in {outcome}")
    traces = _traces(history)
    _frame(axes, traces, np.array([0, *(trace["difference"].iloc[-1] for trace in traces)]), 1.0)
    for trace, (marker, colour) in zip(traces, _TRACED, strict=False):
        across, name = trace["measurements"], charts.legend_label(trace["item"].iloc[0])
        axes.plot(across, trace["difference"], marker=marker, markersize=4, color=colour, label=name)
        axes.fill_between(across, *_ends(axes, trace), color=colour, alpha=0.15, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    charts.legend(figure)
    return figure


def _traces(history: pd.DataFrame) -> list[pd.DataFrame]:
    return [trace for _, trace in history.groupby("item", sort=False)][: len(_TRACED)]


def _frame(axes: Axes, traces: list[pd.DataFrame], values: Vector, margin: float) -> None:
    """Show the values and the last intervals. Early ones are wide enough to flatten all that follows."""
    shown = np.append(values, [trace[["lower", "upper"]].to_numpy(float)[-1] for trace in traces])
    if (shown := shown[np.isfinite(shown)]).size:
        room = margin * (np.ptp(shown) or abs(shown[0]) or 1)
        axes.set_ylim(shown.min() - room, shown.max() + room)


def _ends(axes: Axes, trace: pd.DataFrame) -> tuple[Vector, Vector]:
    """An unbounded end lies far past the edge. Matplotlib would leave it out, which looks like certainty."""
    low, high = axes.get_ylim()
    ends = trace[["lower", "upper"]].to_numpy(float).clip(low - 10 * (high - low), high + 10 * (high - low))
    return ends[:, 0], ends[:, 1]
