"""Fill a sheet greedily, by what one more run would add to those already on it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dger

from armwise.bestarm.screen.kernel import Kernel
from armwise.bestarm.screen.points import Points
from armwise.bestarm.screen.shortlist import Belief, Situation, excess_ratio
from armwise.core.arrays import Counts, Indices, Vector

FUTURES = 128


class Spread:
    """Values a run by the information that it gives under the prior, keeping a partial Cholesky factor."""

    NOISE = 0.01

    def __init__(self, kernel: Kernel, points: Points, steps: int) -> None:
        self.kernel, self.points = kernel, points
        self.variances = np.full(len(points), kernel.variance)
        self.factor = np.empty((steps, len(points)))
        self.steps = 0

    def gains(self, runs: Vector) -> Vector:
        return np.asarray(np.log1p(self.variances[: len(runs)] * runs / self.NOISE))

    def add(self, point: int, runs: float) -> None:
        factor = self.factor[: self.steps]
        column = self.kernel(self.points[point : point + 1], self.points)[0] - factor[:, point] @ factor
        self.factor[self.steps] = column / np.sqrt(column[point] + self.NOISE / runs)
        self.variances -= self.factor[self.steps] ** 2
        self.steps += 1


class Lookahead:
    """Values a run by its knowledge gradient: how much it raises the expected highest posterior mean.

    It follows many futures, each a possible set of results for the runs already on the sheet. In each, a
    further run matters if it could swap the item with that future's leader. Only the belief's first `rivals`
    points can lead.
    """

    def __init__(self, belief: Belief, rivals: int, rng: np.random.Generator) -> None:
        self.rivals, self.noise, self.rng = rivals, belief.noise, rng
        self.covariance = belief.covariance.copy()
        self.means = np.tile((belief.mean - belief.mean.max())[:rivals].astype(np.float32), (FUTURES, 1))

    def gains(self, runs: Vector) -> Vector:
        """For each of the first points, the gain from that many more runs of it."""
        futures = np.arange(FUTURES)
        covariance = self.covariance[: self.rivals, : self.rivals]
        variances = np.maximum(covariance.diagonal(), 0)
        leaders = self.means.argmax(axis=1)
        gaps = self.means[futures, leaders, None] - self.means
        swings = np.abs(variances - covariance[leaders]).astype(np.float32)
        # A leader's own run is a contest with the runner-up.
        gaps[futures, leaders] = 1e3
        seconds = gaps.argmin(axis=1)
        gaps[futures, leaders] = gaps[futures, seconds]
        swings[futures, leaders] = np.abs(variances[leaders] - covariance[leaders, seconds])
        gaps, swings, variances = (part[..., : len(runs)] for part in (gaps, swings, variances))
        swings *= ((variances + self.noise / runs) ** -0.5).astype(np.float32)
        swings += np.float32(1e-9)
        behind = gaps / swings
        # Without the cap, every gain would underflow to zero once the contest is settled.
        gains = swings * np.exp(-0.5 * np.minimum(behind, 9) ** 2) * excess_ratio(behind)
        return np.asarray(gains.mean(axis=0) / np.sqrt(2 * np.pi), float)

    def add(self, point: int, runs: float) -> None:
        column = self.covariance[point] / np.sqrt(max(self.covariance[point, point], 0) + self.noise / runs)
        dger(-1.0, column, column, a=self.covariance.T, overwrite_a=True)
        surprises = self.rng.standard_normal(FUTURES // 2)
        surprises = np.concatenate([surprises, -surprises]).astype(np.float32)
        self.means += surprises[:, None] * column[: self.rivals].astype(np.float32)


@dataclass(frozen=True)
class Draft:
    """A sheet: how often to run each of these items, and its summed gains."""

    rows: Indices
    counts: Counts
    worth: float


def fill(
    chooser: Lookahead | Spread, situation: Situation, rows: Indices, size: int, budget: float, steps: int
) -> Draft:
    """Add the runs with the most gain for their cost, step by step. `rows` are the chooser's first points."""
    costs, measured = situation.space.costs[rows], situation.measured[rows]
    success = (1 + measured) / (1 + measured + situation.failed[rows])
    # A step takes an equal share of the sheet or of the budget, whichever is less.
    step = np.maximum(np.ceil(np.minimum(size, np.floor(budget / costs)) / steps), 1)
    counts, worth = np.zeros(len(rows), np.int64), 0.0
    while size and costs.min() <= budget:
        gains = chooser.gains(step) * success
        choice = int(np.where(costs <= budget, gains / (costs * step), -np.inf).argmax())
        runs = int(min(step[choice], size, budget / costs[choice]))
        chooser.add(choice, runs)
        counts[choice] += runs
        worth += gains[choice]
        size, budget = size - runs, budget - runs * costs[choice]
    return Draft(rows, counts, worth)
