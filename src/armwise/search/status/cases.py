"""The status of a search on shared cases."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from armwise.bestarm.cases.engine import CasesEngine
from armwise.bestarm.cases.summary import Summary
from armwise.core.arrays import Indices
from armwise.core.errors import listing
from armwise.results.search import ALSO, LIFTS, SearchStatus
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.common import HISTORY, bookkeeping, findings, ranking, with_best

MOST_RANKED, MOST_TRACED = 40, 12
MOST_MAPPED, MOST_BLOCKS = 60, 400


@findings.register
def _(engine: CasesEngine, replay: Replay) -> SearchStatus:
    ledger, base, ids = replay.ledger, bookkeeping(replay), replay.ledger.catalog.items.ids
    now = (engine if engine.reason else cast(CasesEngine, replay.loop.latest)).summarise()
    outlook, goal = now.outlook, engine.task.goal
    places = np.full(len(ids), len(ids))
    places[now.picks] = np.arange(len(now.picks))
    order = np.lexsort((-outlook.merits, ~now.standing, places))
    order = order[engine.task.items.allowed[order]]
    shown, seen = order[:MOST_RANKED], now.known > 0
    estimates = np.where(seen[:, None], now.estimates(), np.nan)
    means, lower, upper = estimates[shown].T
    status = replace(
        base,
        standing=ids[order[now.standing[order]]].tolist(),
        certified=engine.reason == "certified",
        rounds=len(engine.rounds) - engine.awaiting,
        cases=goal.cases,
        sought=goal.top,
        control=None if goal.control is None else ids[goal.control],
        requirements=[requirement.text for requirement in goal.requirements],
        breaking=ids[order[outlook.evidence.fails[order]]].tolist(),
        remaining=now.remaining,
        ranking=ranking(ledger, shown, means, lower, upper, now.standing[shown]),
        history=_history(ids, now, order[:MOST_TRACED]),
        cells=_cells(ids, now, order),
        assumptions=_assumptions(ledger, now),
        cautions=_cautions(ledger, now, engine.reason) + base.cautions,
    )
    best = int(now.picks[0])
    if engine.reason == "requirements" or not (
        seen[best] or status.certified or (status.done and seen.any())
    ):
        return status
    status = replace(
        with_best(ledger, status, best, np.arange(len(ids)) == best),
        top=ids[now.picks].tolist(),
        lifts=_lifts(ledger, now, shown[seen[shown]]),
        also=_also(ledger, now, shown),
    )
    rest = order[len(now.picks) :]
    if not len(rest := rest[outlook.eligible[rest] & seen[rest]]) or not seen[now.picks[-1]]:
        return status
    runner_up = rest[outlook.merits[rest].argmax()]
    lead, *ends = goal.outcome.sign * now.differences(runner_up)[now.picks[-1]] + 0.0
    low, high = min(ends), max(ends)
    tied = bool(high - low == 0 and abs(lead) <= 1e-12 * abs(estimates[best, 0]))
    return replace(status, runner_up=ids[runner_up], lead=lead, lead_interval=(low, high), tied=tied)


def _history(ids: np.ndarray, now: Summary, rows: Indices) -> pd.DataFrame:
    lines: list[tuple[Any, ...]] = []
    for round, then in enumerate(now.past):
        if (known := int(then["known"][0])) and (not lines or known > lines[-1][1]):
            left = int(then["standing"].sum())
            lines += [
                (
                    round,
                    known,
                    left,
                    ids[row],
                    *map(float, then["estimates"][row]),
                    bool(then["standing"][row]),
                )
                for row in rows[rows < len(then["standing"])]
            ]
    return pd.DataFrame(lines, columns=HISTORY)


def _cells(ids: np.ndarray, now: Summary, order: Indices) -> pd.DataFrame:
    """The leaders, and an even selection of the rest."""
    ranks = np.arange(len(order))
    if len(order) > MOST_MAPPED:
        half = MOST_MAPPED // 2
        ranks = np.append(ranks[:half], np.linspace(half, len(order) - 1, half).round().astype(int))
    digits = np.ceil(9 * now.coverage(order[ranks], MOST_BLOCKS) - 1e-9).astype(int)
    maps = ["".join(map(str, row)) for row in digits.tolist()]
    return pd.DataFrame(
        {"item": ids[order[ranks]], "rank": ranks + 1, "runs": now.known[order[ranks]], "map": maps}
    )


def _lifts(ledger: Ledger, now: Summary, rows: Indices) -> pd.DataFrame:
    """Against the control, for every outcome."""
    lines, control, ids = [], now.outlook.goal.control, ledger.catalog.items.ids
    for place, name in enumerate(ledger.settings.outcome_names):
        if control is not None and now.measured(place)[control]:
            differences, base = now.differences(control, place), now.estimates(place)[control, 0]
            lifts = differences / base if base > 0 else np.full(differences.shape, np.nan)
            own = rows[(rows != control) & (now.measured(place)[rows] > 0)]
            lines += [(ids[row], name, *differences[row], *lifts[row]) for row in own]
    ranks = dict(zip(ids[rows], range(len(rows)), strict=True))
    return pd.DataFrame(sorted(lines, key=lambda line: ranks[line[0]]), columns=LIFTS)


def _also(ledger: Ledger, now: Summary, rows: Indices) -> pd.DataFrame:
    lines, ids = [], ledger.catalog.items.ids
    for place, name in list(enumerate(ledger.settings.outcome_names))[1:]:
        estimates = now.estimates(place)
        lines += [(ids[row], name, *estimates[row]) for row in rows[now.measured(place)[rows] > 0]]
    return pd.DataFrame(lines, columns=ALSO)


def _assumptions(ledger: Ledger, now: Summary) -> list[str]:
    evidence, assumed = now.outlook.evidence, []
    for place in evidence.outcomes:
        name, (low, high) = ledger.settings.outcome_names[place], evidence.ranges[place]
        if place == 0:
            limits = "is 0 or 1" if ledger.outcomes[0].binary else f"lies from {low:g} to {high:g}"
            assumed.append(
                f'"{name}" {limits}. The certificate is exact, and is about the listed cases only.'
            )
        elif low == 0:
            assumed.append(
                f'"{name}" is {"0 or 1" if high == 1 else "never negative"}, as every result so far.'
            )
    return [
        *assumed,
        "Estimates and intervals come from a model of each case's difficulty, and are approximate.",
    ]


def _cautions(ledger: Ledger, now: Summary, reason: str | None) -> list[str]:
    outlook, ids, notes = now.outlook, ledger.catalog.items.ids, []
    unfit = outlook.evidence.allowed & outlook.evidence.fails
    if (
        reason != "requirements"
        and (unfit := unfit & (outlook.merits >= outlook.merits[now.picks].min())).any()
    ):
        notes.append(f"Ruled out by --require, and not by the score: {listing(ids[unfit], 4)}.")
    broken = outlook.broken & now.standing
    if broken.any():
        notes.append(f"Nearly every run of {listing(ids[broken], 4)} has failed, so no more are asked for.")
    gaps = (outlook.cells.claimed - now.known) * (outlook.wanted & (reason == "failures"))
    if gaps.any():
        notes.append(
            f"{gaps.sum():,} of the pairs of {listing(ids[gaps > 0], 4)} keep failing, "
            "and could hold any value."
        )
    if ledger.runs.messages and (notes or ledger.runs.failed[-1]):
        run, message = max(ledger.runs.messages.items())
        notes.append(f"The latest failure, run {run}: {message}")
    return notes
