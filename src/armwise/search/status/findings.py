"""`status`: put the findings of a race or a screen into the user's names and units."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from armwise import bestarm
from armwise.bestarm import screen
from armwise.core.arrays import Indices, Vector
from armwise.report.progress import working
from armwise.results.search import SearchStatus
from armwise.search.state import screening
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Checkpoint, Racing
from armwise.search.state.timeline import Timeline
from armwise.search.status import caveats, progress

MOST_RANKED, MOST_TRACED, MOST_ROUNDS, RUNNERS_UP, MOST_LEVELS = 40, 12, 24, 4, 12
_HISTORY = ["round", "measurements", "left", "item", "estimate", "lower", "upper", "standing"]
_EFFECTS = ["factor", "level", "effect", "importance"]


def race_status(ledger: Ledger, racing: Racing) -> SearchStatus:
    timeline, ids = Timeline(ledger), ledger.catalog.items.ids
    evidence, points = racing.evidence(timeline), racing.replay(timeline.steps)
    verdict = bestarm.verdict(evidence)
    view = evidence if verdict.certified else bestarm.observe(evidence, timeline.so_far())
    now = points[-1].standings if view is points[-1].evidence else bestarm.standings(view)
    known = verdict.done or bool(now.measured.any())
    sign = 1 if ledger.settings.minimize else -1
    order = np.lexsort((sign * now.estimates, ~now.standing, np.arange(len(ids)) != now.best))
    order = order[~np.isin(order, ledger.dropped)]
    top, unbegun = order[:MOST_RANKED], not ledger.measurements and ledger.settings.method == "betting"
    status = replace(
        _bookkeeping(ledger, timeline),
        standing=ids[order[now.standing[order]]].tolist(),
        done=verdict.done,
        certified=verdict.certified,
        reason=verdict.reason,
        rounds=now.rounds,
        forecast=bestarm.forecast(view.problem) if unbegun else None,
        ranking=_ranking(ledger, top, now.estimates[top], now.lower[top], now.upper[top], now.standing[top]),
        history=_history(ledger, points, order[:MOST_TRACED]),
        effects=_model_effects(ledger, now.estimates),
        assumptions=caveats.race_assumptions(ledger, racing.problem),
        cautions=caveats.race_cautions(ledger, now) + caveats.cautions(ledger),
    )
    if not known:
        return status
    status = _with_best(ledger, status, now.best, racing.problem.same == racing.problem.same[now.best])
    if now.runner_up is None or np.isnan(now.lead):
        return status
    return replace(
        status,
        runner_up=ids[now.runner_up],
        lead=float(now.lead),
        lead_interval=(float(now.lead_interval[0]), float(now.lead_interval[1])),
        tied=now.tied or _all_equal(status),
        remaining=now.remaining,
    )


def _all_equal(status: SearchStatus) -> bool:
    """Whether several rounds have shown no difference at all, with no tolerance to end the search."""
    means = status.measured["mean"].dropna()
    level = len(means) > 1 and np.allclose(means, means.iloc[0], rtol=1e-12, atol=0)
    return level and status.rounds >= 3 and not status.tolerance and not status.certified


def screen_status(ledger: Ledger) -> SearchStatus:
    items, settings, done = ledger.catalog.items, ledger.settings, screening.is_done(ledger)
    status = replace(
        _bookkeeping(ledger, None),
        done=done,
        reason="budget" if done and len(items) - len(ledger.dropped) > 1 else None,
        batch=screening.usual_size(ledger),
        assumptions=caveats.screen_assumptions(ledger),
        cautions=caveats.cautions(ledger),
    )
    with working("Weighing the results"):
        found = screening.appraise(ledger, 1 + RUNNERS_UP)
    if found is None:
        kept = np.delete(np.arange(len(items)), ledger.dropped)
        return _with_best(ledger, status, kept[0], kept[:0]) if len(kept) == 1 else status
    means, *ends = (
        np.clip(screening.oriented(values, settings), *settings.bounds or (-np.inf, np.inf))
        for values in (found.means, found.lower, found.upper)
    )
    ranking = _ranking(
        ledger, found.items, means, np.minimum(*ends), np.maximum(*ends), np.ones(len(means), bool)
    )
    rival = len(means) > 1
    status = replace(
        status,
        standing=items.ids[found.items].tolist(),
        runner_up=items.ids[found.items[1]] if rival else None,
        lead=float(found.means[0] - found.means[1]) if rival else None,
        regret=None if np.isnan(found.regret) else float(found.regret),
        gain=None if np.isnan(found.gain) else float(found.gain),
        ranking=ranking.assign(measurements=found.counts, chance=found.chances),
        effects=_screen_effects(ledger, found),
    )
    best = int(found.items[0])
    return _with_best(ledger, status, best, (items.settings == items.settings[best]).all(axis=1))


def _bookkeeping(ledger: Ledger, timeline: Timeline | None) -> SearchStatus:
    """A status without findings."""
    settings, path, none = ledger.settings, ledger.journal.path, np.arange(0)
    return SearchStatus(
        best=None,
        standing=[],
        done=False,
        certified=False,
        measurements=ledger.measurements,
        reason=None,
        kind=settings.kind,
        file=None
        if path is None
        else str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path),
        outcome=settings.outcome,
        minimize=settings.minimize,
        items=len(ledger.catalog.items) - len(ledger.dropped),
        confidence=settings.confidence,
        tolerance=settings.tolerance,
        budget=settings.budget,
        cost=settings.cost,
        spent=ledger.spent,
        pending=int(ledger.pending.sum()),
        failed=int(ledger.tallies[1].sum()),
        earlier=ledger.earlier_results,
        rounds=len(ledger.periods) or len(np.unique(ledger.runs.sheets[ledger.runs.measured])),
        ranking=_ranking(ledger, none, np.empty(0), np.empty(0), np.empty(0), none > 0),
        history=pd.DataFrame([], columns=_HISTORY),
        measured=progress.measured(ledger),
        sheets=progress.sheets(ledger),
        effects=pd.DataFrame([], columns=_EFFECTS),
        plate=progress.plate(ledger),
        plate_size=settings.plate,
        entries=progress.entries(ledger),
        assumptions=[],
        cautions=[],
        left_out=caveats.left_out(ledger, timeline),
    )


def _with_best(ledger: Ledger, status: SearchStatus, best: int, alike: np.ndarray) -> SearchStatus:
    items = ledger.catalog.items
    twins = np.setdiff1d(np.flatnonzero(alike), [best, *ledger.dropped])
    return replace(
        status,
        best=items.ids[best],
        same_as_best=items.ids[twins].tolist(),
        best_settings=items.described(best),
    )


def _ranking(
    ledger: Ledger, rows: Indices, estimates: Vector, lower: Vector, upper: Vector, standing: np.ndarray
) -> pd.DataFrame:
    items, direct = ledger.catalog.items, ledger.catalog.separate_probes is None
    counts = ledger.tallies[0]
    if old := ledger.earlier:
        counts = counts + np.bincount(old.probes + 1, old.counts, len(counts) + 1)[1:]
    described = [", ".join(value or "(none)" for value in items.described(row).values()) for row in rows]
    return pd.DataFrame(
        {
            "item": items.ids[rows],
            "settings": described,
            "estimate": estimates,
            "lower": lower,
            "upper": upper,
            "measurements": counts[rows].astype(np.int64) if direct else np.nan,
            "standing": standing,
            "chance": np.nan,
        }
    )


def _history(ledger: Ledger, points: list[Checkpoint], rows: Indices) -> pd.DataFrame:
    """An even selection of the rounds, always with the last. It changes little as rounds are added."""
    rounds = list({point.evidence.rounds: point for point in points[::-1] if point.evidence.rounds}.values())[
        ::-1
    ]
    step = 2 ** int(np.ceil(np.log2(max(len(rounds) / (MOST_ROUNDS - 1), 1))))
    ids, lines = ledger.catalog.items.ids, []
    for then in (point.standings for point in rounds[:-1:step] + rounds[-1:]):
        left = int(then.standing.sum())
        parts = zip(
            ids[rows],
            then.estimates[rows],
            then.lower[rows],
            then.upper[rows],
            then.standing[rows],
            strict=True,
        )
        lines += [(then.rounds, then.measurements, left, *part) for part in parts]
    return pd.DataFrame(lines, columns=_HISTORY)


def _model_effects(ledger: Ledger, estimates: Vector) -> pd.DataFrame:
    """The items' estimates, averaged at each level of each column of the model."""
    lines, items = [], ledger.catalog.items
    for column, values in (
        zip(items.features, items.settings.T, strict=True) if np.isfinite(estimates).all() else ()
    ):
        levels, which, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if column.levels is not None or len(levels) <= MOST_LEVELS:
            effects = np.bincount(which, estimates - estimates.mean()) / sizes
            lines += [
                (column.name, *part, np.nan)
                for part in zip(_names(column.levels, levels), effects, strict=True)
            ]
    return pd.DataFrame(lines, columns=_EFFECTS)


def _screen_effects(ledger: Ledger, found: screen.Appraisal) -> pd.DataFrame:
    sign, lines = -1 if ledger.settings.minimize else 1, []
    for place in np.argsort(-found.importance, kind="stable"):
        column = ledger.catalog.columns[place]
        parts = zip(_names(column.levels, found.levels[place]), sign * found.effects[place], strict=True)
        lines += [(column.name, *part, found.importance[place]) for part in parts]
    return pd.DataFrame(lines, columns=_EFFECTS)


def _names(levels: tuple[str, ...] | None, codes: Vector) -> list[str]:
    return [f"{code:.12g}" if levels is None else levels[int(code)] or "(none)" for code in codes]
