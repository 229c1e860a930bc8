"""Draw the papers' experiments from the tables that `reproduce` computes."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from armwise.report.pages.style import COLOURS, GREY, new_figure, styled

# Each colour has a marker of its own, so that the lines also differ in grey print.
_LOOKS = {
    name: look
    for names in (
        ("armwise", "RAGE", "LinGapE", "static", "oracle"),
        ("Sampler", "LinUCB", "Fixed", "Opt", "Random", "MaxNorm"),
    )
    for name, look in zip(names, zip(COLOURS, "os^DvP", strict=False), strict=False)
}
_REFERENCE = (GREY, "")
_SWEEPS = {
    "benchmark": ("Benchmark", "Dimension"),
    "duplicate-arms": ("Duplicate arms", "Items"),
    "sphere": ("Uniform sphere", "Items"),
    "transductive": ("Transductive", "Dimension"),
}
_MEASUREMENTS = "Measurements to find the best item"
_THOUSANDS = "{x:,.0f}"


def draw(name: str, table: pd.DataFrame, click_log: str | None) -> Figure:
    """The figure of one experiment. Bars and bands are one standard error."""
    with styled():
        if name == "figure1-left":
            return _indices(table)
        if name == "figure1-right":
            return _savings(table)
        return _clicks(table, click_log) if name == "click-through" else _sweep(table, *_SWEEPS[name])


def save_figure(name: str, table: pd.DataFrame, click_log: str | None, path: Path) -> None:
    with styled():
        draw(name, table, click_log).savefig(path, dpi=150)


def _line(axes: Axes, rows: pd.DataFrame, x: str, y: str, name: str) -> None:
    colour, marker = _LOOKS.get(name, _REFERENCE)
    label = "No pilot" if name == "none" else name
    axes.plot(
        rows[x], rows[y], "-" if marker else "--", color=colour, marker=marker, markersize=4, label=label
    )
    errors = rows[f"{y}_se"]
    axes.fill_between(rows[x], rows[y] - errors, rows[y] + errors, color=colour, alpha=0.15, linewidth=0)


def _finish(figure: Figure, axes: Axes, title: str, table: pd.DataFrame) -> Figure:
    figure.suptitle(f"{title}\nMeans of {table['runs'].max():,} runs, with one standard error", fontsize=11)
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    return figure


def _sweep(table: pd.DataFrame, title: str, size: str) -> Figure:
    figure, axes = new_figure(7.5, 4.8)
    for method, rows in table.groupby("method", sort=False):
        _line(axes, rows, "size", "measurements", str(method))
    axes.set(yscale="log", xlabel=size, ylabel=_MEASUREMENTS, xticks=table["size"].unique())
    axes.xaxis.set_major_formatter(StrMethodFormatter(_THOUSANDS))
    axes.yaxis.set(major_formatter=StrMethodFormatter(_THOUSANDS), minor_formatter=NullFormatter())
    return _finish(figure, axes, f"{title} (Fiez et al.), δ = 0.05", table)


def _clicks(table: pd.DataFrame, click_log: str | None) -> Figure:
    figure, axes = new_figure(7.5, 3.8)
    ranked = table.sort_values("measurements", ascending=False)
    for place, row in enumerate(ranked.to_dict("records")):
        colour, marker = _LOOKS.get(row["method"], _REFERENCE)
        mean = row["measurements"]
        axes.errorbar(mean, place, xerr=row["measurements_se"], color=colour, marker=marker or "|")
        axes.annotate(f"{mean:,.0f}", (mean, place), (0, 7), textcoords="offset points", ha="center")
    axes.set_yticks(range(len(ranked)), ranked["method"])
    axes.set(xscale="log", xlabel=_MEASUREMENTS, ylim=(-0.5, len(ranked) - 0.2))
    axes.margins(x=0.1)
    axes.xaxis.set(major_formatter=StrMethodFormatter(_THOUSANDS), minor_formatter=NullFormatter())
    source = "a made-up stand-in for Yahoo's data" if click_log is None else Path(click_log).name
    return _finish(figure, axes, f"Click-through (Fiez et al.) on {source}, δ = 0.05", table)


def _indices(table: pd.DataFrame) -> Figure:
    figure, (paper, ours) = new_figure(9.5, 4.8, 1, 2)
    for pilot, rows in table.groupby("pilot", sort=False):
        _line(paper, rows, "size", "paper", str(pilot))
        _line(ours, rows, "size", "estimate", str(pilot))
        ours.plot(rows["size"], rows["lower"], ":", color=_LOOKS[str(pilot)][0])
    largest = table["size"].max()
    for axes, title in (
        (paper, "The paper: Equation 2"),
        (ours, "armwise: estimate, and 95% lower bound (dotted)"),
    ):
        axes.axline((0, 0), slope=1, color=_REFERENCE[0], linestyle="--", linewidth=1, label="Full worth")
        axes.set(
            title=title, xlabel="People in the pilot", xlim=(0, 1.03 * largest), ylim=(-2, 1.03 * largest)
        )
    paper.set_ylabel("Equivalent index ñ")
    return _finish(
        figure, paper, "Figure 1, left (Jörke et al.), on our reconstruction of the simulator", table
    )


def _savings(table: pd.DataFrame) -> Figure:
    figure, panels = new_figure(9.5, 4.8, 1, 2)
    titles = {
        "paper": "The paper: Equation 2, then the planner",
        "armwise": "armwise: estimate, then optimal policy",
    }
    for axes, (method, title) in zip(panels, titles.items(), strict=True):
        for pilot, rows in table[table["method"] == method].groupby("pilot", sort=False):
            stops = rows["point"] == "stop"
            _line(axes, rows[~stops], "people", "regret", str(pilot))
            colour = _LOOKS.get(str(pilot), _REFERENCE)[0]
            axes.axvline(rows[stops]["people"].item(), ymax=0.5, color=colour, linestyle=":", linewidth=1.2)
        axes.axvspan(table["people"].min(), 0, color="#000000", alpha=0.05, linewidth=0)
        axes.set(title=title, yscale="log", xlabel="People since the pilot (dotted: stop at N − ñ)")
        axes.set_ylim(0.8 * table["regret"].min(), 1.2 * table["regret"].max())
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panels[0].set_ylabel("Regret of the learned rule")
    return _finish(
        figure, panels[0], "Figure 1, right (Jörke et al.), on our reconstruction of the simulator", table
    )
