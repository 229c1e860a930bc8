"""Tables of items × cases, real and made up, and a search that is replayed on one."""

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


def hidden_lead(rng, items=4, cases=1000):
    """The first item trails a little on 99% of the cases, and wins the rest outright."""
    table = np.tile(rng.uniform(0.2, 0.8, cases), (items, 1))
    rare = np.arange(cases) < cases // 100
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


def lookup(table):
    return lambda row: table[int(row["model"][1:]), int(row["question"][1:])]
