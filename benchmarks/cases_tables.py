"""Tables of items × cases, real and made up, and a search that is replayed on one."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import armwise

REAL = ("mbpp_plus", "alpaca_eval", "cruxeval_output")


def real(data, name):
    return pd.read_csv(data / "model_scores" / f"{name}.csv", index_col=0).to_numpy()


def graded(abilities, cases, rng):
    """Pass or fail, on cases that differ in difficulty."""
    chances = expit(np.asarray(abilities)[:, None] + rng.normal(0, 2, cases))
    return (rng.random(chances.shape) < chances).astype(float)


def near_ties(rng, items=5, cases=400):
    """The first item passes one case more than each of the others."""
    table = np.array([rng.permutation(cases) < cases // 2 for _ in range(items)], dtype=float)
    table[0, table[0].argmin()] = 1
    return table


def hidden_lead(rng, items=4, cases=1000, share=0.01):
    """The first item trails a little on most cases, and wins this share of them outright."""
    table = np.tile(rng.uniform(0.2, 0.8, cases), (items, 1))
    rare = np.arange(cases) < share * cases
    table[0, ~rare] -= 0.009
    table[:, rare] = 0
    table[0, rare] = 1
    return table[:, rng.permutation(cases)]


def specialist(rng, items=6, cases=400):
    """Cases are sorted from easy to hard. The first item wins only by the hardest, which all others fail."""
    table = np.linspace(1.4, -0.3, cases) + rng.normal(0, 0.15, (items, cases)) > 0.5
    table[0] = table[1:].sum(axis=1).max() + 1 > np.argsort(
        np.argsort(-np.abs(np.arange(cases) - 0.45 * cases))
    )
    return table.astype(float)


HOSTILE = {
    "near ties": near_ties,
    "a lead from 1% of the cases": hidden_lead,
    "sorted by difficulty": specialist,
}


def start(table, path=None, **options):
    """A search of a table whose items are m0, m1, … and whose cases are q0, q1, …"""
    items = options.pop("items", pd.DataFrame({"model": [f"m{row}" for row in range(len(table))]}))
    cases = pd.DataFrame({"question": [f"q{column}" for column in range(table.shape[1])]})
    options = {"outcome": "score", "range": (0, 1), "seed": 0} | options
    return armwise.Search.start(path, items=items, id="model", cases=cases, **options)


def matrix(table):
    frame = pd.DataFrame(table, columns=[f"q{column}" for column in range(table.shape[1])])
    return frame.rename(index="m{}".format).rename_axis("model").reset_index()


def long(table):
    return matrix(table).melt("model", var_name="question", value_name="score")


def lookup(table):
    return lambda row: table[int(row["model"][1:]), int(row["question"][1:])]


def leaderboard(rng, items=50, cases=400, spread=0.8, skills=0.4):
    """Pass or fail. Cases differ in sharpness, and each leans on one of four skills."""
    abilities = rng.normal(0, spread, (items, 1)) + rng.normal(0, skills, (items, 4))
    logits = abilities[:, rng.integers(4, size=cases)] + rng.normal(0.3, 1.8, cases)
    return 1.0 * (rng.logistic(size=logits.shape) < logits * rng.lognormal(0.3, 0.5, cases))


def uneven(rng, items=35, cases=800):
    """Some items pass more of the hard cases than their means suggest, and fewer easy ones."""
    steadiness = rng.lognormal(0, 0.4, (items, 1))
    logits = rng.normal(0, 1.5, (items, 1)) + steadiness * rng.normal(0, 3, cases)
    return 1.0 * (rng.logistic(size=logits.shape) < logits)


def variants(rng, items=30, cases=600):
    """Prompts for five models. Those for one model mostly pass and fail together."""
    family = np.arange(items) % 5
    shared = rng.normal(0, 0.4, (5, 1)) + rng.normal(0, 1.5, (5, cases)) + rng.normal(0.5, 2, cases)
    return 1.0 * (shared[family] + rng.normal(0, 0.3, (items, 1)) > rng.normal(0, 0.7, (items, cases)))


def judged(rng, items=40, cases=500):
    """A judge's preferences, mostly near 0 or 1, on cases that most items lose."""
    return expit(
        rng.normal(-3, 1.5, (items, 1)) + rng.normal(0, 2.5, cases) + rng.normal(0, 3, (items, cases))
    )


def measured(rng, items=30, cases=300):
    """Scores that use little of their range, such as a similarity."""
    table = rng.normal(0.6, 0.02, (items, 1)) + rng.normal(0, 0.1, cases)
    return np.clip(table + rng.normal(0, 0.06, (items, cases)), 0, 1)


def coins(rng, items=30, cases=500):
    """No case is harder than another."""
    return 1.0 * (rng.random((items, cases)) < rng.normal(0.6, 0.06, (items, 1)))


SIMULATED = {
    "leaderboard": leaderboard,
    "strong skills": partial(leaderboard, spread=0.4, skills=0.8),
    "few items": partial(leaderboard, items=6, cases=1500, spread=0.3, skills=0.2),
    "many items": partial(leaderboard, items=200, cases=200),
    "few cases": partial(leaderboard, items=40, cases=60),
    "uneven": uneven,
    "variants": variants,
    "judged": judged,
    "narrow scores": measured,
    "coins": coins,
}
