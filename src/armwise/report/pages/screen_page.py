"""The page of a search within a budget."""

from collections.abc import Iterator

from armwise.report.pages import search_sections as shared
from armwise.report.pages.layout import Section
from armwise.report.text.frame import number
from armwise.results.search import SearchStatus


def figures(result: SearchStatus) -> dict[str, str]:
    return (
        {} if result.gain is None else {f"likely gain from {result.batch} more runs": number(result.gain, 2)}
    )


def sections(result: SearchStatus) -> Iterator[Section]:
    yield from shared.leaders(result)
    yield from shared.sheets(result)
    yield from shared.effects(result)
