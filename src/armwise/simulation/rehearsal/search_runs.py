"""A user's search, played from its start against simulated measurements."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from armwise.bestarm.engine import Engine, Proposal
from armwise.bestarm.loop import Loop
from armwise.core.arrays import Vector
from armwise.core.observations import Observations
from armwise.results.simulation import SearchSimulation
from armwise.simulation.papers.instances import binary_moments, bounded_moments, gaussian_moments
from armwise.simulation.parallel import Row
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
    verdict, values = loop.engine.verdict, view.outcome.sign * values
    regret = float(values[loop.task.items.allowed].max() - values[verdict.best])
    row: Row = {
        "cost": loop.spent,
        "measurements": measurements,
        "sheets": loop.sheets,
        "regret": regret,
        # Equal features give equal means only up to rounding.
        "wrong": regret > view.settings.tolerance + 1e-9 * np.abs(values).max(),
        "unfinished": not verdict.done,
    }
    if view.settings.kind != "factors":
        row |= {"certified": verdict.certified, "false_certificate": verdict.certified and row["wrong"]}
    return row


def _measure(
    view: SearchCopy, scenario: Scenario, means: Vector, sheet: Proposal, rng: np.random.Generator
) -> Observations:
    counts = sheet.counts
    if scenario.binary:
        moments = binary_moments(means, counts, rng)
    elif view.outcome.limits:
        moments = bounded_moments(means, scenario.sd, view.outcome.limits, counts, rng)
    else:
        moments = gaussian_moments(means, scenario.sd, counts, rng)
    squares = np.nan_to_num(moments.sds**2) * (counts - 1)
    cubes = np.nan_to_num(moments.skews) * squares**1.5 / np.sqrt(counts)
    return Observations.of(sheet.points, moments.means, counts=counts, squares=squares, cubes=cubes)


def conclude(view: SearchCopy, scenario: Scenario, limit: int, rows: list[Row]) -> SearchSimulation:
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
        assumptions=(*scenario.assumptions, whole),
        priced=view.settings.cost is not None,
        tolerance=view.settings.tolerance,
        confidence=view.settings.confidence,
        certified=means.get("certified"),
        false_certificates=means.get("false_certificate"),
        unfinished=means["unfinished"],
        limit=limit,
    )
