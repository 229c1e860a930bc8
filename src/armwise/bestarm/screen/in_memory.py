"""A budgeted search kept in memory."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.dealing import affords
from armwise.bestarm.loop import Loop
from armwise.bestarm.screen.appraisal import Appraisal
from armwise.bestarm.screen.arrays import Runs, Space, engine_of, observations_of, summary_of, with_blanks
from armwise.core.arrays import Counts, as_count, as_generator, as_vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import EARLIER


class Screen:
    """Look for the best of `items`, an (items, factors) array, within a budget. Higher outcomes are better.

    The budget counts runs, or money if there are `costs`. `earlier` holds runs made before, which use none
    of it. The other arguments are those of `Space`, which `items` may be already.
    """

    def __init__(
        self,
        items: ArrayLike | Space,
        budget: float,
        batch: int = 24,
        numeric: Sequence[int] = (),
        descriptors: Mapping[int, ArrayLike] | None = None,
        costs: ArrayLike | None = None,
        per_sheet: Sequence[int] = (),
        binary: bool = False,
        earlier: Runs | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        if not isinstance(items, Space):
            items = Space(items, numeric, descriptors, costs, per_sheet, binary)
        elif len(numeric) or descriptors or costs is not None or len(per_sheet) or binary:
            raise ArmwiseError(
                "items is a Space, so give it numeric, descriptors, costs, per_sheet and binary."
            )
        self.space = items
        self.budget = float(as_vector([budget], "budget")[0])
        self.batch = as_count(batch, "batch", least=1)
        self._rng = rng = as_generator(seed)
        engine = engine_of(items, earlier or Runs(items.settings[:0], [], []), EARLIER, self.budget)
        self._loop, self._sheets = Loop(engine.task, engine, lambda _: rng), 0
        if self.done:
            raise ArmwiseError(
                f"A budget of {budget:g} buys no run: one costs {self._loop.engine.situation.least_cost:g}."
            )

    @property
    def spent(self) -> float:
        return self._loop.spent

    @property
    def done(self) -> bool:
        """Whether the budget is spent."""
        return not affords(self._loop.engine.situation.least_cost, self._loop.funds)

    @property
    def best(self) -> int | None:
        """The row of the item with the highest expected outcome; None before the first result."""
        return self._loop.engine.verdict.best if self._loop.engine.results.measured.any() else None

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each item on the next sheet."""
        size = self.batch if size is None else as_count(size, "size", least=1)
        sheet = self._loop.engine.propose(self._rng, size, self._loop.funds)
        return np.bincount(sheet.points, sheet.counts, len(self.space.settings)).astype(np.int64)

    def tell(
        self,
        counts: ArrayLike,
        means: ArrayLike,
        sds: ArrayLike | None = None,
        skews: ArrayLike | None = None,
    ) -> None:
        """Record one sheet's count, mean and sd for each item. A counted item whose mean is NaN has failed.

        `skews` is accepted so that one loop can drive a `Race` or a `Screen`; it is not used.
        """
        items = len(self.space.settings)
        counts = as_vector(counts, "counts", items)
        if (counts < 0).any() or (counts % 1).any():
            raise ArmwiseError("counts must be whole numbers, none below 0.")
        rows = np.flatnonzero(counts)
        means = with_blanks(means, "means", items)[rows]
        sds = np.full(len(rows), np.nan) if sds is None else with_blanks(sds, "sds", items)[rows]
        runs = Runs(self.space.settings[rows], means, np.zeros(len(rows)), np.isnan(means), counts[rows], sds)
        self._loop.observe(observations_of(runs, rows, self.space.binary).marked(sheets=self._sheets + 1))
        self._sheets += 1

    def appraise(self, top: int = 5, level: float = 0.9) -> Appraisal | None:
        """The pick and runners-up with intervals, the factors' effects, and the worth of another sheet."""
        # A generator of its own, so that looking changes no later sheet.
        return summary_of(self._loop.engine, self.batch, top, level, np.random.default_rng(0))
