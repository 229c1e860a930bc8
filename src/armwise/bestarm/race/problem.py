"""A search's fixed settings, checked once."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise import optimal
from armwise.bestarm.engine import Goal, Task
from armwise.bestarm.race.data.noise import NoiseOption, with_noise
from armwise.bestarm.race.models.arms import Arms
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.models.omitted_terms import omitted_terms
from armwise.core.arrays import (
    Indices,
    Mask,
    Matrix,
    Vector,
    as_amount,
    as_count,
    as_fraction,
    as_matrix,
    as_vector,
)
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.core.threads import one_thread
from armwise.space import Space

Method = Literal["betting", "rage"]


@dataclass(frozen=True, eq=False)
class Problem:
    """What `pose` returns. `same` gives, for each item, the row that races for those with its features."""

    task: Task
    geometry: Arms | Linear
    same: Indices
    probes_are_items: bool
    entered: Mask
    """The items that have ever been in the race. Those since dropped keep their share of δ."""
    first_tolerance: float
    on_arrays: bool
    """There a declared sd or range is all the noise that there is, as in the paper."""
    unchecked: tuple[str, ...] = ()
    """Omitted terms that are too wide to allow for."""

    @classmethod
    @one_thread()
    def of(cls, task: Task, before: "Problem | None" = None, on_arrays: bool = False) -> "Problem":
        goal, allowed, unchecked = task.goal, task.items.allowed, list[str]()
        if before and goal.tolerance < before.goal.tolerance:
            raise ArmwiseError(
                f"The tolerance is {before.goal.tolerance:g} and can only be raised: the evidence so far was "
                "gathered for that tolerance. For a smaller one, start a new search with these results."
            )
        items, probes = task.terms or (len(task.items), None)
        geometry, same, alike = _geometry(items, probes, seek_drift=goal.method == "betting")
        if isinstance(geometry, Linear) and not goal.trust_model and goal.method == "betting":
            terms, unchecked = omitted_terms(task.items, task.separate_probes)
            geometry = geometry.omitting(terms)
        # Of twins, the control races if it is one, or else the first that is allowed.
        order = np.lexsort((~allowed, np.arange(len(same)) != goal.control))[::-1]
        racer = np.empty(len(same), dtype=np.int64)
        racer[same[order]] = order
        entered = allowed & (racer[same] == np.arange(len(same)))
        if before:
            entered[: len(before.entered)] |= before.entered
        tolerance = before.first_tolerance if before else goal.tolerance
        return cls(
            task,
            geometry,
            racer[same],
            alike,
            entered,
            tolerance,
            before.on_arrays if before else on_arrays,
            tuple(unchecked),
        )

    @property
    def goal(self) -> Goal:
        return self.task.goal

    @property
    def delta(self) -> float:
        return 1 - self.goal.confidence

    @property
    def costs(self) -> Vector:
        return self.task.probes.costs

    @property
    def entrants(self) -> Indices:
        """The items in the race: those not dropped, and one of each set of twins."""
        return np.flatnonzero(self.task.items.allowed & (self.same == np.arange(len(self.same))))

    @property
    def usable(self) -> Mask:
        """The probes that may be measured."""
        return (self.task.items if self.probes_are_items else self.task.probes).allowed

    @property
    def drift(self) -> bool:
        """Whether each sheet gets an intercept of its own."""
        return self.geometry.drift and self.goal.method == "betting"

    @property
    def plain(self) -> bool:
        """Whether each item has a mean of its own, so that no model is assumed."""
        return isinstance(self.geometry, Arms)

    @property
    def check(self) -> bool:
        """Whether runs are spent on testing the model."""
        return not (self.plain or self.goal.trust_model)

    def amended(
        self, tolerance: float | None, budget: float | None, drop: ArrayLike, noise: NoiseOption
    ) -> "Problem":
        goal, items = self.goal, self.task.items
        for item in np.asarray(drop, dtype=object):
            if not (isinstance(item, int | np.integer) and 0 <= item < len(items)):
                raise ArmwiseError(f"drop holds {item!r}. Give rows of items, from 0 to {len(items) - 1}.")
        if not (items := items.without(drop)).allowed.any():
            raise ArmwiseError("That would drop every item. Keep at least one.")
        goal = replace(
            goal,
            outcomes=(with_noise(goal.outcome, noise),),
            tolerance=goal.tolerance if tolerance is None else as_amount(tolerance, "tolerance"),
            budget=goal.budget if budget is None else as_amount(budget, "budget"),
        )
        return Problem.of(replace(self.task, goal=goal, items=items), self)


def pose(
    items: int | ArrayLike,
    probes: ArrayLike | None = None,
    *,
    delta: float = 0.05,
    noise: NoiseOption = None,
    tolerance: float = 0.0,
    budget: float | None = None,
    method: Method = "betting",
    costs: ArrayLike | None = None,
    minimize: bool = False,
    check: bool = False,
) -> Problem:
    """Check a search's settings. `items` is an (items, d) matrix, or a number of plain arms.

    `budget` counts runs, or money if each probe has a cost. `check` spends part of each round on testing the
    linear model; without it, the model is tested only on the runs that the search takes anyway.
    """
    if method not in ("betting", "rage"):
        raise ArmwiseError(f'method is {method!r}. Choose "betting" or "rage".')
    goal = Goal(
        outcomes=(with_noise(Outcome("outcome", aim="min" if minimize else "max"), noise),),
        confidence=1 - as_fraction(delta, "delta"),
        tolerance=as_amount(tolerance, "tolerance"),
        budget=None if budget is None else as_amount(budget, "budget"),
        method=method,
        trust_model=not check,
    )
    if isinstance(items, int | np.integer) and probes is None:
        task = Task(goal, _priced(as_count(int(items), "items", least=1), costs))
    elif probes is None:
        task = Task(goal, _priced(len(rows := as_matrix(items, "items")), costs), terms=(rows, None))
    else:
        measured = as_matrix(probes, "probes", (rows := as_matrix(items, "items")).shape[1])
        task = Task(goal, Space.plain(len(rows)), _priced(len(measured), costs), (rows, measured))
    return Problem.of(task, on_arrays=True)


def _priced(size: int, costs: ArrayLike | None) -> Space:
    prices = np.ones(size) if costs is None else as_vector(costs, "costs", size)
    if prices.min() <= 0:
        raise ArmwiseError(f"costs[{prices.argmin()}] is {prices.min():g}. Every cost must be positive.")
    return Space.plain(size, prices)


def _geometry(
    rows: int | Matrix, probes: Matrix | None, seek_drift: bool
) -> tuple[Arms | Linear, Indices, bool]:
    if isinstance(rows, int):
        return Arms(rows), np.arange(rows), True
    measured = rows if probes is None else probes
    alike = measured is rows or np.array_equal(rows, measured)
    if alike and _unrelated(rows):
        return Arms(len(rows)), np.arange(len(rows)), True
    kinds = _first_equal(rows if alike else np.vstack([rows, measured]))
    same = kinds[: len(rows)]
    if alike and not same.any():
        return Arms(len(rows)), same, True
    direct = np.arange(len(rows)) if alike else _own_probes(same, kinds[len(rows) :])
    return Linear(rows, measured, direct, seek_drift), same, alike


def _unrelated(rows: Matrix) -> bool:
    """Whether the rows are linearly independent, so that a linear model says nothing about them."""
    if len(rows) > rows.shape[1]:
        return False
    if np.count_nonzero(rows) == len(rows) == np.count_nonzero(rows.any(0)) and rows.any(1).all():
        return True
    return optimal.span(rows).rank == len(rows)


def _first_equal(rows: Matrix) -> Indices:
    """For each row, the first one that equals it up to rounding errors."""
    rounded = np.round(rows / np.maximum(np.abs(rows).max(0), 1e-300), 13) + 0.0
    keys = np.ascontiguousarray(rounded).view(np.dtype((np.void, 8 * rows.shape[1]))).ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first[kind]


def _own_probes(item_kinds: Indices, probe_kinds: Indices) -> Indices:
    probe_of = np.full(len(item_kinds) + len(probe_kinds), -1)
    probe_of[probe_kinds] = np.arange(len(probe_kinds))
    return probe_of[item_kinds]
