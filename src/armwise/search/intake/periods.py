"""Arithmetic on a period's totals: naming, ordering, merging and differencing them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.journal.runs import Period
from armwise.tables import Labels, Table

_PER_PROBE = ("probes", "counts", "means", "sds", "skews", "failed")
_DAY_OR_MONTH_FIRST = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d\d)(\D.*|)")
_YEAR_FIRST = re.compile(r"\d{4}-\d\d-\d\d.*")


def read_periods(table: Table, name: str) -> Labels:
    codes, labels = pd.factorize(table.labels(name))
    table.refuse((labels == "")[codes], name, "names no period. Fill it in.")
    periods: Labels = np.array([_canonical(label) for label in labels], dtype=object)[codes]
    return periods


def _canonical(label: str) -> str:
    """One spelling for a period, whether a date came as text or as a spreadsheet's midnight."""
    if date := _DAY_OR_MONTH_FIRST.fullmatch(label):
        return f"{int(date[1])}/{int(date[2])}/{date[3].rjust(3, '0').rjust(4, '2')}{date[4]}"
    try:
        return (
            datetime.fromisoformat(label).isoformat(" ").removesuffix(" 00:00:00") if "-" in label else label
        )
    except ValueError:
        return label


def check_dates(source: str, labels: Sequence[str], known: Sequence[str]) -> None:
    """Refuse two ways of writing dates, in which one day could pass for two."""
    first, second = (
        next(filter(form.fullmatch, [*known, *labels]), None) for form in (_YEAR_FIRST, _DAY_OR_MONTH_FIRST)
    )
    if first and second:
        raise ArmwiseError(
            f'{source}: periods are named both like "{first}" and like "{second}", so a day could be counted '
            "twice. A spreadsheet may have rewritten them. Write all dates as the first table did."
        )


def in_order(labels: Sequence[str]) -> list[str]:
    """Periods in time order, as far as their names tell. A table's own order may depend on the outcomes."""
    dates = [match for label in labels if (match := _DAY_OR_MONTH_FIRST.fullmatch(label))]
    day_first = any(int(date[1]) > 12 for date in dates)

    def key(label: str) -> list[tuple[int, str]]:
        if date := _DAY_OR_MONTH_FIRST.fullmatch(label):
            label = date.expand(r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4")
        return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", label)]

    return sorted(labels, key=key)


def title(period: Period) -> str:
    return f'period "{period.label}"' if period.label else "the period without a name"


def rows_of(period: Period, rows: Indices | Mask) -> Period:
    return replace(period, **{name: getattr(period, name)[rows] for name in _PER_PROBE})


def merge(old: Period, new: Period) -> Period:
    """The rows of both in the order of the probes, the newer where they share one."""
    both = replace(old, **{name: np.r_[getattr(new, name), getattr(old, name)] for name in _PER_PROBE})
    return rows_of(both, np.unique(both.probes, return_index=True)[1])


def spread_out(period: Period, values: Vector, size: int, fill: float = 0.0) -> Vector:
    """A period's values, with an entry for each of `size` probes."""
    dense = np.full(size, fill)
    dense[period.probes] = values
    return dense


def increments(periods: Sequence[Period], size: int) -> list[Period]:
    """Each period's own totals, from running totals."""
    counts, means, squares = np.zeros((3, size))
    own = []
    for period in periods:
        period = rows_of(period, period.counts > 0)
        at = period.probes
        added = period.counts - counts[at]
        if (added < 0).any():
            raise ArmwiseError(
                f"Running totals cannot fall, but {title(period)} has fewer measurements than the one "
                "before. Fix it, or say that each period stands alone with --no-cumulative --correct."
            )
        mean = means[at] + (period.means - means[at]) * period.counts / np.maximum(added, 1)
        whole = period.sds**2 * (period.counts - 1)
        within = whole - squares[at] - (mean - means[at]) ** 2 * added * counts[at] / period.counts
        # Rounded totals can imply a negative variance, which must not pass for none.
        sds = np.where(within < 0, period.sds, np.sqrt(np.abs(within) / np.maximum(added - 1, 1)))
        if is_binary(period):
            sds = binary_sds(mean, added)
        step = replace(period, counts=added, means=mean, sds=sds)
        own.append(rows_of(step, added > 0))
        counts[at], means[at], squares[at] = period.counts, period.means, whole
    return own


def binary_sds(rates: Vector, counts: Vector) -> Vector:
    return np.sqrt(np.maximum(rates * (1 - rates), 0) * counts / np.maximum(counts - 1, 1))


def is_binary(period: Period) -> bool:
    """Whether the totals are those of 0s and 1s."""
    rates = (period.means >= 0) & (period.means <= 1)
    return bool(rates.all() and np.allclose(period.sds, binary_sds(period.means, period.counts), atol=1e-7))


def is_copy(period: Period, other: Period) -> bool:
    """Whether two periods have the same totals, when chance would rarely make them so."""
    if not all(np.array_equal(getattr(period, name), getattr(other, name)) for name in _PER_PROBE[:3]):
        return False
    if not is_binary(period):
        return bool((period.sds > 0).any() or (period.means % 1).any())
    # Two binomial draws coincide with a chance of about 1/√(4π·variance).
    variances = period.counts * period.means * (1 - period.means)
    return bool(np.log1p(4 * np.pi * variances).sum() / 2 > np.log(100))


def pool(
    probes: Indices, counts: Vector, means: Vector, sds: Vector, size: int
) -> tuple[Vector, Vector, Vector]:
    """Each of `size` probes' count, mean and sd over these rows of totals; NaN where undefined."""
    total = np.bincount(probes, counts, size).astype(float)
    mean = np.bincount(probes, counts * means, size) / np.where(total > 0, total, np.nan)
    squares = np.where(counts > 1, sds**2 * (counts - 1), 0) + counts * (means - mean[probes]) ** 2
    return total, mean, np.sqrt(np.bincount(probes, squares, size) / np.where(total > 1, total - 1, np.nan))
