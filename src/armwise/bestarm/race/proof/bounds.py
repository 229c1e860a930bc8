"""Bounds that hold at every look: how far a cumulative score must rise before it proves anything."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from armwise.bestarm.race.data.sheet_variance import SheetVariance
from armwise.core.arrays import Indices, Mask, Vector

# The mixture is over leads, each named by the log of the precision (in runs) at which it would show.
# Its weights were tuned on two items, and can change only the cost.
LOG_PRECISIONS = np.arange(-3, 36, 0.9)
USUAL_PRECISION, LOG_SPREAD = 600, 2.5
USUAL_SPAN, SPAN_SPREAD = 5, 1.2  # With a minimum of periods, as a multiple of that minimum.
USUAL_CRITICAL = 3.0  # About how many standard errors a bound lies from its estimate.
FADE = 1.5  # How fast weight leaves the leads that show at the first look, or are below the tolerance.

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
class Contrasts:
    """The terms of scores: each is a rival's lead over an item, on one sheet or in one round.

    `own` is the part of `variance` that rests on the item's own noise estimate, and `doubt` is the rest, over
    its degrees of freedom.
    """

    items: Indices
    rivals: Indices
    total: Vector
    weight: Vector
    variance: Vector
    own: Vector
    doubt: Vector
    spread: Vector
    reach: Vector

    def by_item(self, terms: Vector | Mask, size: int) -> Vector:
        return np.bincount(self.items, terms, size).astype(float)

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

    def radii(self, scores: Scores, level: float, between: SheetVariance) -> Vector:
        """How far each total may lie above its mean, at any look, but for a chance of `level`."""
        radii = np.full(len(scores.total), np.inf)
        seen = np.flatnonzero((scores.weight > 0) & (scores.variance > 0))
        for first in range(0, len(seen), _BLOCK):
            rows = seen[first : first + _BLOCK]
            noise, spread, freedom = scores.variance[rows], scores.spread[rows], scores.freedom[rows]
            variance = noise + between.likely * spread
            squares = self._crossings(variance, self.scale * scores.reach[rows], level) ** 2 / variance
            # The t statistic with the same tail as this normal score (Wallace's approximation).
            squares = freedom * np.expm1(np.minimum(squares / np.maximum(freedom - 0.5, 0.1), 100))
            radii[rows] = np.sqrt(variance * between.widened(squares, noise, spread))
        return radii

    def _crossings(self, variances: Vector, scales: Vector, level: float) -> Vector:
        """The totals at which the mixture of exp(λ·total − ψ(λ)·variance) reaches 1/level."""
        costs = np.outer(variances, self.rates**2 / 2)
        if self.scale:
            steps = np.clip(np.outer(scales, self.rates), 1e-5, 1 - 1e-9)
            costs *= np.where(steps < 0.999, -2 * (np.log1p(-steps) + steps) / steps**2, 1e100)
        costs -= self.log_weights + np.log(level)
        totals: Vector = (costs / self.rates).min(1)
        # The log of the mixture is convex, so Newton's steps from this upper bound stay on the safe side.
        for _ in range(2):
            terms = np.exp(np.clip(np.outer(totals, self.rates) - costs, -50, 0))
            sums = terms.sum(1)
            totals = totals - np.log(sums) * sums / (terms @ self.rates)
        return totals


@lru_cache(maxsize=64)
def _log_weights(first: float, last: float, periods: bool) -> Vector:
    """Student's t density on three degrees of freedom, thinned outside the first look and the last."""
    centre, spread = (
        (first + np.log(USUAL_SPAN), SPAN_SPREAD) if periods else (np.log(USUAL_PRECISION), LOG_SPREAD)
    )
    logs = -2 * np.log1p(((LOG_PRECISIONS - min(centre, max(first, last))) / spread) ** 2 / 3)
    logs -= FADE * np.maximum(min(first, last) - LOG_PRECISIONS, 0) * (not periods)
    # A tolerance can be narrow beside the sheet variance, so smaller leads keep a little weight.
    logs -= np.clip(FADE * (LOG_PRECISIONS - max(first, last)), 0, 4)
    weights: Vector = logs - np.logaddexp.reduce(logs)
    return weights
