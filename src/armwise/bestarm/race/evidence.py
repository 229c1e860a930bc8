"""All that a search knows at one moment. It is never stored: replaying the stored rounds rebuilds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from armwise.bestarm.race.moments import Cells, Tally
from armwise.bestarm.race.noise import BINARY, Noise, NoiseOption
from armwise.bestarm.race.posterior import Belief
from armwise.bestarm.race.problem import Problem
from armwise.bestarm.race.sheets import Sheet
from armwise.core.arrays import Indices, Mask, Vector, as_amount
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread


@dataclass(frozen=True)
class Evidence:
    """An item is ruled out when its `wealth`, which starts at δ, reaches 1.

    `accounts` holds, for each nominee, the wealth that every item has set aside to bet on that nominee's
    being within the tolerance. `level` is how far the tally's means have been lifted since the first sheet,
    and `shifts` how far each labelled sheet lay above that first one.
    """

    problem: Problem
    allowed: Mask
    wealth: Vector
    tally: Tally
    accounts: Mapping[int, Vector] = field(default_factory=dict)
    nominee: int | None = None
    history: tuple[Cells, ...] = ()
    shifts: Mapping[int, float] = field(default_factory=dict)
    level: float = 0.0
    rounds: int = 0
    measurements: int = 0
    spent: float = 0.0

    @cached_property
    def entrants(self) -> Indices:
        """The items in the race: those not dropped, and one of each set of twins."""
        rows, same = np.flatnonzero(self.allowed), self.problem.same
        if (same[rows] == rows).all():
            return rows
        return np.sort(rows[np.unique(same[rows], return_index=True)[1]])

    @property
    def standing(self) -> Indices:
        return self.entrants[self.wealth[self.entrants] < 1]

    @property
    def usable(self) -> Mask:
        """The probes that may be measured."""
        return self.allowed if self.problem.probes_are_items else np.ones(len(self.tally.counts), dtype=bool)

    @property
    def funds(self) -> float:
        """What is left of the budget."""
        return np.inf if self.problem.budget is None else self.problem.budget - self.spent

    @cached_property
    def noise(self) -> Noise:
        """The declared noise, or binary if none was declared and the outcomes have been 0s and 1s."""
        tally, noise = self.tally, self.problem.noise
        return BINARY if noise.unknown and tally.zero_one and tally.varied.any() else noise

    @cached_property
    def variances(self) -> Vector:
        return self.noise.variances(self.tally)

    @cached_property
    def belief(self) -> Belief:
        """The posterior, with the items' values signed so that higher is better."""
        belief = self.problem.geometry.believe(self.tally.means, self.tally.counts / self.variances)
        return belief if self.problem.sign > 0 else replace(belief, values=-belief.values)

    @cached_property
    def ranking(self) -> Indices:
        """The entrants, likeliest best first. Of plain arms that tie, one that was measured comes first."""
        values = self.belief.values[self.entrants]
        unseen = self.tally.counts[self.entrants] == 0 if self.problem.plain else np.zeros(len(values))
        return self.entrants[np.lexsort((unseen, -values))]

    @property
    def constant(self) -> Mask:
        """The probes that have given ten or more outcomes, all the same, with the noise unknown."""
        return self.noise.unknown & self.usable & (self.tally.counts >= 10) & ~self.tally.varied

    def open_against(self, item: int) -> Indices:
        """The other items that could still be the best, and beat this one by more than the tolerance."""
        others = self.entrants[self.entrants != item]
        wealth: Vector = self.wealth + self.accounts.get(item, 0.0)
        return np.array(others[wealth[others] < 1], dtype=np.int64)


def begin(problem: Problem) -> Evidence:
    """The evidence before any measurement."""
    items = len(problem.same)
    allowed, wealth = np.ones(items, dtype=bool), np.full(items, problem.delta)
    return Evidence(problem, allowed, wealth, Tally.empty(problem.geometry.size))


@one_thread()
def observe(evidence: Evidence, sheets: Sequence[Sheet], spend: bool = True) -> Evidence:
    """Take in results that steer later bets but settle none. Without `spend` they use no budget."""
    for sheet in sheets:
        cells = gather(evidence, [sheet])
        known = None if sheet.label is None else evidence.shifts.get(sheet.label)
        evidence = absorb(evidence, cells, [sheet.label], spend, known)
    return evidence


def amend(
    evidence: Evidence,
    tolerance: float | None = None,
    budget: float | None = None,
    drop: Sequence[int] = (),
    noise: NoiseOption = None,
) -> Evidence:
    """Raise the tolerance, change the budget, drop items or declare the noise.

    Dropping items, or changing a noise that was declared, restarts every wealth. The data still steer.
    """
    problem = evidence.problem
    if tolerance is not None:
        if as_amount(tolerance, "tolerance") < problem.tolerance:
            raise ArmwiseError(
                f"The tolerance is {problem.tolerance:g} and can only be raised: the evidence so far was "
                "gathered for that tolerance. For a smaller one, start a new search with these results."
            )
        problem = replace(problem, tolerance=float(tolerance))
    if budget is not None:
        problem = replace(problem, budget=as_amount(budget, "budget"))
    if noise is not None:
        problem = replace(problem, noise=Noise.of(noise))
        for cells in evidence.history:
            problem.noise.complete(cells)
    allowed = _without(evidence, drop)
    # An item may have been ruled out by one that is now gone, or on an assumption that is now withdrawn.
    withdrawn = not evidence.problem.noise.unknown and problem.noise != evidence.problem.noise
    if withdrawn or (allowed != evidence.allowed).any():
        evidence = replace(evidence, allowed=allowed, wealth=begin(problem).wealth, accounts={}, nominee=None)
    return replace(evidence, problem=problem)


def _without(evidence: Evidence, drop: Sequence[int]) -> Mask:
    allowed = evidence.allowed.copy()
    for item in drop:
        if not (isinstance(item, int | np.integer) and 0 <= item < len(allowed)):
            raise ArmwiseError(f"drop holds {item!r}. Give rows of items, from 0 to {len(allowed) - 1}.")
        allowed[item] = False
    if not allowed.any():
        raise ArmwiseError("That would drop every item. Keep at least one.")
    return allowed


def gather(evidence: Evidence, sheets: Sequence[Sheet]) -> Cells:
    """Lay sheets side by side, checked against the problem."""
    size = evidence.problem.geometry.size
    for sheet in sheets:
        if sheet.size != size:
            raise ArmwiseError(f"counts has {sheet.size} entries, but there are {size} probes.")
    return evidence.problem.noise.complete(Cells.gather(sheets))


def absorb(
    evidence: Evidence, cells: Cells, labels: Sequence[int | None], spend: bool, known: float | None = None
) -> Evidence:
    """Add results to the tally. `known` is their shift from the first sheet, if it needs no estimating."""
    if not len(cells.probes):
        return evidence
    before, added = evidence.tally.counts.sum(), cells.counts.sum()
    if known is None and len(cells.probes) == 1:
        known = evidence.level  # With an intercept of its own, one probe would say nothing at all.
    shift = 0.0
    if evidence.problem.drift and before and added:
        shift = _shift(evidence, cells) if known is None else known - evidence.level
    # Estimates are stated at the average level of all runs, not at that of a small first sheet.
    lift = shift * added / max(before + added, 1)
    offsets = np.broadcast_to(cells.shifts, len(labels)) + shift + evidence.level
    shifts = {
        label: float(offset) for label, offset in zip(labels, offsets, strict=True) if label is not None
    }
    cost = (cells.counts + cells.failed).sum(0) @ evidence.problem.costs[cells.probes]
    return replace(
        evidence,
        tally=evidence.tally.add(cells, lift, shift - lift),
        history=(*evidence.history, cells) if spend else evidence.history,
        shifts={**evidence.shifts, **shifts},
        level=evidence.level + lift,
        measurements=evidence.measurements + spend * int(added),
        spent=evidence.spent + spend * float(cost),
    )


def _shift(evidence: Evidence, cells: Cells) -> float:
    """How far these results lie above what the earlier ones predicted for the same probes."""
    counts, probes, belief = cells.aligned.counts, cells.probes, evidence.belief
    weights = counts / (evidence.variances[probes] + counts * belief.probe_variances[probes])
    return float(weights @ (cells.aligned.means - belief.probe_values[probes]) / weights.sum())
