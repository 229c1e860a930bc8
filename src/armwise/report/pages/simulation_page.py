"""The pages of a simulation and of the papers' experiments."""

from functools import partial

from armwise.report.pages.layout import Page, Section, compose, titled
from armwise.report.pages.paper_charts import draw
from armwise.report.pages.simulation_charts import simulation_figure
from armwise.report.text.frame import describe
from armwise.results.simulation import Reproduction, SearchSimulation, StudySimulation


@compose.register
def _(result: SearchSimulation | StudySimulation) -> Page:
    _answer, *notes, _figures, _assumed = describe(result).split("\n\n")
    text = " ".join(["Each run plays the whole experiment once, against a simulated truth.", *notes])
    summary = result.summary.rename(columns={"low": "10th percentile", "high": "90th percentile"})
    summary["measure"] = summary["measure"].str.replace("_", " ")
    section = Section("How the runs turned out", text, partial(simulation_figure, result), titled(summary))
    return Page(f"{result.runs:,} simulated runs", sections=[section], assumptions=result.assumptions)


@compose.register
def _(result: Reproduction) -> Page:
    sections = [
        Section(name, draw=partial(draw, name, table, result.click_log))
        for name, table in result.tables.items()
    ]
    return Page("The papers' experiments", sections=sections)
