"""The picture of a simulation: how its runs are spread."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from armwise.report.pages import charts
from armwise.results.simulation import SearchSimulation, StudySimulation

_SHARE = "Runs with at most this"


def simulation_figure(result: SearchSimulation | StudySimulation) -> Figure:
    """Cost or regret over the runs."""
    table = result.table
    if isinstance(result, StudySimulation):
        figure, axes = charts.curve_chart(f"Regret in {result.outcome}", _SHARE)
        axes.ecdf(table["regret"], label="The rule")
        axes.ecdf(table["equal_regret"], linestyle="--", label="The rule after equal randomisation")
        axes.ecdf(table["single_arm_regret"], linestyle=":", label="One arm for all")
        charts.legend(figure)
    elif result.certified is None or np.ptp(table["cost"]) == 0:
        figure, axes = charts.curve_chart(f"The pick's shortfall in {result.outcome}", _SHARE)
        axes.ecdf(table["regret"])
    else:
        figure, axes = charts.curve_chart("Cost" if result.priced else "Measurements", _SHARE)
        axes.ecdf(table["cost"])
        if 0 < 100 * table["cost"].min() < table["cost"].max():
            axes.set_xscale("log")
    charts.plain_ticks(axes.xaxis)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
