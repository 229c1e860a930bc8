"""A search apart from its file, so that it can be played again in any process."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from armwise.bestarm.engine import Engine, Task
from armwise.bestarm.loop import Loop
from armwise.core.arrays import Matrix, Vector
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome
from armwise.journal import generator
from armwise.journal.searches import Settings
from armwise.search import Search
from armwise.search.setup.catalog import Catalog
from armwise.search.state.replay import USUAL_MIN_PERIODS
from armwise.search.state.rows import with_covariates_filled

SWEEPS = 20


@dataclass(frozen=True)
class SearchCopy:
    """The search as amended. `observations` include earlier ones; `results` are their first outcome.

    `counts`, `means` and `sds` are theirs for each probe, free of the sheets' shifts.
    """

    settings: Settings
    catalog: Catalog
    task: Task
    engine: type[Engine]
    earlier: Observations
    observations: Observations
    results: Observations
    counts: Vector
    means: Vector
    sds: Vector

    @classmethod
    def of(cls, search: Search) -> Self:
        with search.transaction() as replay:
            ledger, loop = replay.ledger, replay.loop
            rows = with_covariates_filled(Observations.joined([ledger.results, ledger.earlier]))
            task, results = loop.task, rows.outcome(0)
            goal = replace(task.goal, checked=True, running=False, covariates=0)
            if goal.totals and not ledger.periods.begun:  # Each sheet will be a day.
                least = ledger.settings.min_periods
                goal = replace(goal, min_periods=USUAL_MIN_PERIODS if least is None else least)
            moments = _aligned(results, len(task.probes))
            task, engine = replace(task, goal=goal), type(loop.engine)
            old = ledger.earlier  # The covariates are played as the noise that they leave.
            earlier = replace(
                old,
                covariates=old.covariates[:, :0],
                products=old.products[:, :0, len(ledger.settings.covariates) :],
            )
            return cls(ledger.settings, ledger.catalog, task, engine, earlier, rows, results, *moments)

    @property
    def outcome(self) -> Outcome:
        return self.task.goal.outcome

    @property
    def batch(self) -> int | None:
        return self.settings.batch

    @property
    def dropped(self) -> list[int]:
        return np.flatnonzero(~self.task.items.allowed).tolist()

    @property
    def items(self) -> Matrix | None:
        """The model's terms, if there is one."""
        return self.task.terms and self.task.terms[0]

    @property
    def probes(self) -> Matrix | None:
        return self.items if self.task.terms is None or self.task.terms[1] is None else self.task.terms[1]

    def with_probes(self, means: Vector) -> Vector:
        """The items' true means, then the probes'. Separate probes take the least-squares fit."""
        if self.catalog.separate_probes is None or self.items is None or self.probes is None:
            return np.tile(means, 2)
        return np.append(means, self.probes @ np.linalg.lstsq(self.items, means)[0])

    def loop(self, seed: int) -> Loop[Engine]:
        """The search before any recorded result, as it would be with this --seed."""
        loop = Loop(self.task, self.engine.begin(self.task), partial(generator, seed))
        if len(self.earlier):
            loop.recall(self.earlier)
        return loop


def _aligned(rows: Observations, size: int) -> tuple[Vector, Vector, Vector]:
    """Pool by probe after an additive fit of sheets and probes, so that a shift does not pass for noise."""
    sheets, values, shifts = (
        np.unique(rows.sheets, return_inverse=True)[1],
        rows.means[:, 0],
        np.zeros(len(rows)),
    )

    def averaged(terms: Vector, by: np.ndarray) -> Vector:
        return np.asarray(np.bincount(by, rows.counts * terms)[by] / np.bincount(by, rows.counts)[by])

    # Without repeated probes, the sheets' shifts would take up real differences.
    for _ in range(
        SWEEPS if rows.counts.sum() > 2 * len(np.unique(rows.points)) + sheets.max(initial=0) else 0
    ):
        shifts = averaged(values - averaged(values - shifts, rows.points), sheets)
    own = rows.marked(means=(values - shifts)[:, None]).pooled(rows.points)
    moments = np.full((3, size), np.nan)
    moments[:, own.points] = own.counts, own.means[:, 0], own.sds[:, 0]
    return np.nan_to_num(moments[0]), moments[1], moments[2]
