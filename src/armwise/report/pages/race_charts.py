"""The pictures of a search for a certificate."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.style import COLOURS, GREY, new_figure

_TRACED = (("D", COLOURS[1]), ("o", COLOURS[0]), ("s", COLOURS[2]), ("^", COLOURS[3]))


def rounds_chart(history: pd.DataFrame, outcome: str) -> Figure:
    """The leaders' estimates and intervals round by round, over the number of items still standing."""
    figure, (top, bottom) = new_figure(charts.WIDTH, 4.4, rows=2)
    top.get_gridspec().set_height_ratios([3, 1])
    top.sharex(bottom)
    traces = [trace for _, trace in history.groupby("item", sort=False)][: len(_TRACED)]
    step = history["round"].max() / history["round"].nunique()
    for rank, (trace, (marker, colour)) in enumerate(zip(traces, _TRACED, strict=False), 1):
        trace = trace[trace["standing"].shift(fill_value=True).astype(bool)].replace(
            [np.inf, -np.inf], np.nan
        )
        name = charts.legend_label(trace["item"].iloc[0]) if len(trace) else None
        # Side by side within a round, so that intervals do not hide each other.
        across = trace["round"] + 0.15 * step * (rank - (len(traces) + 1) / 2)
        top.plot(across, trace["estimate"], marker=marker, markersize=4, color=colour, label=name)
        top.vlines(across, trace["lower"], trace["upper"], color=colour, alpha=0.45, linewidth=1.5)
    # Early intervals are wide enough to flatten everything after them.
    shown = pd.concat(traces)
    last = shown[shown["round"] == shown["round"].max()]
    ends = np.concatenate([shown["estimate"], last["lower"], last["upper"]]).astype(float)
    ends = ends[np.isfinite(ends)]
    if ends.size and np.ptp(ends) > 0:
        top.set_ylim(ends.min() - 0.25 * np.ptp(ends), ends.max() + 0.25 * np.ptp(ends))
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
    traces = [trace for _, trace in history.groupby("item", sort=False)][: len(_TRACED)]
    for trace, (marker, colour) in zip(traces, _TRACED, strict=False):
        across, ends = trace["measurements"], trace[["lower", "upper"]].replace([np.inf, -np.inf], np.nan)
        name = charts.legend_label(trace["item"].iloc[0])
        axes.plot(across, trace["difference"], marker=marker, markersize=4, color=colour, label=name)
        axes.fill_between(across, ends["lower"], ends["upper"], color=colour, alpha=0.15, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    # Early intervals are wide enough to flatten everything after them.
    shown = pd.concat(traces)
    last = shown.loc[shown["round"] == shown["round"].max(), ["difference", "lower", "upper"]].to_numpy(float)
    reach = np.r_[0, last[np.isfinite(last)]]
    if np.ptp(reach) > 0:
        axes.set_ylim(reach.min() - np.ptp(reach), reach.max() + np.ptp(reach))
    charts.legend(figure)
    return figure


def effects_chart(effects: pd.DataFrame, outcome: str) -> Figure:
    names = [f"{factor}: {level}" for factor, level in zip(effects["factor"], effects["level"], strict=True)]
    looks = ["faint" if unsure else "usual" for unsure in (effects["lower"] <= 0) & (effects["upper"] >= 0)]
    figure = charts.intervals(names, effects[["effect", "lower", "upper"]], looks, f"Effect on {outcome}")
    figure.axes[0].axvline(0, color=GREY, linewidth=0.8)
    return figure
