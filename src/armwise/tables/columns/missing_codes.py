"""Numbers such as 999 that almost surely stand for no value."""

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Mask, Vector
from armwise.tables.table import Table

_NINES = [float("9" * digits + tail) for digits in range(2, 11) for tail in ("", ".9", ".99")]
_SURVEY_CODES = [
    float(code)
    for digits in range(2, 8)
    for code in ("7" * digits, "8" * digits, *("9" * (digits - 1) + last for last in "678"))
]
_SHORT_CODES = (9, -9, -8, -7, -1)
# A code lies this many times the other values' range beyond them: more if they are few, or heavy-tailed.
_GAP, _GAP_TIMES_COUNT, _HEAVY_GAP = 2.0, 60.0, 10.0
# A tail is heavy if it reaches this many interquartile ranges from the median.
_HEAVY_REACH = 4.0
# This many values, none negative or all 0 and 1, show that no others occur.
_ENOUGH = 20


def likely_codes(values: Vector, known: ArrayLike = (), *, nines_only: bool = False) -> Mask:
    """Which values are spelled like a missing-value code, and lie far from the rest and from `known`.

    A value that is among those `known` has been accepted before. With `nines_only`, only 99, 999 and so on.
    """
    known = np.asarray(known, dtype=float)
    suspects = np.isin(np.abs(values), _NINES)
    if not nines_only:
        suspects |= np.isin(np.abs(values), _SURVEY_CODES) | np.isin(values, _SHORT_CODES)
    if suspects.any():
        suspects &= ~np.isin(values, known)
    if not suspects.any():
        return suspects
    others = np.r_[known, values[~suspects]]
    others = others[~np.isnan(others)]
    if len(others) < 2 or np.ptp(others) == 0 or _like_prices(others):
        return np.zeros(len(values), dtype=bool)
    low, lower, median, upper, high = np.quantile(others, [0, 0.25, 0.5, 0.75, 1])
    heavy = max(high - median, median - low) > _HEAVY_REACH * (upper - lower)
    gap = max(_HEAVY_GAP if heavy else _GAP, _GAP_TIMES_COUNT / len(others)) * (high - low)
    far = (values > high + gap) | (values < low - gap)
    if nines_only:
        # A yield of 99% may be the very result that a search is for.
        far &= (values < 0) | (values > 100) | (values > high + _HEAVY_GAP * (high - low))
    else:
        enough = len(others) >= _ENOUGH
        far &= (values != 9) | (enough and high == 1)
        far |= (values <= -9) & (enough and low >= 0) & (low - values > (upper - lower) / 2)
    return np.asarray(suspects & far)


def refuse_codes(
    table: Table, name: str, values: Vector, known: ArrayLike = (), *, confirm: str, nines_only: bool = False
) -> None:
    """Refuse the first of `likely_codes`. `confirm` says how to store it as a number: "add --confirm"."""
    codes = likely_codes(values, known, nines_only=nines_only)
    if codes.any():
        named = ",".join(f"{code:.12g}" for code in np.unique(values[codes]))
        table.refuse(
            codes,
            name,
            f"is far from the other values, like a code for no value. If it is one, add --missing "
            f"{name}={named}; if it is real, {confirm}.",
        )


def _like_prices(values: Vector) -> bool:
    """Whether most values end in 9, so that 99 or 999 is one more price."""
    distinct = np.unique(values[values > 0])
    ending = (distinct % 10 == 9) | (np.rint(distinct * 100) % 100 == 99)
    return bool(ending.sum() > max(1, len(distinct) / 2))
