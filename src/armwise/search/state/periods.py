"""Every period's totals, as they stand after corrections and retractions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import SUPERSEDED, Observations, groups
from armwise.core.outcomes import zero_or_one
from armwise.journal.searches import Totals
from armwise.search.state.runs import differs
from armwise.tables import period_dates, period_order

_SECONDS_A_DAY = 86_400
_TRICKLE = 0.05  # Of the average period so far. Running totals that add no more runs have closed enrolment.


@dataclass(frozen=True)
class Periods:
    """A row's `sheets` is its period's place in `labels`, from 1: the order of first recording."""

    given: Observations
    """As the tables gave them, which may be as running totals."""
    superseded: Observations
    labels: tuple[str, ...] = ()
    rounds: tuple[int | None, ...] = ()
    cumulative: bool | None = None
    """None until the user has said."""
    named: bool = False
    begun: bool = False
    """Whether any table of totals stands."""

    @property
    def whole(self) -> bool:
        """Whether there is one table of totals, of no period and no sheet: a whole experiment's."""
        return self.labels == ("",)

    def numbered(self, labels: tuple[str, ...]) -> Indices:
        """Each label's number, counting on for new ones."""
        numbers = {label: number for number, label in enumerate(dict.fromkeys(self.labels + labels), 1)}
        return np.array([numbers[label] for label in labels], dtype=np.int64)

    def including(self, totals: Totals, rows: Observations, stands: bool = True) -> "Periods":
        """With an entry's rows. A period that was retracted keeps its number and its round."""
        rounds = dict(zip(self.labels + totals.labels, self.rounds + totals.rounds, strict=True))
        known = replace(self, labels=tuple(rounds), rounds=tuple(rounds.values()))
        if not stands:
            return known
        rows = rows.marked(sheets=self.numbered(totals.labels)[totals.periods], as_of=len(rounds))
        new, changed, replaced = self.compare(rows)
        return replace(
            known,
            given=Observations.joined([self.given[~replaced], rows[new | changed]]),
            superseded=Observations.joined([self.superseded, self.given[replaced].marked(states=SUPERSEDED)]),
            cumulative=totals.cumulative,
            named=self.named or totals.named,
            begun=True,
        )

    def compare(self, rows: Observations) -> tuple[Mask, Mask, Mask]:
        """Which rows are new and which changed, by period and point; and which given rows those replace."""
        shared = np.flatnonzero(np.isin(self.given.sheets, rows.sheets))
        old, replaced = self.given[shared], np.zeros(len(self.given), dtype=bool)
        first, keys = groups(np.r_[rows.sheets, old.sheets], np.r_[rows.points, old.points])
        here, there = keys[: len(rows)], keys[len(rows) :]
        now, before = _sums(rows, here, len(first)), _sums(old, there, len(first))
        changed = differs(now, before).any(axis=1) & (now[:, 0] > 0) & (before[:, 0] > 0)
        replaced[shared] = changed[there]
        return before[here, 0] == 0, changed[here], replaced

    @cached_property
    def standing(self) -> list[int]:
        """The numbers of the periods that have totals: running ones in time order, others as they came."""
        numbers = np.unique(self.given.sheets).tolist()
        return self.in_time_order(numbers) if self.cumulative else numbers

    def in_time_order(self, numbers: list[int]) -> list[int]:
        """By their names; but running totals never fall, so their sizes decide where the names mislead."""
        by_label = {self.labels[number - 1]: number for number in numbers}
        ordered = [by_label[label] for label in period_order(list(by_label))]
        if not self.cumulative or None not in period_dates(list(by_label)):
            return ordered
        sizes = np.bincount(self.given.sheets, self.given.counts)
        return ordered if (np.diff(sizes[ordered]) >= 0).all() else numbers

    @cached_property
    def own(self) -> Observations:
        """Each period's own totals, in the order of `standing` and then of the points."""
        ranks = np.zeros(len(self.labels) + 1, dtype=np.int64)
        ranks[self.standing] = np.arange(len(self.standing))
        rows = self.given[np.lexsort((self.given.states, self.given.points, ranks[self.given.sheets]))]
        return self.dated(self._increments(rows) if self.cumulative else rows)

    @cached_property
    def merged(self) -> int:
        """How many periods of running totals have gone into others, which that changes."""
        return len(self.standing) - len(np.unique(self.own.sheets)) if self.cumulative else 0

    @property
    def closed(self) -> bool:
        """Whether the latest running totals show that enrolment has ended."""
        return self.merged > 0 and self.standing[-1] not in self.own.sheets

    def dated(self, rows: Observations) -> Observations:
        dates = period_dates(self.labels)
        start = next(filter(None, dates), None)  # The first recorded, which later periods do not move.
        days = [
            (date - start).total_seconds() / _SECONDS_A_DAY if date and start else np.nan for date in dates
        ]
        return rows.marked(days=np.array(days)[rows.sheets - 1])

    def title(self, number: int) -> str:
        label = self.labels[number - 1]
        return f'period "{label}"' if label else "the period without a name"

    def _increments(self, rows: Observations) -> Observations:
        """A point that added no runs is passed over, so that what its totals gained goes to its next."""
        rows = rows[rows.measured]
        order, follows, added = _in_series(rows)
        if (fallen := added < 0).any():
            raise ArmwiseError(
                f"Running totals cannot fall, but {self.title(rows.sheets[order[fallen].min()])} has fewer "
                "measurements than the one before. Fix it, or say that each period stands alone with "
                "--no-cumulative --correct."
            )
        rows = _without_trickles(rows, order, follows, added)
        order, follows, added = _in_series(rows)
        order, follows = order[added > 0], follows[added > 0]
        whole, before = rows[order], rows[np.roll(order, 1)]
        for column in (before.counts, before.squares, before.products):
            column[~follows] = 0
        step = whole.less(before)
        # Rounded totals can imply a negative variance, which must not pass for none.
        usual = whole.squares * ((step.counts - 1) / np.maximum(whole.counts - 1, 1))[:, None]
        squares = np.where(step.squares < 0, usual, step.squares)
        for place, (means, spread) in enumerate(zip(whole.means.T, whole.squares.T, strict=True)):
            if zero_or_one(means, whole.counts, spread):
                squares[:, place] = binary_squares(step.means[:, place], step.counts)
        return replace(step, squares=squares)[np.argsort(order)]


def _in_series(rows: Observations) -> tuple[Indices, Mask, Vector]:
    """Running totals point by point; which of those follow one of the same point; and the runs each adds."""
    series = groups(rows.points, *np.isnan(rows.means).T)[1]
    order = np.argsort(series, kind="stable")
    follows = np.diff(series[order], prepend=-1) == 0
    return order, follows, rows.counts[order] - follows * np.roll(rows.counts[order], 1)


def _without_trickles(rows: Observations, order: Indices, follows: Mask, added: Vector) -> Observations:
    """Results still come after enrolment closes. They go to its last period, whose totals they replace."""
    ranks = np.cumsum(np.diff(rows.sheets, prepend=rows.sheets[:1]) != 0)
    sizes = np.bincount(ranks[order], added)
    places = np.arange(len(sizes))
    homes = np.maximum.accumulate(places * (sizes > _TRICKLE * sizes.cumsum() / (places + 1)))[ranks]
    latest = order[~np.roll(follows & (np.diff(homes[order], prepend=-1) == 0), -1)]
    moved = rows.marked(sheets=rows.sheets[ranks.searchsorted(homes)])
    return moved[latest[np.lexsort((latest, rows.points[latest], homes[latest]))]]


def binary_squares(rates: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts * np.maximum(rates * (1 - rates), 0))


def _sums(rows: Observations, keys: Indices, size: int) -> Matrix:
    """Figures by which two versions of a total differ, the number of runs first."""
    counts = rows.counts[:, None]
    parts = np.hstack([counts, counts * ~np.isnan(rows.means), counts * rows.means, rows.squares])
    parts = np.hstack([parts, counts * rows.covariates])
    return np.column_stack([np.bincount(keys, np.nan_to_num(part), size) for part in parts.T])
