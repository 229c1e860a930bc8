"""Outcomes without noise, such as a cost or a simulator's: repeats of a point agree to the last digit."""

import numpy as np

from armwise.core.arrays import Indices, Vector
from armwise.core.observations import Observations

FINE = 1e-3  # of the results' range: readings that can differ by less seldom agree by chance
FINE_REPEATS = 2  # different values that must each have come twice
COARSE_REPEATS, COARSE_VALUES = 3, 4


def exact_values(rows: Observations, points: int, coarse: bool) -> Vector | None:
    """Each point's value or NaN, then a NaN for a new point; None unless the outcome has shown no noise.

    Only if `coarse` may round readings show that, since they often agree by chance.
    """
    if not _alike(rows):
        return None
    values = np.full(points + 1, np.nan)
    values[rows.points] = rows.means[:, 0]
    repeats = rows.counts.sum() - np.count_nonzero(~np.isnan(values))
    coarse &= repeats >= COARSE_REPEATS and len(np.unique(rows.means)) >= COARSE_VALUES
    return values if coarse or (_fine(rows) and _shown(rows)) else None


def next_repeat(rows: Observations, sign: float) -> Indices:
    """The best point whose repeat would help to tell whether there is noise; none once that is known."""
    if not (_alike(rows) and _fine(rows)) or _shown(rows):
        return np.zeros(0, np.int64)
    values = rows.means[:, 0]
    once = ~np.isin(values, _repeated(rows))
    return rows.points[once][np.argsort(-sign * values[once], kind="stable")[:1]]


def _alike(rows: Observations) -> bool:
    _, firsts, which = np.unique(rows.points, return_index=True, return_inverse=True)
    return len(rows) > 0 and bool((rows.means == rows.means[firsts[which]]).all()) and not rows.squares.any()


def _fine(rows: Observations) -> bool:
    values = np.unique(rows.means)
    return bool(np.diff(values).min(initial=np.inf) <= FINE * np.ptp(values))


def _shown(rows: Observations) -> bool:
    """Noisy results also agree on a floor or at a ceiling, so one repeat must lie between."""
    values = _repeated(rows)
    between = (rows.means.min() < values) & (values < rows.means.max())
    return len(values) >= FINE_REPEATS and bool(between.any())


def _repeated(rows: Observations) -> Vector:
    """The values of the points that were run twice."""
    twice = np.bincount(rows.points, rows.counts)[rows.points] > 1
    return np.unique(rows.means[twice, 0])
