"""The page of a run sheet."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, compose
from armwise.report.pages.style import GREY
from armwise.report.text.frame import describe
from armwise.results.design import RunSheet

_MOST_RUNS, _MOST_POINTS = 400, 1500


@compose.register
def _(result: RunSheet) -> Page:
    figures = {"runs": f"{len(result.sheet):,}", "coefficients to estimate": f"{result.coefficients:,}"}
    if result.random_runs is not None:
        figures["random runs would do as well"] = f"{result.random_runs:,}"
    *notes, precision = describe(result).split("\n\n")[1:]
    *aliases, layout = notes
    if len(result.sheet) > _MOST_RUNS:
        layout += f" The first {_MOST_RUNS} are shown."
    sections = [
        Section("How precise the predictions will be", precision, partial(_variance_chart, result)),
        Section("The runs", layout, table=result.sheet.head(_MOST_RUNS).dropna(axis=1, how="all")),
    ]
    assumptions = (
        f"The outcome follows the model {result.model}. A design is only as good as its model.",
        "Runs are independent, and equally noisy.",
    )
    return Page("Run sheet", figures, aliases, sections, assumptions=assumptions)


def _variance_chart(result: RunSheet) -> Figure:
    """Against the setting itself where the model has one number, else from best predicted to worst."""
    variances, chosen = np.array(result.variances), np.array(result.counts) > 0
    setting = result.settings.iloc[:, 0] if result.settings.shape[1] == 1 else None
    if setting is not None and setting.dtype.kind == "f":
        across, label = setting.to_numpy(), str(setting.name)
    else:
        across, label = (
            1.0 + variances.argsort(kind="stable").argsort(),
            "Candidates, from best predicted to worst",
        )
    figure, axes = charts.curve_chart(label, "Prediction variance (noise = 1)")
    charts.plain_ticks(axes.xaxis, whole=bool((across % 1 == 0).all()))
    order = across.argsort()[np.unique(np.linspace(0, len(across) - 1, _MOST_POINTS).round().astype(int))]
    axes.plot(across[order], variances[order], color=GREY, label="All candidates")
    axes.plot(across[chosen], variances[chosen], "o", markersize=5, color=charts.BLUE, label="Chosen to run")
    axes.set_ylim(0, 1.1 * np.nanmax(variances, initial=0) or None)
    charts.legend(figure)
    return figure
