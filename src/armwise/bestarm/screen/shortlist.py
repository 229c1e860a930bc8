"""From all the items to a joint belief about the few hundred that could matter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.screen.fitting import Fit, fit
from armwise.bestarm.screen.points import Points, locate
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.results import gather
from armwise.bestarm.screen.space import Runs, Space
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import warn

MOST_RESULTS = 4000
MOST_WORK = 3e10  # multiplications for the variances of the items
WIDENING = 2.0  # of a belief's covariance, since real tables hide more peaks than a normal model expects


class Situation:
    """The items and runs as points, and what the results say."""

    def __init__(self, space: Space, runs: Runs) -> None:
        self.space = space
        self.factors, self.items, points = locate(space, runs)
        self.pending = points[np.flatnonzero(runs.pending)]
        self.pending_counts = runs.counts[runs.pending]
        self.tried = points[np.flatnonzero(~runs.failed)]
        self.measured, self.failed = (
            np.bincount(points.ids, runs.counts * kind, self.items.ids.max() + 1)[self.items.ids]
            for kind in (runs.measured, runs.failed)
        )
        self.results = gather(runs, points, space.binary) if runs.measured.any() else None
        # One failure may be bad luck. Two, and never a result, mark a setting that cannot be run.
        workable = space.allowed[(self.failed[space.allowed] < 2) | (self.measured[space.allowed] > 0)]
        rows = workable if len(workable) else space.allowed
        rows = rows[np.argsort(space.costs[rows], kind="stable")]
        self.candidates: Indices = np.sort(rows[np.unique(self.items.ids[rows], return_index=True)[1]])
        self.least_cost = float(space.costs[rows[0]])

    def fit(self) -> Fit:
        assert self.results is not None
        if len(self.results) > MOST_RESULTS:
            warn(
                f"There are {len(self.results):,} results, not counting replicates. The model uses "
                f"{MOST_RESULTS:,} of them: the best, and an even spread of the others."
            )
        return fit(self.factors, self.results[self.results.thin(MOST_RESULTS)])


@dataclass(frozen=True)
class Belief:
    """A normal belief about some points' latent values, and the latent variance of a run near the top."""

    mean: Vector
    covariance: Matrix
    noise: float


def survey(posterior: Posterior, items: Points, rows: Indices) -> tuple[Indices, Normal]:
    """Each item's own belief. With thousands of results, only the items with the higher means get one."""
    most = int(MOST_WORK / len(posterior.results) ** 2)
    if len(rows) > most:
        rows = rows[np.argsort(-posterior.means(items[rows]), kind="stable")[:most]]
    return rows, posterior.marginals(items[rows])


def excess_ratio(behind: NDArray[np.floating]) -> NDArray[np.floating]:
    """E[(Z − u)⁺] / φ(u) for a standard normal Z and u ≥ 0, to within 8%, at a tenth of the exact cost."""
    return np.asarray(1 / (1 + behind * (0.8 + behind)))


def promise(beliefs: Normal) -> Vector:
    """The log of each item's expected excess over the highest mean, up to a constant."""
    sd = np.sqrt(beliefs.variance)
    behind = (beliefs.mean.max() - beliefs.mean) / sd
    return np.asarray(np.log(sd * excess_ratio(behind)) - behind**2 / 2)


def believe(posterior: Posterior, points: Points) -> Belief:
    mean, covariance = posterior.joint(points)
    return Belief(mean, covariance, float(posterior.link.noise(mean.max())[1]))
