"""Searches for the least number of people that is enough."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

# A policy planned for a size within this share of the answer is as good as the answer's own.
NEAR = 0.02


def smallest(enough: Callable[[int], bool], guess: int, limit: int) -> int | None:
    """The least size from 1 to `limit` that is `enough`, given that larger ones are too."""
    low, high = 1, min(max(guess, 1), limit)
    while not enough(high):
        if high == limit:
            return None
        low, high = high + 1, min(2 * high, limit)
    return bisect_left(range(high), True, lo=low, key=enough)


def settle(needed: Callable[[int], int | None], guess: int, limit: int) -> int | None:
    """The least size up to `limit` whose own policy needs no more people than that.

    needed(size) is the people needed under the policy planned for `size`. That policy changes slowly unless a
    capacity binds, so its need is tried next, and the interval is halved only if that does not close in.
    """
    low, high, size, step = 0, None, min(guess, limit), np.inf
    while True:
        need = needed(size)
        if need is not None and need <= size:
            high = size
        else:
            low = size
        if need is not None and abs(need - size) <= min(NEAR * size, step / 4) and need <= limit:
            return need
        if low >= limit or (high is not None and high - low <= max(1, NEAR / 4 * high)):
            return high
        closing = need is not None and low < need < (high or limit + 1) and abs(need - size) <= step / 2
        step = np.inf if need is None else min(abs(need - size), step)
        if need is not None and closing:
            size = need
        else:
            size = min(2 * max(size, need or 0), limit) if high is None else (low + high) // 2
