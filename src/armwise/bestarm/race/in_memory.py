"""A certified search, kept in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.race import steps
from armwise.bestarm.race.ending import Reason, verdict
from armwise.bestarm.race.evidence import Evidence, amend, begin, gather, observe
from armwise.bestarm.race.noise import NoiseOption
from armwise.bestarm.race.problem import Method, pose
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.sheets import Sheet, apportion, deal
from armwise.bestarm.race.standings import Standings, standings
from armwise.core.arrays import Counts, as_count, as_generator


@dataclass
class _Open:
    """A round under way: the runs it has left, the sheets that are back, and the one last asked for."""

    round: Round
    remaining: Counts
    sheets: list[Sheet] = field(default_factory=list)
    asked: tuple[int | None, Counts] | None = None


class Race:
    """Find the best of some items: `ask` what to measure, `tell` the results, until `done`.

    With probability at least 1 − `delta`, no item is ever certified that falls short of the best by more than
    `tolerance`. `items` is an (items, d) matrix or a number of plain arms; `probes`, (probes, d), are what
    can be measured, by default the items. `noise` is None (estimate it), a known sd, "binary", or a range
    (low, high). See `pose` for the other options.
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
        self._rng = as_generator(seed)
        self._open: _Open | None = None
        self._adopt(begin(problem))

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each probe on the next sheet: `size` runs, or the rest of the round.

        Asking again before telling gives the same sheet. A finished search asks for nothing.
        """
        if self.done:
            return np.zeros(self.evidence.problem.geometry.size, dtype=np.int64)
        size = None if size is None else as_count(size, "size", least=1)
        if self._open and not self._open.sheets and self._open.asked and self._open.asked[0] != size:
            self._open = None
        current = self._round(size)
        if current.asked is None or current.asked[0] != size:
            counts = deal(current.remaining, size, self._rng)
            if size and counts.sum() < size and self.evidence.problem.budget is None:
                counts += apportion(current.round.counts.astype(float), size - counts.sum(), self._rng)
            current.asked = size, counts
        return current.asked[1].copy()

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
        sheet = Sheet.of(counts, means, sds, skews, failed)
        if self.done:
            self._adopt(observe(self.evidence, [sheet]))
            return
        current = self._round(max(int(sheet.counts.sum()), 1))
        asked = current.remaining if current.asked is None else current.asked[1]
        runs = int((sheet.counts + sheet.failed).sum())
        if asked.sum() < current.remaining.sum() > runs:
            gather(self.evidence, [sheet])  # Refuse a bad sheet now, not when its round ends.
            taken = asked if runs <= asked.sum() else deal(current.remaining, runs, self._rng)
            current.remaining = current.remaining - taken
            current.sheets.append(sheet)
            current.asked = None
        else:
            self._adopt(steps.settle(self.evidence, current.round, [*current.sheets, sheet]))

    def amend(
        self,
        tolerance: float | None = None,
        budget: float | None = None,
        drop: Sequence[int] = (),
        noise: NoiseOption = None,
    ) -> None:
        """Close the open round. Then raise the tolerance, change the budget, drop items or set the noise."""
        evidence = self.evidence
        if self._open:
            evidence = steps.settle(evidence, self._open.round, self._open.sheets)
        self._adopt(amend(evidence, tolerance, budget, drop, noise))

    def standings(self) -> Standings:
        """Who leads and by how much, who is left, and about how many more measurements it will take."""
        return standings(observe(self.evidence, self._open.sheets if self._open else []))

    @property
    def done(self) -> bool:
        return self._verdict.done

    @property
    def certified(self) -> bool:
        return self._verdict.certified

    @property
    def best(self) -> int:
        """The row of the certified item, or else of the likeliest best."""
        return self._verdict.best

    @property
    def reason(self) -> Reason | None:
        """Why the search ended."""
        return self._verdict.reason

    @property
    def rounds(self) -> int:
        return self.evidence.rounds

    @property
    def measurements(self) -> int:
        waiting = sum(int(sheet.counts.sum()) for sheet in self._open.sheets) if self._open else 0
        return self.evidence.measurements + waiting

    def _round(self, size: int | None) -> _Open:
        if self._open is None:
            round = steps.next_round(self.evidence, self._rng, size, pending=0.0)
            self._open = _Open(round, round.counts)
        return self._open

    def _adopt(self, evidence: Evidence) -> None:
        self.evidence, self._verdict, self._open = evidence, verdict(evidence), None
