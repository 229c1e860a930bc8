"""Speed-up and overhead per task of simulations on local processes and on a Dask cluster."""

import os
import time

import numpy as np
import pandas as pd
from distributed import LocalCluster

import armwise
from armwise.simulation.parallel import cluster, repeat, repeat_each
from benchmarks.common import parser, print_table

EMPTY_TASKS = 400


def local_cluster(workers):
    """A scheduler and worker processes, all on the loopback address and with no dashboard."""
    # Without a host, Dask finds its own address by looking up a route to the outside.
    return LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def example_search():
    items = pd.DataFrame({"name": list("abcdefghij")})
    return armwise.Search.start(None, items=items, id="name", outcome="y", noise=1.0, tolerance=0.05, seed=0)


def example_study():
    rng = np.random.default_rng(0)
    pilot = pd.DataFrame(rng.standard_normal((150, 4)), columns=["a", "b", "c", "y"])
    pilot = pilot.assign(id=range(150), arm=np.arange(150) % 3)
    study = armwise.Study.start(
        None,
        pilot=pilot,
        id="id",
        arm="arm",
        outcome="y",
        covariates=["a", "b", "c"],
        randomized=True,
        seed=0,
    )
    study.plan(size=400)
    return study


def seconds(work):
    """Wall time, the least of three: the work is in other processes, whose start the first try pays for."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def nothing(_):
    return None


def measure(experiments, runs, jobs, scheduler):
    timed = [
        seconds(lambda e=experiment: armwise.simulate(e, runs, jobs=jobs, scheduler=scheduler).table)
        for experiment in experiments
    ]
    with cluster(scheduler):
        task = seconds(lambda: repeat_each([nothing] * EMPTY_TASKS, 1, jobs=jobs))[0] / EMPTY_TASKS
        run = seconds(lambda: repeat(nothing, 20_000, jobs=jobs))[0] / 20_000
    return timed, task, run


def rows(runs, workers):
    experiments = [example_search(), example_study()]
    results = {"One process": measure(experiments, runs, 1, None)}
    results[f"{workers} local processes"] = measure(experiments, runs, workers, None)
    with local_cluster(workers) as running:
        results[f"Dask, {workers} workers"] = measure(experiments, runs, None, running.scheduler_address)
    alone = results["One process"][0]
    for name, (timed, task, run) in results.items():
        pairs = list(zip(timed, alone, strict=True))
        speeds = [cell for (took, _), (base, _) in pairs for cell in (took, base / took)]
        same = all(table.equals(base) for (_, table), (_, base) in pairs)
        yield [name, *speeds, 1e3 * task, 1e6 * run, "yes" if same else "NO"]


def main():
    options = parser(__doc__).parse_args()
    print(f"Load average before: {os.getloadavg()[0]:.1f}\n")
    header = [
        "Where",
        "Search, s",
        "Speed-up",
        "Study, s",
        "Speed-up",
        "ms per task",
        "µs per run",
        "Identical",
    ]
    print_table(header, rows(options.runs, options.jobs or os.cpu_count()))


if __name__ == "__main__":
    main()
