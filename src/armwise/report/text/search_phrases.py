"""The wording that every kind of search shares."""

import shlex
from math import isfinite

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import chance_text, count, estimates, exact_percent, grid, number
from armwise.results.search import SearchStatus

MOST_ROWS = 8


def best_settings(result: SearchStatus) -> str:
    return ", ".join(f"{name} {value or '(none)'}" for name, value in result.best_settings.items())


def named_best(result: SearchStatus) -> str:
    aliases = f"also listed as {listing(result.same_as_best, 4)}" if result.same_as_best else ""
    note = "; ".join(filter(None, [best_settings(result), aliases]))
    return f'"{result.best}" ({note})' if note else f'"{result.best}"'


def ranking_grid(result: SearchStatus) -> str:
    top = result.ranking.dropna(subset="estimate").head(MOST_ROWS)
    if result.best is None or top.empty:
        return ""
    values, intervals = zip(*estimates(top[["estimate", "lower", "upper"]].to_numpy(float)), strict=True)
    columns = {
        "item": list(top["item"]),
        "settings": list(top["settings"]),
        f"estimated {result.outcome}": values,
        f"{level(result)} interval": intervals,
        "runs": [f"{runs:,.0f}" if isfinite(runs) else "" for runs in top["measurements"]],
        "chance of being best": [chance_text(chance) if isfinite(chance) else "" for chance in top["chance"]],
        "verdict": list(top["item"].map(lambda item: _verdict(result, item)).mask(top["standing"], "")),
    }
    return grid(pd.DataFrame({name: cells for name, cells in columns.items() if any(cells)}))


def _verdict(result: SearchStatus, item: str) -> str:
    """On shared cases, an item is let go once it cannot lead by the tolerance, though it may be the best."""
    if result.cases and result.tolerance and item not in result.breaking:
        return f"not {number(result.tolerance)} better"
    return "ruled out"


def spending(result: SearchStatus) -> str:
    said = []
    if result.measurements or result.pending or result.failed:
        others = tally({"failed": result.failed, "pending": result.pending})
        said.append(f"So far: {count(result.measurements, 'measurement')}{others and ', '}{others}.")
    if result.budget:
        unit = "" if result.cost else " runs"
        said.append(
            f"The budget has {max(result.budget - result.spent, 0):,.10g} of {result.budget:,.10g}{unit} "
            "left."
        )
    elif result.cost and result.spent:
        said.append(f"Total {result.cost}: {result.spent:,.10g}.")
    return sentences(*said)


def command(result: SearchStatus, name: str, rest: str = "") -> str:
    return f"`armwise search {name} {shlex.quote(result.file or 'FILE')}{rest}`"


def usual_step(result: SearchStatus) -> str:
    """What to do next, if nothing has gone wrong."""
    if result.reason == "budget" and (result.items > 1 or result.screen):
        return f"To go on, raise the budget: {command(result, 'amend', ' --budget N')}."
    if result.done:
        return ""
    if result.pending:
        return f"Next: {command(result, 'record', ' TABLE')} with the filled sheet."
    opening = "You can stop here, or make the pick surer still:" if result.certified else "Next:"
    return f"{opening} {command(result, 'next')} gives the runs to take."


def level(result: SearchStatus) -> str:
    return exact_percent(result.confidence)


def about(value: float) -> str:
    return f"about {float(f'{value:.2g}'):,.10g}"


def tally(amounts: dict[str, int]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in amounts.items() if amount)


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
