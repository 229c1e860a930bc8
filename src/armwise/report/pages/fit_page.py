"""The page of a fitted model."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, capitalised, compose
from armwise.report.pages.style import GREY, new_figure
from armwise.report.text import fit as text
from armwise.results.fit import Fit, Surface

_MOST_EFFECTS, _MOST_POINTS = 25, 1500


@compose.register
def _(result: Fit) -> Page:
    value, interval = text.best_estimate(result)
    figures = {f"predicted {result.outcome} at the best setting": value}
    figures |= {"95% interval": interval} if interval else {}
    figures["results"] = f"{result.runs:,}"
    sections = []
    if len(result.effects):
        said = f"How far each term moves {result.outcome}, lowest to highest, with its 95% interval."
        said += f" {charts.EFFECTS_KEY}"
        said += f" The largest {_MOST_EFFECTS} are shown." * (len(result.effects) > _MOST_EFFECTS)
        sections.append(Section("Effects", said, partial(_effects_chart, result)))
    if (surface := result.surface()) is not None:
        made_up = f", but {result.mixture[-1]} makes up the mixture's sum" if result.mixture else ""
        said = f"Any other factor is at its best setting{made_up}. "
        said += "The diamond marks the best, and circles the runs."
        title = f"Predicted {result.outcome}"
        sections.append(Section(title, said, partial(_surface_chart, result, surface)))
    sections.append(Section("Terms", text.units(result), table=capitalised(text.terms_table(result.terms))))
    sections.append(Section("Analysis of variance", text.noise(result), table=_anova_table(result.anova)))
    if not np.isnan(result.sd):
        said = "They should scatter evenly about zero, with no curve, funnel, drift or lone point."
        sections.append(Section("Residuals", said, partial(_residual_chart, result)))
    assumptions = (
        f"The outcome follows the model {result.model}, within the ranges that were run.",
        "Apart from their blocks' shifts, runs are independent and equally noisy."
        if result.block
        else "Runs are independent, and equally noisy.",
        "Whether a result is missing has nothing to do with what it would have been." * bool(result.missing),
        text.picking(result),
    )
    cautions = list(filter(None, [*text.cautions(result), text.advice(result)]))
    return Page("Fitted model", figures, cautions, sections, assumptions=tuple(filter(None, assumptions)))


def _anova_table(anova: pd.DataFrame) -> pd.DataFrame:
    names = {"term": "Source", "df": "df", "ss": "Sum of squares", "f": "F", "error_df": "Error df"}
    return anova[list(names)].rename(columns=names).assign(p=anova["p"].map(text.p_text))


def _effects_chart(result: Fit) -> Figure:
    ranked = result.effects.sort_values("estimate", key=np.abs, ascending=False, kind="stable")
    shown = ranked.head(_MOST_EFFECTS)
    names = shown["term"].str.replace(":", " × ")  # So that a long one wraps between its factors.
    return charts.effects(names, shown[["estimate", "low", "high"]], f"Change in {result.outcome}")


def _surface_chart(result: Fit, surface: Surface) -> Figure:
    best = [result.best[name] for name in surface.names]
    runs = np.unique(surface.runs, axis=0)[:_MOST_POINTS]
    if len(surface.names) == 1:
        figure, axes = charts.curve_chart(surface.names[0], result.outcome)
        axes.plot(surface.settings[0], surface.means, color=charts.BLUE)
        best.append(result.best[result.outcome])
        runs = np.column_stack([runs, np.interp(runs[:, 0], surface.settings[0], surface.means)])
    else:
        figure, axes = charts.curve_chart(*surface.names)
        axes.grid(False)
        axes.contourf(*surface.settings, surface.means, 8, cmap="Blues", alpha=0.55)
        lines = axes.contour(
            *surface.settings, surface.means, 8, colors=GREY, linewidths=0.7, linestyles="solid"
        )
        span = np.ptp(list(lines.levels))
        axes.clabel(lines, fmt=lambda level: charts.tick_text(level, span), fontsize=9, colors="black")
    charts.plain_ticks(axes.xaxis)
    axes.plot(*runs.T, "o", color="black", markerfacecolor="white", markersize=4, clip_on=False, zorder=3)
    axes.plot(*best, "D", color=charts.ORANGE, markersize=8, clip_on=False, zorder=4)
    return figure


def _residual_chart(result: Fit) -> Figure:
    """A long sheet shows its largest residuals."""
    residuals = result.residuals.sort_values("residual", key=np.abs)[-_MOST_POINTS:]
    figure, panels = new_figure(charts.WIDTH, 4.4, rows=2)
    labels = {"fitted": f"Fitted {charts.short(result.outcome, 34, 1)}", "row": "Row of the sheet"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        axes.axhline(0, color=GREY, linewidth=1)
        axes.plot(residuals[column], residuals["residual"], "o", markersize=4, color=charts.BLUE)
        axes.set(xlabel=label, ylabel="Residual")
        charts.plain_ticks(axes.xaxis, whole=column == "row")
        charts.plain_ticks(axes.yaxis)
    return figure
