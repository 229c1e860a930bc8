"""Run any search method to its end on an instance."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from armwise.core.arrays import Vector
from armwise.simulation.papers.instances import Moments


class Searcher(Protocol):
    """What `Race`, `Screen` and the baselines share."""

    @property
    def done(self) -> bool: ...

    @property
    def best(self) -> int | None: ...

    def ask(self, size: int | None = None) -> NDArray[Any]: ...

    def tell(self, counts: NDArray[Any], means: Vector, sds: Vector, skews: Vector) -> object: ...


class Truth(Protocol):
    """What a search is run on, such as an `Instance`."""

    def measure(self, counts: NDArray[Any], rng: np.random.Generator) -> Moments: ...

    def regret(self, item: int) -> float: ...


@dataclass(frozen=True)
class Finish:
    """How one search ended. `done` is false if it was cut off; `regret` is 0 for a right answer."""

    measurements: int
    sheets: int
    best: int
    regret: float
    done: bool
    cost: float


def run_search(
    searcher: Searcher,
    instance: Truth,
    rng: np.random.Generator,
    *,
    size: int | None = None,
    limit: float = np.inf,
    costs: Vector | None = None,
) -> Finish:
    """Ask, measure and tell in sheets of `size`, until the search is done or `limit` is spent."""
    measurements, sheets, cost = 0, 0, 0.0
    while not searcher.done and measurements < limit:
        counts = searcher.ask(size)
        if not counts.any():
            break
        searcher.tell(counts, *instance.measure(counts, rng))
        measurements += int(counts.sum())
        cost += float(counts.sum() if costs is None else counts @ costs)
        sheets += 1
    best = int(searcher.best or 0)
    return Finish(measurements, sheets, best, instance.regret(best), searcher.done, cost)
