"""Minimise uncertainty over all policies.

Uncertainty is convex in the policy. With a small reward for entropy, the best of all policies is a softmax of
one quadratic form in φ, so the search stays in that family: quasi-Newton steps along the natural gradient,
which is such a form too. The maximum over arms is smoothed by a p-norm, with p raised in stages. A stage ends
when its duality gap closes or it stops gaining.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.planning.goal import Goal, Smoothed
from armwise.contextual.planning.policy import CLOSED, Policy, above, softmax
from armwise.contextual.planning.prices import prices, share_covariance
from armwise.core.arrays import Mask, Matrix, Vector

# (p of the norm, reward for entropy). Like GAP and STALL, the reward is in shares of the new people.
STAGES = ((4.0, 0.1), (8.0, 0.03), (16.0, 0.01), (48.0, 0.003), (128.0, 0.001))
GAP = 0.001
STALL = 2e-4
STEPS = 40
MEMORY = 6


@dataclass(frozen=True, eq=False)
class _Vector:
    """A scoring rule, with its scores on the pool so that no step has to work those out again."""

    forms: Matrix
    offsets: Matrix
    scores: Matrix

    def plus(self, factor: float, other: "_Vector") -> "_Vector":
        return _Vector(
            self.forms + factor * other.forms,
            self.offsets + factor * other.offsets,
            self.scores + factor * other.scores,
        )

    def times(self, factor: float) -> "_Vector":
        return _Vector(factor * self.forms, factor * self.offsets, factor * self.scores)


@dataclass(frozen=True, eq=False)
class _Point:
    vector: _Vector
    price: Vector
    shares: Matrix
    weighted: Matrix
    smoothed: Smoothed
    loss: float


class Descent:
    """The search from `base`, which holds the floors. `limits` caps each arm's share of the people.

    Unless `personal`, it looks only among policies that give everyone the same chances.
    """

    def __init__(self, goal: Goal, base: Policy, limits: Vector, personal: bool) -> None:
        self.goal, self.base, self.personal = goal, base, personal
        self.lowest = np.asfortranarray(base.lowest(goal.pool.available))
        self.free = np.maximum(1 - self.lowest.sum(axis=1), 0.0) / len(goal.pool)
        self.limits = limits - self.lowest.mean(axis=0)
        self.closed = np.where(limits > 0, 0.0, CLOSED)
        self.barred = np.asfortranarray(np.where(goal.pool.available, self.closed, -np.inf))
        self.power, self.reward = STAGES[0]
        self.gap = np.inf
        self.elasticity = goal.elasticity(base.probabilities(goal.pool))

    def stages(self) -> Iterator[Policy]:
        """Ever bolder policies. The last is the optimum."""
        forms = np.zeros_like(self.goal.pool.forms(self.goal.start.matrix))
        vector, price = _Vector(forms, np.zeros(len(self.limits)), np.zeros_like(self.lowest)), None
        for self.power, self.reward in STAGES:
            point = self._descend(self._point(vector, price))
            vector, price = point.vector, point.price
            yield replace(
                self.base, forms=vector.forms[None], offsets=(self.closed + vector.offsets - price)[None]
            )

    def _descend(self, point: _Point) -> _Point:
        history: deque[tuple[_Vector, _Vector]] = deque(maxlen=MEMORY)
        slope, losses = self._slope(point), [point.loss]
        for _ in range(STEPS):
            if self.gap <= GAP or (len(losses) > 3 and losses[-4] - losses[-1] < STALL):
                break
            direction, promise = self._direction(point, slope, history)
            moved = self._line_search(point, direction, promise)
            if moved is None:
                break
            new_slope = self._slope(moved)
            history.append((moved.vector.plus(-1, point.vector), slope.plus(-1, new_slope)))
            point, slope = moved, new_slope
            losses.append(point.loss)
        return point

    def _point(self, vector: _Vector, price: Vector | None) -> _Point:
        scores = vector.scores + self.barred
        if np.isfinite(self.limits).any():
            price = prices(scores, self.free, self.limits, price)
        price = np.zeros(len(self.limits)) if price is None else price
        shares = softmax(scores - price)
        smoothed = self.goal.smoothed(self.goal.after(above(self.lowest, shares)), self.power)
        weighted = shares * self.free[:, None]
        entropy = -np.vdot(weighted.T, np.log(shares + 1e-300).T)
        return _Point(
            vector,
            price,
            shares,
            weighted,
            smoothed,
            np.log(smoothed.value) / self.elasticity - self.reward * entropy,
        )

    def _slope(self, point: _Point) -> _Vector:
        """The natural gradient, downhill. Also updates the duality gap."""
        forms = point.smoothed.forms * (self.goal.size / self.elasticity)
        gains = np.asfortranarray(self.goal.pool.scores(forms))
        priced = gains - np.maximum(self._mimic(point, gains, point.price > 0), 0.0)
        best = np.where(self.barred == 0, priced, priced.min()).max(axis=1)
        self.gap = float(self.free @ (best - (priced * point.shares).sum(axis=1)))
        if self.personal:
            slope = _Vector(forms, np.zeros(len(self.limits)), gains)
        else:
            offsets = self._mimic(point, gains, self.closed == 0)
            slope = _Vector(np.zeros_like(forms), offsets, np.zeros_like(gains) + offsets)
        return slope.plus(-self.reward, point.vector)

    def _mimic(self, point: _Point, scores: Matrix, arms: Mask) -> Matrix:
        """The offsets for `arms` that would move their totals just as a small change by `scores` does."""
        offsets = np.zeros(len(arms))
        if arms.any():
            centred = scores - (scores * point.shares).sum(axis=1, keepdims=True)
            response = self.free @ (centred * point.shares)[:, arms]
            covariance = share_covariance(point.shares[:, arms], self.free)
            offsets[arms] = np.linalg.solve(covariance + 1e-9 * np.eye(len(response)), response)
        return offsets

    def _covector(self, point: _Point, vector: _Vector) -> Vector:
        """The change in probabilities that `vector` makes: its image under the Fisher metric."""
        # The prices of full arms undo whatever would change their totals.
        scores = vector.scores
        if point.price.any():
            scores = scores - self._mimic(point, scores, point.price > 0)
        change: Matrix = scores - np.einsum("na,na->n", scores, point.shares)[:, None]
        change *= point.weighted
        return change

    def _direction(
        self, point: _Point, slope: _Vector, history: deque[tuple[_Vector, _Vector]]
    ) -> tuple[_Vector, float]:
        """The L-BFGS direction in the Fisher metric at `point`, and the fall in loss that it promises."""
        direction, scale = slope, 1.0
        pairs: list[tuple[_Vector, Matrix, float, float]] = []
        for step, change in reversed(history):
            along, across = self._covector(point, step), self._covector(point, change)
            curvature = _dot(along, change)
            if curvature > 1e-14:
                scale = scale if pairs else curvature / _dot(across, change)
                weight = _dot(along, direction) / curvature
                direction = direction.plus(-weight, change)
                pairs.append((step, across, curvature, weight))
        direction = direction.times(scale)
        for step, across, curvature, weight in reversed(pairs):
            direction = direction.plus(weight - _dot(across, direction) / curvature, step)
        return direction, _dot(self._covector(point, slope), direction)

    def _line_search(self, point: _Point, direction: _Vector, promise: float) -> _Point | None:
        length = 1.0
        while length * promise > STALL / 1000:
            trial = self._point(point.vector.plus(length, direction), point.price)
            if trial.loss <= point.loss - 0.1 * length * promise:
                return trial
            length /= 3
        return None


def _dot(covector: Matrix, vector: _Vector) -> float:
    return float(np.vdot(covector.T, vector.scores.T))
