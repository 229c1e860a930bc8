"""All that a search has been told. Every conclusion is drawn from it afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.race.data.noise import NoiseOption
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.sheets import Sheet, refuse_impossible
from armwise.core.observations import ASKED, EARLIER, EXTRA, FAILED, LATE, SUPERSEDED, Observations


@dataclass(frozen=True, eq=False)
class Evidence:
    """`settled` holds each round's pooled results, and `loose` those of no round."""

    problem: Problem
    plans: tuple[Round, ...] = ()
    settled: tuple[Observations, ...] = ()
    loose: tuple[Observations, ...] = ()
    rounds: int = 0
    """Those that gave any result."""
    measurements: int = 0
    spent: float = 0.0

    @property
    def funds(self) -> float:
        """What is left of the budget."""
        budget = self.problem.goal.budget
        return np.inf if budget is None else budget - self.spent

    def settling(self, round: Round, rows: Observations) -> "Evidence":
        """With a round's results. Its blank runs count as failed, so that selective blanks are noticed."""
        task = self.problem.task
        if rows.pending.any():
            rows = rows.marked(states=np.where(rows.pending, FAILED, rows.states))
        # An intercept for each sheet would swallow a setting that is constant within sheets, or a tiny sheet.
        if not task.goal.totals and (
            task.groups is not None or (self.problem.geometry.drift and not round.drift)
        ):
            rows = rows.marked(sheets=rows.sheets.min())
        rows = pooled(rows)
        grown = replace(self, plans=(*self.plans, round), settled=(*self.settled, rows))
        return replace(grown._paying(rows), rounds=self.rounds + bool(rows.measured.any()))

    def observing(self, rows: Observations) -> "Evidence":
        """With results of no round. They only steer, unless they are periods of totals."""
        if not len(rows := rows[~rows.pending]):
            return self
        if not self.problem.goal.totals:
            rows = rows.marked(sources=np.where(rows.sources == ASKED, LATE, rows.sources))
        rows = pooled(rows, rows.sources, rows.as_of)
        paid = rows[(rows.sources != EARLIER) & (rows.states != SUPERSEDED)]
        return replace(self, loose=(*self.loose, rows))._paying(paid)

    def numbered(self, sheets: Sequence[Sheet]) -> Observations:
        """The sheets' rows, checked. One without a label gets a number that no other has."""
        size, outcome = self.problem.geometry.size, self.problem.goal.outcome
        first = (
            -max(
                (int(np.abs(part.sheets).max(initial=0)) for part in (*self.settled, *self.loose)), default=0
            )
            - 1
        )
        return Observations.joined(
            [
                sheet.checked(size, outcome).marked(
                    sheets=first - place if sheet.label is None else sheet.label
                )
                for place, sheet in enumerate(sheets)
            ]
        )

    def _paying(self, rows: Observations) -> "Evidence":
        cost = float(rows.counts @ self.problem.costs[rows.points])
        return replace(
            self, measurements=self.measurements + int(rows.counts @ rows.measured), spent=self.spent + cost
        )


def pooled(rows: Observations, *keys: np.ndarray) -> Observations:
    """A row for each probe on each sheet. Totals mostly come that way already."""
    sheets, points = np.diff(rows.sheets), np.diff(rows.points)
    return (
        rows
        if ((sheets > 0) | ((sheets == 0) & (points > 0))).all()
        else rows.pooled(rows.sheets, rows.points, *keys)
    )


def begin(problem: Problem) -> Evidence:
    """The evidence before any measurement."""
    return Evidence(problem)


def observe(evidence: Evidence, sheets: Sequence[Sheet], spend: bool = True) -> Evidence:
    """Take in results that steer later rounds but prove nothing. Without `spend` they use no budget."""
    return (
        evidence.observing(evidence.numbered(sheets).marked(sources=EXTRA if spend else EARLIER))
        if sheets
        else evidence
    )


def settle(evidence: Evidence, round: Round, sheets: Sequence[Sheet]) -> Evidence:
    """Settle a round, once, on whatever was measured for it."""
    rows = evidence.numbered(sheets) if sheets else None
    return evidence.settling(round, rows) if rows else evidence


def amend(
    evidence: Evidence,
    tolerance: float | None = None,
    budget: float | None = None,
    drop: Sequence[int] = (),
    noise: NoiseOption = None,
) -> Evidence:
    """Raise the tolerance, change the budget, drop items or declare the noise. Every result is kept."""
    problem = evidence.problem.amended(tolerance, budget, drop, noise)
    for rows in evidence.settled:
        refuse_impossible(rows, problem.goal.outcome)
    return replace(evidence, problem=problem)
