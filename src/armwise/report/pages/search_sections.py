"""The sections that the pages of every kind of search share."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from armwise.report.pages import charts, search_charts
from armwise.report.pages.layout import Section
from armwise.report.text.frame import chance_text, estimates, number
from armwise.report.text.search_phrases import level
from armwise.results.search import SearchStatus

_MOST_ITEMS, _MOST_LEVELS, _MOST_FACTORS, _MOST_PLATES = 15, 8, 8, 4


def leaders(result: SearchStatus) -> Iterator[Section]:
    if result.best is None or result.ranking["estimate"].isna().all():
        return
    top, interval = result.ranking.head(_MOST_ITEMS), f"{level(result)} interval"
    looks = [
        "lead" if item == result.best else "usual" if standing else "faint"
        for item, standing in zip(top["item"], top["standing"], strict=True)
    ]
    text = f"Each item's estimated {result.outcome} with its {interval}. The diamond leads."
    if result.kind == "factors":
        text += " These are a model's estimates, and include items that were never run."
    elif "faint" in looks and result.cases and result.tolerance:
        text += f" Hollow points cannot win by more than {number(result.tolerance)}."
    elif "faint" in looks:
        text += " Hollow points are ruled out, by direct comparisons that are sharper than these intervals."
    table = pd.DataFrame({"Item": top["item"], "Settings": top["settings"]})
    rows = top[["estimate", "lower", "upper"]].to_numpy(float)
    table[["Estimate", interval]] = [(value, span or "–") for value, span in estimates(rows)]
    table["Runs"] = top["measurements"]
    table["Chance of being best"] = top["chance"].map(chance_text, na_action="ignore")
    filled = [
        name for name, column in table.items() if not column.isin(["", "–"]).all() and column.notna().any()
    ]
    names = [
        f"{item}: {how}" if how else item for item, how in zip(top["item"], top["settings"], strict=True)
    ]
    draw = partial(charts.intervals, names, rows, looks, result.outcome)
    yield Section("The leading items", text, draw, table[filled])


def sheets(result: SearchStatus) -> Iterator[Section]:
    if result.sheets["mean"].count() > 1:
        draw = partial(search_charts.sheets_chart, result.sheets.dropna(), result.outcome)
        yield Section("Sheet by sheet", draw=draw)


def effects(result: SearchStatus) -> Iterator[Section]:
    outcome = result.outcome
    if len(result.effects):
        text = (
            f"How much each setting raises or lowers the estimated {outcome}, averaged over all items. "
            "Settings can interact, so the best item need not combine the best of each."
        )
        shown = _strongest(result.effects)
        if len(shown) < len(result.effects):
            text += " Only the strongest are shown."
        yield Section("Which settings matter", text, partial(search_charts.effects_chart, shown, outcome))


def measured(result: SearchStatus) -> Iterator[Section]:
    top = result.measured[result.measured["measurements"] > 0].head(_MOST_ITEMS)
    if len(top) and (result.screen is None or result.screen.listed):
        counts = top["measurements"]
        rest = result.measurements - int(counts.sum())
        text = f"Another {rest:,} went to items not shown." if rest > 0 else ""
        notes = [f"{count:,}" for count in counts]
        yield Section(
            "Where the measurements went",
            text,
            partial(charts.bars, top["probe"], counts, notes, "Measurements"),
        )
    if result.plate_size:
        scale = (result.plate["outcome"].min(), result.plate["outcome"].max())
        text = (
            "Wells were filled in random order, so a pattern by row, column or edge points to the "
            "plate and not to the items. A dot is pending and a cross failed."
        )
        for place, (sheet, wells) in enumerate(list(result.plate.groupby("sheet"))[-_MOST_PLATES:]):
            draw = partial(search_charts.plate_chart, wells, result.plate_size, scale, result.outcome)
            yield Section(f"The plate of sheet {sheet}", "" if place else text, draw)


def _strongest(effects: pd.DataFrame) -> pd.DataFrame:
    """The first factors, each with its levels or, if it has many, those furthest from the average."""
    size = effects["effect"].abs().groupby(effects["factor"]).rank(ascending=False, method="first")
    return effects[
        (size <= _MOST_LEVELS) & effects["factor"].isin(effects["factor"].unique()[:_MOST_FACTORS])
    ]
