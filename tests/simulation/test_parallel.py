import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from armwise import ArmwiseError
from armwise.search.running.workers import cluster
from armwise.simulation.parallel import repeat, repeat_each


def draw(rng):
    return rng.random()


def test_each_run_has_a_seed_of_its_own():
    expected = [np.random.default_rng(np.random.SeedSequence(7, spawn_key=(i,))).random() for i in range(30)]
    assert repeat(draw, 30, seed=7, jobs=1) == expected
    assert repeat_each([draw, draw], 11, seed=7, jobs=1) == [expected[:11]] * 2


def test_local_processes_give_the_same_results():
    values, processes = zip(*repeat(lambda rng: (rng.random(), os.getpid()), 30, jobs=2), strict=True)
    assert list(values) == repeat(draw, 30, jobs=1)
    assert os.getpid() not in processes


def test_runs_use_one_thread_and_the_caller_keeps_its_own():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before = threads()
        assert repeat(threads, 1, jobs=1) == [{1}]
        assert threads() == before


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ArmwiseError, match="No Dask scheduler answered"), cluster(address):
            pass


def test_a_dask_cluster_gives_identical_results(request):
    # A process of its own, since its guard on sockets cannot be removed.
    command = [sys.executable, "-m", "tests.simulation.on_dask"]
    finished = subprocess.run(
        command, cwd=request.config.rootpath, capture_output=True, text=True, timeout=600
    )
    assert finished.stdout.split() == ["search", "study", "reproduce", "run"], finished.stderr
    assert finished.returncode == 0, finished.stderr
