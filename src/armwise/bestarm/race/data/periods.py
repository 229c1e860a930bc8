"""Which periods of totals count toward a certificate: their traffic fits, and their results are in."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.observations import Observations

WEEK = 7
MISMATCH = 1e-4  # The chance, at one look, that traffic which was split as meant is said not to fit.
ROUNDING = 0.005  # A sheet's shares may have been rounded to whole percentages.
RECENT_SPLITS = 32  # How many of the latest splits a site may still be using.
MOST_CELLS = 2_000_000  # Of periods and probes, over all those splits.
LAG_BIAS = 0.3  # The results still to come may shift an estimate by this many standard errors.
UNSEEN_LAG = 3  # Growth at ages that no period has reached is taken as this many times the oldest's.
WEEKLY = 1e-3  # The chance, at one look, of seeing a weekly pattern that is not there.


@dataclass(frozen=True)
class Mismatch:
    """The probe that fell furthest short in the periods that do not fit: its share, and the one expected."""

    periods: int
    probe: int
    share: float
    expected: float


def mismatched(
    visitors: Matrix, asked: Matrix, declared: Vector | None, running: bool
) -> tuple[Mask, Mismatch | None]:
    """The periods (rows) whose traffic fits neither a sheet's shares, equal ones nor those declared.

    A loss too small to show in one period shows in their sum, and then none of them counts.
    """
    present, totals = visitors > 0, visitors.sum(1, keepdims=True)

    def expected(shares: Matrix, rounding: float = 0.0) -> Matrix:
        shares = (shares + 1e-12) * present
        shares /= shares.sum(1, keepdims=True)
        uneven = np.abs(shares - present / present.sum(1, keepdims=True)).max(1, keepdims=True) > ROUNDING
        fitted: Matrix = totals * (shares + np.clip(visitors / totals - shares, -rounding, rounding) * uneven)
        return fitted

    def surprise(counts: Matrix, means: Matrix) -> Vector:
        """Chernoff's bound on the worst probe, which holds for small counts too."""
        whole = counts.sum(-1, keepdims=True)
        logs = special.rel_entr(counts, means) + special.rel_entr(
            whole - counts, np.maximum(whole - means, 1e-9)
        )
        worst: Vector = logs.max(-1) - np.log(np.maximum((counts > 0).sum(-1) - 1, 1))
        return worst

    limit, splits = special.ndtri(MISMATCH / 2) ** 2 / 2, []
    for shares, rounding in ((declared, 0.0), (np.ones(visitors.shape[1]), 0.0), (asked, ROUNDING)):
        if shares is None:
            continue
        splits.append(split := expected(shares, rounding))
        # Running totals make good a period that was cut short.
        each_fits = running or surprise(visitors, split).max() < limit + np.log(len(visitors))
        if each_fits and surprise(visitors.sum(0), split.sum(0)) < limit:
            return np.zeros(len(visitors), dtype=bool), None
    changes = np.flatnonzero(np.r_[True, np.diff(asked, axis=0).any(1)])
    latest = np.searchsorted(changes, np.arange(len(asked)), side="right") - 1
    recent = min(RECENT_SPLITS, len(changes), MOST_CELLS // visitors.size + 1)
    older = (changes[np.maximum(latest - back, 0)] for back in range(1, recent))
    options = np.array([*splits, *(expected(asked[rows], ROUNDING) for rows in older)])
    surprises = surprise(visitors[None], options)
    nearest = options[surprises.argmin(0), np.arange(len(visitors))]
    wrong = surprises.min(0) > limit + np.log(len(visitors))
    if min(surprise(visitors[~wrong].sum(0), split[~wrong].sum(0)) for split in [*splits, nearest]) > limit:
        wrong[:] = True
    if not wrong.any():
        return wrong, None
    found, meant = (table[wrong].sum(0) / totals[wrong].sum() for table in (visitors, nearest))
    probe = int((found - meant).argmin())
    return wrong, Mismatch(int(wrong.sum()), probe, float(found[probe]), float(meant[probe]))


def immature(current: Observations, superseded: Observations) -> Indices:
    """The periods whose totals, to judge by how earlier ones were revised, have yet to grow. One outcome."""
    periods = np.unique(current.sheets)
    rows = Observations.joined([superseded[np.isin(superseded.sheets, periods)], current])
    rows = rows[np.lexsort((rows.as_of, rows.points, rows.sheets))]
    means, ages = rows.means[:, 0], np.maximum(rows.as_of - rows.sheets, 0)
    revised = np.r_[False, (np.diff(rows.sheets) == 0) & (np.diff(rows.points) == 0)]
    # One period put right is a correction, and no lag.
    if len(np.unique(rows.sheets[revised])) < max(2, (len(periods) - 1) / 4):
        return periods[:0]
    newest, probes = int(max(rows.as_of.max(), periods.max())), np.unique(rows.points, return_inverse=True)[1]
    growth, exposed = np.zeros((2, newest + 2, probes.max() + 1))
    np.add.at(growth, (ages, probes), revised * np.diff(means, prepend=0) * rows.counts)
    np.add.at(exposed, (ages[~revised] + 1, probes[~revised]), rows.counts[~revised])
    np.add.at(exposed, (newest - rows.sheets[~revised] + 1, probes[~revised]), -rows.counts[~revised])
    growth = (growth / np.maximum(exposed.cumsum(0), 1))[: newest - periods[0] + 1]
    to_come = np.abs(growth.sum(0) - growth.cumsum(0) + UNSEEN_LAG * growth[-1]).max(1)[newest - periods]
    counts = np.bincount(current.sheets, current.counts)[periods]
    variance = np.nansum(current.squares) / counts.sum()
    if not variance > 0:
        variance = np.average(np.abs(current.means[:, 0] * (1 - current.means[:, 0])), weights=current.counts)
    errors = np.sqrt(2 * variance * (probes.max() + 1) / counts.cumsum())
    mature = (to_come * counts).cumsum() / counts.cumsum() <= LAG_BIAS * errors
    return periods[np.flatnonzero(mature).max(initial=-1) + 1 :]


def repeats(rows: Observations, sheets: Indices) -> Mask:
    """Which periods have exactly the totals of an earlier one."""
    # Sums with an irrational weight for each probe stand in for all of a period's totals.
    weights = np.log(rows.points + np.pi) * rows.counts
    marks = np.column_stack(
        [np.bincount(sheets, weights * part) for part in (1, np.nan_to_num(rows.means[:, 0]))]
    )
    return ~np.isin(np.arange(len(marks)), np.unique(marks, axis=0, return_index=True)[1])


def covered(days: Vector) -> float:
    """How many days some periods cover, given the date of each; or their number, if any has no date."""
    if np.isnan(days).any() or len(distinct := np.unique(days)) < 2:
        return len(days)
    return float(len(distinct) * np.median(np.diff(distinct)))


def weekly_pattern(
    times: Vector, points: Indices, residuals: Vector, errors: Vector, freedom: Vector
) -> Vector | None:
    """Each cell's usual residual on its day of the week, if the probes clearly differ in that."""
    if times.max() < 2 * WEEK - 1:
        return None
    weekdays = (times % WEEK).astype(np.int64)
    groups = points * WEEK + weekdays
    usual: Vector = (np.bincount(groups, residuals / errors) / (np.bincount(groups, 1 / errors) + 1e-300))[
        groups
    ]
    used = (len(np.unique(points)) - 1) * (len(np.unique(weekdays)) - 1)
    if not 0 < used <= freedom.sum() - 3:
        return None
    rest = max(((residuals - usual) ** 2 / errors).sum() / (freedom.sum() - used), 1)
    return (
        usual
        if special.fdtrc(used, freedom.sum() - used, (usual**2 / errors).sum() / used / rest) < WEEKLY
        else None
    )
