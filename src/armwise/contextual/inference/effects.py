"""The primary analysis: any combination of the arms' means, with its interval and p-value."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from armwise.contextual.inference.means import ArmMeans, arm_means
from armwise.contextual.inference.rates import Rates, Scale, link_slopes, linked
from armwise.contextual.inference.sample import Sample, sample_of
from armwise.contextual.learning.rows import Rows
from armwise.contextual.planning.setting import Held
from armwise.core.arrays import Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.core.threads import one_thread

# The design's gain in precision for a rate counts this many events of an ordinary trial besides its own.
PRIOR_EVENTS = 0.25


@dataclass(frozen=True)
class Estimate:
    """A figure and its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Effect:
    """For a ratio or odds, `centre` and `se` are logarithms. All else is on the `scale` itself.

    `unknown` is how much lower and higher it could be on account of people who had no chance of an arm.
    """

    centre: float
    se: float
    freedom: float
    scale: Scale = "difference"
    unknown: tuple[float, float] = (0.0, 0.0)
    rates: Rates | None = None

    @property
    def estimate(self) -> float:
        return self._shown(self.centre)

    def limits(self, alpha: float = 0.05) -> tuple[float, float]:
        quantile = -float(stdtrit(self.freedom, alpha / 2))
        low, high = (self._limit(quantile, side) + side * self.unknown[side > 0] for side in (-1, 1))
        if self.rates is not None and self.scale == "difference":
            weights = self.rates.weights
            low, high = max(low, weights.clip(max=0).sum()), min(high, weights.clip(min=0).sum())
        return self._shown(low), self._shown(high)

    def interval(self, alpha: float = 0.05) -> Estimate:
        return Estimate(self.estimate, *self.limits(alpha))

    def p(self, null: float = 0.0) -> float:
        """Two-sided, against this value of `centre`. It is below α just where `limits(α)` leave that out."""
        nearest = float(np.clip(self.centre, null - self.unknown[1], null + self.unknown[0]))
        if not abs(self.centre - nearest) > 0:
            return 1.0
        if self.rates is not None:
            statistic = self.rates.statistic(nearest)
        else:
            statistic = abs(self.centre - nearest) / self.se if self.se else np.inf
        return 2 * float(stdtr(self.freedom, -statistic))

    def _limit(self, quantile: float, side: int) -> float:
        if np.isnan(self.centre) or self.centre == side * np.inf:
            return side * np.inf
        if self.rates is None:
            return self.centre + side * quantile * self.se if self.se else self.centre
        return side * max(side * self.rates.limit(quantile, side), side * self.centre)

    def _shown(self, value: float) -> float:
        with np.errstate(over="ignore"):
            return float(value if self.scale == "difference" else np.exp(value))


@dataclass(frozen=True, eq=False)
class Analysis:
    """A combination of arms describes the people who were eligible for all of them."""

    sample: Sample
    _fits: dict[bytes, tuple[Mask, ArmMeans | None]] = field(default_factory=dict)

    @property
    def arms(self) -> int:
        return self.sample.rows.features.arms

    def mean(self, arm: int) -> Effect | None:
        return self.effect(np.eye(self.arms)[arm])

    def versus(self, arm: int, control: int, scale: Scale = "difference") -> Effect | None:
        identity = np.eye(self.arms)
        return None if arm == control else self.effect(identity[arm] - identity[control], scale)

    def effect(self, weights: Vector, scale: Scale = "difference") -> Effect | None:
        """`weights` on the arms' means, or on their logarithms or log odds.

        None if the data cannot tell it.
        """
        means = self.means(weights != 0)[1]
        if means is None:
            return None
        weights, binary = weights[means.arms], self.sample.outcome.binary
        used, values = weights != 0, means.values
        if scale != "difference" and not binary and (values[used] <= 0).any():
            return None
        gradient = np.zeros(len(weights))
        gradient[used] = weights[used] * link_slopes(self.steadied(means)[used], scale)
        variance = max(float(gradient @ means.covariance @ gradient), 0.0)
        with np.errstate(invalid="ignore"):
            centre = float(weights[used] @ linked(values[used], scale))
        # Rounding must not make an effect of outcomes that are all the same.
        if abs(centre) < 1e-12 * np.abs(gradient * values).sum():
            centre = 0.0
        below, above = np.where(gradient > 0, means.unknown, means.unknown[::-1]) @ np.abs(gradient)
        if not binary:
            return Effect(centre, variance**0.5, means.freedom(gradient), scale, (below, above))
        prior = PRIOR_EVENTS * np.square(gradient / means.people).sum()
        inflation = (variance + prior) / (gradient**2 @ (values * (1 - values) / means.people) + prior)
        rates = Rates(values[used], means.people[used] / inflation, weights[used], scale)
        # The score's variance follows from the rates, unless few units had to show the design's effect on it.
        freedom = means.freedom(gradient) if means.clusters is not None or means.matched else np.inf
        exact = link_slopes(values[used].clip(1e-12, 1 - 1e-12), scale) * weights[used]
        se = np.sqrt(max(exact @ means.covariance[np.ix_(used, used)] @ exact, 0.0))
        return Effect(
            centre, float(se) if np.isfinite(centre) else np.nan, freedom, scale, (below, above), rates
        )

    def steadied(self, means: ArmMeans) -> Vector:
        """Rates with half an event added each way, so that a logarithm and its slope exist."""
        if not self.sample.outcome.binary:
            return means.values
        return (means.values * means.people + 0.5) / (means.people + 1)

    @one_thread()
    def means(self, involved: Mask) -> tuple[Mask, ArmMeans | None]:
        """Who was eligible for all these arms, and the fit to them if it has all these arms."""
        available = self.sample.rows.features.available
        limited = involved & ~available.all(axis=0)
        if (key := limited.tobytes()) not in self._fits:
            among = np.asarray(available[:, limited].all(axis=1))
            found = (
                arm_means(self.sample.take(among), np.asarray(available[among].all(axis=0)))
                if among.any()
                else None
            )
            self._fits[key] = among, found
        among, found = self._fits[key]
        return among, found if found and involved.sum() == involved[found.arms].sum() > 0 else None


def analyse(
    held: Held,
    *,
    strata: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    outcome: Outcome | None = None,
) -> Analysis:
    """Regress the outcomes on the arm, each wave's strata and the columns of `held.features.values`.

    `probabilities` (people, arms) are the planned chances, with NaN where none was logged. The other
    arguments are as for `learn`.
    """
    everyone = Rows.of(held, covariates)
    if not everyone.observed.any():
        raise ArmwiseError("There are no outcomes to compare yet. Record some first.")
    return Analysis(sample_of(everyone, probabilities, weights, strata, outcome))
