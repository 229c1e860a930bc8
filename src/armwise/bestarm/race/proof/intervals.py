"""Intervals that hold whenever one looks: for items, their averages, and their lifts."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.race.data.cells import LEAST_RUNS
from armwise.bestarm.race.proof.bounds import USUAL_CRITICAL
from armwise.bestarm.race.proof.claims import Claims
from armwise.bestarm.race.proof.comparison import Comparison
from armwise.core.arrays import Matrix, Vector

WIDEST = 15  # In standard errors. A wider interval says only that it is too early.
UNMEASURED = 1e3  # An interval this many sds of one run wide rests on a direction that no run has measured.


@dataclass(frozen=True)
class Intervals:
    """NaN is no estimate, and an infinite end is not yet bounded."""

    values: Vector
    lower: Vector
    upper: Vector

    @classmethod
    def unknown(cls, size: int) -> "Intervals":
        return cls(np.full(size, np.nan), np.full(size, -np.inf), np.full(size, np.inf))

    def within(self, low: Vector | float, high: Vector | float) -> "Intervals":
        """Narrowed to what is known otherwise, but never past the estimate."""
        lower, upper = (
            np.fmin(np.maximum(self.lower, low), self.values),
            np.fmax(np.minimum(self.upper, high), self.values),
        )
        return Intervals(self.values, lower, upper)


def levels(claims: Claims, outcome: int) -> Intervals:
    """Each item's mean on the average sheet. An interval holds for its item alone."""
    if (found := claims.comparison(outcome)) is None:
        return Intervals.unknown(len(claims.values))
    values = np.where(np.isfinite(found.fit.own), found.fit.values, np.nan)
    around = _around(found, values, found.fit.sds, np.sqrt(0.5), claims.problem.delta / 2)
    return around.within(*found.sample.bounds or (-np.inf, np.inf))


def averages(claims: Claims, weights: Matrix) -> Intervals:
    """Weighted sums of the items' means of the objective, a row each."""
    found = claims.comparison(0)
    if found is None or np.isinf(found.fit.own[weights.any(0)]).any():
        return Intervals.unknown(len(weights))
    fit, lengths = found.fit, np.sqrt(np.square(weights).sum(1) / 2)
    variances = weights**2 @ np.where(weights.any(0), fit.own, 0) + np.square(weights @ fit.shared).sum(1)
    return _around(found, weights @ fit.values, np.sqrt(variances), lengths, claims.problem.delta / 2)


def _around(
    found: Comparison, values: Vector, sds: Vector, lengths: Vector | float, level: float
) -> Intervals:
    known = np.isfinite(sds) & (sds > 0)
    radii = found.radii(np.where(known, sds, np.sqrt(found.sample.noise.pooled)), lengths, level)
    gauged = known & (radii < WIDEST * sds) & found.gauged
    return Intervals(
        values, np.where(gauged, values - radii, -np.inf), np.where(gauged, values + radii, np.inf)
    )


def differences(claims: Claims, outcome: int, rival: int, pairs: float) -> Intervals:
    """Each item's mean less the rival's. The intervals of so many `pairs` of items hold at once."""
    if (found := claims.comparison(outcome)) is None:
        return Intervals.unknown(len(claims.values))
    level = claims.problem.delta / 2 / pairs
    base, terms = found.versus(rival, level), found.with_terms(rival, claims.problem.delta / 2)
    parts = [part for part in (base, terms) if part]
    lower = np.vstack([part.values - part.radii for part in parts]).min(0)
    upper = np.vstack([part.values + part.radii for part in parts]).max(0)
    values, most = base.values[0], UNMEASURED * np.sqrt(found.sample.noise.pooled)
    if (uncounted := (base.sds[0] >= most) & (np.arange(len(values)) != rival)).any():
        # The results that only steer still give an estimate.
        fit = found.geometry.fit(found.sample.cells, found.sample.aligned, rival)
        sds = fit.spreads(np.arange(len(values)), rival)
        steered = _around(
            found, np.where(sds < most, fit.values - fit.values[rival], np.nan), sds, 1.0, level
        )
        values, lower, upper = (
            np.where(uncounted, *both)
            for both in zip(vars(steered).values(), (values, lower, upper), strict=True)
        )
    runs = np.bincount(found.sample.cells.points, found.sample.cells.counts)
    least = min(runs.max(), runs.sum() - runs.max()) if claims.problem.plain else runs.sum()
    known = (upper - lower < most) & found.gauged & (least >= LEAST_RUNS * found.sample.estimated_tails)
    width = np.ptp(found.sample.bounds) if found.sample.bounds else np.inf
    return Intervals(values, np.where(known, lower, -np.inf), np.where(known, upper, np.inf)).within(
        -width, width
    )


def lifts(claims: Claims, outcome: int, certified: bool) -> tuple[Intervals, Intervals]:
    """Each item's difference from the control, and that as a share of the control's mean.

    What a certificate has proved of a difference narrows its interval, so that the two never disagree.
    """
    control, case, found = claims.goal.control, claims.case, claims.comparison(outcome)
    assert control is not None
    gaps = differences(claims, outcome, control, claims.entered - 1)
    low, high = gaps.lower.copy(), gaps.upper.copy()

    def proved(rows: np.ndarray, sign: float, bounds: Vector) -> None:
        """That sign × the difference is above these bounds."""
        low[rows] = np.maximum(low[rows], bounds if sign > 0 else -np.inf)
        high[rows] = np.minimum(high[rows], -bounds if sign < 0 else np.inf)

    if certified and case.picks[0] == control and outcome == 0:
        proved(claims.entrants, -claims.sign, case.beats[0].surely[claims.entrants])
    elif certified and case.picks[0] != control:
        for claim in [case.over_control, *claims.passes]:
            if claim and claim.outcome == outcome and claim.rival == control:
                proved(case.picks, claim.sign, claim.surely[case.picks] - claim.offset)
        if outcome == 0 and case.over_control is None:
            proved(case.picks, claims.sign, case.beats[0].surely[[control]])
    gaps = gaps.within(low, high)
    # A share of a mean that may be 0 says nothing.
    if not found or not (base := abs(found.fit.values[control])) > USUAL_CRITICAL * found.fit.sds[control]:
        return gaps, Intervals.unknown(len(low))
    ends = (_share(gaps, end, base, found.fit.values[control]) for end in (gaps.lower, gaps.upper))
    never_negative = found.sample.bounds and found.sample.bounds[0] >= 0
    return gaps, Intervals(gaps.values / base, *ends).within(-1 if never_negative else -np.inf, np.inf)


def _share(gaps: Intervals, ends: Vector, base: float, control: float) -> Vector:
    """An end as a share of the control's mean, which is itself in doubt (Fieller's bound, made conservative).

    Where the item's mean is r > 1 times the control's, the error of item − r × control is at most r times
    that of the difference.
    """
    finite = np.where(np.isfinite(ends), ends, 0)
    room = base + np.sign(control) * np.nan_to_num(gaps.values - finite)
    outward = finite * control > 0
    shares = np.divide(
        finite, np.where(outward, room, base), out=np.copysign(np.inf, ends), where=~outward | (room > 0)
    )
    return np.where(np.isfinite(ends), shares, ends)
