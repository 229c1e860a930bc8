"""Searches for the least number of people that is enough."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

# Each policy tried makes an answer this much further above the least acceptable.
SLACK = 0.001


def smallest(enough: Callable[[int], bool], guess: int, limit: int) -> int | None:
    """The least size from 1 to `limit` that is `enough`, given that larger ones are too."""
    low, high = 1, min(max(guess, 1), limit)
    while not enough(high):
        if high == limit:
            return None
        low, high = high + 1, min(2 * high, limit)
    return bisect_left(range(high), True, lo=low, key=enough)


def fixed_point(needed: Callable[[int], int | None], guess: int, limit: int) -> int | None:
    """About the least size up to `limit` whose own policy needs no more people than that.

    needed(size) is the people needed under the policy planned for `size`. That policy changes slowly unless a
    capacity binds, so its need is tried next, and the interval is halved only if that does not close in.
    """
    low, high, size, step, slack = 0, limit + 1, min(guess, limit), np.inf, 0.0
    while high - low > max(1, slack * low if high <= limit else 0):
        need = needed(size) or limit + 1
        if size - slack * size <= need <= size:
            return size
        low, high = (low, size) if need < size else (size, high)
        closing, step, slack = abs(need - size) <= step / 2, min(abs(need - size), step), slack + SLACK
        if closing and low < need < high:
            size = need
        else:
            size = (
                (low + high) // 2
                if high <= limit
                else min(size + 2 * max(min(need - size, size), size - guess), limit)
            )
    return high if high <= limit else None
