"""Bounds that hold at every look: how far a cumulative score must rise before it proves anything."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from armwise.bestarm.race.data.sheet_variance import SheetVariance
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# The mixture is over leads, each named by the log of the precision (in runs) at which it would show.
# Its weights can change only the cost.
LOG_PRECISIONS = np.arange(-3, 36, 0.9)
USUAL_PRECISION, LOG_SPREAD = 1200, 3.8  # Leads from about 0.013 to 0.6 sds.
LARGE_LEADS = 0.25  # The weight of larger leads, beside those.
USUAL_SPAN, SPAN_SPREAD = 5, 0.9  # With a minimum of periods, as a multiple of that minimum.
USUAL_CRITICAL = 3.0  # About how many standard errors a bound lies from its estimate.
FADE = 1.5  # How fast weight leaves the leads that show at the first look, or are below the tolerance.

OVERSHOOT_PASSES = 3
MANY, NEAREST_RATES = 128, 8  # More scores than this each use only a few rates, for speed.
_BLOCK = 8192


@dataclass(frozen=True)
class Scores:
    """Sums over sheets of weighted leads: `total` has mean `weight` × the lead.

    `variance` comes from the runs' noise, and `spread` is what multiplies the sheet variance. `freedom` is
    the degrees of freedom of `variance`, and `reach` the largest weight of a single run.
    """

    total: Vector
    weight: Vector
    variance: Vector
    spread: Vector
    freedom: Vector
    reach: Vector


@dataclass(frozen=True)
class LastStep:
    """The `share` of each score's variance that came since the look before.

    A score that now lay R above its mean would have risen by at most `rise` + `slope` × R since then.
    """

    share: Vector
    rise: Vector
    slope: Vector

    def __getitem__(self, rows: Indices) -> "LastStep":
        return LastStep(self.share[rows], self.rise[rows], self.slope[rows])


@dataclass(frozen=True)
class Contrasts:
    """The terms of scores: each is a rival's lead over an item, on one sheet or in one round.

    `own` is the part of `variance` that rests on the item's own noise estimate, and `doubt` is the rest, over
    its degrees of freedom. `looks` numbers the look at which each term first counted.
    """

    items: Indices
    rivals: Indices
    looks: Indices
    total: Vector
    weight: Vector
    variance: Vector
    own: Vector
    doubt: Vector
    spread: Vector
    reach: Vector

    def __getitem__(self, rows: Indices) -> "Contrasts":
        return Contrasts(*(part[rows] for part in vars(self).values()))

    def by_item(self, terms: Vector | Mask, size: int) -> Vector:
        return np.bincount(self.items, terms, size).astype(float)

    def last_step(self, scores: Scores, sign: float | None = None) -> LastStep:
        """For a test that sign × the mean is at most 0; or with no sign, for both ends of an interval."""
        size = len(scores.total)
        latest = np.full(size, -1)
        np.maximum.at(latest, self.items, self.looks)
        last = self.looks == latest[self.items]
        total, weight, variance = (
            self.by_item(part * last, size) for part in (self.total, self.weight, self.variance)
        )
        share = variance / np.maximum(scores.variance, 1e-300)
        if sign is not None:
            return LastStep(share, sign * (total - scores.total), np.ones(size))
        slope = weight / np.maximum(scores.weight, 1e-300)
        return LastStep(share, np.abs(total - slope * scores.total), slope)

    def summed(self, size: int, own_freedom: Vector | float) -> Scores:
        total, weight, variance, own, doubt, spread = (
            self.by_item(part, size)
            for part in (self.total, self.weight, self.variance, self.own, self.doubt, self.spread)
        )
        reach, whole = np.zeros(size), np.where(variance > 0, variance, 1.0)
        np.maximum.at(reach, self.items, self.reach)
        share = own / whole
        welch = share**2 / own_freedom + (1 - share) * doubt / whole
        return Scores(total, weight, variance, spread, 1 / np.maximum(welch, 1e-12), reach)


@dataclass(frozen=True)
class Mixture:
    """Rates λ and their log weights. `scale` is how far a run may stray; 0 for normal noise."""

    rates: Vector
    log_weights: Vector
    scale: float

    @classmethod
    def of(cls, sd: float, first_look: float, last_look: float, periods: bool, scale: float) -> "Mixture":
        """For noise of about this sd, looked at between these two precisions."""
        rates = USUAL_CRITICAL / sd * np.exp(-LOG_PRECISIONS / 2)
        return cls(rates, _log_weights(float(np.log(first_look)), float(np.log(last_look)), periods), scale)

    def radii(
        self, scores: Scores, level: float, between: SheetVariance, step: LastStep | None = None
    ) -> Vector:
        """How far each total may lie above its mean, at any look, but for a chance of `level`."""
        radii = np.full(len(scores.total), np.inf)
        seen = np.flatnonzero((scores.weight > 0) & (scores.variance > 0))
        for first in range(0, len(seen), _BLOCK):
            rows = seen[first : first + _BLOCK]
            noise, spread, freedom = scores.variance[rows], scores.spread[rows], scores.freedom[rows]
            variance = noise + between.likely * spread
            reach = scores.reach[rows]
            mixture = self if len(seen) <= MANY else self._nearest(variance, reach)
            normal = mixture._crossings(variance[:, None] * mixture._psi(reach), level)
            # The t statistic with the same tail as this normal score (Wallace's approximation).
            squares = normal**2 / variance / np.maximum(freedom - 0.5, 0.1)
            squares = freedom * np.expm1(np.minimum(squares, 100))
            radii[rows] = np.sqrt(variance * between.widened(squares, noise, spread))
            if step is not None and not self.scale:
                radii[rows] *= mixture._without_overshoot(normal, radii[rows], variance, step[rows], level)
        return radii

    def _nearest(self, variance: Vector, reach: Vector) -> "Mixture":
        """A row for each score, of the rates that matter to it. Leaving out the rest only widens a bound."""
        best = USUAL_CRITICAL / np.maximum(np.sqrt(variance), USUAL_CRITICAL * self.scale * reach)
        first = np.searchsorted(-self.rates, -best) - NEAREST_RATES // 2
        columns = first.clip(0, len(self.rates) - NEAREST_RATES)[:, None] + np.arange(NEAREST_RATES)
        return Mixture(self.rates[columns], self.log_weights[columns], self.scale)

    def _psi(self, reach: Vector) -> Matrix:
        """What each rate pays for a unit of variance: λ²/2, or more if a run can stray far."""
        if not self.scale:
            return self.rates**2 / 2
        steps = np.clip(self.scale * reach[:, None] * self.rates, 1e-5, 1 - 1e-9)
        return self.rates**2 * np.where(steps < 0.999, -(np.log1p(-steps) + steps) / steps**2, 1e100)

    def _crossings(self, costs: Matrix, level: float) -> Vector:
        """The totals at which the mixture of exp(λ·total − cost) reaches 1/level."""
        costs = costs - (self.log_weights + np.log(level))
        totals: Vector = (costs / self.rates).min(1)
        # The log of the mixture is convex, so Newton's steps from this upper bound stay on the safe side.
        for _ in range(2):
            terms = np.exp(np.clip(totals[:, None] * self.rates - costs, -50, 0))
            sums = terms.sum(1)
            totals = totals - np.log(sums) * sums / np.vecdot(terms, self.rates)
        return totals

    def _without_overshoot(
        self, normal: Vector, widened: Vector, variance: Vector, step: LastStep, level: float
    ) -> Vector:
        """The share of a radius at which the mixture's mean, over all larger last steps, is 1/level.

        Looks are rounds apart, so the mixture would jump well past 1/level, and that excess is wasted. A
        larger step gains less, so each pass, which takes it from the radius before, is on the safe side.
        """
        sds, totals = np.sqrt(variance * step.share), normal
        moves, before = sds[:, None] * self.rates, (variance * (1 - step.share))[:, None] * self.rates**2 / 2
        for _ in range(OVERSHOOT_PASSES):
            rises = step.rise * normal / widened + step.slope * totals
            rises = np.clip(rises / (sds + 1e-150), 0, 1e3)[:, None]
            costs = before + moves * rises + special.log_ndtr(-rises) - special.log_ndtr(moves - rises)
            totals = np.minimum(self._crossings(costs, level), totals)
        return totals / normal


@lru_cache(maxsize=64)
def _log_weights(first: float, last: float, periods: bool) -> Vector:
    """A plateau, thinned outside the first look and the last; or for periods, a Student's t density."""
    latest = max(first, last)
    if periods:
        offsets = (LOG_PRECISIONS - min(first + np.log(USUAL_SPAN), latest)) / SPAN_SPREAD
        logs = -2 * np.log1p(offsets**2 / 3)
    else:
        low = min(np.log(USUAL_PRECISION), latest) - LOG_SPREAD
        high = max(low + 2 * LOG_SPREAD, first + LOG_SPREAD, last + 1 if last < np.inf else 0)
        offsets = (2 * LOG_PRECISIONS - low - high) / (high - low)
        logs = np.log(np.maximum(1 / (1 + offsets**6), LARGE_LEADS * (offsets < 0)))
        logs -= FADE * np.maximum(min(first, last) - LOG_PRECISIONS, 0)
    # A tolerance can be narrow beside the sheet variance, so smaller leads keep a little weight.
    logs -= np.clip(FADE * (LOG_PRECISIONS - latest), 0, 4)
    weights: Vector = logs - np.logaddexp.reduce(logs)
    return weights
