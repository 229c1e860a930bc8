"""The status of a screen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.bestarm.screen import Appraisal
from armwise.bestarm.screen.engine import ScreenEngine
from armwise.bestarm.screen.situation import Situation
from armwise.bestarm.screen.survey import SURE
from armwise.core.errors import listing
from armwise.core.observations import EARLIER
from armwise.report.progress import working
from armwise.report.text.frame import number, percent
from armwise.results.screen import ScreenFindings
from armwise.results.search import SearchStatus
from armwise.search.predict import estimate_columns
from armwise.search.setup.catalog import Listing
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.search.status.common import EFFECTS, bookkeeping, findings, level_names, with_best
from armwise.search.status.screen_figures import figures

NEW = "new"  # The id of a pick that was never proposed, and so has no number.
RISKY = 0.15  # a chance of failing that the reader is told of
MOST_WILD = 3  # that are named


@findings.register
def _(engine: ScreenEngine, replay: Replay) -> SearchStatus:
    ledger, base, situation = replay.ledger, bookkeeping(replay), engine.situation
    kept = np.flatnonzero(situation.space.allowed)
    alone = situation.space.complete and len(kept) == 1
    with working("Weighing the results"):
        found = engine.summarise(ledger.settings.batch)
        details = _details(situation, found)
    status = replace(
        base,
        reason=None if alone else base.reason,
        batch=ledger.settings.batch or engine.usual_size,
        assumptions=_assumptions(ledger) if found else [],
        screen=details,
        requirements=list(dict.fromkeys(rule.text for rule in situation.task.goal.requirements)),
    )
    if found is None:
        return with_best(ledger, status, kept[0], kept[:0]) if alone else status
    items, rows = ledger.catalog.items, found.items.copy()
    if rows[0] < 0:
        items, rows[:1] = items.with_points(found.settings[:1])
    ids, described = np.where(found.items < 0, NEW, items.ids[rows]), [items.described(row) for row in rows]
    several = len(situation.objectives) > 1
    leaders = {
        "item": ids,
        "settings": [", ".join(value or "(none)" for value in own.values()) for own in described],
        "estimate": found.means,
        "lower": found.lower,
        "upper": found.upper,
        "measurements": found.counts,
        "standing": True,
        "chance": found.chances,
    }
    twins = np.flatnonzero((items.settings == found.settings[0]).all(axis=1) & items.space.allowed)
    rival = len(rows) > 1 and not several
    return replace(
        status,
        best=ids[0],
        top=ids[:1].tolist(),
        best_settings=described[0],
        same_as_best=items.ids[twins[twins != rows[0]]].tolist(),
        standing=ids.tolist(),
        runner_up=ids[1] if rival else None,
        lead=_lead(situation, found) if rival else None,
        regret=None if np.isnan(found.regret) else float(found.regret),
        gain=None if np.isnan(found.gain) else float(found.gain),
        ranking=pd.DataFrame(leaders),
        front=_front(situation, items, rows, ids, found).head(
            (len(rows) if several else 1) * details.qualified
        ),
        effects=_effects(ledger, found),
        cautions=[*_cautions(situation, items, found), *status.cautions],
    )


def _details(situation: Situation, found: Appraisal | None) -> ScreenFindings:
    pick = zip(situation.outcomes, found.estimates[:, :, 0], strict=True) if found else ()
    known = [(outcome.name, *own) for outcome, own in pick if not np.isnan(own[0])]
    meets = float(found.meets[0]) if found and any(map(situation.model, situation.bounds)) else None
    return ScreenFindings(
        aims={
            situation.outcomes[place].name: situation.outcomes[place].aim for place in situation.objectives
        },
        listed=situation.space.complete,
        exact=[
            situation.outcomes[place].name
            for place, values in situation.exact.items()
            if found and not np.isnan(values[found.items[0]])
        ],
        meets=meets,
        qualified=meets is None or meets >= SURE,
        estimates=pd.DataFrame(known, columns=["outcome", "estimate", "lower", "upper"]),
        **figures(situation, found),
    )


def _lead(situation: Situation, found: Appraisal) -> float:
    outcome, means = situation.outcomes[found.outcome], found.means[:2]
    first, second = outcome.sign * means if outcome.target is None else -np.abs(means - outcome.target)
    return float(first - second)


def _front(
    situation: Situation, items: Listing, rows: np.ndarray, ids: np.ndarray, found: Appraisal
) -> pd.DataFrame:
    table = items.table(rows)
    settings = {name: table[name] for name in items.setting_names}
    estimates = estimate_columns(situation.outcomes, found.estimates)
    return pd.DataFrame({"item": ids} | settings | estimates | {"measurements": found.counts})


def _effects(ledger: Ledger, found: Appraisal) -> pd.DataFrame:
    lines = []
    for place in np.argsort(-found.importance, kind="stable"):
        column = ledger.catalog.columns[place]
        if column.name not in ledger.catalog.items.context:
            parts = zip(level_names(column.levels, found.levels[place]), found.effects[place], strict=True)
            lines += [(column.name, *part, found.importance[place]) for part in parts]
    return pd.DataFrame(lines, columns=EFFECTS)


def _cautions(situation: Situation, items: Listing, found: Appraisal) -> Iterator[str]:
    if late := [situation.outcomes[place].name for place in situation.steering if not situation.model(place)]:
        yield f"There is no result yet for {listing(late)}, so the pick takes no account of it."
    for wild in situation.wild[:MOST_WILD]:
        name, value = situation.outcomes[wild.outcome].name, number(wild.value, 6)
        fate = "Another run of that item does not bear it out, so it is left out of the estimates."
        if not wild.repeated:
            fate = "It is left out of the estimates, and that item cannot be the pick, until it is run again."
            fate += " The next sheet does that." * bool(situation.space.allowed[wild.point])
        yield (
            f'The {name} of {value} for "{items.ids[wild.point]}" is far from every other result. {fate} '
            "If it is a slip, record it again with --correct."
        )
    if found.success[0] < 1 - RISKY:
        yield f"A run of the pick has about a {percent(1 - found.success[0])} chance of failing."
    if (model := situation.model(found.outcome)) and model.sheet_span > 2 * found.noise:
        span = number(model.sheet_span, 2)
        yield f"Whole sheets read higher or lower, by up to {span}. The estimates are for a typical one."
    if avoided := _failing(situation):
        yield f"Runs tend to fail at {avoided}, so the search keeps away from there."
    if misled := [situation.outcomes[place].name for place in situation.set_aside]:
        yield f"The earlier results for {listing(misled)} do not fit this search's, and are set aside."
    results = situation.results
    if (results.sources[results.measured] == EARLIER).all():
        yield "These estimates rest on the earlier results alone. The first sheet will test them."


def _failing(situation: Situation) -> str:
    """The setting of one factor that best accounts for the failures, if one accounts for most of them."""
    rows = situation.results[~situation.results.pending]
    if not situation.failures.by_settings:
        return ""
    failed, claims = rows.counts * rows.failed, [(0.0, "")]
    for factor, values in zip(situation.space.factors, situation.space.points[rows.points].T, strict=True):
        for level in np.unique(values[rows.failed])[:200]:
            sides = (
                {"": values == level}
                if factor.categorical
                else {" or more": values >= level, " or less": values <= level}
            )
            for side, inside in sides.items():
                if failed @ inside >= 0.7 * max(rows.counts @ inside, failed.sum(), 4):
                    claims.append(
                        ((2 * failed - rows.counts) @ inside, f"{factor.name} {factor.text(level)}{side}")
                    )
    return max(claims)[1]


def _assumptions(ledger: Ledger) -> list[str]:
    assumed = ["Similar settings tend to give similar outcomes. An untried exception cannot be ruled out."]
    if ledger.settings.per_sheet:
        assumed.append(
            f"{listing(ledger.settings.per_sheet)} changes only between sheets, so its effect is hard to "
            "tell from a sheet's own shift."
        )
    return assumed
