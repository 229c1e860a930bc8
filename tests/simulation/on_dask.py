"""Compare runs on a real Dask cluster with local ones, and print the name of each that is identical."""

import os
import sys

import pandas as pd
import psutil

import armwise
from armwise.search.running.workers import cluster
from armwise.simulation.parallel import repeat
from benchmarks.parallel import example_search, example_study, local_cluster

strayed = []


def stay_on_loopback(event, arguments):
    """Stop, before it is made, any use of a socket with an address other than 127.0.0.1."""
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            strayed.append(address)
            raise RuntimeError(f"{event} to {address}")


def check(address, workers):
    with cluster(address):
        processes = set(repeat(lambda _: os.getpid(), 32))
    assert processes <= set(workers) and os.getpid() not in processes
    for name, experiment in (("search", example_search()), ("study", example_study())):
        remote, local = (
            armwise.simulate(experiment, 8, seed=3, jobs=1, scheduler=s) for s in (address, None)
        )
        pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
        assert remote.table.drop_duplicates().shape[0] > 1
        print(name)
    remote, local = (
        armwise.reproduce("click-through", out=None, runs=2, jobs=1, scheduler=s) for s in (address, None)
    )
    pd.testing.assert_frame_equal(*remote.tables.values(), *local.tables.values(), check_exact=True)
    print("reproduce")
    items = pd.DataFrame({"name": ["a", "b"]})
    search = armwise.Search.start(None, items=items, id="name", outcome="y", also="pid", noise=1.0, seed=0)
    status = search.run(lambda row: {"y": 5.0 * (row["name"] == "b"), "pid": os.getpid()}, scheduler=address)
    assert status.certified and status.best == "b" and set(search.export()["pid"]) <= set(workers)
    print("run")


def main():
    from distributed import Client

    sys.addaudithook(stay_on_loopback)
    with local_cluster(workers=2) as running, Client(running, set_as_default=False) as client:
        workers = client.run(os.getpid).values()
        assert len(set(workers)) == 2
        check(running.scheduler_address, workers)
        for process in map(psutil.Process, (os.getpid(), *workers)):
            assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
    assert not strayed


if __name__ == "__main__":
    main()
