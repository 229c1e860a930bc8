"""What the status of every kind of search shares."""

from dataclasses import replace
from functools import singledispatch
from pathlib import Path

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Vector
from armwise.core.observations import Observations
from armwise.results.search import SearchStatus
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status import caveats, progress

HISTORY = ["round", "measurements", "left", "item", "estimate", "lower", "upper", "standing"]
EFFECTS = ["factor", "level", "effect", "importance"]


@singledispatch
def findings(engine: object, replay: Replay) -> SearchStatus:
    raise TypeError(f"{type(engine).__name__} has no status")


@singledispatch
def sheet_notes(engine: object, ledger: Ledger) -> list[str]:
    """What whoever takes the next sheet should know."""
    return []


def bookkeeping(replay: Replay) -> SearchStatus:
    """A status without findings."""
    ledger, loop, none = replay.ledger, replay.loop, np.arange(0)
    settings, path, results = ledger.settings, ledger.journal.path, ledger.results
    if path is not None and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return SearchStatus(
        best=None,
        standing=[],
        done=loop.done,
        certified=False,
        measurements=ledger.measurements,
        reason=loop.engine.reason,
        kind=settings.kind,
        file=None if path is None else str(path),
        outcome=settings.outcome,
        minimize=loop.task.goal.outcome.minimize,
        items=int(loop.task.items.allowed.sum()),
        confidence=settings.confidence,
        tolerance=settings.tolerance,
        budget=settings.budget,
        cost=settings.cost,
        spent=loop.spent,
        pending=int(ledger.pending.sum()),
        failed=int(results.counts @ results.failed),
        earlier=int(ledger.earlier.counts.sum()),
        rounds=len(ledger.periods.standing)
        or int(np.bincount(ledger.runs.sheets, ledger.runs.measured).astype(bool).sum()),
        ranking=ranking(ledger, none, np.empty(0), np.empty(0), np.empty(0), none > 0),
        history=pd.DataFrame([], columns=HISTORY),
        measured=progress.measured(ledger, results),
        sheets=progress.sheets(ledger),
        effects=pd.DataFrame([], columns=EFFECTS),
        plate=progress.plate(ledger),
        plate_size=settings.plate,
        entries=progress.entries(ledger),
        assumptions=[],
        cautions=caveats.cautions(ledger),
        left_out=caveats.left_out(ledger, results),
    )


def with_best(ledger: Ledger, status: SearchStatus, best: int, alike: np.ndarray) -> SearchStatus:
    items = ledger.catalog.items
    twins = np.setdiff1d(np.flatnonzero(alike), [best, *ledger.dropped])
    return replace(
        status,
        best=items.ids[best],
        same_as_best=items.ids[twins].tolist(),
        best_settings=items.described(best),
    )


def ranking(
    ledger: Ledger, rows: Indices, estimates: Vector, lower: Vector, upper: Vector, standing: np.ndarray
) -> pd.DataFrame:
    items, counts = ledger.catalog.items, np.full(len(rows), np.nan)
    if len(rows) and ledger.catalog.separate_probes is None:
        held = Observations.joined([ledger.results, ledger.earlier])
        counts = held.per_point(len(items), held.measured)[rows].astype(np.int64)
    described = [", ".join(value or "(none)" for value in items.described(row).values()) for row in rows]
    return pd.DataFrame(
        {
            "item": items.ids[rows],
            "settings": described,
            "estimate": estimates,
            "lower": lower,
            "upper": upper,
            "measurements": counts,
            "standing": standing,
            "chance": np.nan,
        }
    )


def level_names(levels: tuple[str, ...] | None, codes: Vector) -> list[str]:
    return [f"{code:.12g}" if levels is None else levels[int(code)] or "(none)" for code in codes]
