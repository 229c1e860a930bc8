"""The page of a search within a budget."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from armwise.report.pages import screen_charts
from armwise.report.pages import search_sections as shared
from armwise.report.pages.layout import Section, capitalised
from armwise.report.text.frame import number
from armwise.report.text.screen import front_table
from armwise.report.text.search_phrases import level
from armwise.results.screen import ScreenFindings
from armwise.results.search import SearchStatus

_MOST_OF_FRONT = 40


def figures(result: SearchStatus) -> dict[str, str]:
    return (
        {} if result.gain is None else {f"likely gain from {result.batch} more runs": number(result.gain, 2)}
    )


def sections(result: SearchStatus) -> Iterator[Section]:
    found = result.screen
    assert found is not None
    yield from _front(result, found) if len(found.aims) > 1 else shared.leaders(result)
    if len(found.trace):
        text = "The first runs explore, and later ones concentrate on what looks promising."
        text += " The line counts only results that met the requirements." * bool(result.requirements)
        yield Section("The best so far", text, partial(screen_charts.trace_chart, found.trace))
    curved = result.effects["factor"].isin(found.curves["factor"]) & (not found.listed)
    yield from shared.effects(replace(result, effects=result.effects[~curved]))
    yield from _responses(result, found)
    if len(found.fitted):
        text = (
            "Each result against its prediction from all the others. The nearer the points lie to the "
            "line, the more the estimates can be trusted; noise alone keeps them off it."
        )
        yield Section("Predicted against measured", text, partial(screen_charts.fitted_chart, found.fitted))


def _front(result: SearchStatus, found: ScreenFindings) -> Iterator[Section]:
    known = [name for name in found.aims if name in set(found.estimates["outcome"])]
    if len(result.front):
        text = "No other item that was run beats these on every objective."
        text += f" The lines are {level(result)} intervals."
        draw = partial(screen_charts.front_chart, result.front, *known[:2]) if len(known) > 1 else None
        yield Section("The trade-off", text, draw, capitalised(front_table(result, _MOST_OF_FRONT)))


def _responses(result: SearchStatus, found: ScreenFindings) -> Iterator[Section]:
    gaps = " Settings that break a rule, or tend to fail, are left blank."
    for outcome, curves in found.curves.groupby("outcome", sort=False):
        text = f"The estimate and its {level(result)} interval as one setting moves from the pick (dashed)."
        text += gaps * bool(curves["estimate"].isna().any())
        yield Section(f"How {outcome} responds", text, partial(screen_charts.curves_chart, curves))
    if len(found.contour):
        across, up, outcome = found.contour.columns
        text = f"The estimated {outcome} as the two strongest numbers move. The diamond is the pick."
        text += gaps * bool(found.contour[outcome].isna().any())
        pick = {
            name: float(result.front[name].iloc[0]) if len(result.front) else float("nan")
            for name in (across, up)
        }
        yield Section(
            f"{across} and {up} together", text, partial(screen_charts.contour_chart, found.contour, pick)
        )
