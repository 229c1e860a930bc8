"""The page of a search for a certificate."""

from collections.abc import Iterator
from functools import partial

from armwise.report.pages import charts, race_charts
from armwise.report.pages import search_sections as shared
from armwise.report.pages.layout import Section, capitalised
from armwise.report.text.race import DISCREDITED, also_table, lift_table
from armwise.report.text.search_phrases import about, level
from armwise.results.search import SearchStatus

_MOST_ITEMS, _MOST_LEVELS = 15, 30


def figures(result: SearchStatus) -> dict[str, str]:
    if result.certified:  # Items within the tolerance still stand, which would seem to contradict it.
        return {}
    shown = {f"of {result.items:,} items still standing": f"{len(result.standing):,}"}
    if result.rounds > 1 and result.remaining and not (result.done or result.tied):
        shown["more measurements, if the estimates hold"] = about(result.remaining)
    return shown


def sections(result: SearchStatus) -> Iterator[Section]:
    if result.reason in DISCREDITED:
        return
    outcome = result.outcome
    yield from _lifts(result)
    yield from shared.leaders(result)
    if result.control is None and len(table := also_table(result, _MOST_ITEMS)):
        yield Section("The other outcomes", table=table)
    if result.history["round"].nunique() > 1:
        text = (
            "After each round of measurements, clearly beaten items are ruled out. The chart follows "
            "the leaders' estimates and intervals until then, above the number of items left."
        )
        yield Section("Round by round", text, partial(race_charts.rounds_chart, result.history, outcome))
    else:
        yield from shared.sheets(result)
    yield from _effects(result)


def _lifts(result: SearchStatus) -> Iterator[Section]:
    """The table goes with the objective's chart."""
    table = lift_table(result, _MOST_ITEMS)
    for outcome, history in result.lift_history.dropna(subset="difference").groupby("outcome", sort=False):
        first = outcome == result.outcome
        text = (
            f"Each challenger less the control, with {level(result)} intervals that hold however often you "
            "look. They narrow as results come in."
        )
        draw = partial(race_charts.lifts_chart, history, str(outcome))
        title = f'{outcome} against "{result.control}"'
        yield Section(title, text * first, draw, capitalised(table) if first else None)


def _effects(result: SearchStatus) -> Iterator[Section]:
    if result.effects.empty:
        return
    effects = result.effects.loc[result.effects["effect"].abs().nlargest(_MOST_LEVELS).index].sort_index()
    text = (
        f"How much each setting raises or lowers {result.outcome}, averaged over all items, with its "
        f"{level(result)} interval. Settings can interact, so the best item need not combine the best of "
        f"each. {charts.EFFECTS_KEY}"
    )
    text += " Only the strongest are shown." * (len(effects) < len(result.effects))
    names = [f"{factor}: {name}" for factor, name in zip(effects["factor"], effects["level"], strict=True)]
    draw = partial(
        charts.effects, names, effects[["effect", "lower", "upper"]], f"Effect on {result.outcome}"
    )
    yield Section("Which settings matter", text, draw)
