"""Doubly robust estimates of what a policy is worth, with their intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from armwise.contextual.inference.sample import Sample
from armwise.core.arrays import Matrix, Vector

# Each arm's variance counts this many extra outcomes as surprising, so that a run of zeros is not certainty.
PSEUDO_OUTCOMES = 2.0


@dataclass(frozen=True)
class Figure:
    """An estimate with two standard errors, each with its degrees of freedom, of which the wider counts.

    One is `seen` in the scores, whose sum has skewness `skew`. The other is `expected` from the chances, and
    notices a large weight that did not come up. `unknown` is how much lower and higher the figure could be on
    account of people who had no chance of an arm that matters.
    """

    value: float
    seen: tuple[float, float]
    skew: float
    expected: tuple[float, float]
    unknown: tuple[float, float]

    def margins(self, alpha: float) -> tuple[float, float]:
        """How far below and above `value` the two-sided limits at this level of error lie."""
        margin = max(-error * stdtrit(freedom, alpha / 2) for error, freedom in (self.seen, self.expected))
        # The first term of the t statistic's Edgeworth expansion, applied only where it widens the interval.
        lean = self.seen[0] * self.skew * (2 * ndtri(alpha / 2) ** 2 + 1) / 6
        return float(margin + max(-lean, 0) + self.unknown[0]), float(margin + max(lean, 0) + self.unknown[1])

    def limits(self, alpha: float) -> tuple[float, float]:
        below, above = self.margins(alpha)
        return self.value - below, self.value + above


@dataclass(frozen=True, eq=False)
class Scorer:
    """`predicted` (people, arms) is the outcome model."""

    sample: Sample
    predicted: Matrix

    def figure(self, contrast: Matrix) -> Figure:
        """The mean of Σ_a contrast[s, a]·y(s, a) over the sample's people."""
        sample, rows = self.sample, self.sample.rows
        weights = sample.weights / sample.weights.sum()
        modelled = np.einsum("na,na->n", contrast, self.predicted)
        reach = rows.received(contrast) * rows.received(sample.inverse)
        value = float(weights @ (modelled + reach * self._residuals))

        errors = np.bincount(rows.units, weights * (modelled - value + reach * self._residuals))
        seen = float(np.linalg.norm(errors))
        shares = errors / (seen or 1.0)
        freedom = max(int(np.count_nonzero(np.bincount(rows.units, weights * reach != 0))) - 1, 1)
        # When a few people or clusters make up the variance, it is itself uncertain.
        effective = min(1 + 1 / float(shares**2 @ shares**2), freedom) if seen else freedom
        expected = float(np.sqrt(weights**2 @ (contrast**2 * sample.inverse) @ self._variances))
        return Figure(
            value,
            (seen, effective),
            float(shares**2 @ shares),
            (expected, max(freedom, self._least_freedom)),
            self._unknown(contrast, weights),
        )

    def _unknown(self, contrast: Matrix, weights: Vector) -> tuple[float, float]:
        """How much lower and higher the figure would be if the outcomes nobody could see were extreme."""
        people, arms = self._unsupported
        lowest, highest = self.sample.extremes
        shares = weights[people] * contrast[people, arms]
        ends = shares * (np.array([[lowest], [highest]]) - self.predicted[people, arms].clip(lowest, highest))
        return -float(ends.min(axis=0).sum()), float(ends.max(axis=0).sum())

    @cached_property
    def _unsupported(self) -> tuple[np.ndarray, ...]:
        return np.nonzero(self.sample.inverse == 0)

    @cached_property
    def _residuals(self) -> Vector:
        return self.sample.rows.outcomes - self.sample.rows.received(self.predicted)

    @cached_property
    def _least_freedom(self) -> int:
        """The expected variance rests on whole arms, however few people a contrast involves."""
        rows = self.sample.rows
        return max((int(rows.units.max()) + 1) // rows.features.arms - 1, 1)

    @cached_property
    def _variances(self) -> Vector:
        """Each arm's residual variance, among the people who would carry its weight."""
        rows = self.sample.rows
        squares = self._residuals**2
        counts = np.bincount(rows.arms, minlength=rows.features.arms)
        totals = np.bincount(rows.arms, squares, rows.features.arms)
        if self.sample.outcome.binary:
            extra, people = np.clip((counts + 1) / 4 - totals, 0, PSEUDO_OUTCOMES), 1.0
        else:
            extra, people = PSEUDO_OUTCOMES * squares.mean(), PSEUDO_OUTCOMES
        # People who are hard to predict on one arm tend to be so on all, even on one they seldom get.
        hardness = np.divide(counts, totals, out=np.zeros(len(counts)), where=totals > 0)[rows.arms] * squares
        reach = self.sample.weights[:, None] ** 2 * self.sample.inverse
        excess = np.maximum(hardness @ reach / np.maximum(reach.sum(axis=0), 1e-300), 1)
        variances: Vector = (totals + extra) / (counts + people) * excess
        return variances
