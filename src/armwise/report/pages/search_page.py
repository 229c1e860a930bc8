"""The page of a search."""

from armwise.report.pages import cases_page, race_page, screen_page
from armwise.report.pages import search_sections as shared
from armwise.report.pages.layout import Page, Section, compose
from armwise.report.text import cases, race, screen
from armwise.report.text.frame import number
from armwise.results.search import SearchStatus


@compose.register
def _(result: SearchStatus) -> Page:
    layout, wording = (screen_page, screen) if result.kind == "factors" else (race_page, race)
    if result.cases:
        layout, wording = cases_page, cases
    figures = {"measurements": f"{result.measurements:,}"} | layout.figures(result)
    if result.budget:
        figures[f"of the budget of {number(result.budget)} used"] = number(result.spent)
    step = wording.next_step(result)
    sections = [
        *([Section("What to do next", step)] if step else []),
        *layout.sections(result),
        *shared.measured(result),
    ]
    title = f"Search for the {'lowest' if result.minimize else 'highest'} {result.outcome}"
    title = f"Search for {screen.goal(result)}" if result.screen else title
    return Page(title, figures, result.cautions, sections, "", result.assumptions, result.left_out)
