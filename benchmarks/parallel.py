"""Speed-up and overhead per task of simulations on local processes and on a Dask cluster."""

import os
import time

import numpy as np
import pandas as pd
import psutil
from distributed import LocalCluster

import armwise
from armwise.search.running.workers import cluster
from armwise.simulation.parallel import repeat_each
from benchmarks.common import parser, print_table

EMPTY_TASKS = 200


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


def clocks():
    """Wall time, and the CPU time of this process and all its workers."""
    here = psutil.Process()
    workers = sum(sum(child.cpu_times()[:2]) for child in here.children(recursive=True))
    return np.array([time.perf_counter(), time.process_time() + workers])


def seconds(work):
    """Both clocks, the lesser of two tries, since the first may have to start the workers."""
    times = []
    for _ in range(2):
        start = clocks()
        result = work()
        times.append(clocks() - start)
    return np.min(times, axis=0), result


def nothing(_):
    return None


def measure(experiments, runs, jobs, scheduler):
    took, tables = seconds(
        lambda: [armwise.simulate(each, runs, jobs=jobs, scheduler=scheduler).table for each in experiments]
    )
    with cluster(scheduler):
        empty, _ = seconds(lambda: repeat_each([nothing] * EMPTY_TASKS, 1, jobs=jobs))
    return took, tables, 1e3 * empty / EMPTY_TASKS


def rows(runs, workers):
    experiments = [example_search(), example_study()]
    results = {"One process": measure(experiments, runs, 1, None)}
    results[f"{workers} local processes"] = measure(experiments, runs, workers, None)
    with local_cluster(workers) as running:
        results[f"Dask, {workers} workers"] = measure(experiments, runs, None, running.scheduler_address)
    (alone, _), expected, _ = results["One process"]
    for name, ((wall, cpu), tables, overhead) in results.items():
        same = all(table.equals(other) for table, other in zip(tables, expected, strict=True))
        yield [name, wall, alone / wall, cpu, *overhead, "yes" if same else "NO"]


def main():
    options = parser(__doc__).parse_args()
    print(f"Load average before: {os.getloadavg()[0]:.1f}\n")
    header = ["Where", "Seconds", "Speed-up", "CPU seconds", "ms per task", "CPU ms per task", "Identical"]
    print_table(header, rows(options.runs, options.jobs or os.cpu_count()))


if __name__ == "__main__":
    main()
