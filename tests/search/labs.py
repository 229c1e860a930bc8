"""Small simulated labs that fill in a search's sheets."""

import numpy as np
import pandas as pd
import pytest

import armwise

MEANS = {"A": 0.0, "B": 1.0, "C": 0.3, "D": -0.5}
RATES = {"A": 0.05, "B": 0.08, "C": 0.04}
LEVELS = {"base": ["K", "Cs", "Na"], "ligand": ["L1", "L2", "L3", "L4"], "temp": [60, 80, 100]}


def plain(path=None, means=MEANS, **options):
    options = {"seed": 1} | options
    return armwise.Search.start(
        path, items=pd.DataFrame({"name": list(means)}), id="name", outcome="y", **options
    )


def screen(path=None, **options):
    options = {"seed": 1, "budget": 48, "batch": 12, "factors": list(LEVELS), "levels": LEVELS} | options
    return armwise.Search.start(path, outcome="y", **options)


def chemistry(sheet):
    """Best with Cs and L3 at 100 degrees."""
    cs, l3 = sheet["base"] == "Cs", sheet["ligand"] == "L3"
    return (10 * cs + 10 * l3 + 15 * (cs & l3) + sheet["temp"] / 4).to_numpy(dtype=float)


def fill(sheet, rng, truth=MEANS, sd=1.0):
    values = truth(sheet) if callable(truth) else sheet["name"].map(truth).to_numpy(dtype=float)
    return sheet.assign(y=values + sd * rng.standard_normal(len(sheet)))


def finish(search, measure, **options):
    """Run a search to its end. Returns its status."""
    for _ in range(2000):
        sheet = search.next()
        if sheet.empty:
            return search.status()
        search.record(measure(sheet), **options)
    raise AssertionError("the search did not end")


def day(label, visitors, rng, rates=RATES):
    visitors = np.broadcast_to(visitors, len(rates))
    clicks = rng.binomial(visitors, list(rates.values()))
    return pd.DataFrame({"day": label, "name": list(rates), "visitors": visitors, "y": clicks})


def running(days):
    table = pd.concat(days, ignore_index=True)
    table[["visitors", "y"]] = table.groupby("name")[["visitors", "y"]].cumsum()
    return [rows for _, rows in table.groupby("day")]


def findings(status):
    """What a status concludes, without the journal's bookkeeping."""
    figures = status.ranking[["estimate", "lower", "upper"]].to_numpy(dtype=float).round(9).tobytes()
    return status.best, status.standing, status.done, status.certified, status.measurements, figures


def refused(search, match, call):
    """The call is refused with this message, and stores nothing."""
    path = search.journal.path
    before = path.read_bytes() if path else search.journal.entries(retracted=True)
    with pytest.raises(armwise.ArmwiseError, match=match):
        call()
    assert (path.read_bytes() if path else search.journal.entries(retracted=True)) == before
