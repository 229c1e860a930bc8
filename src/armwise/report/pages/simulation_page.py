"""The pages of a simulation and of the papers' experiments."""

from functools import partial

from armwise.report.pages.layout import Page, Section, capitalised, compose
from armwise.report.pages.paper_charts import draw
from armwise.report.pages.simulation_charts import simulation_figure
from armwise.report.text.frame import describe
from armwise.report.text.simulation import summary_table
from armwise.results.simulation import Reproduction, SearchSimulation, StudySimulation


@compose.register
def _(result: SearchSimulation | StudySimulation) -> Page:
    _answer, *notes, _figures, _assumed = describe(result).split("\n\n")
    text = " ".join(["Each run plays the whole experiment once, against a simulated truth.", *notes])
    table = capitalised(summary_table(result))
    section = Section("How the runs turned out", text, partial(simulation_figure, result), table)
    return Page(f"{result.runs:,} simulated runs", sections=[section], assumptions=result.assumptions)


@compose.register
def _(result: Reproduction) -> Page:
    sections = [
        Section(name, draw=partial(draw, name, table, result.click_log))
        for name, table in result.tables.items()
    ]
    return Page("The papers' experiments", sections=sections)
