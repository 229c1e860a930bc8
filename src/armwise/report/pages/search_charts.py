"""The pictures of a search."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.style import GREY, new_figure


def sheets_chart(sheets: pd.DataFrame, outcome: str) -> Figure:
    figure, axes = charts.curve_chart("Sheet", outcome)
    axes.plot(sheets["sheet"].astype(str), sheets["best"], "D-", color=charts.ORANGE, label="Best result")
    axes.plot(sheets["sheet"].astype(str), sheets["mean"], "o-", color=charts.BLUE, label="Mean result")
    step = len(sheets) // 8 + 1
    axes.set_xticks(
        range(0, len(sheets), step), [charts.short(name, 10, 1) for name in sheets["sheet"][::step]]
    )
    charts.legend(figure)
    return figure


def effects_chart(effects: pd.DataFrame, outcome: str) -> Figure:
    """A heading row for each factor, then a bar for each of its levels."""
    labels, values = [], []
    for factor, levels in effects.groupby("factor", sort=False):
        labels += [factor, *levels["level"]]
        values += [np.nan, *levels["effect"]]
    figure, axes = charts.row_chart(labels, f"Effect on {outcome}")
    axes.barh(
        range(len(values)), values, 0.66, color=[charts.BLUE if value > 0 else GREY for value in values]
    )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.grid(False, axis="y")
    for tick, value in zip(axes.get_yticklabels(), values, strict=True):
        tick.set_fontweight("bold" if np.isnan(value) else "normal")
    return figure


def plate_chart(wells: pd.DataFrame, size: int, scale: tuple[float, float], outcome: str) -> Figure:
    """One plate as it lies on the bench. Plates have half as many columns again as rows."""
    rows = round((size / 1.5) ** 0.5)
    columns = size // rows
    figure, axes = new_figure(charts.WIDTH, 3.1)
    places = np.column_stack([wells["column"] + 1, wells["row"]])
    values = wells["outcome"].to_numpy(float)
    read = np.isfinite(values)

    def discs(at: np.ndarray, **look: Any) -> EllipseCollection:
        drawn = EllipseCollection(
            0.8, 0.8, 0, units="xy", offsets=at, offset_transform=axes.transData, **look
        )
        axes.add_collection(drawn)
        return drawn

    every = np.array([(column + 1, row) for row in range(rows) for column in range(columns)])
    discs(every, facecolors="white", edgecolors="#D1D5DB")
    if read.any():
        coloured = discs(places[read], array=values[read], cmap="viridis", norm=Normalize(*scale))
        charts.colour_bar(figure, coloured, ax=axes, label=charts.short(outcome, 30), shrink=0.85)
    failed = (wells["state"] == "failed").to_numpy()
    axes.plot(*places[failed].T, "x", color="black", markersize=60 / columns)
    axes.plot(*places[~read & ~failed].T, ".", color=GREY)
    axes.set(aspect="equal", xlim=(0.4, columns + 0.6), ylim=(rows - 0.4, -0.6))
    axes.set_xticks(range(1, columns + 1, max(1, columns // 12)))
    named = range(0, rows, max(1, rows // 16))
    axes.set_yticks(named, ["A" * (row // 26) + ascii_uppercase[row % 26] for row in named])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    return figure
