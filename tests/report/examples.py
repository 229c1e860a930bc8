"""Results to draw, with labels that are long and that mean something to HTML or matplotlib."""

from itertools import product

import numpy as np
import pandas as pd

import armwise

AWKWARD = ["<script>alert(1)</script>", "$5 off $20", "</svg><img src=x>", "_治療 & <b>x</b>"]


def labels(count):
    long = "Weekly phone call from a trained nurse, with a text message reminder, variant {}"
    return [*AWKWARD, *map(long.format, range(count))][:count]


def study_results(arms):
    rng, names, rows = np.random.default_rng(arms), np.array(labels(arms)), 300 + 20 * arms
    people = pd.DataFrame(
        {
            "id": range(2 * rows),
            "age": rng.integers(18, 80, 2 * rows),
            "site": rng.choice(AWKWARD[:2], 2 * rows),
        }
    )
    arm = np.minimum(rng.integers(arms + 1, size=rows), arms - 1)
    score = 50 + arm % 3 + (arm == 1) * (people.age[:rows] - 50) / 3 + rng.normal(0, 5, rows)
    pilot = people[:rows].assign(arm=names[arm], score=score)
    study = armwise.Study.start(
        None,
        pilot=pilot,
        pool=people[rows:],
        id="id",
        arm="arm",
        outcome="score",
        covariates=["age", "site"],
        randomized=True,
        seed=1,
    )
    return {
        "assess": study.assess(),
        "plan": study.plan(size=400),
        "learn": study.learn(control=names[0]),
        "status": study.status(),
    }


def thin_study():
    """Nothing says how its pilot was assigned, and one arm was never tried."""
    pilot = pd.DataFrame({"id": range(12), "arm": ["A", "B"] * 6, "y": np.sin(np.arange(12))})
    return armwise.Study.start(None, pilot=pilot, id="id", arm="arm", outcome="y", arms=list("ABC"), seed=1)


def race_status(items):
    rng, means = np.random.default_rng(items), pd.Series(np.linspace(12, 0, items), labels(items))
    table = pd.DataFrame({"name": means.index})
    search = armwise.Search.start(
        None, items=table, id="name", outcome="<i>y</i>", noise=14 if items < 5 else 2, seed=1
    )
    for _ in range(6):
        sheet = search.next()
        if len(sheet):
            sheet["<i>y</i>"] = means[sheet["name"]].to_numpy() + rng.normal(0, 2, len(sheet))
            search.record(sheet)
    return search.status()


def race(outcome, names, **options):
    """After a few sheets. `outcome` takes each run's place among the names, and standard noise."""
    rng, items = np.random.default_rng(0), pd.DataFrame({"name": names})
    search = armwise.Search.start(None, items=items, id="name", outcome="y", seed=1, **options)
    for _ in range(4):
        sheet = search.next()
        places = sheet["name"].map(names.index).to_numpy(float)
        search.record(sheet.assign(y=outcome(places, rng.normal(size=len(sheet)))))
    return search.status()


def settings():
    return pd.DataFrame(
        product(labels(6), ["water", "oil"], [20, 40, 60, 80]), columns=["agent", "medium", "heat"]
    )


def screen_status():
    rng = np.random.default_rng(0)
    search = armwise.Search.start(
        None, items=settings(), factors=list(settings()), outcome="y", budget=96, batch=30, plate=96, seed=1
    )
    for _ in range(2):
        sheet = search.next()
        sheet["y"] = (
            sheet["heat"].astype(float) / 4 + sheet["agent"].str.len() / 9 + rng.normal(size=len(sheet))
        )
        sheet["y"] = sheet["y"].astype(object).where(sheet.index != 3, "failed")
        search.record(sheet)
    search.next()
    return search.status()


def simulation():
    items = pd.DataFrame({"name": ["A", "B"]})
    search = armwise.Search.start(None, items=items, id="name", outcome=AWKWARD[1], noise=1, budget=8, seed=1)
    return search.simulate(runs=3, effect=0.1, jobs=1)


def run_sheet():
    return armwise.design(settings(), model="agent + medium + heat + I(heat**2)", runs=14, seed=1)
