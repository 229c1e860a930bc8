"""The findings of a search within a budget, as plain text."""

import numpy as np
import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import chance_text, count, estimate, estimates, grid, joined, number
from armwise.report.text.search_phrases import (
    MOST_ROWS,
    best_settings,
    level,
    named_best,
    ranking_grid,
    sentences,
    spending,
    usual_step,
)
from armwise.results.screen import ScreenFindings
from armwise.results.search import SearchStatus


def findings(result: SearchStatus) -> list[str]:
    """Paragraphs, the answer first."""
    found = _found(result)
    several = len(found.aims) > 1
    return [
        _headline(result, found),
        _front(result) if several else ranking_grid(result) if found.qualified else "",
        _other_outcomes(result, found),
        _effects(result, found),
        sentences(spending(result), _forecast(result)),
    ]


def next_step(result: SearchStatus) -> str:
    return usual_step(result)


def goal(result: SearchStatus) -> str:
    """Such as "the highest yield and the pH closest to 7"."""
    aims = [
        f"the {'highest' if aim == 'max' else 'lowest'} {name}"
        if isinstance(aim, str)
        else f"the {name} closest to {number(aim, 9)}"
        for name, aim in _found(result).aims.items()
    ]
    return joined(aims)


def front_table(result: SearchStatus, most: int) -> pd.DataFrame:
    """The balanced pick, and an even selection of the rest of the front that keeps its ends."""
    found, size = _found(result), len(result.front)
    rows = np.unique(np.r_[0, np.linspace(min(1, size - 1), size - 1, most - 1).round().astype(int)])
    front, ranking = result.front.iloc[rows], result.ranking.iloc[rows]
    table = {"item": list(ranking["item"]), "settings": list(ranking["settings"])}
    for name in (name for name in found.estimates["outcome"] if name in found.aims):
        figures = front[[name, f"{name}_lower", f"{name}_upper"]].to_numpy(float)
        table[f"estimated {name}"] = [value for value, _ in estimates(figures, null=None)]
    return pd.DataFrame(table | {"runs": list(ranking["measurements"])})


def _found(result: SearchStatus) -> ScreenFindings:
    assert result.screen is not None
    return result.screen


def _headline(result: SearchStatus, found: ScreenFindings) -> str:
    if result.best is None:
        return (
            f"Nothing is known yet about the {count(result.items, 'item') if found.listed else 'settings'}."
        )
    if result.ranking.empty:
        return f"{named_best(result)} is the only item to choose from, so there is nothing to measure."
    runs, yet = result.ranking["measurements"].iloc[0], "" if result.done else " so far"
    best = named_best(result) if found.listed or runs else best_settings(result)
    values, rules = joined(_values(result, found)), listing(result.requirements)
    if not found.qualified:
        return sentences(
            f"No setting is{'' if result.done else ' yet'} known to meet {rules}.",
            f"The nearest is {best}, with a {chance_text(found.meets or 0)} chance of doing so",
            f"and an estimated {values}.",
        )
    opening = "The best pick" if len(found.aims) == 1 else "A balanced pick"
    return sentences(
        f"{opening}{yet} is {best}, with an estimated {values}.",
        "" if found.meets is None else f"Its chance of meeting {rules} is {chance_text(found.meets)}.",
        "This is an estimate, not a certificate.",
        "" if runs else "It has not been run itself: confirm it before you rely on it.",
    )


def _values(result: SearchStatus, found: ScreenFindings) -> list[str]:
    said = []
    for name, *figures in found.estimates[found.estimates["outcome"].isin(found.aims)].itertuples(
        index=False
    ):
        value, interval = estimate(*figures)
        note = (
            f"{level(result)} interval {interval}" if interval else "no interval yet: all results are equal"
        )
        note = "as measured: repeats show no noise" if name in found.exact else note
        aim = found.aims[name]
        said.append(
            f"{name} of {value} ({note}{'' if isinstance(aim, str) else f'; the target is {number(aim, 9)}'})"
        )
    return said


def _front(result: SearchStatus) -> str:
    size = len(result.front)
    if size < 2:
        return "No other item that was run is estimated to beat it on any objective." * size
    shown = f" ({MOST_ROWS} are shown; --json and --report have more)" * (size > MOST_ROWS)
    return f"The trade-off front has {size:,} items{shown}:\n{grid(front_table(result, MOST_ROWS))}"


def _other_outcomes(result: SearchStatus, found: ScreenFindings) -> str:
    others = found.estimates[~found.estimates["outcome"].isin(found.aims)].head(2 * MOST_ROWS)
    rows = [(name, *estimate(*figures)) for name, *figures in others.itertuples(index=False)]
    columns = [
        f"also at the {'pick' if found.qualified else 'nearest'}",
        "estimate",
        f"{level(result)} interval",
    ]
    return grid(pd.DataFrame(rows, columns=columns)) if rows else ""


def _effects(result: SearchStatus, found: ScreenFindings) -> str:
    if not result.effects["importance"].any():
        return ""
    name = found.estimates["outcome"].iloc[0]
    plain = len(found.aims) == 1 and isinstance(found.aims[name], str) and not result.requirements
    rows = []
    for factor, levels in result.effects.groupby("factor", sort=False):
        ends = levels.sort_values("effect", ascending=plain and result.minimize).iloc[[0, -1]]
        signed = (f"+{number(effect)}" if effect > 0 else number(effect) for effect in ends["effect"])
        # A range's settings are taken in fifths, each named by its middle.
        cell = "near {} ({})" if not found.listed and factor in set(found.curves["factor"]) else "{} ({})"
        rows.append((factor, f"{levels['importance'].iloc[0]:.0%}", *map(cell.format, ends["level"], signed)))
    ends_named = ["best on average", "worst on average"] if plain else [f"highest {name}", f"lowest {name}"]
    return grid(pd.DataFrame(rows[:MOST_ROWS], columns=["factor", "importance", *ends_named]))


def _forecast(result: SearchStatus) -> str:
    if result.gain is None or result.regret is None:
        return ""
    more, pick = f"Another {count(result.batch or 0, 'run')}", result.ranking.iloc[0]
    if result.gain <= (pick["upper"] - pick["lower"]) / 100:
        return f"{more} would be unlikely to find a better pick."
    return (
        f"The pick is estimated to fall {number(result.regret, 2)} short of the best item. "
        f"{more} would be expected to improve it by {number(result.gain, 2)}."
    )
