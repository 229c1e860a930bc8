"""A user's search, played from its start against simulated measurements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from armwise.bestarm import Race
from armwise.core.arrays import Vector
from armwise.results.simulation import SearchSimulation
from armwise.search import Arrays
from armwise.simulation.papers.instances import Moments, binary_moments, bounded_moments, gaussian_moments
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import Row
from armwise.simulation.rehearsal.scenario import Scenario
from armwise.simulation.summaries import summarise

# A tie never ends, so a search without a budget is cut off after this many sheets, or measurements.
SHEETS, MEASUREMENTS = 500, 10**7


@dataclass(frozen=True)
class _World:
    """One run's truth: the probes' means as the searcher takes them, and each item's shortfall."""

    view: Arrays
    scenario: Scenario
    means: Vector
    shortfalls: Vector

    def measure(self, counts: ArrayLike, rng: np.random.Generator) -> Moments:
        if self.scenario.binary:
            moments = binary_moments(self.means, counts, rng)
        elif isinstance(self.view.settings.noise, tuple):
            moments = bounded_moments(self.means, self.scenario.sd, self.view.settings.noise, counts, rng)
        else:
            moments = gaussian_moments(self.means, self.scenario.sd, counts, rng)
        if self.view.settings.kind == "factors" and self.view.settings.minimize:
            return moments._replace(means=self.view.settings.binary - moments.means)
        return moments

    def regret(self, item: int) -> float:
        return float(self.shortfalls[item])


def default_limit(view: Arrays) -> int:
    if view.settings.budget is not None:
        return int(np.ceil(view.settings.budget / view.catalog.costs.min()))
    return SHEETS * view.batch if view.batch else MEASUREMENTS


def play(view: Arrays, scenario: Scenario, limit: int, rng: np.random.Generator) -> Row:
    """Draw a truth and run the search on it."""
    values, means = np.split(scenario.means(view, rng), [len(view.catalog.items)])
    values = -values if view.settings.minimize else values
    world = _World(view, scenario, means, np.delete(values, view.dropped).max() - values)
    searcher = view.searcher(int(rng.integers(2**63)))
    finish = run_search(searcher, world, rng, size=view.batch, limit=limit, costs=view.catalog.costs)
    row: Row = {
        "cost": finish.cost,
        "measurements": finish.measurements,
        "sheets": finish.sheets,
        "regret": finish.regret,
        # Equal features give equal means only up to rounding.
        "wrong": finish.regret > view.settings.tolerance + 1e-9 * np.abs(values).max(),
        "unfinished": not finish.done,
    }
    if isinstance(searcher, Race):
        row |= {"certified": searcher.certified, "false_certificate": searcher.certified and row["wrong"]}
    return row


def conclude(view: Arrays, scenario: Scenario, limit: int, rows: list[Row]) -> SearchSimulation:
    table = pd.DataFrame(rows)
    means = {str(name): float(mean) for name, mean in table.mean().items()}
    whole = "Each run plays the whole search from its start; no run fails, and no sheet drifts."
    if view.batch is None:
        whole += " Without --batch, a whole round counts as one sheet."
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
