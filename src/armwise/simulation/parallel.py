"""Repeat random tasks on local cores or a Dask cluster, with the same results either way."""

import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from armwise.core.arrays import as_count
from armwise.core.errors import ArmwiseWarning
from armwise.report.progress import track

T = TypeVar("T")
Task = Callable[[np.random.Generator], T]
Row = dict[str, str | float]  # What a run reports, on its way into a table.

# Enough for workers to finish together, and few enough that sending a task costs little.
_BATCHES_PER_WORKER = 8


def repeat(task: Task[T], runs: int, *, seed: int = 0, jobs: int | None = None) -> list[T]:
    """Call `task(rng)` `runs` times on `jobs` processes (default: all cores), or on an open Dask cluster.

    Run i draws from `SeedSequence(seed, spawn_key=(i,))`, so its result depends on nothing else.
    """
    return repeat_each([task], runs, seed=seed, jobs=jobs)[0]


def repeat_each(
    tasks: Sequence[Task[T]], runs: int, *, seed: int = 0, jobs: int | None = None, label: str = "Simulating"
) -> list[list[T]]:
    """`repeat` several tasks from one queue. Run i of each task has the same seed, which pairs them."""
    from joblib import Parallel, delayed, effective_n_jobs

    runs, seed = as_count(runs, "runs", 1), as_count(seed, "seed")
    jobs = -1 if jobs is None else as_count(jobs, "jobs", 1)
    count = min(runs, _BATCHES_PER_WORKER * effective_n_jobs(jobs))
    batches = [
        (number, range(runs * k // count, runs * (k + 1) // count))
        for number in range(len(tasks))
        for k in range(count)
    ]
    results: list[list[T]] = [[] for _ in tasks]
    with threadpool_limits(1):
        finished = Parallel(jobs, batch_size=1, return_as="generator")(
            delayed(_run)(tasks[number], seed, batch) for number, batch in batches
        )
        for batch, (number, _) in zip(track(finished, label, len(batches)), batches, strict=True):
            results[number] += batch
    return results


def _run(task: Task[T], seed: int, batch: range) -> list[T]:
    # Threads would reorder floating-point sums. The limit stays, since a worker may run other batches
    # beside this one; the caller's own process gets its threads back in `repeat_each`.
    threadpool_limits(1)
    with warnings.catch_warnings(action="ignore", category=ArmwiseWarning):
        return [task(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run,)))) for run in batch]
