"""The status of a screen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.bestarm import screen
from armwise.bestarm.screen.engine import ScreenEngine
from armwise.core.errors import listing
from armwise.report.progress import working
from armwise.results.search import SearchStatus
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.common import EFFECTS, bookkeeping, findings, level_names, ranking, with_best


@findings.register
def _(engine: ScreenEngine, replay: Replay) -> SearchStatus:
    ledger, base, outcome = replay.ledger, bookkeeping(replay), engine.task.goal.outcome
    items, kept = ledger.catalog.items, np.flatnonzero(engine.task.items.allowed)
    status = replace(
        base,
        reason=base.reason if len(kept) > 1 else None,
        batch=ledger.settings.batch or engine.usual_size,
        assumptions=_assumptions(ledger),
    )
    with working("Weighing the results"):
        found = engine.summarise(ledger.settings.batch)
    if found is None:
        return with_best(ledger, status, kept[0], kept[:0]) if len(kept) == 1 else status
    means, *ends = (
        np.clip(outcome.oriented(values), *outcome.bounds or (-np.inf, np.inf))
        for values in (found.means, found.lower, found.upper)
    )
    leaders = ranking(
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
        ranking=leaders.assign(measurements=found.counts, chance=found.chances),
        effects=_effects(ledger, found),
    )
    best = int(found.items[0])
    return with_best(ledger, status, best, (items.settings == items.settings[best]).all(axis=1))


def _effects(ledger: Ledger, found: screen.Appraisal) -> pd.DataFrame:
    sign, lines = ledger.outcomes[0].sign, []
    for place in np.argsort(-found.importance, kind="stable"):
        column = ledger.catalog.columns[place]
        parts = zip(level_names(column.levels, found.levels[place]), sign * found.effects[place], strict=True)
        lines += [(column.name, *part, found.importance[place]) for part in parts]
    return pd.DataFrame(lines, columns=EFFECTS)


def _assumptions(ledger: Ledger) -> list[str]:
    assumed = [
        "Similar settings tend to give similar outcomes. An untried exception cannot be ruled out.",
        "Each sheet may read higher or lower as a whole; the estimates are for a typical sheet.",
    ]
    if ledger.settings.per_sheet:
        assumed.append(
            f"{listing(ledger.settings.per_sheet)} changes only between sheets, so its effect is hard to "
            "tell from a sheet's own shift."
        )
    return assumed
