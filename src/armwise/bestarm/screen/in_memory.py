"""A budgeted search kept in memory."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.screen.appraisal import Appraisal, appraise, pick
from armwise.bestarm.screen.batch import allot, with_margin
from armwise.bestarm.screen.shortlist import Situation
from armwise.bestarm.screen.space import Runs, Space, with_blanks
from armwise.core.arrays import Counts, as_count, as_generator, as_vector
from armwise.core.errors import ArmwiseError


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
        self.spent = 0.0
        self._rng = as_generator(seed)
        self._best: int | None = None
        self._keep(earlier or Runs(self.space.settings[:0], [], []))
        if self.done:
            raise ArmwiseError(f"A budget of {budget:g} buys no run: one costs {self._least_cost:g}.")

    @property
    def done(self) -> bool:
        """Whether the budget is spent."""
        return self._least_cost > with_margin(self.budget - self.spent)

    @property
    def best(self) -> int | None:
        """The row of the item with the highest expected outcome; None before the first result."""
        if self._best is None:
            self._best = pick(self.space, self.runs)
        return self._best

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each item on the next sheet."""
        size = self.batch if size is None else size
        return allot(self.space, self.runs, size, self._rng, self.budget - self.spent)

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
        items, old = len(self.space.settings), self.runs
        counts = as_vector(counts, "counts", items)
        if (counts < 0).any() or (counts % 1).any():
            raise ArmwiseError("counts must be whole numbers, none below 0.")
        rows = np.flatnonzero(counts)
        means = with_blanks(means, "means", items)[rows]
        sds = np.full(len(rows), np.nan) if sds is None else with_blanks(sds, "sds", items)[rows]
        runs = Runs(
            np.vstack([old.settings, self.space.settings[rows]]),
            np.r_[old.outcomes, means],
            np.r_[old.sheets, np.full(len(rows), old.sheets.max(initial=0) + 1)],
            np.r_[old.failed, np.isnan(means)],
            np.r_[old.counts, counts[rows]],
            np.r_[old.sds, sds],
        )
        self._keep(runs)
        self.spent += float(counts @ self.space.costs)

    def appraise(self, top: int = 5, level: float = 0.9) -> Appraisal | None:
        """The pick and runners-up with intervals, the factors' effects, and the worth of another sheet."""
        # A generator of its own, so that looking changes no later sheet.
        return appraise(self.space, self.runs, self.batch, np.random.default_rng(0), top, level)

    def _keep(self, runs: Runs) -> None:
        """Take these as the runs so far, unless they are refused."""
        self._least_cost = Situation(self.space, runs).least_cost
        self.runs, self._best = runs, None
