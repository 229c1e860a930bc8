"""Where work is done: threads, processes or a Dask cluster, all through joblib."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from armwise.core.errors import ArmwiseError

T = TypeVar("T")
Calls = Iterable[tuple[Any, ...]]


@contextmanager
def workers(
    function: Callable[..., T], jobs: int, processes: bool, scheduler: str | None
) -> Iterator[Callable[[Calls, Callable[[T], None]], None]]:
    """Gives a way to call `function` on many arguments, and hand each result on as soon as it is in."""
    from joblib import Parallel, delayed

    def each(calls: Calls, take: Callable[[T], None]) -> None:
        results = parallel(delayed(function)(*arguments) for arguments in calls)
        try:
            for result in results:
                take(result)
        finally:
            with warnings.catch_warnings(action="ignore"):  # That calls were cancelled is no news.
                results.close()

    with cluster(scheduler):
        if scheduler is not None:
            _ready_for_dask(function)
        # Calls go out one at a time, so that a quick result never waits for a slow one.
        with Parallel(
            jobs if scheduler is None else -1,
            prefer="processes" if processes else "threads",
            batch_size=1,
            pre_dispatch=jobs if scheduler is not None and jobs > 1 else "2 * n_jobs",
            return_as="generator_unordered",
        ) as parallel:
            yield each


def _ready_for_dask(function: object) -> None:
    """joblib would wait for ever on a function that it cannot send, and keep a lone worker's calls here."""
    from distributed.protocol.pickle import dumps
    from joblib.parallel import get_active_backend

    try:
        dumps(function)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise ArmwiseError(
            f"The function cannot be sent to the cluster: {error}. Open connections and files inside it."
        ) from error
    backend = get_active_backend()[0]
    threads = backend.effective_n_jobs(-1)
    backend.effective_n_jobs = lambda _: max(threads, 2)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the runs made inside this block to the Dask scheduler at an address. None keeps them local."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise ArmwiseError("--scheduler needs Dask. Install armwise with its [dask] extra.") from None
    try:
        client = Client(scheduler, set_as_default=False, timeout=5)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ArmwiseError(
            f'No Dask scheduler answered at "{scheduler}". Give the address that `dask scheduler` printed, '
            "or leave out --scheduler to use this machine's cores."
        ) from error
    with client, parallel_config(backend="dask", client=client):
        try:
            client.wait_for_workers(1, timeout=10)
        except TimeoutError:
            raise ArmwiseError(
                f'The scheduler at "{scheduler}" has no workers. Start one with `dask worker {scheduler}`.'
            ) from None
        yield
