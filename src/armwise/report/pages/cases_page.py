"""The page of a search on shared cases: a race's, and a map of the cells that were run."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from armwise.report.pages import charts, race_page
from armwise.report.pages.layout import Section, capitalised
from armwise.report.pages.style import new_figure
from armwise.report.text.cases import share_run, without_points
from armwise.report.text.race import lift_table
from armwise.results.search import SearchStatus


def figures(result: SearchStatus) -> dict[str, str]:
    share = {f"of the {result.items * result.cases:,} pairs were run": share_run(result)}
    return share | race_page.figures(result)


def sections(result: SearchStatus) -> Iterator[Section]:
    result = without_points(result)
    shared = list(race_page.sections(result))
    yield from shared[:1]
    if len(result.lifts):
        yield Section(f'Against "{result.control}"', table=capitalised(lift_table(result, 4)))
    if result.cells["runs"].any():
        text = (
            "A mark is a pair of item and case that has a result. Contenders are run on many cases, and the "
            "rest on only enough to rule them out."
        )
        if len(result.cells["map"].iloc[0]) < result.cases:
            text += " Each mark stands for several cases, and is darker if more of them were run."
        if len(result.cells) < result.items:
            text += " Below the leaders, an even selection of the items is shown."
        yield Section("Which cells were run", text, partial(cells_chart, result.cells, result.top))
    yield from shared[1:]


def cells_chart(cells: pd.DataFrame, picks: list[str]) -> Figure:
    pitch = 0.22 if len(cells) <= 20 else 0.125
    figure, axes = new_figure(charts.WIDTH, 0.8 + pitch * len(cells))
    for row, (item, digits) in enumerate(zip(cells["item"], cells["map"], strict=True)):
        shades = np.array(list(digits), dtype=int)
        # One rectangle for each stretch of equal shade, and one path for each shade, keep the page small.
        starts = np.flatnonzero(np.diff(shades, prepend=-1))
        ends = np.append(starts[1:], len(shades))
        colour = to_rgb(charts.ORANGE if item in picks else charts.BLUE)
        for shade in np.unique(shades[shades > 0]):
            own = shades[starts] == shade
            across = np.column_stack([starts[own], starts[own], ends[own], ends[own]]).ravel() / len(shades)
            heights = np.tile([-0.4, 0.4, 0.4, -0.4], own.sum()) + row
            axes.fill(across, heights, color=(*colour, 0.15 + 0.85 * shade / 9), linewidth=0)
    axes.set(xlim=(0, 1), ylim=(len(cells) - 0.5, -0.5))
    axes.set_yticks(
        range(len(cells)),
        [charts.short(item, 26, 1) for item in cells["item"]],
        fontsize=9 if pitch > 0.2 else 7,
    )
    axes.set_xticks([0, 1], ["Hardest cases", "Easiest"])
    for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
        label.set_horizontalalignment(side)
    axes.tick_params(length=0)
    axes.grid(False)
    return figure
