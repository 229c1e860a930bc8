"""The evidence in one table, with each row marked by whether it can count toward a certificate."""

from dataclasses import replace

import numpy as np

from armwise.bestarm.race.data import periods
from armwise.bestarm.race.data.cells import Layout, Sample
from armwise.bestarm.race.data.failures import Failures
from armwise.bestarm.race.data.noise import largest_sd
from armwise.bestarm.race.evidence import Evidence, pooled
from armwise.core.arrays import Indices, Mask
from armwise.core.observations import ASKED, EARLIER, EXTRA, LATE, SUPERSEDED, Observations, groups


class Record:
    """`rows` have their sheets numbered from 0 as they came, and only those of source ASKED count."""

    def __init__(self, evidence: Evidence) -> None:
        problem, goal = self.problem, self.goal = evidence.problem, evidence.problem.goal
        parts = [*evidence.settled, *evidence.loose] or [
            Observations.none(len(goal.outcomes), goal.covariates)
        ]
        rows = Observations.joined(parts)
        rounds = np.arange(len(parts)).repeat([len(part) for part in parts])
        rounds[rounds >= len(evidence.settled)] = -1
        unripe = self._immature(rows)
        if not (current := rows.states != SUPERSEDED).all():
            rows, rounds, unripe = rows[current], rounds[current], unripe[current]
        first, sheets = groups(rows.sheets, rows.sources == EARLIER)
        order = np.lexsort((first, np.nan_to_num(rows.days[first])))
        sheets, self.rounds = np.argsort(order)[sheets], rounds[first[order]]
        own, lost = rows.sources != EARLIER, np.isnan(rows.means[:, 0]) | ~rows.measured
        self.failures = Failures(
            rows.points[own], sheets[own], rows.counts[own], lost[own], problem.geometry.size
        )
        # Under a model a probe's results bear on every item, so those that may be a selection bear on none.
        self.selective = self.failures.clear(problem.usable)
        asked = rows.sources == ASKED
        if (asked & (rounds < 0)).any():
            asked &= ~(periods.repeats(rows, sheets)[sheets] & (rounds < 0))
        misfits, self.mismatch = self._traffic(evidence, rows, sheets, asked)
        self.immature = len(np.unique(sheets[unripe]))
        counted = asked & ~(misfits[sheets] | unripe | (self.selective[rows.points] & (not problem.plain)))
        self.covered = periods.covered(rows.days[counted][np.unique(sheets[counted], return_index=True)[1]])
        self.set_aside = int(rows.counts[asked & ~counted & ~lost].sum())
        sources = np.where((rows.sources == ASKED) & ~counted, LATE, rows.sources).astype(np.int8)
        self.rows = replace(rows, sheets=sheets, sources=sources)
        # What is set aside would mislead the estimates too, but they are better than none.
        self._shown = ~asked | counted | (not counted.any())

    @property
    def early(self) -> bool:
        """Whether too few periods count for anything to be concluded."""
        return self.covered < self.goal.min_periods

    def sample(self, outcome: int) -> Sample | None:
        """One outcome's cells; None if it has no results."""
        problem, goal, geometry = self.problem, self.goal, self.problem.geometry
        rows = self.rows if self._shown.all() else self.rows[self._shown]
        if not (len(goal.outcomes) == 1 and rows.measured.all()):
            rows = rows.outcome(outcome)
        if not len(rows):
            return None
        rows, rounds = self._gathered(rows) if problem.drift else (rows, self.rounds)
        used, sheets = np.unique(rows.sheets, return_inverse=True)
        rows = pooled(replace(rows, sheets=sheets), rows.sources)
        whole = goal.totals and goal.min_periods == 1
        layout = Layout(
            geometry.size,
            geometry.rank,
            problem.plain,
            problem.drift,
            goal.totals,
            goal.running,
            goal.min_periods,
            problem.first_tolerance * (outcome == 0),
            problem.on_arrays and largest_sd(goal.outcome) is not None,
            whole,
        )
        return Sample.of(rows, rounds[used], goal.outcomes[outcome], layout)

    def _gathered(self, rows: Observations) -> tuple[Observations, Indices]:
        """With its own intercept a sheet of one probe would say nothing, so all such share one."""
        some = np.zeros(len(self.rounds), dtype=np.int64)
        some[rows.sheets] = rows.points
        lone = (np.bincount(rows.sheets, rows.points != some[rows.sheets]) == 0)[rows.sheets]
        if lone.any():
            sources = np.where(lone & (rows.sources != EARLIER), EXTRA, rows.sources)
            rows = rows.marked(sheets=np.where(lone, len(self.rounds), rows.sheets), sources=sources)
        return rows, np.append(self.rounds, -1)

    def _immature(self, rows: Observations) -> Mask:
        unripe, old = np.zeros(len(rows), dtype=bool), rows.states == SUPERSEDED
        if old.any() and self.goal.min_periods:
            asked = rows.sources == ASKED
            superseded = rows[old].marked(states=0)
            for outcome in {0, *(requirement.outcome for requirement in self.goal.requirements)}:
                if len(current := rows[asked].outcome(outcome)):
                    unripe |= asked & np.isin(
                        rows.sheets, periods.immature(current, superseded.outcome(outcome))
                    )
        return unripe

    def _traffic(
        self, evidence: Evidence, rows: Observations, sheets: Indices, asked: Mask
    ) -> tuple[Mask, periods.Mismatch | None]:
        misfits, size = np.zeros(len(self.rounds), dtype=bool), self.problem.geometry.size
        if not (self.goal.totals and asked.any()):
            return misfits, None
        visitors = np.bincount((sheets * size + rows.points)[asked], rows.counts[asked], len(misfits) * size)
        used = np.unique(sheets[asked])
        shares = np.ones((len(evidence.plans) + 1, size))
        for row, plan in zip(shares[1:], evidence.plans, strict=True):
            row[:] = (
                np.pad(plan.counts, (0, size - len(plan.counts))) if len(plan.counts) < size else plan.counts
            )
        shares /= shares.sum(1, keepdims=True)
        latest = np.maximum.accumulate(self.rounds[used] + 1)
        misfits[used], mismatch = periods.mismatched(
            visitors.reshape(-1, size)[used].astype(float),
            shares[latest],
            self.goal.shares,
            self.goal.running,
        )
        return misfits, mismatch
