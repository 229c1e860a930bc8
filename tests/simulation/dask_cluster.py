"""A real Dask scheduler with two worker processes, all on this machine's loopback address."""

from distributed import LocalCluster


def local_cluster(workers=2):
    # Without a host, Dask finds its own address by looking up a route to the outside.
    return LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
