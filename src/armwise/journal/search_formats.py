"""A search's layout, and the step from format 1, which rewrites each entry in its place."""

import json
from sqlite3 import Connection
from typing import Any

import numpy as np

import armwise
from armwise.journal import bodies, searches
from armwise.journal.columns import outcome_from_format1
from armwise.journal.database import Layout, Migration
from armwise.journal.spaces import catalog_from_format1

Json = dict[str, Any]


def _from_format1(sql: Connection) -> None:
    entries = searches.entries_from(sql, 1)
    start = json.loads(entries[0][4])
    sheets = [json.loads(text) for _, kind, _, _, text in entries if kind == "sheet"]
    # Each sheet's run numbers, and their points: a result now names the point that was run.
    runs = np.concatenate([[0], *(old["first_run"] + np.arange(*old["probes"]["shape"]) for old in sheets)])
    points = np.concatenate([[0], *(_array(old["probes"]) for old in sheets)])
    for number, kind, _, _, text in entries:
        old = json.loads(text)
        new: object
        match kind:
            case "start":
                new = old | {"outcomes": [_declared(start, old["noise"])]}
            case "catalog":
                new = catalog_from_format1(old)
            case "outcome":
                kind, new = "outcomes", {"outcomes": [outcome_from_format1(old, start["minimize"])]}
            case "earlier":
                new = _earlier(old)
            case "round":
                new = _round(old)
            case "sheet":
                new = old | {"points": old["probes"]}
            case "results":
                new = _results(old, points[runs.searchsorted(_array(old["runs"]))])
            case "totals":
                new = _totals(old)
            case "amend":
                new = old | {"outcomes": old["noise"] and [_declared(start, old["noise"])]}
            case _:
                continue
        # Decoding drops the fields that format 2 does not have, and proves that the rest fit.
        text = bodies.encode(bodies.decode(bodies.encode(new), searches.BODIES[kind]))
        sql.execute("UPDATE entries SET kind = ?, body = ? WHERE number = ?", (kind, text, number))
    last = (entries[-1][0] + 1, entries[-1][2], armwise.__version__)
    sql.execute("INSERT INTO entries VALUES (?, 'upgrade', ?, ?, '{}')", last)


def _array(stored: Json) -> np.ndarray:
    return bodies.decode(json.dumps(stored), np.ndarray)


def _declared(start: Json, noise: float | str | list[float] | None) -> Json:
    family = "binary" if noise == "binary" else "bounded" if isinstance(noise, list) else None
    return {
        "name": start["outcome"],
        "family": family,
        "aim": "min" if start["minimize"] else "max",
        "declared": family is not None,
        "limits": noise if family == "bounded" else None,
        "sd": None if family else noise,
        "event": start["event"],
    }


def _single(points: np.ndarray, values: np.ndarray) -> searches.Rows:
    return searches.Rows(points, values[:, None], np.isnan(values))


def _squares(counts: np.ndarray, sds: np.ndarray) -> np.ndarray:
    return np.where(counts > 1, sds**2 * (counts - 1), 0.0)[:, None]


def _earlier(old: Json) -> searches.Earlier:
    points, settings, counts, means, sds = (
        _array(old[name]) for name in ("probes", "settings", "counts", "means", "sds")
    )
    rows = searches.Rows(points, means[:, None], np.isnan(means), counts, _squares(counts, sds))
    return searches.Earlier(old["source"], rows, settings[points < 0], old["left_out"])


def _round(old: Json) -> searches.Round:
    plan, nominee = old["plan"] | old["plan"]["bets"], old["plan"]["nominee"]
    plan |= {"nominee": [] if nominee is None else [nominee], "bounds": plan["bounds"] or []}
    whole = {name: np.array(plan[name], dtype=np.int64) for name in _WHOLE}
    real = {name: np.array(plan[name], dtype=float) for name in _REAL}
    points, counts = whole.pop("probes"), whole.pop("counts")
    return searches.Round(
        old["totals"], points, counts, None, {"drift": np.array(plan["drift"])} | whole | real
    )


def _results(old: Json, points: np.ndarray) -> searches.Results:
    extras = None
    if old["extras"]:
        keys, groups, probes, values = (
            _array(old["extras"][name]) for name in ("keys", "groups", "probes", "values")
        )
        extras = searches.Extras(keys, groups, _single(probes, values))
    rows = _single(points, _array(old["values"]))
    return searches.Results(old["source"], _array(old["runs"]), rows, extras, old["highest_run"])


def _totals(old: Json) -> searches.Totals:
    """A probe's failed runs, which were a count beside its total, become a row of their own."""
    periods = old["periods"]
    points, counts, means, sds, skews, failed = (
        np.concatenate([np.empty(0), *(_array(period[name]) for period in periods)])
        for name in ("probes", "counts", "means", "sds", "skews", "failed")
    )
    places = np.repeat(np.arange(len(periods)), [period["probes"]["shape"][0] for period in periods])
    squares = _squares(counts, sds)
    cubes = skews[:, None] * squares**1.5 / np.sqrt(np.maximum(counts, 1))[:, None]
    kept, nothing = np.r_[counts, failed] > 0, np.full_like(squares, np.nan)
    rows = searches.Rows(
        np.tile(points, 2).astype(np.int64)[kept],
        np.vstack([means[:, None], nothing])[kept],
        np.repeat([False, True], len(points))[kept],
        np.r_[counts, failed][kept],
        np.vstack([squares, nothing])[kept],
        np.vstack([cubes, nothing])[kept],
    )
    labels, rounds = (tuple(period[name] for period in periods) for name in ("label", "round"))
    named = any(label and not label.startswith("sheet ") for label in labels)
    return searches.Totals(
        old["source"],
        labels,
        rounds,
        np.tile(places, 2)[kept],
        rows,
        old["corrected"],
        old["cumulative"],
        named,
    )


_WHOLE = ("probes", "counts", "nominee", "least", "items", "rivals")
_REAL = ("bounds", "guesses", "variances", "margins", "effects", "stakes")

LAYOUT = Layout("search", (), {1: Migration((), _from_format1)})
