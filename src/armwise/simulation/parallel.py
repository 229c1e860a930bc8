"""Repeat a random task on local cores or a Dask cluster, with the same results either way."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

T = TypeVar("T")
Task = Callable[[np.random.Generator], T]

# Enough for workers to finish together, and few enough that sending the task costs little.
_BATCHES_PER_WORKER = 8


def repeat(task: Task[T], runs: int, *, seed: int = 0, jobs: int | None = None) -> list[T]:
    """Call `task(rng)` `runs` times on `jobs` processes (default: all cores).

    Run i draws from `SeedSequence(seed, spawn_key=(i,))`, so its result depends on nothing else.
    """
    from joblib import Parallel, delayed, effective_n_jobs

    count = min(runs, _BATCHES_PER_WORKER * effective_n_jobs(jobs or -1))
    batches = [range(runs * k // count, runs * (k + 1) // count) for k in range(count)]
    results = Parallel(jobs or -1, batch_size=1)(delayed(_run)(task, seed, batch) for batch in batches)
    return [result for batch in results for result in batch]


def _run(task: Task[T], seed: int, batch: range) -> list[T]:
    # Threads would change the order of floating-point sums, and with it the results.
    with threadpool_limits(1):
        return [task(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run,)))) for run in batch]
