"""Break figures down by kinds of people, one covariate at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.core.arrays import Mask, Matrix
from armwise.study.settings import Roster
from armwise.tables import Column

# The commonest levels of a category are shown, and a number with this few values is shown by value.
LEVELS, POINTS = 12, 4


def by_subgroup(
    columns: Sequence[Column], roster: Roster, arms: Sequence[str], figures: Matrix, name: str
) -> pd.DataFrame:
    """The mean of (people, arms) `figures` in each subgroup, NaNs aside, as a long table."""
    known, filled = (~np.isnan(figures)).astype(float), np.nan_to_num(figures)
    rows = [
        (column.name, group, float(inside.mean()), arm, total / people)
        for column in columns
        for group, inside in groups(column, roster.values[column.name])
        for arm, total, people in zip(arms, inside @ filled, inside @ known, strict=True)
        if people
    ]
    return pd.DataFrame(rows, columns=["covariate", "group", "share_of_pool", "arm", name])


def groups(column: Column, values: NDArray[Any]) -> Iterator[tuple[str, Mask]]:
    if column.levels is not None:
        codes, levels = pd.factorize(values, sort=True)
        common = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:LEVELS])
        yield from ((levels[code] or "blank", codes == code) for code in common)
        yield "any other", ~np.isin(codes, common)
        return
    filled = values[~np.isnan(values)]
    points = np.unique(filled)
    if len(points) <= POINTS:
        yield from ((f"{point:.6g}", values == point) for point in points)
    else:
        low, high = (float(f"{cut:.4g}") for cut in np.quantile(filled, [1 / 3, 2 / 3], method="lower"))
        yield f"up to {low:.12g}", values <= low
        yield f"over {low:.12g}, up to {high:.12g}", (values > low) & (values <= high)
        yield f"over {high:.12g}", values > high
    yield "blank", np.isnan(values)
