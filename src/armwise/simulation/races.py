"""Run any search method to its end on an instance."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from armwise.simulation.instances import Array, Instance


class Searcher(Protocol):
    """What `Race`, `Screen` and the baselines share."""

    @property
    def done(self) -> bool: ...

    @property
    def best(self) -> int: ...

    def ask(self, size: int | None = None) -> NDArray[Any]: ...

    def tell(self, counts: NDArray[Any], means: Array, sds: Array, skews: Array) -> object: ...


@dataclass(frozen=True)
class Finish:
    """How one search ended. `done` is false if it was cut off; `regret` is 0 for a right answer."""

    measurements: int
    sheets: int
    best: int
    regret: float
    done: bool


def run_search(
    searcher: Searcher,
    instance: Instance,
    rng: np.random.Generator,
    *,
    size: int | None = None,
    limit: float = np.inf,
) -> Finish:
    """Ask, measure and tell in sheets of `size`, until the search is done or `limit` is spent."""
    measurements = sheets = 0
    while not searcher.done and measurements < limit:
        counts = searcher.ask(size)
        searcher.tell(counts, *instance.measure(counts, rng))
        measurements += int(counts.sum())
        sheets += 1
    best = int(searcher.best)
    return Finish(measurements, sheets, best, instance.regret(best), searcher.done)
