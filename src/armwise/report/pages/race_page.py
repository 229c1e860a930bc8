"""The page of a search for a certificate."""

from collections.abc import Iterator
from functools import partial

from armwise.report.pages import race_charts
from armwise.report.pages import search_sections as shared
from armwise.report.pages.layout import Section
from armwise.report.text.race import DISCREDITED
from armwise.report.text.search_phrases import about
from armwise.results.search import SearchStatus


def figures(result: SearchStatus) -> dict[str, str]:
    shown = {f"of {result.items:,} items still standing": f"{len(result.standing):,}"}
    if result.rounds > 1 and result.remaining and not (result.done or result.tied or result.certified):
        shown["more measurements, if the estimates hold"] = about(result.remaining)
    return shown


def sections(result: SearchStatus) -> Iterator[Section]:
    if result.reason in DISCREDITED:
        return
    outcome = result.outcome
    yield from shared.leaders(result)
    if result.history["round"].nunique() > 1:
        text = (
            "After each round of measurements, clearly beaten items are ruled out. The chart follows "
            "the leaders' estimates and intervals until then, above the number of items left."
        )
        yield Section("Round by round", text, partial(race_charts.rounds_chart, result.history, outcome))
    else:
        yield from shared.sheets(result)
    yield from shared.effects(result)
