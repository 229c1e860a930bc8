"""A user's search, played from its start against simulated measurements."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from armwise.bestarm.engine import Engine, Proposal, Verdict
from armwise.bestarm.loop import Loop
from armwise.core.arrays import Mask, Vector
from armwise.core.observations import Observations
from armwise.results.simulation import SearchSimulation
from armwise.simulation.papers.instances import binary_moments, bounded_moments, gaussian_moments
from armwise.simulation.parallel import Row
from armwise.simulation.rehearsal.guardrails import meeting
from armwise.simulation.rehearsal.scenario import Scenario
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.simulation.summaries import summarise

# A tie never ends, so a search without a budget is cut off after this many sheets, or measurements.
SHEETS, MEASUREMENTS = 500, 10**7


def default_limit(view: SearchCopy) -> int:
    if view.settings.budget is not None:
        return int(np.ceil(view.settings.budget / view.catalog.costs.min()))
    return SHEETS * view.batch if view.batch else MEASUREMENTS


def sheets(view: SearchCopy, loop: Loop[Engine], limit: int) -> Iterator[Proposal]:
    """The search's sheets until it ends or is cut off. Each is to be answered before the next is taken."""
    while limit > 0 and not loop.done and (sheet := loop.next_sheet(view.batch)):
        limit -= sheet.size
        yield sheet


def play(view: SearchCopy, scenario: Scenario, limit: int, rng: np.random.Generator) -> Row:
    """Draw a truth and run the search on it."""
    values, means = np.split(scenario.means(view, rng), [len(view.catalog.items)])
    loop, measurements = view.loop(int(rng.integers(2**63))), 0
    for sheet in sheets(view, loop, limit):
        loop.answer(_measure(view, scenario, means[sheet.points], sheet, rng))
        measurements += sheet.size
    return judge(view, loop, values, meeting(view, values, scenario.others), measurements)


def judge(view: SearchCopy, loop: Loop[Engine], values: Vector, feasible: Mask, measurements: int) -> Row:
    """How a search went, given the items' true means and which of them truly meet the requirements."""
    verdict = loop.engine.verdict
    regret, wrong = _shortfall(view, verdict, view.outcome.sign * values, feasible)
    row: Row = {
        "cost": loop.spent,
        "measurements": measurements,
        "sheets": loop.sheets,
        "regret": regret,
        "wrong": wrong,
        "unfinished": not verdict.done,
    }
    if view.settings.kind != "factors":
        row |= {"certified": verdict.certified, "false_certificate": verdict.certified and row["wrong"]}
    return row


def _shortfall(view: SearchCopy, verdict: Verdict, values: Vector, feasible: Mask) -> tuple[float, bool]:
    """The pick's shortfall, and whether it is wrong. Of several picks, the weakest counts."""
    goal, picks = view.task.goal, list(verdict.top or [verdict.best])
    if verdict.reason == "requirements":
        return 0.0, bool(feasible.any())
    rest = np.delete(np.where(feasible, values, -np.inf), picks)
    regret = max(float(rest.max(initial=-np.inf) - values[picks].min()), 0.0)
    # Equal features give equal means only up to rounding.
    wrong = regret > goal.tolerance + 1e-9 * np.abs(values).max()
    challengers = [pick for pick in picks if pick != goal.control]
    if goal.control is not None and verdict.certified and feasible[goal.control]:
        wrong |= (values[challengers] <= values[goal.control]).any()
    return regret, bool(wrong or not feasible[challengers].all())


def _measure(
    view: SearchCopy, scenario: Scenario, means: Vector, sheet: Proposal, rng: np.random.Generator
) -> Observations:
    """Outcomes that steer nothing are left blank."""
    counts, probes = sheet.counts, len(view.catalog.items) + sheet.points
    drawn = np.full((3, len(counts), len(view.task.goal.outcomes)), np.nan)
    if scenario.binary:
        drawn[:, :, 0] = binary_moments(means, counts, rng)
    elif view.outcome.limits:
        drawn[:, :, 0] = bounded_moments(means, scenario.sd, view.outcome.limits, counts, rng)
    else:
        drawn[:, :, 0] = gaussian_moments(means, scenario.sd, counts, rng)
    for other in scenario.others:
        own = other.means[probes]
        drawn[:, :, other.place] = (
            binary_moments(own, counts, rng)
            if other.sd is None
            else gaussian_moments(own, other.sd, counts, rng)
        )
    squares = np.nan_to_num(drawn[1] ** 2) * (counts - 1)[:, None]
    cubes = np.nan_to_num(drawn[2]) * squares**1.5 / np.sqrt(counts)[:, None]
    return Observations.of(sheet.points, drawn[0], counts=counts, squares=squares, cubes=cubes)


def conclude(view: SearchCopy, assumptions: tuple[str, ...], limit: int, rows: list[Row]) -> SearchSimulation:
    table = pd.DataFrame(rows)
    means = {str(name): float(mean) for name, mean in table.mean().items()}
    whole = "Each run plays the whole search from its start; no run fails, and no sheet drifts."
    return SearchSimulation(
        runs=len(table),
        outcome=view.settings.outcome,
        cost=means["cost"],
        error=means["wrong"],
        regret=means["regret"],
        summary=summarise(table),
        table=table,
        assumptions=(*assumptions, whole),
        priced=view.settings.cost is not None,
        tolerance=view.settings.tolerance,
        confidence=view.settings.confidence,
        certified=means.get("certified"),
        false_certificates=means.get("false_certificate"),
        unfinished=means["unfinished"],
        limit=limit,
    )
