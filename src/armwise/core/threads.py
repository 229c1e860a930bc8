"""Run linear algebra on one thread.

NumPy and SciPy each bring a BLAS with its own pool of threads. When small calls alternate between the two,
the idle pool spins while the other works, and a solve can take many times as long as on one thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator: `@one_thread()`."""
    # Nested calls are common, and setting a limit costs far more than reading one.
    threaded = any(library.num_threads > 1 for library in _libraries().lib_controllers)
    with _libraries().limit(limits=1) if threaded else nullcontext():
        yield
