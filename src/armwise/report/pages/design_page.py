"""The page of a run sheet."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, capitalised, compose
from armwise.report.pages.style import GREY, new_figure
from armwise.report.text import design as text
from armwise.results.design import RunSheet

_MOST_RUNS, _MOST_POINTS, _MOST_TERMS = 400, 1500, 24


@compose.register
def _(result: RunSheet) -> Page:
    figures = {"runs": f"{len(result.sheet):,}", "coefficients to estimate": f"{result.coefficients:,}"}
    if result.random_runs is not None:
        figures["random runs would do as well"] = f"{result.random_runs:,}"
    layout = text.layout(result)
    if len(result.sheet) > _MOST_RUNS:
        layout += f" The first {_MOST_RUNS} are shown."
    sections = [
        Section(
            "How precise the predictions will be", text.precision(result), partial(_variance_chart, result)
        )
    ]
    if result.correlations.shape[1] > 1:
        key = "Each cell is the size of the correlation between two terms over the runs; the palest is none."
        said = f"{text.confounding(result)} {key}".strip()
        sections.append(Section("Which terms are confounded", said, partial(_correlation_map, result)))
    if result.power is not None:
        table = capitalised(text.power_table(result.power))
        sections.append(Section("Power", f"{text.power_heading(result)}.", table=table))
    runs = result.sheet.head(_MOST_RUNS).dropna(axis=1, how="all").copy()
    # Settings are shown in full, where a table's other numbers would be rounded.
    for name in runs.select_dtypes(float):
        runs[name] = runs[name].map("{:.15g}".format, na_action="ignore")
    sections.append(Section("The runs", layout, table=runs))
    assumptions = (
        f"The outcome follows the model {result.model}. A design is only as good as its model.",
        "Blocks vary as much as the runs within one do."
        if result.per_block
        else "Runs are independent, and equally noisy.",
    )
    return Page("Run sheet", figures, text.cautions(result), sections, assumptions=assumptions)


def _correlation_map(result: RunSheet) -> Figure:
    """The model's terms go across. The omitted ones go down, so that the chart stays narrow."""
    frame, modelled = result.correlations, len(result.correlations)
    shown = np.sort(
        np.argsort(-(frame.to_numpy() - np.eye(*frame.shape)).max(axis=1), kind="stable")[:_MOST_TERMS]
    )
    frame = frame.take(shown).take(np.r_[shown, modelled : frame.shape[1]], axis=1).T
    figure, axes = new_figure(charts.WIDTH, 1.9 + 0.18 * len(frame))
    cells = axes.pcolormesh(
        frame.to_numpy(), cmap="Blues", vmin=0, vmax=1, edgecolors="#E5E7EB", linewidth=0.3
    )
    for axis, names, turn in ((axes.xaxis, frame.columns, 90), (axes.yaxis, frame.index, 0)):
        labels = [charts.short(name, 22, 1) for name in names]
        axis.set_ticks(np.arange(len(names)) + 0.5, labels, fontsize=9, rotation=turn)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.set_ylim(len(frame), 0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    if len(frame) > len(shown):
        axes.axhline(len(shown), color=charts.ORANGE, linewidth=1.5)
        axes.set_xlabel("Terms below the line are not in the model")
    charts.colour_bar(figure, cells, location="bottom", aspect=30, ticks=[0, 0.5, 1], pad=0.01)
    return figure


def _variance_chart(result: RunSheet) -> Figure:
    """Against the setting itself where the model has one number, else from best predicted to worst."""
    variances, chosen = np.array(result.variances), np.array(result.counts) > 0
    setting = result.settings.iloc[:, 0] if result.settings.shape[1] == 1 else None
    if setting is not None and setting.dtype.kind in "fi":
        across, label = setting.to_numpy(float), str(setting.name)
    else:
        across = 1.0 + variances.argsort(kind="stable").argsort()
        label = "Candidates, from best predicted to worst"
    figure, axes = charts.curve_chart(label, "Prediction variance (noise = 1)")
    charts.plain_ticks(axes.xaxis, whole=bool((across % 1 == 0).all()))
    order = across.argsort()[np.unique(np.linspace(0, len(across) - 1, _MOST_POINTS).round().astype(int))]
    axes.plot(across[order], variances[order], color=GREY, label="All candidates")
    axes.plot(across[chosen], variances[chosen], "o", markersize=5, color=charts.BLUE, label="Chosen to run")
    axes.set_ylim(0, 1.1 * np.nanmax(variances, initial=0) or None)
    charts.legend(figure)
    return figure
