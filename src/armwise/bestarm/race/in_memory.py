"""A certified search, kept in memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.dealing import apportion, deal
from armwise.bestarm.engine import Proposal
from armwise.bestarm.loop import Closed, Issued, Loop, Opened
from armwise.bestarm.race.data.noise import NoiseOption
from armwise.bestarm.race.engine import RaceEngine
from armwise.bestarm.race.evidence import Evidence, amend, begin
from armwise.bestarm.race.problem import Method, pose
from armwise.bestarm.race.sheets import Sheet
from armwise.bestarm.race.standings import Standings
from armwise.core.arrays import Counts, as_count, as_generator


class Race:
    """Find the best of some items: `ask` what to measure, `tell` the results, until `done`.

    With probability at least 1 − `delta`, no item is ever certified that falls short of the best by more than
    `tolerance`. `items` is an (items, d) matrix or a number of plain arms; `probes`, (probes, d), are what
    can be measured, by default the items. `noise` is None (estimate it), "normal", a known sd, "binary",
    or a range (low, high). See `pose` for the other options.
    """

    def __init__(
        self,
        items: int | ArrayLike,
        probes: ArrayLike | None = None,
        delta: float = 0.05,
        noise: NoiseOption = None,
        tolerance: float = 0.0,
        budget: float | None = None,
        method: Method = "betting",
        seed: int | np.random.Generator | None = None,
        *,
        costs: ArrayLike | None = None,
        minimize: bool = False,
        check: bool = False,
    ) -> None:
        problem = pose(
            items,
            probes,
            delta=delta,
            noise=noise,
            tolerance=tolerance,
            budget=budget,
            method=method,
            costs=costs,
            minimize=minimize,
            check=check,
        )
        self._rng = rng = as_generator(seed)
        self._loop = Loop(problem.task, RaceEngine(begin(problem)), lambda _: rng)
        # The round planned for the next sheet, and that sheet with its size. Asking commits to neither.
        self._planned: Proposal | None = None
        self._asked: tuple[int | None, Counts] | None = None

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each probe on the next sheet: `size` runs, or the rest of the round.

        Asking again before telling gives the same sheet. A finished search asks for nothing.
        """
        if self.done:
            return self._dense(None)
        size = None if size is None else as_count(size, "size", least=1)
        if self._asked is None or self._asked[0] != size:
            self._planned = None
            counts = deal(self._dense(self._left(size)), size, self._rng)
            if size and counts.sum() < size and self._loop.task.goal.budget is None:
                counts += apportion(self._whole.astype(float), size - counts.sum(), self._rng)
            self._asked = size, counts
        return self._asked[1].copy()

    def tell(
        self,
        counts: ArrayLike,
        means: ArrayLike,
        sds: ArrayLike | None = None,
        skews: ArrayLike | None = None,
        failed: ArrayLike | None = None,
    ) -> None:
        """Record one sheet's sample moments per probe, each ignored where it is undefined.

        The counts need not be those asked for, as long as the difference has nothing to do with the outcomes.
        Without `skews` the noise is taken as symmetric. `failed` counts runs that gave no outcome.
        """
        loop, sheet = self._loop, Sheet.of(counts, means, sds, skews, failed)
        results = sheet.checked(len(loop.task.probes), loop.task.goal.outcome)
        if self.done:
            loop.observe(results.marked(sheets=loop.sheets + 1))
            loop.sheets += 1
            return
        left, runs = (
            self._dense(self._left(max(int(results.counts @ results.measured), 1))),
            int(results.counts.sum()),
        )
        taken = left if self._asked is None else self._asked[1]
        if not taken.sum() < left.sum() > runs:
            taken = left
        elif runs > taken.sum():
            taken = deal(left, runs, self._rng)
        if self._planned is not None:
            loop.apply(Opened(self._planned, totals=False))
        loop.apply(Issued(Proposal.of(taken), of_round=True))
        loop.answer(results)
        self._planned = self._asked = None

    def amend(
        self,
        tolerance: float | None = None,
        budget: float | None = None,
        drop: Sequence[int] = (),
        noise: NoiseOption = None,
    ) -> None:
        """Close the open round. Then raise the tolerance, change the budget, drop items or set the noise."""
        task = amend(self.evidence, tolerance, budget, drop, noise).problem.task
        self._loop.apply(Closed())
        self._loop.amend(task)
        self._planned = self._asked = None

    def standings(self) -> Standings:
        """Who leads and by how much, who is left, and about how many more measurements it will take."""
        return self._loop.latest.summarise()

    @property
    def evidence(self) -> Evidence:
        return self._loop.engine.evidence

    @property
    def done(self) -> bool:
        return self._loop.done

    @property
    def certified(self) -> bool:
        return self._loop.engine.verdict.certified

    @property
    def best(self) -> int:
        """The row of the certified item, or else of the likeliest best."""
        return self._loop.engine.verdict.best

    @property
    def reason(self) -> str | None:
        """Why the search ended."""
        return self._loop.engine.reason

    @property
    def rounds(self) -> int:
        return self.evidence.rounds

    @property
    def measurements(self) -> int:
        return self._loop.latest.evidence.measurements

    def _left(self, size: int | None) -> Proposal:
        if (left := self._planned or self._loop.left()) is None:
            left = self._planned = self._loop.engine.propose(self._rng, size, self._loop.funds)
            self._whole = self._dense(left)
        return left

    def _dense(self, runs: Proposal | None) -> Counts:
        counts = np.zeros(len(self._loop.task.probes), dtype=np.int64)
        if runs is not None:
            counts[runs.points] = runs.counts
        return counts
