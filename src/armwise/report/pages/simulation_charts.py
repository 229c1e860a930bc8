"""The picture of a simulation: how its runs are spread."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from armwise.report.pages.charts import short
from armwise.report.pages.style import new_figure
from armwise.report.text.frame import number
from armwise.results.simulation import SearchSimulation, StudySimulation


def simulation_figure(result: SearchSimulation | StudySimulation) -> Figure:
    """Cost or regret over the runs."""
    figure, axes = new_figure(6.4, 3.6)
    table, outcome = result.table, short(result.outcome, 40, 1)
    if isinstance(result, StudySimulation):
        axes.ecdf(table["regret"], label="The rule")
        axes.ecdf(table["equal_regret"], linestyle="--", label="The rule after equal randomisation")
        axes.ecdf(table["single_arm_regret"], linestyle=":", label="One arm for all")
        axes.set_xlabel(f"Regret in {outcome}")
        axes.legend(loc="lower right")
    elif result.certified is None or np.ptp(table["cost"]) == 0:
        axes.ecdf(table["regret"])
        axes.set_xlabel(f"The pick's shortfall in {outcome}")
    else:
        axes.ecdf(table["cost"])
        wide = table["cost"].max() > 100 * table["cost"].min()
        axes.set(xlabel="Cost" if result.priced else "Measurements", xscale="symlog" if wide else "linear")
        axes.xaxis.set(major_formatter=FuncFormatter(lambda x, _: number(x)), minor_formatter=NullFormatter())
    axes.set(ylabel="Runs with at most this", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
