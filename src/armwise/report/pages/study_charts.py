"""The pictures of a study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from armwise.report.pages.charts import BLUE, ORANGE, curve_chart, legend
from armwise.report.pages.style import GREY
from armwise.report.text.frame import number
from armwise.results.study import Assessment, Plan


def worth_chart(result: Assessment) -> Figure:
    figure, axes = curve_chart("People", "Uncertainty left")
    curve = result.curve
    axes.plot(curve["people"], curve["optimal"], color=BLUE, label="Assigned optimally")
    axes.plot(curve["people"], curve["equal"], "--", color=GREY, label="Randomised equally")
    if result.rows:
        label = f"Your {result.rows:,}, worth {result.worth:,.0f}"
        axes.plot([result.worth] * 2, [0, result.uncertainty], ":", color=ORANGE)
        axes.plot(result.worth, result.uncertainty, "D", color=ORANGE, label=label, clip_on=False, zorder=3)
    # The first few people's uncertainty is so large that it would flatten the rest.
    axes.set(xlim=(0, None), ylim=(0, min(3 * result.uncertainty, axes.get_ylim()[1]) or None))
    legend(figure)
    return figure


def regret_chart(result: Plan, curve: pd.DataFrame) -> Figure:
    figure, axes = curve_chart("New participants", f"Shortfall in {result.about.outcome}")
    people = curve["people"]
    axes.plot(people, curve["regret"], color=BLUE, label="Forecast")
    axes.fill_between(people, curve["low"], curve["high"], color=BLUE, alpha=0.15, lw=0, label="80% band")
    axes.plot(people, curve["equal"], "--", color=GREY, label="Randomised equally")
    if result.regret is not None:
        label = f"This plan: {number(result.regret, 2)} at {result.size:,}"
        axes.plot(result.size, result.regret, "D", color=ORANGE, label=label, clip_on=False, zorder=3)
    axes.set(xlim=(0, None), ylim=(0, 1.05 * np.nanmax(curve[["high", "equal", "regret"]]) or None))
    legend(figure)
    return figure
