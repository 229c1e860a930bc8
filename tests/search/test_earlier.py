"""Earlier results keep their sheets, sites and substrates."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armwise
from tests.search.labs import LEVELS, chemistry, plain, screen

GRID = pd.MultiIndex.from_product(LEVELS.values(), names=list(LEVELS)).to_frame(index=False)


def roles(search):
    return {reading.name: reading.role for reading in search.readings()}


def measured(table, shift=0.0):
    return table.assign(y=chemistry(table) + shift + np.random.default_rng(0).normal(size=len(table)))


@pytest.mark.parametrize("column", ["site", "clinic"])
def test_an_item_kept_only_at_good_sites_does_not_lead(column):
    rng = np.random.default_rng(0)
    rows = [
        (name, f"S{site}", mean + 10 * site + rng.normal(0, 0.3))
        for name, mean in {"A": 0, "B": 1, "C": 0.3, "D": -2}.items()
        for site in range(6)
        for _ in range(2)
        if name != "D" or site > 3
    ]
    earlier = pd.DataFrame(rows, columns=["name", column, "y"])
    assert earlier.groupby("name")["y"].mean().idxmax() == "D"
    assert plain(earlier=earlier).status().best == "B"


@pytest.mark.skipif("ARMWISE_DATA" not in os.environ, reason="needs the real data sets")
@pytest.mark.parametrize("options", [{}, {"factors": "gen", "budget": 60}])
def test_the_worst_wheat_at_the_best_sites_does_not_lead(options):
    wheat = pd.read_csv(Path(os.environ["ARMWISE_DATA"], "agridat", "buntaran_wheat.csv"))
    cultivars, sites = (wheat.groupby(name)["yield"].mean().sort_values().index for name in ("gen", "loc"))
    earlier = wheat[~wheat["gen"].isin(cultivars[:3]) | wheat["loc"].isin(sites[-6:])]
    search = armwise.Search.start(
        None, items={"gen": cultivars}, id="gen", outcome="yield", earlier=earlier, **options
    )
    status = search.status()
    assert status.best in cultivars[-3:] and not set(status.ranking["item"][:5]) & set(cultivars[:3])


def test_an_export_with_one_plate_high_keeps_its_pick():
    first = screen(plate=24, budget=72, batch=None)
    for shift in (40, 0, 0):
        sheet = first.next()
        first.record(measured(sheet, shift))
    again = screen(earlier=first.export())
    assert roles(again)["sheet"] == "sheet" and "context" not in roles(again).values()
    assert again.status().best_settings == {"base": "Cs", "ligand": "L3", "temp": "100"}


def test_the_blocks_of_a_design_are_allowed_for():
    sheet = armwise.design(GRID, "base + ligand + temp", 24, blocks=3, seed=0).sheet
    search = screen(earlier=measured(sheet, 50 * pd.factorize(sheet["block"])[0]))
    assert roles(search)["block"] == "sheet" and search.status().best_settings["ligand"] == "L3"


@pytest.mark.parametrize("today", [{}, {"substrate": "new"}])
def test_another_substrate_promises_nothing_that_this_one_cannot_give(today):
    earlier = GRID.assign(substrate="old", y=95 - chemistry(GRID))
    search = screen(levels=LEVELS | today, earlier=earlier)
    assert roles(search)["substrate"] == "context"
    while len(sheet := search.next()):
        assert set(sheet.get("substrate", ["new"])) == {"new"}
        search.record(measured(sheet))
    status = search.status()
    assert status.best_settings == {"base": "Cs", "ligand": "L3", "temp": "100"}
    assert status.ranking["estimate"].iloc[0] == pytest.approx(60, abs=6)


def test_with_ranges_a_fixed_column_is_a_context_that_earlier_results_may_lack():
    levels = LEVELS | {"temp": "60..100", "substrate": "new", "scale": 5}
    search = screen(levels=levels, earlier=measured(GRID).assign(substrate="old"))
    told = {reading.name: reading.reading for reading in search.readings() if reading.role == "context"}
    assert told["scale"] == "fixed" and '"old"' in told["substrate"]
    assert set(map(tuple, search.next()[["substrate", "scale"]].values)) == {("new", 5)}


def test_remarks_grades_and_properties_are_no_conditions():
    earlier = measured(GRID)
    earlier = earlier.assign(
        notes="fine",
        verdict=np.where(earlier["y"] > 25, "good", "poor"),
        mass=earlier["ligand"].map({"L1": 262, "L2": 280, "L3": 476, "L4": 410}),
        purity=np.linspace(90, 99, len(earlier)),
    )
    assert set(roles(screen(earlier=earlier))) == {"item", *LEVELS, "y"}


def test_nitrogen_is_a_factor_and_no_sample_size():
    earlier = pd.concat([measured(GRID, dose / 10).assign(N=dose) for dose in (0, 60, 120)])
    search = screen(earlier=earlier)
    assert roles(search)["N"] == "context" and "108 earlier results" in search.readings()[-1].reading
    levels = LEVELS | {"N": [0, 60, 120]}
    assert screen(levels=levels, factors=list(levels), earlier=earlier).status().best_settings["N"] == "120"
    totals = screen(earlier=measured(GRID).assign(N=5, SD=1.0))
    assert "180 earlier results" in totals.readings()[-1].reading


def test_a_level_known_from_earlier_results_is_not_run_until_it_is_added():
    earlier = measured(pd.concat([GRID, GRID.query("ligand == 'L1'").assign(ligand="L9")]))
    earlier.loc[earlier["ligand"] == "L9", "y"] += 100
    search = screen(earlier=earlier)
    assert search.status().best_settings["ligand"] == "L3"
    assert search.amend(levels={"ligand": ["L3", "L9"]}).best_settings["ligand"] == "L9"
