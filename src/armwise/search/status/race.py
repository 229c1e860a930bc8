"""The status of a race."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from armwise import bestarm
from armwise.bestarm.loop import Loop
from armwise.bestarm.race.engine import RaceEngine
from armwise.core.arrays import Indices, Vector
from armwise.core.errors import listing
from armwise.results.search import SearchStatus
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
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


@findings.register
def _(engine: RaceEngine, replay: Replay) -> SearchStatus:
    ledger, loop, verdict = replay.ledger, cast(Loop[RaceEngine], replay.loop), engine.verdict
    ids, problem, base = ledger.catalog.items.ids, engine.evidence.problem, bookkeeping(replay)
    now = (engine if verdict.certified else loop.latest).summarise()
    order = np.lexsort((-problem.sign * now.estimates, ~now.standing, np.arange(len(ids)) != now.best))
    order = order[engine.task.items.allowed[order]]
    top, unbegun = order[:MOST_RANKED], not base.measurements and problem.method == "betting"
    status = replace(
        base,
        standing=ids[order[now.standing[order]]].tolist(),
        certified=verdict.certified,
        rounds=now.rounds,
        forecast=bestarm.forecast(problem) if unbegun else None,
        ranking=ranking(ledger, top, now.estimates[top], now.lower[top], now.upper[top], now.standing[top]),
        history=_history(ledger, loop.history, order[:MOST_TRACED]),
        effects=_model_effects(ledger, now.estimates),
        assumptions=_assumptions(ledger, problem),
        cautions=_cautions(ledger, now) + base.cautions,
        left_out=base.left_out | uncounted(replay),
    )
    if not verdict.done and not now.measured.any():
        return status
    status = with_best(ledger, status, now.best, problem.same == problem.same[now.best])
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


@sheet_notes.register
def _(engine: RaceEngine, ledger: Ledger) -> list[str]:
    return _noise_cautions(ledger, engine.summarise()) if engine.evidence.problem.noise.unknown else []


def _all_equal(status: SearchStatus) -> bool:
    """Whether several rounds have shown no difference at all, with no tolerance to end the search."""
    means = status.measured["mean"].dropna()
    level = len(means) > 1 and np.allclose(means, means.iloc[0], rtol=1e-12, atol=0)
    return level and status.rounds >= 3 and not status.tolerance and not status.certified


def _history(ledger: Ledger, points: list[RaceEngine], rows: Indices) -> pd.DataFrame:
    """An even selection of the rounds, always with the last. It changes little as rounds are added."""
    rounds = list({point.evidence.rounds: point for point in points[::-1] if point.evidence.rounds}.values())[
        ::-1
    ]
    step = 2 ** int(np.ceil(np.log2(max(len(rounds) / (MOST_ROUNDS - 1), 1))))
    ids, lines = ledger.catalog.items.ids, []
    for then in (point.summarise() for point in rounds[:-1:step] + rounds[-1:]):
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
    return pd.DataFrame(lines, columns=HISTORY)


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
                for part in zip(level_names(column.levels, levels), effects, strict=True)
            ]
    return pd.DataFrame(lines, columns=EFFECTS)


def _assumptions(ledger: Ledger, problem: bestarm.Problem) -> list[str]:
    assumed = [
        "Measurements are independent, and whether a run fails or comes late has nothing to do with its "
        "outcome."
    ]
    if ledger.catalog.model:
        assumed.append(
            f"The outcome is linear in the terms of {ledger.catalog.model}. The data can contradict this, "
            "but cannot rule out an exception that was never measured."
        )
    return [*assumed, _noise(ledger), _drift(ledger, problem)]


def _cautions(ledger: Ledger, standings: bestarm.Standings) -> list[str]:
    notes, ids = [], ledger.catalog.probes.ids
    unseen = standings.standing & np.isnan(standings.estimates)
    if unseen.any() and ledger.measurements:
        notes.append(f"Nothing is known of {unseen.sum():,} of the items, and any of them could be the best.")
    if standings.uneven_failures:
        tried = np.maximum(standings.failed + standings.measured, 1)
        excess = (standings.failed - tried * standings.failed.sum() / tried.sum()) / np.sqrt(tried)
        worst = np.argsort(-excess)[: min(3, np.count_nonzero(excess > excess.max() / 2))]
        rates = ", ".join(f'"{ids[row]}" ({standings.failed[row]:,} of {tried[row]:,})' for row in worst)
        notes.append(
            f"Runs fail, or are left blank, more often for some than for others: {rates}. The results that "
            "remain may be a biased selection, so no certificate is given. Record any that are missing, or "
            "`amend --drop` those items."
        )
    return notes + _noise_cautions(ledger, standings)


def _noise_cautions(ledger: Ledger, standings: bestarm.Standings) -> list[str]:
    """Where not knowing the noise is about to cost many runs."""
    notes, ids = [], ledger.catalog.probes.ids
    advice = "If outcomes have limits, as a yield has, `amend --range LO,HI` will save many runs."
    if (constant := ids[standings.constant]).size:
        notes.append(
            f"Every result so far is the same for {listing(constant, 4)}, which says nothing of how large a "
            f"rare exception could be. {advice}"
        )
    if (skewed := ids[standings.skewed & ~standings.constant]).size:
        notes.append(
            f"The results for {listing(skewed, 4)} are so lopsided that rounds must be long. {advice}"
        )
    return notes


def _noise(ledger: Ledger) -> str:
    outcome = ledger.outcomes[0]
    if outcome.binary and outcome.declared:
        return "Outcomes are 0 or 1, for which the guarantee is exact."
    if outcome.limits:
        return "Outcomes lie from {:g} to {:g}, for which the guarantee is exact.".format(*outcome.limits)
    if outcome.sd:
        return f"The noise is near normal, with a standard deviation of at most {outcome.sd:g}."
    return (
        "The noise is estimated from the data. Unless outcomes are 0 or 1, the guarantee rests on their "
        "averages being near normal; declare --noise or --range to make it exact."
    )


def _drift(ledger: Ledger, problem: bestarm.Problem) -> str:
    settings, unit = ledger.settings, "period" if ledger.by_totals else "sheet"
    steady = f"No {unit} reads higher or lower as a whole. Such drift is not corrected"
    if settings.per_sheet:
        return f"{steady}, since it cannot be told from the effect of {listing(settings.per_sheet)}."
    if settings.method == "rage":
        return f"{steady} by this method."
    if not problem.drift:
        return f"{steady} under a model without a constant; a blank control among the probes would allow it."
    if any(not ledger.bodies[number].plan["drift"] for number in ledger.live("round")):
        return f"{steady} on sheets of fewer than four runs."
    return f"If a whole {unit} reads higher or lower, it does so equally for every item. That is corrected."
