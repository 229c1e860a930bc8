"""The claims still to be shown, and how many runs each should take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx, rel_entr

from armwise.bestarm.cases.bets import BOTH, OTHER, OWN
from armwise.bestarm.cases.resemblance import Resemblance
from armwise.bestarm.cases.strata import Forecast, Strata
from armwise.core.arrays import Indices, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Contest:
    """One claim about several items, against one rival."""

    claim: int
    rival: int | None
    items: Indices
    excess: Vector
    """The excess of the total to bet on: its expectation, given that the claim is true."""
    shortfalls: Vector
    forecast: Forecast

    @cached_property
    def paired(self) -> tuple[Vector, Matrix]:
        """The runs that each item needs if it meets the rival case by case, and its strata's weights."""
        return self._needs(self.forecast.counts[:, BOTH] / np.maximum(self._open, 1))

    @cached_property
    def alone(self) -> tuple[Vector, Matrix]:
        """The same if the rival's mean were known."""
        return self._needs(np.zeros(self._open.shape))

    @cached_property
    def _open(self) -> Matrix:
        """(items, strata): the item's open cells."""
        return np.asarray(self.forecast.counts.sum(axis=1) - self.forecast.counts[:, OTHER])

    def _needs(self, shared: Matrix) -> tuple[Vector, Matrix]:
        forecast, left = self.forecast, self._open.sum(axis=1)
        variances, above = (
            shared * values[:, BOTH] + (1 - shared) * values[:, OWN]
            for values in (forecast.variances, np.maximum(forecast.means - forecast.least, 1e-12))
        )

        def average(values: Matrix) -> Vector:
            return np.asarray(np.maximum((values * self._open).sum(axis=1) / np.maximum(left, 1), 1e-100))

        # Neyman's allocation, with enough on hard cases, where a laggard's losses are, not to cap the stake.
        excess = self.excess / np.maximum(left, 1)
        lean = excess / np.maximum(average(np.sqrt(variances)), excess)
        weights = np.sqrt(variances + (lean[:, None] * above) ** 2)
        weights = np.where(left[:, None] > 0, weights / average(weights)[:, None], 1.0)
        # A run gains the divergence between two coins, of which one has lost the excess.
        mean = average(above)
        reach = mean + average(variances / weights) / mean
        rate, null = mean / reach, np.maximum(mean - excess, 0.02 * mean) / reach
        gain = np.maximum(rel_entr(rate, null) + rel_entr(1 - rate, 1 - null), 0)
        return left * self.shortfalls / (self.shortfalls + gain * left), weights


def contests_of(strata: Strata) -> list[Contest]:
    outlook, contests = strata.outlook, []
    evidence, goal, leaders = outlook.evidence, outlook.goal, outlook.leaders
    for number, (claim, lacking) in enumerate(zip(evidence.claims, outlook.shortfalls, strict=True)):
        about = outlook.leading if claim.kind == "passes" else outlook.standing & ~outlook.leading
        items = np.flatnonzero(about & outlook.wanted & (lacking > 0) & (lacking < np.inf))
        if not len(items):
            continue
        rival = int(leaders[number]) if claim.kind == "beaten" else goal.control if claim.other else None
        mean, sd = (values[items] for values in outlook.excess(claim, rival))
        resemblance = Resemblance.of(outlook.cells, claim.outcome, outlook.models[claim.outcome], rival)
        mean, sd = (
            mean - claim.own * resemblance.luck[items],
            sd * np.sqrt(1 - resemblance.slopes[items] ** 2),
        )
        if claim.kind == "beaten":
            mean = mean + evidence.margins[items]
        excess = goal.cases * sd * _positive_mean(mean / sd)
        forecast = strata.forecast(claim, items, rival, resemblance)
        if np.isfinite(forecast.least).all():  # Nothing can be staked against a loss that has no limit.
            contests.append(Contest(number, rival, items, excess, lacking[items], forecast))
    return contests


def _positive_mean(means: Vector) -> Vector:
    """The mean of a normal variable with unit sd, given that it is positive."""
    means = np.maximum(means, -1e3)
    return np.asarray(means + np.sqrt(2 / np.pi) / erfcx(np.maximum(-means / np.sqrt(2), -20)))
