"""`simulate` and a real search give the same sheets, for every kind of search and option."""

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise.core.observations import Observations
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.simulation.rehearsal.search_runs import sheets
from tests.search.labs import LEVELS

ITEMS = pd.DataFrame({"name": list("ABCDE"), "price": [1, 2, 1, 3, 1], "oven": list("xxyyy")})
PLAIN = {"items": ITEMS, "id": "name"}
MODEL = {"levels": LEVELS, "model": "base + ligand + temp", "batch": 24}
SCREEN = {"levels": LEVELS, "factors": list(LEVELS), "budget": 36, "batch": 12}
SEARCHES = {
    "plain": PLAIN,
    "batch": PLAIN | {"batch": 10, "tolerance": 0.1, "minimize": True},
    "budget": PLAIN | {"budget": 70, "cost": "price", "noise": 1},
    "per sheet": PLAIN | {"per_sheet": "oven", "batch": 20},
    "plate": PLAIN | {"plate": 24, "range": (-9, 9)},
    "rage": PLAIN | {"method": "rage", "noise": 1, "batch": 50},
    "earlier": PLAIN | {"earlier": pd.DataFrame({"name": list("ABCDE") * 4, "y": np.sin(np.arange(20))})},
    "totals": PLAIN | {"totals": True, "batch": 200},
    "control": PLAIN | {"control": "A", "shares": "equal", "batch": 20},
    "top": PLAIN | {"top": 2},
    "model": MODEL,
    "model per sheet": MODEL | {"per_sheet": "temp", "trust_model": True},
    "probes": MODEL | {"probes": pd.MultiIndex.from_product(LEVELS.values(), names=LEVELS).to_frame()[::2]},
    "screen": SCREEN,
    "screen per sheet": SCREEN | {"per_sheet": "temp", "minimize": True},
    "screen totals": SCREEN | {"totals": True, "budget": 600, "batch": 200},
}


def measure(sheet, number):
    """The same results for the same runs, in whatever order they come."""
    points = np.repeat(sheet.points, sheet.counts)
    noise = np.random.default_rng(number).standard_normal(len(points))
    return Observations.of(points, np.cos(points * 2.0) / 4 + noise, sheets=number)


@pytest.mark.parametrize("options", SEARCHES.values(), ids=SEARCHES)
def test_the_sheets_are_the_same(options):
    search = armwise.Search.start(None, outcome="y", seed=7, **options)
    view = SearchCopy.of(search)
    loop, key = view.loop(7), view.catalog.probes.id_names[0]
    for number, sheet in zip(range(1, 6), sheets(view, loop, 10**6), strict=False):
        real, results = search.next(), measure(sheet, number)
        ids = view.catalog.probes.ids[results.points]
        runs = real.loc[real.index.repeat(real.get("count", 1))].astype({key: str}).sort_values(key)
        assert runs[key].tolist() == sorted(ids)
        table = runs.assign(y=results.means[np.argsort(ids, kind="stable"), 0])
        if "count" in real:
            search.record(table[[key, "y"]].assign(day=number), period="day", cumulative=False)
        else:
            search.record(table)
        loop.answer(results.pooled(results.points) if "count" in real else results)
    assert number > 1 and loop.done == search.status().done


def test_a_simulated_sheet_holds_one_setting():
    view = SearchCopy.of(armwise.Search.start(None, outcome="y", **SEARCHES["per sheet"]))
    loop = view.loop(1)
    for number, sheet in zip(range(1, 7), sheets(view, loop, 10**6), strict=False):
        assert ITEMS["oven"][sheet.points].nunique() == 1
        loop.answer(measure(sheet, number))
