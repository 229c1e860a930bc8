"""Times to an event: Kaplan–Meier curves, and pseudo-values of the restricted mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector

# By default the horizon is where some arm is down to this many people, past which its curve is unsteady.
LEAST_AT_RISK = 5


@dataclass(frozen=True, eq=False)
class Curve:
    """At each distinct time, those at risk just before it, their events, and the share with none so far."""

    times: Vector
    at_risk: Vector
    events: Vector
    survival: Vector
    places: Indices

    @classmethod
    def of(cls, times: Vector, censored: Mask) -> Self:
        distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
        at_risk, events = np.cumsum(counts[::-1])[::-1].astype(float), np.bincount(places, ~censored)
        return cls(distinct, at_risk, events.astype(float), np.cumprod(1 - events / at_risk), places)

    def reach(self, people: int) -> float:
        """The last time at which this many people were followed; infinite if the curve has reached 0."""
        if not self.survival[-1]:
            return np.inf
        return float(self.times[self.at_risk >= min(people, (self.at_risk[0] + 1) // 2)][-1])


def supported_horizon(times: Vector, censored: Mask, arms: Indices, wanted: float | None) -> float:
    """The horizon, cut to the time for which every arm has been followed. A NaN is no time."""
    seen = ~np.isnan(times)
    members = (seen & (arms == arm) for arm in np.unique(arms[seen]))
    people = LEAST_AT_RISK if wanted is None else 1
    reaches = [Curve.of(times[own], censored[own]).reach(people) for own in members if own.sum() > 1]
    return min([float(times[seen].max()) if wanted is None else wanted, *reaches])


def pseudo_values(
    times: Vector, censored: Mask, horizon: float | None = None, arms: Indices | None = None
) -> Vector:
    """What stands in for each person's time up to the horizon, by the infinitesimal jackknife within arms.

    They average to the area under the arm's curve, and with no censoring they are the cut times themselves.
    """
    arms = np.zeros(len(times), dtype=np.int64) if arms is None else arms
    values, seen = np.full(len(times), np.nan), ~np.isnan(times)
    if not seen.any():
        return values
    horizon = supported_horizon(times, censored, arms, horizon)
    for arm in np.unique(arms[seen]):
        own = seen & (arms == arm)
        curve = Curve.of(times[own], censored[own])
        starts = np.minimum(curve.times, horizon)
        later = np.cumsum((curve.survival * np.diff(starts, append=horizon))[::-1])[::-1]
        loss = later / np.maximum(curve.at_risk - curve.events, 1)
        expected = np.cumsum(loss * curve.events / curve.at_risk)
        surprise = expected[curve.places] - ~censored[own] * loss[curve.places]
        values[own] = starts[0] + later[0] + own.sum() * surprise
    return values
