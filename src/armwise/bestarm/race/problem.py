"""A search's fixed settings, checked once."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise import optimal
from armwise.bestarm.race.arms import Arms
from armwise.bestarm.race.geometry import Geometry
from armwise.bestarm.race.linear import Linear
from armwise.bestarm.race.noise import Noise, NoiseOption
from armwise.core.arrays import (
    Indices,
    Matrix,
    Vector,
    as_amount,
    as_count,
    as_fraction,
    as_matrix,
    as_vector,
)
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

Method = Literal["betting", "rage"]


@dataclass(frozen=True)
class Problem:
    """What `pose` returns. `same` gives, for each item, the first row with equal features."""

    geometry: Geometry
    same: Indices
    probes_are_items: bool
    delta: float
    noise: Noise
    tolerance: float
    budget: float | None
    method: Method
    costs: Vector
    sign: float
    check: bool

    @property
    def drift(self) -> bool:
        """Whether each sheet gets an intercept of its own."""
        return self.geometry.drift and self.method == "betting"

    @property
    def plain(self) -> bool:
        """Whether each item has a mean of its own, so that no model is assumed."""
        return isinstance(self.geometry, Arms)


@one_thread()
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
    geometry, same, probes_are_items = _geometry(items, probes, seek_drift=method == "betting")
    prices = np.ones(geometry.size) if costs is None else as_vector(costs, "costs", geometry.size)
    if prices.min() <= 0:
        raise ArmwiseError(f"costs[{prices.argmin()}] is {prices.min():g}. Every cost must be positive.")
    return Problem(
        geometry,
        same,
        probes_are_items,
        as_fraction(delta, "delta"),
        Noise.of(noise),
        as_amount(tolerance, "tolerance"),
        None if budget is None else as_amount(budget, "budget"),
        method,
        prices,
        -1.0 if minimize else 1.0,
        check and not isinstance(geometry, Arms),
    )


def _geometry(
    items: int | ArrayLike, probes: ArrayLike | None, seek_drift: bool
) -> tuple[Geometry, Indices, bool]:
    if isinstance(items, int | np.integer) and probes is None:
        size = as_count(int(items), "items", least=1)
        return Arms(size), np.arange(size), True
    rows = as_matrix(items, "items")
    measured = rows if probes is None else as_matrix(probes, "probes", rows.shape[1])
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
