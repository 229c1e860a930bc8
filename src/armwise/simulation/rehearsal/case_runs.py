"""A search on shared cases, replayed on a full table of results."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.core.observations import Observations
from armwise.journal.searches import Cases
from armwise.options.simulation import SearchSimulationOptions
from armwise.search.intake.matching import identifying, locate
from armwise.search.intake.matrix import as_rows, refuse_repeats
from armwise.simulation.papers.instances import bounded_moments
from armwise.simulation.parallel import Row
from armwise.simulation.rehearsal import search_runs
from armwise.simulation.rehearsal.guardrails import Guardrail, meeting
from armwise.simulation.rehearsal.scenario import Scenario
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.tables import Table, match_labels, read_outcome, read_table

Cube = NDArray[np.float64]


@dataclass(frozen=True)
class CaseTruth:
    """The user's (items, cases, outcomes) table, or else a scenario from which each run draws one."""

    assumptions: tuple[str, ...]
    source: Cube | Scenario

    @classmethod
    def of(cls, view: SearchCopy, cases: Cases, options: SearchSimulationOptions) -> Self:
        items, settings = view.catalog.items, view.settings
        limits.check(len(items) * len(cases.ids), limits.CELLS, "pairs of item and case to simulate")
        if options.truth is not None:
            known = [*identifying(items), cases.name, *settings.outcome_names]
            table = read_table(options.truth, optional=known, rest=True, what="the truth", **options.reading)
            if cases.name in (table := as_rows(table, items, cases, settings.outcome)):
                unused = [
                    name for name in ("effect", "spread", "baseline", "sd") if vars(options)[name] is not None
                ]
                if unused:
                    raise ArmwiseError(
                        f"--truth gives every result, so --{unused[0]} has no use. Leave it out."
                    )
                told = ("Each pair of item and case gives the result in your table.",)
                return cls(told, _full(view, cases, table))
        if settings.requirements:
            raise ArmwiseError(
                "To simulate --require on shared cases, give --truth a row for every item and case, with a "
                "column for each outcome."
            )
        scenario = Scenario.of(view, options)
        alike = "No case is harder than another, which overstates the cost. Give a matrix as --truth."
        return cls((*scenario.assumptions, alike), scenario)

    def draw(self, view: SearchCopy, rng: np.random.Generator) -> Cube:
        if not isinstance(self.source, Scenario):
            return self.source
        shape, scenario = (len(view.catalog.items), view.task.goal.cases), self.source
        means, table = (
            scenario.means(view, rng)[: shape[0]],
            np.full((*shape, len(view.task.goal.outcomes)), np.nan),
        )
        for row, mean in zip(table, means, strict=True):
            if view.outcome.limits is None:
                row[:, 0] = rng.random(shape[1]) < mean
            else:
                once = np.ones(shape[1], np.int64)
                row[:, 0] = bounded_moments(mean * once, scenario.sd, view.outcome.limits, once, rng)[0]
        known = view.earlier
        table[known.points, known.cases] = known.means
        return table


def play(view: SearchCopy, truth: CaseTruth, limit: int, rng: np.random.Generator) -> Row:
    table = truth.draw(view, rng)
    # Results in hand say which pairs are free. Their values must be the truth's, or no pick could be right.
    earlier = view.earlier.marked(means=table[view.earlier.points, view.earlier.cases])
    loop, measurements = replace(view, earlier=earlier).loop(int(rng.integers(2**63))), 0
    for sheet in search_runs.sheets(view, loop, limit):
        loop.answer(Observations.of(sheet.points, table[sheet.points, sheet.cases], cases=sheet.cases))
        measurements += sheet.size
    means = table.mean(axis=1).T
    others = tuple(Guardrail(place, means[place], None, "") for place in range(1, len(means)))
    return search_runs.judge(view, loop, means[0], meeting(view, means[0], others), measurements)


def _full(view: SearchCopy, cases: Cases, rows: Table) -> Cube:
    """Rows of other items or cases are passed over."""
    goal, items = view.task.goal, view.catalog.items
    needed = sorted({0, *(requirement.outcome for requirement in goal.requirements)})
    values = np.full((len(rows), len(goal.outcomes)), np.nan)
    for place, outcome in ((place, goal.outcomes[place]) for place in needed):
        if outcome.name not in rows:
            raise ArmwiseError(
                f'{rows.source} has no "{outcome.name}", which --require needs. Give a row for every item '
                "and case, with a column for each outcome."
            )
        values[:, place] = read_outcome(outcome, rows)
        allowed = "0 or 1" if outcome.binary else "from {:g} to {:g}".format(*outcome.bounds or (0, 0))
        rows.refuse(
            outcome.impossible(values[:, place]), outcome.name, f"is not {allowed}, as the search declares."
        )
    points, on = locate(rows, items), match_labels(rows.labels(cases.name), cases.ids)
    points[on < 0] = -1
    refuse_repeats(rows, points, on, values, cases.name)
    table = np.full((len(items), len(cases.ids), len(goal.outcomes)), np.nan)
    table[points[points >= 0], on[points >= 0]] = values[points >= 0]
    table[view.dropped] = np.nan_to_num(table[view.dropped])
    if len(gaps := np.argwhere(np.isnan(table[:, :, needed]).any(axis=2))):
        more = f", nor for {len(gaps) - 1:,} other pairs" if len(gaps) > 1 else ""
        raise ArmwiseError(
            f'{rows.source} has no result for "{items.ids[gaps[0, 0]]}" on the case "{cases.ids[gaps[0, 1]]}"'
            f"{more}. The truth needs every item on every case."
        )
    return table
