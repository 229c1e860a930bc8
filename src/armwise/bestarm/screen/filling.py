"""Fill a sheet greedily, by what one more run would add to those already on it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from armwise.bestarm.screen.model.kernel import Kernel
from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.survey import Survey
from armwise.core.arrays import Counts, Mask, Vector


@dataclass(frozen=True)
class Order:
    """A sheet of at most `size` runs that cost at most `funds`, to be filled in about `steps` equal steps."""

    size: int
    funds: float
    steps: int
    replicates: bool = True  # if not, a point is run twice only when every other has been


class Chooser(Protocol):
    def gains(self, runs: Vector) -> Vector:
        """For each of the first points, the gain from that many more runs of it."""

    def add(self, point: int, runs: float) -> None: ...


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


@dataclass(frozen=True)
class Draft:
    """A sheet: how often to run each of these candidates. Its worth is its owed runs, then its gains."""

    survey: Survey
    counts: Counts
    worth: tuple[int, float]


def fill(chooser: Chooser, survey: Survey, weights: Vector, order: Order, owed: Mask | None = None) -> Draft:
    """Add any that are `owed`, then the runs with the most weighted gain for their cost, step by step.

    The survey's candidates are the chooser's first points.
    """
    costs, size, funds = survey.costs, order.size, order.funds
    # A step takes an equal share of the sheet or of the budget, whichever is less.
    step = np.maximum(np.ceil(np.minimum(size, np.floor(funds / costs)) / order.steps), 1)
    counts, worth = np.zeros(len(survey), np.int64), 0.0
    owed = np.zeros(len(survey), bool) if owed is None else owed
    while size and costs.min() <= funds:
        gains = chooser.gains(step) * weights
        rates = np.where(owed & (counts == 0), np.inf, gains / (costs * step))
        if not order.replicates:
            rates = np.where(counts > 0, -1.0 - counts, np.maximum(rates, 0))
        choice = int(np.where(costs <= funds, rates, -np.inf).argmax())
        runs = int(min(step[choice], size, funds / costs[choice]))
        counts[choice] += runs
        worth += gains[choice]
        size, funds = size - runs, funds - runs * costs[choice]
        if size:
            chooser.add(choice, runs)
    return Draft(survey, counts, (int(np.count_nonzero(counts[owed])), worth))
