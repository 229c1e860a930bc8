"""The data behind the pictures of a screen."""

import numpy as np
import pandas as pd

from armwise.bestarm.screen import Appraisal
from armwise.bestarm.screen.profiles import held_out, slice_through
from armwise.bestarm.screen.situation import Situation
from armwise.core.observations import EARLIER
from armwise.core.threads import one_thread

MOST_CURVES, MOST_DRAWN_OUTCOMES, MOST_TRACED = 4, 3, 500
COLUMNS = {
    "trace": ["outcome", "measurements", "value", "best"],
    "curves": ["outcome", "factor", "setting", "estimate", "lower", "upper", "pick"],
    "contour": [],
    "fitted": ["outcome", "measured", "predicted"],
}


@one_thread()
def figures(situation: Situation, found: Appraisal | None) -> dict[str, pd.DataFrame]:
    """A frame for each of `COLUMNS`."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in COLUMNS}
    for place in situation.steering[:MOST_DRAWN_OUTCOMES]:
        model, name = situation.model(place), situation.outcomes[place].name
        if found is None or model is None or not model.informed:
            continue
        factors, pick = situation.space.factors, found.settings[0]
        strongest = np.argsort(-found.importance, kind="stable").tolist()
        numbers = [f for f in strongest if not factors[f].categorical and factors[f].count > 2]
        for column in numbers[:MOST_CURVES]:
            settings, legal = slice_through(situation, pick, [column])
            estimates = np.where(
                legal, situation.estimates(place, settings, situation.task.goal.confidence), np.nan
            )
            values = name, factors[column].name, settings[:, column], *estimates, pick[column]
            parts["curves"] += [_frame("curves", *values)] if legal.sum() > 1 else []
        if place == found.outcome and len(numbers) > 1:
            settings, legal = slice_through(situation, pick, numbers[:2])
            means = model.to_user(model.merit(model.views(situation.locate(settings), averaged=False)))
            columns = {factors[column].name: settings[:, column] for column in numbers[:2]}
            if legal.mean() > 0.2:
                parts["contour"].append(pd.DataFrame(columns | {name: np.where(legal, means, np.nan)}))
        parts["fitted"].append(_frame("fitted", name, *held_out(model)))
        parts["trace"] += [_trace(situation, place)] if place in situation.objectives else []
    return {
        name: pd.concat(frames, ignore_index=True) if frames else pd.DataFrame([], columns=COLUMNS[name])
        for name, frames in parts.items()
    }


def _trace(situation: Situation, place: int) -> pd.DataFrame:
    """A result that broke a requirement cannot be the best so far, and a wild one is left out."""
    rows, outcome = situation.results, situation.outcomes[place]
    wild = np.isin(rows.means[:, place], [wild.value for wild in situation.wild if wild.outcome == place])
    rows = rows[rows.measured & (rows.sources != EARLIER) & ~np.isnan(rows.means[:, place]) & ~wild]
    rows = rows[np.argsort(rows.sheets, kind="stable")]
    values = rows.means[:, place]
    merits = outcome.sign * values if outcome.target is None else -np.abs(values - outcome.target)
    for required, (low, high) in situation.bounds.items():
        merits = np.where(
            (low <= rows.means[:, required]) & (rows.means[:, required] <= high), merits, -np.inf
        )
    records = (merits == np.maximum.accumulate(merits)) & np.isfinite(merits)
    best = pd.Series(np.where(records, values, np.nan)).ffill()
    return _frame("trace", outcome.name, rows.counts.cumsum(), values, best)[::-1][
        :: len(rows) // MOST_TRACED + 1
    ][::-1]


def _frame(name: str, *columns: object) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(COLUMNS[name], columns, strict=True)))
