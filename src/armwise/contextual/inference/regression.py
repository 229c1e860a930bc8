"""The primary analysis's outcome model: arm, block and covariates, as rich as the number of people allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from armwise.contextual.inference.groups import ranks
from armwise.contextual.inference.least_squares import LeastSquares
from armwise.contextual.inference.sample import Sample
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# Each arm has slopes of its own if it has this many people, or events, for each; and if memory allows.
PER_OWN_SLOPE, MOST_CELLS = 20, 30_000_000
# Nor may a column vary this many times more among everyone than in an arm, whose slope would be extrapolated.
MOST_EXTRAPOLATED = 4
# A covariate's column is used while there are this many spare people for each.
PER_COLUMN = 3
# A rate is modelled on the log-odds scale with this many of the rarer outcome for each coefficient.
EVENTS_PER_COEFFICIENT = 10
MOST_STEPS = 25


@dataclass(frozen=True)
class Adjustment:
    """What a fit adjusted for. `covariates` are the codes of those that it used."""

    covariates: tuple[int, ...]
    strata: bool
    own_slopes: bool
    logistic: bool = False


@dataclass(frozen=True, eq=False)
class Regression:
    """`arms` number the `count` arms that are fitted. Rows on any other have no weight.

    The design is an indicator for each arm but the first, the centred `values`, and under `own_slopes` their
    products with each of those indicators.
    """

    adjustment: Adjustment
    count: int
    arms: Indices
    values: Matrix
    blocks: Indices
    weights: Vector

    @cached_property
    def design(self) -> Matrix:
        given = (self.arms == np.arange(1, self.count)[:, None]).astype(float)
        own = [self.values.T * indicator for indicator in given] if self.adjustment.own_slopes else []
        # A single arm with no covariates still needs a column.
        return np.vstack([given, self.values.T, *own, np.zeros((int(self.count == 1), len(self.arms)))]).T

    def fit(self, outcomes: Vector) -> "Fitted":
        if not self.adjustment.logistic:
            squares = LeastSquares.of(self.design, self.blocks, self.weights)
            return Fitted(self, squares, *squares.solve(outcomes))
        rate = np.average(outcomes, weights=self.weights)
        odds, rates = np.full(len(outcomes), np.log(rate / (1 - rate))), np.full(len(outcomes), rate)
        for _ in range(MOST_STEPS):
            variances = _variances(rates)
            squares = LeastSquares.of(self.design, self.blocks, self.weights * variances)
            slopes, intercepts = squares.solve(odds + (outcomes - rates) / variances)
            # A step is limited, since a first one can overshoot far where an event is rare.
            odds += np.clip(self.design @ slopes + intercepts[self.blocks] - odds, -3, 3)
            rates, earlier = expit(odds), rates
            if np.mean(np.abs(rates - earlier)) < 1e-5 * rate * (1 - rate):
                break
        return Fitted(self, squares, slopes, intercepts)

    def logistic_if_possible(self, outcomes: Vector) -> Self:
        used = self.weights > 0
        people, events = (np.bincount(self.arms[used], each, self.count) for each in (None, outcomes[used]))
        rarer, blocks = np.minimum(events, people - events), int(self.blocks.max()) + 1
        columns = self.values.shape[1] * (self.count if self.adjustment.own_slopes else 1) + blocks - 1
        if columns and rarer.all() and rarer.sum() >= EVENTS_PER_COEFFICIENT * (columns + self.count):
            return replace(self, adjustment=replace(self.adjustment, logistic=True))
        return self


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Regression
    squares: LeastSquares
    slopes: Vector
    intercepts: Vector

    @cached_property
    def predicted(self) -> Matrix:
        """(people, arms): each person's outcome on each arm."""
        model, (shifts, common, own) = self.model, self._parts(self.slopes)
        linear = (self.intercepts[model.blocks] + model.values @ common)[:, None] + np.append(0, shifts)
        if model.adjustment.own_slopes:
            linear[:, 1:] += model.values @ own.T
        predicted: Matrix = expit(linear) if model.adjustment.logistic else linear
        return predicted

    def residuals(self, outcomes: Vector) -> Vector:
        """Whitened."""
        fitted = self.predicted[np.arange(len(outcomes)), self.model.arms]
        scale = _variances(fitted) if self.model.adjustment.logistic else 1.0
        return self.squares.roots * (outcomes - fitted) / scale

    def influence(self, shares: Vector) -> tuple[Matrix, Matrix]:
        """Each row's influence on each arm's mean prediction, as `LeastSquares.influence` splits it."""
        model = self.model
        on_slopes = np.zeros((model.count, len(self.slopes)))
        on_intercepts = np.empty((model.count, len(self.intercepts)))
        for arm in range(model.count):
            moved = shares * _variances(self.predicted[:, arm]) if model.adjustment.logistic else shares
            shifts, common, own = self._parts(on_slopes[arm])
            on_intercepts[arm], common[:] = np.bincount(model.blocks, moved), moved @ model.values
            if arm:
                shifts[arm - 1] = moved.sum()
                own[arm - 1 : arm] = common
        return self.squares.influence(on_slopes.T, on_intercepts.T)

    def _parts(self, coefficients: Vector) -> tuple[Vector, Vector, Matrix]:
        """Views of the arms' shifts, the common slopes, and each later arm's departure from those."""
        others, width = self.model.count - 1, self.model.values.shape[1]
        own = others * self.model.adjustment.own_slopes
        shifts, common, rest = np.split(coefficients, [others, others + width])
        return shifts, common, rest[: own * width].reshape(own, width)


def regressions(sample: Sample, arms: Indices, count: int, weights: Vector) -> Iterator[Regression]:
    """The models to try, richest first. The first from which every arm's mean can be told is used."""
    rows, used = sample.rows, weights > 0
    varying = np.flatnonzero(np.ptp(rows.features.values, axis=0) > 0)
    values = np.asfortranarray(rows.features.values[:, varying])
    values -= values.mean(axis=0)
    codes = rows.covariates[varying]
    sizes = sample.units_by_arm()[np.unique(rows.arms[used])]
    if sample.outcome.binary:
        events = np.bincount(arms[used], rows.outcomes[used], count)
        sizes = np.minimum(sizes, np.minimum(events, np.bincount(arms[used], None, count) - events))
    for strata in (True, False) if sample.stratified else (False,):
        blocks = ranks(sample.blocks if strata else rows.waves)
        # A block with no outcome on these arms has no level of its own, and borrows the one before it.
        weighted = np.bincount(blocks, weights) > 0
        blocks = np.maximum(np.cumsum(weighted) - 1, 0)[blocks]
        spare = max(int(used.sum()) - int(weighted.sum()) - count + 1, 0)
        # A covariate is used whole or not at all, so that the coding of a category plays no part.
        kept = ~np.isin(codes, codes[spare // PER_COLUMN :])
        width = int(kept.sum())
        own = count > 1 and width and sizes.min() >= PER_OWN_SLOPE * (width + 1)
        own = own and len(arms) * count * width <= MOST_CELLS and _spanned(values, arms, used)[kept].all()
        # A covariate that gives the arm away leaves no comparison, and should not take the others with it.
        fewer = [kept & (codes != code) for code in np.unique(codes[kept])[::-1]]
        plainer = [kept, *fewer, *[kept & False] * (len(fewer) > 1)]
        for columns, own_slopes in [*[(kept, True)] * bool(own), *((each, False) for each in plainer)]:
            adjustment = Adjustment(tuple(np.unique(codes[columns]).tolist()), strata, own_slopes)
            chosen = values if columns.all() else values[:, columns]
            model = Regression(adjustment, count, arms, chosen, blocks, weights)
            yield model.logistic_if_possible(rows.outcomes) if sample.outcome.binary else model


def _spanned(values: Matrix, arms: Indices, used: Mask) -> Mask:
    """Which centred columns vary in every arm about as they do among everyone."""
    shares = used / np.bincount(arms, used)[arms]
    spanned = np.empty(values.shape[1], dtype=bool)
    for place, column in enumerate(values.T):
        within = np.bincount(arms, shares * column**2) - np.bincount(arms, shares * column) ** 2
        spanned[place] = MOST_EXTRAPOLATED * within.min() >= np.mean(column**2)
    return spanned


def _variances(rates: Vector) -> Vector:
    return np.maximum(rates * (1 - rates), 1e-10)
