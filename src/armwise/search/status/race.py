"""The status of a race."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from armwise.bestarm.loop import Loop
from armwise.bestarm.race.engine import RaceEngine
from armwise.bestarm.race.proof import ending, intervals
from armwise.bestarm.race.proof.claims import Claims, claims_of
from armwise.bestarm.race.proof.intervals import Intervals
from armwise.bestarm.race.standings import forecast, least_cost
from armwise.core.arrays import Indices, Mask
from armwise.core.threads import one_thread
from armwise.results.search import ALSO, LIFTS, SearchStatus
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status import race_caveats
from armwise.search.status.caveats import uncounted
from armwise.search.status.common import (
    EFFECTS,
    HISTORY,
    bookkeeping,
    findings,
    level_names,
    ranking,
    sheet_notes,
    with_best,
)

MOST_RANKED, MOST_TRACED, MOST_ROUNDS, MOST_LEVELS = 40, 12, 24, 12
MOST_CELLS = 10**7  # Levels of one setting, times items.


@findings.register
def _(engine: RaceEngine, replay: Replay) -> SearchStatus:
    with one_thread():
        return _status(engine, replay)


@sheet_notes.register
def _(engine: RaceEngine, ledger: Ledger) -> list[str]:
    claims = claims_of(engine.evidence)
    return race_caveats.traffic(ledger, claims) + race_caveats.far_out(ledger, claims)


def _status(engine: RaceEngine, replay: Replay) -> SearchStatus:
    ledger, loop, verdict = replay.ledger, cast(Loop[RaceEngine], replay.loop), engine.verdict
    ids, problem, base = ledger.catalog.items.ids, engine.evidence.problem, bookkeeping(replay)
    shown, goal = engine if verdict.done else loop.latest, problem.goal
    now, claims = shown.summarise(), claims_of(shown.evidence)
    places = np.full(len(ids), len(now.top))
    places[list(now.top)] = np.arange(len(now.top))
    order = np.lexsort((-goal.outcome.sign * now.estimates, ~now.standing, places))
    order = order[engine.task.items.allowed[order]]
    ranked, unbegun = (
        order[: max(MOST_RANKED, goal.top + 1)],
        not base.measurements and goal.method == "betting",
    )
    rounds, checked = _some_rounds([*loop.history, shown]), goal.checked and not engine.wealth
    names = [outcome.name for outcome in goal.outcomes]
    status = replace(
        base,
        standing=ids[order[now.standing[order]]].tolist(),
        certified=verdict.certified,
        rounds=now.rounds,
        control=None if goal.control is None else ids[goal.control],
        sought=goal.top,
        requirements=[need.text for need in goal.requirements],
        breaking=ids[order[claims.fails[order]]].tolist(),
        waiting=None if verdict.done or verdict.certified else _waiting(claims),
        periods=claims.record.covered if goal.min_periods else None,
        min_periods=goal.min_periods,
        dated=bool(np.isfinite(claims.record.rows.days).any()),
        rarest=_rarest(claims) if checked else None,
        forecast=forecast(problem) if unbegun else None,
        least=least_cost(problem) if unbegun and (goal.budget or not goal.totals) else None,
        ranking=ranking(
            ledger, ranked, now.estimates[ranked], now.lower[ranked], now.upper[ranked], now.standing[ranked]
        ),
        lifts=lift_frame(ids, order[order != goal.control], names, now.lifts),
        also=_also(claims, ids, ranked),
        effects=_effects(ledger, claims),
        assumptions=race_caveats.assumptions(ledger, claims),
        cautions=(race_caveats.cautions(ledger, claims, verdict) if checked else []) + base.cautions,
        left_out=base.left_out | uncounted(replay) | race_caveats.set_aside(claims),
        history=_history(ids, rounds, order[:MOST_TRACED]),
        lift_history=_lift_history(ids, rounds, order[order != goal.control][:MOST_TRACED], names),
    )
    if verdict.reason == "requirements" or not (verdict.done or now.measured.any()):
        return status
    status = with_best(ledger, status, now.best, problem.same == problem.same[now.best])
    status = replace(status, top=ids[list(now.top)].tolist(), tied=now.tied, remaining=now.remaining)
    if now.runner_up is None or np.isnan(now.lead):
        return status
    return replace(status, runner_up=ids[now.runner_up], lead=now.lead, lead_interval=now.lead_interval)


def lift_frame(
    ids: np.ndarray, rows: Indices, outcomes: Sequence[str], lifts: Sequence[tuple[Intervals, Intervals]]
) -> pd.DataFrame:
    """From each outcome's differences and relative lifts, by row of the items."""
    if not lifts:
        return pd.DataFrame([], columns=LIFTS)
    table = np.array([[part[rows] for both in pair for part in vars(both).values()] for pair in lifts])
    columns = [
        ids[rows].repeat(len(outcomes)),
        np.tile(outcomes, len(rows)),
        *table.transpose(1, 2, 0).reshape(6, -1),
    ]
    return pd.DataFrame(dict(zip(LIFTS, columns, strict=True)))


def _waiting(claims: Claims) -> str | None:
    record = claims.record
    if record.mismatch and (record.early or not record.covered):
        return "traffic"
    if record.early:
        return "lag" if record.immature else "periods"
    return ending.waiting(claims)


def _rarest(claims: Claims) -> int | None:
    """A result that comes once in this many runs would have shown, nineteen times in twenty."""
    found = claims.comparison(0)
    if not (found and found.sample.estimated_tails) or claims.goal.method == "rage":
        return None
    return int((found.runs[claims.case.picks].min() if claims.problem.plain else found.runs.sum()) / 3)


def _some_rounds(points: list[RaceEngine]) -> list[RaceEngine]:
    """An even selection of the rounds, always with the last. It changes little as rounds are added."""
    rounds = list({point.evidence.rounds: point for point in points if point.evidence.rounds}.values())
    step = 2 ** int(np.ceil(np.log2(max(len(rounds) / (MOST_ROUNDS - 1), 1))))
    return rounds[:-1:step] + rounds[-1:]


def _history(ids: np.ndarray, rounds: list[RaceEngine], rows: Indices) -> pd.DataFrame:
    lines = [
        (then.rounds, then.measurements, int(then.standing.sum()), ids[row], *figures)
        for then in (point.outline for point in rounds)
        for row in rows[rows < len(then.standing)]
        for figures in [(then.estimates[row], then.lower[row], then.upper[row], then.standing[row])]
    ]
    return pd.DataFrame(lines, columns=HISTORY)


def _lift_history(
    ids: np.ndarray, rounds: list[RaceEngine], rows: Indices, outcomes: list[str]
) -> pd.DataFrame:
    lines = [
        (
            then.rounds,
            then.measurements,
            ids[row],
            name,
            *(part[row] for both in pair for part in vars(both).values()),
        )
        for then in (point.outline for point in rounds)
        for row in rows[rows < len(then.standing)]
        for name, pair in zip(outcomes, then.lifts, strict=False)
    ]
    return pd.DataFrame(lines, columns=["round", "measurements", *LIFTS])


def _also(claims: Claims, ids: np.ndarray, rows: Indices) -> pd.DataFrame:
    lines = [
        (ids[row], outcome.name, found.values[row], found.lower[row], found.upper[row])
        for place, outcome in enumerate(claims.goal.outcomes[1:], 1)
        for found in [intervals.levels(claims, place)]
        for row in rows
    ]
    return pd.DataFrame(lines, columns=ALSO)


def _effects(ledger: Ledger, claims: Claims) -> pd.DataFrame:
    """The mean of the items at each level of each setting, less the mean of them all."""
    lines, allowed = [], claims.problem.task.items.allowed
    for setting, codes, names in _settings(ledger, allowed):
        levels = np.unique(codes[allowed])
        members = (codes == levels[:, None]) & allowed
        found = intervals.averages(claims, members / members.sum(1, keepdims=True) - allowed / allowed.sum())
        parts = zip(names[levels], found.values, found.lower, found.upper, strict=True)
        lines += [(setting, name, effect, np.nan, low, high) for name, effect, low, high in parts]
    return pd.DataFrame(lines, columns=[*EFFECTS[:4], "lower", "upper"]).dropna(subset="effect")


def _settings(ledger: Ledger, allowed: Mask) -> list[tuple[str, Indices, np.ndarray]]:
    """Each setting's name, the items' codes and their labels. Without a model, those of a grid."""
    items, found = ledger.catalog.items, []
    for column, values in zip(items.features, items.settings.T, strict=True):
        levels, codes = np.unique(values, return_inverse=True)
        few = len(levels) <= (MOST_LEVELS if column.levels is None else MOST_CELLS / len(values))
        if few and np.ptp(codes[allowed]):
            found.append((column.name, codes, np.array(level_names(column.levels, levels))))
    if items.features or len(items) > MOST_CELLS / MOST_LEVELS:
        return found
    for name, cells in items.text(np.arange(len(items))).items():
        codes, labels = pd.factorize(cells)
        if 1 < len(labels) <= min(MOST_LEVELS, len(items) / 2) and name != ledger.settings.cost:
            found.append((name, codes, np.asarray(labels)))
    return found if math.prod(len(labels) for *_, labels in found) == len(items) else []
