"""The picture of a simulation: how its runs are spread."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from armwise.report.pages.paper_charts import draw
from armwise.report.pages.style import new_figure, styled
from armwise.report.text.frame import number
from armwise.results.simulation import Reproduction, SearchSimulation, StudySimulation


def simulation_figure(result: SearchSimulation | StudySimulation | Reproduction) -> Figure:
    """Cost and regret over the runs. A reproduction gives the figure of its first experiment."""
    if isinstance(result, Reproduction):
        return draw(*next(iter(result.tables.items())), result.click_log)
    with styled():
        figure, axes = new_figure(6.4, 3.6)
        if isinstance(result, StudySimulation):
            _spread(axes, result.table["regret"], "-", "The rule")
            _spread(axes, result.table["equal_regret"], "--", "The rule after equal randomisation")
            _spread(axes, result.table["single_arm_regret"], ":", "One arm for all")
            axes.set_xlabel(f"Regret in {result.outcome}")
            axes.legend(loc="lower right")
        elif result.certified is None or np.ptp(result.table["cost"]) == 0:
            _spread(axes, result.table["regret"], "-")
            axes.set_xlabel(f"The pick's shortfall in {result.outcome}")
        else:
            _spread(axes, result.table["cost"], "-")
            wide = result.table["cost"].max() > 100 * result.table["cost"].min()
            axes.set(
                xlabel="Cost" if result.priced else "Measurements", xscale="symlog" if wide else "linear"
            )
            axes.xaxis.set(
                major_formatter=FuncFormatter(lambda x, _: number(x)), minor_formatter=NullFormatter()
            )
        axes.set(ylabel="Runs with at most this", ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _spread(axes: Axes, values: pd.Series, style: str, label: str | None = None) -> None:
    axes.ecdf(values, linestyle=style, label=label)
