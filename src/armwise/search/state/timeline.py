"""Which results settle which round's bets, and in what order.

A certificate is valid only if each round is settled once, on results that were unknown when its bets were
placed. So a round is judged when all its runs are back, or else when the next round opens after some of them
are. Results that come later only steer. A round of which nothing has been seen stays open, which lets two
plates be in the lab at once.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from armwise import bestarm
from armwise.core.arrays import Indices, Mask, Vector
from armwise.journal.runs import Amendment, Earlier, Opened, Period
from armwise.search.intake.periods import pool, spread_out
from armwise.search.state.ledger import Ledger, Sheet


@dataclass(frozen=True)
class Step:
    """One change to the evidence. Equal keys mean equal changes."""

    time: tuple[float, float]
    key: Hashable
    apply: Callable[[bestarm.Evidence], bestarm.Evidence]


class Timeline:
    """`steps` have happened; `unsettled` are the rounds that opening a new one would settle."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.late = np.zeros(len(ledger.runs.numbers), dtype=bool)
        size = len(ledger.catalog.probes)
        self._openings = ledger.live("round", "close")
        self._endings = ledger.live("round", "close", "amend")
        self._never_negative = all((period.means >= 0).all() for period in ledger.periods)
        # Steps hold these and not the timeline, whose arrays would then wait for the cycle collector.
        self._by_sheet = partial(_by_sheet, size)
        self._by_period = partial(_by_period, size, self._never_negative)
        self.sheets: dict[int | None, list[Sheet]] = {}
        for sheet in ledger.sheets:
            self.sheets.setdefault(sheet.issued.round, []).append(sheet)
        self.periods: dict[int | None, list[Period]] = {}
        for period in ledger.periods:
            self.periods.setdefault(period.round, []).append(period)

        steps = [Step((n, inf), change, partial(_amend, change)) for n, change in ledger.amendments.items()]
        if ledger.earlier:
            steps.append(Step((0, 0), "earlier", partial(_recall, ledger.earlier, size)))
        for number, opened in ledger.rounds.items():
            step = self._of_periods(number, opened) if opened.totals else self._of_runs(number, opened)
            steps += [step] if step else []
        steps.sort(key=lambda step: step.time)
        self.steps = [step for step in steps if step.time[0] < inf]
        self.unsettled = steps[len(self.steps) :]

    @property
    def current(self) -> int | None:
        """The entry of the round that further sheets or periods belong to, if there is one."""
        ledger = self.ledger
        number = ledger.latest("round")
        if not number or number < self._endings[-1] or ledger.rounds[number].totals != ledger.by_totals:
            return None
        if ledger.by_totals:
            # Retracted totals may come back under another name, and this round's bets have seen them.
            return None if ledger.latest("retract") > number or self._is_full(number) else number
        return number if self._issued(number) < ledger.rounds[number].size else None

    @property
    def overtaken(self) -> int:
        """The blank runs that a new round would make late."""
        return sum(int(self.ledger.pending[self.rows(int(step.time[1]))].sum()) for step in self.unsettled)

    def measured_in(self, number: int) -> float:
        return float(sum(period.counts.sum() for period in self.periods.get(number, [])))

    def steering(self) -> list[bestarm.Sheet]:
        """Late rows, extra rows, and periods that belong to no round."""
        runs, extras = self.ledger.runs, self.ledger.extras
        sheets = self._by_sheet(
            np.r_[runs.sheets[self.late], self.ledger.extra_sheets],
            np.r_[runs.probes[self.late], extras.probes],
            np.r_[runs.values[self.late], extras.values],
        )
        return sheets + self._by_period(self.periods.get(None, []))

    def so_far(self) -> list[bestarm.Sheet]:
        """The results in hand of the unsettled rounds."""
        runs, sheets = self.ledger.runs, []
        for number in (int(step.time[1]) for step in self.unsettled):
            sheets += self._by_period(self.periods.get(number, []))
            rows = self.rows(number)
            rows = rows[~runs.blank[rows]]
            sheets += self._by_sheet(self._labels(rows), runs.probes[rows], runs.values[rows])
        return sheets

    def _of_runs(self, number: int, opened: Opened) -> Step | None:
        runs, rows = self.ledger.runs, self.rows(number)
        arrived, blank = runs.arrived[rows], runs.blank[rows]
        if not arrived.any():
            return None
        time = cutoff = min(
            _after(self._openings, arrived[arrived > 0].min()), _after(self.ledger.restarts, number)
        )
        if not blank.any():
            issued = 0 if len(rows) >= opened.size else _after(self._endings, number)
            time = min(cutoff, max(issued, int(arrived.max())))
        on_time = ~blank & (arrived < cutoff)
        self.late[rows] = ~blank & ~on_time
        if not on_time.any():
            return None
        if not on_time.all():
            # A run left blank among returned ones counts as failed, so that selective blanks are noticed.
            rows = rows[on_time | (blank & np.isin(runs.sheets[rows], runs.sheets[rows[on_time]]))]
        labels, probes, values = self._labels(rows), runs.probes[rows], runs.values[rows]
        key = number, hash(rows.tobytes()), hash(values.tobytes())
        sheets = partial(self._by_sheet, labels, probes, values)
        return Step((time, number), key, partial(_settle, opened, sheets))

    def _of_periods(self, number: int, opened: Opened) -> Step | None:
        periods = self.periods.get(number)
        if not periods:
            return None
        time = _after(self._endings, number)
        if self._is_full(number):
            time = min(time, self._endings[-1] + 0.5)
        totals = (np.r_[p.probes, p.counts, p.means, p.sds, p.skews, p.failed].tobytes() for p in periods)
        key = number, self._never_negative, hash(tuple(totals))
        return Step((time, number), key, partial(_settle, opened, partial(self._by_period, periods)))

    def _is_full(self, number: int) -> bool:
        """Whether another period like the last would overshoot the round by more than it now falls short."""
        last = sum(period.counts.sum() for period in self.periods.get(number, [])[-1:])
        return bool(self.measured_in(number) + last / 2 >= self.ledger.rounds[number].size)

    def _issued(self, number: int) -> int:
        return sum(len(sheet.issued.probes) for sheet in self.sheets.get(number, []))

    def rows(self, number: int) -> Indices:
        """A round's rows among the runs. They are adjacent, since only the latest round issues sheets."""
        sheets = self.sheets.get(number)
        return np.arange(sheets[0].rows.start, sheets[-1].rows.stop) if sheets else np.arange(0)

    def _labels(self, rows: Indices) -> Indices:
        labels = self.ledger.runs.sheets[rows]
        # An intercept for each sheet would swallow the effect of a setting that is constant within sheets.
        return labels[:1].repeat(len(labels)) if self.ledger.settings.per_sheet else labels


def _by_sheet(size: int, labels: Indices, probes: Indices, values: Vector) -> list[bestarm.Sheet]:
    if not len(labels):
        return []
    order = np.argsort(labels, kind="stable")
    return [
        bestarm.Sheet.from_runs(probes[rows], values[rows], size, int(labels[rows[0]]))
        for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    ]


def _by_period(size: int, never_negative: bool, periods: list[Period]) -> list[bestarm.Sheet]:
    sheets = []
    for period in periods:
        least = bestarm.least_skew(period.means, period.sds) if never_negative else 0.0
        skews = np.nan_to_num(np.where(np.isnan(period.skews), least, period.skews))
        counts, means, sds, skews, failed = (
            spread_out(period, values, size)
            for values in (period.counts, period.means, period.sds, skews, period.failed)
        )
        sheets.append(bestarm.Sheet.of(counts, means, _complete(sds, counts > 1), skews, failed))
    return sheets


def earlier_sheet(earlier: Earlier, size: int) -> bestarm.Sheet:
    if (earlier.counts == 1).all():
        return bestarm.Sheet.from_runs(earlier.probes, earlier.means, size)
    counts, means, sds = pool(earlier.probes, earlier.counts, earlier.means, earlier.sds, size)
    return bestarm.Sheet.of(counts, means, _complete(sds, counts > 1))


def _complete(sds: Vector, needed: Mask) -> Vector | None:
    return None if np.isnan(sds[needed]).any() else sds


def _after(entries: list[int], number: int) -> float:
    place = bisect_right(entries, number)
    return entries[place] if place < len(entries) else inf


def _settle(
    opened: Opened, sheets: Callable[[], list[bestarm.Sheet]], evidence: bestarm.Evidence
) -> bestarm.Evidence:
    return bestarm.settle(evidence, bestarm.Round.from_json(opened.plan), sheets())


def _recall(earlier: Earlier, size: int, evidence: bestarm.Evidence) -> bestarm.Evidence:
    return bestarm.observe(evidence, [earlier_sheet(earlier, size)], spend=False)


def _amend(change: Amendment, evidence: bestarm.Evidence) -> bestarm.Evidence:
    return bestarm.amend(evidence, change.tolerance, change.budget, change.drop, change.noise)
