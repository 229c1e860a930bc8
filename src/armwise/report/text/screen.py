"""The findings of a search within a budget, as plain text."""

import pandas as pd

from armwise.report.text.frame import count, estimate, grid, number
from armwise.report.text.search_phrases import (
    MOST_ROWS,
    level,
    named_best,
    ranking_grid,
    sentences,
    spending,
    usual_step,
)
from armwise.results.search import SearchStatus


def findings(result: SearchStatus) -> list[str]:
    """Paragraphs, the answer first."""
    return [
        _screen_headline(result),
        ranking_grid(result),
        _effects(result),
        sentences(spending(result), _prospects(result)),
    ]


def next_step(result: SearchStatus) -> str:
    return usual_step(result)


def _screen_headline(result: SearchStatus) -> str:
    if result.best is None:
        return f"Nothing is known yet about the {count(result.items, 'item')}."
    if result.ranking.empty:
        return f"{named_best(result)} is the only item to choose from, so there is nothing to measure."
    pick = result.ranking.iloc[0]
    value, interval = estimate(pick["estimate"], pick["lower"], pick["upper"])
    note = f"{level(result)} interval {interval}" if interval else "no interval yet: all results are equal"
    return sentences(
        f"The best pick{'' if result.done else ' so far'} is {named_best(result)},",
        f"with an estimated {result.outcome} of {value} ({note}). This is an estimate, not a certificate.",
        "" if pick["measurements"] else "It has not been run itself: confirm it before you rely on it.",
    )


def _effects(result: SearchStatus) -> str:
    if result.kind != "factors" or not result.effects["importance"].any():
        return ""
    rows = []
    for factor, levels in result.effects.groupby("factor", sort=False):
        ends = levels.sort_values("effect", ascending=result.minimize).iloc[[0, -1]]
        signed = (f"+{number(effect)}" if effect > 0 else number(effect) for effect in ends["effect"])
        rows.append(
            (factor, f"{levels['importance'].iloc[0]:.0%}", *map("{} ({})".format, ends["level"], signed))
        )
    columns = ["factor", "importance", "best on average", "worst on average"]
    return grid(pd.DataFrame(rows[: 2 * MOST_ROWS], columns=columns))


def _prospects(result: SearchStatus) -> str:
    if result.gain is None or result.regret is None:
        return ""
    more, pick = f"Another {count(result.batch or 0, 'run')}", result.ranking.iloc[0]
    if result.gain < (pick["upper"] - pick["lower"]) / 100:
        return f"{more} would be unlikely to find a better pick."
    return (
        f"The pick is estimated to fall {number(result.regret, 2)} short of the best item. "
        f"{more} would be expected to improve it by {number(result.gain, 2)}."
    )
