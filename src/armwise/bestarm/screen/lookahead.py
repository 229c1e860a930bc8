"""What one more run would add to a sheet that is partly chosen."""

import numpy as np

from armwise.bestarm.screen.belief import Belief
from armwise.bestarm.screen.kernel import Kernel
from armwise.bestarm.screen.points import Points
from armwise.optimal import Vector

FUTURES = 128
SHARP = 1.0


class Spread:
    """Values a run by the information that it gives under the prior, keeping a partial Cholesky factor."""

    NOISE = 0.01

    def __init__(self, kernel: Kernel, points: Points, steps: int) -> None:
        self.kernel, self.points = kernel, points
        self.variances = np.full(len(points), kernel.variance)
        self.factor = np.empty((steps, len(points)))
        self.steps = 0

    def gains(self) -> Vector:
        return np.log1p(self.variances / self.NOISE)

    def add(self, point: int, runs: float) -> None:
        factor = self.factor[: self.steps]
        column = self.kernel(self.points[point : point + 1], self.points)[0] - factor[:, point] @ factor
        self.factor[self.steps] = column / np.sqrt(column[point] + self.NOISE / runs)
        self.variances -= self.factor[self.steps] ** 2
        self.steps += 1


class Lookahead:
    """Values a run by its knowledge gradient: how much it raises the expected highest posterior mean.

    It follows many futures, each a possible set of results for the runs already on the sheet. In each, a
    further run matters if it could swap the item with that future's leader. Only the first `rivals` points
    can lead. `patience` is how many runs one is imagined to count for, since later sheets can repeat it.
    """

    def __init__(self, belief: Belief, rivals: int, patience: float, rng: np.random.Generator) -> None:
        self.rivals, self.rng, self.patience = rivals, rng, patience
        self.noise = belief.noise / patience**SHARP
        self.gain_noise = belief.noise / patience
        self.covariance = belief.covariance.copy()
        self.means = np.tile((belief.mean - belief.mean.max())[:rivals].astype(np.float32), (FUTURES, 1))

    def gains(self) -> Vector:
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
        swings *= ((variances + self.gain_noise) ** -0.5).astype(np.float32)
        swings += np.float32(1e-9)
        behind = gaps / swings
        # φ(u) / (1 + 1.1u + u²) is within 6% of the normal loss function. The cap keeps it from underflowing.
        gains = swings * np.exp(-0.5 * np.minimum(behind, 9) ** 2) / (1 + behind * (1.1 + behind))
        return np.asarray(gains.mean(axis=0), float) / np.sqrt(2 * np.pi)

    def add(self, point: int, runs: float) -> None:
        column = self.covariance[point] / np.sqrt(max(self.covariance[point, point], 0) + self.noise / runs)
        self.covariance -= np.outer(column, column)
        surprises = self.rng.standard_normal(FUTURES // 2)
        self.means += np.outer(np.r_[surprises, -surprises], column[: self.rivals]).astype(np.float32)
