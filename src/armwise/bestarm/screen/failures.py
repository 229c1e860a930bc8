"""The chance that a run fails: the same everywhere, or a 0/1 outcome of its settings, by the evidence."""

import numpy as np
from scipy.special import expit

from armwise.bestarm.screen.model.links import Probit
from armwise.bestarm.screen.model.points import Axis, Points
from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.model.training import prepare
from armwise.core.arrays import Matrix, Vector
from armwise.core.observations import MEASURED, Observations

STRETCH = 7.0  # of the probit: whether a run works turns more sharply on its settings than a rate does


class Failures:
    def __init__(self, results: Observations, axes: list[Axis], settings: Matrix) -> None:
        self.model: Surrogate | None = None
        self.rate, self.usual, self.weight = 1.0, 1.0, 0.0
        if not results.failed.any() or results.failed.all():
            return
        worked = Observations.of(
            results.points,
            results.measured,
            states=MEASURED,
            sheets=results.sheets,
            counts=results.counts,
            sources=results.sources,
        )
        self.model = Surrogate(axes, *prepare(worked, axes, settings, 1.0, True), Probit(STRETCH))
        posterior = self.model.posterior
        rows = posterior.results
        wins, total = rows.counts * rows.means, rows.counts.sum()
        self.rate = float(wins.sum() / total)
        # Each account is scored by how well it foretells each result from the others.
        others = (wins.sum() - wins + 0.5) / (total - rows.counts + 1)
        by_luck = wins @ np.log(others) + (rows.counts - wins) @ np.log1p(-others)
        by_settings = posterior.tilt(posterior.link, posterior.slides).log_mass.sum()
        self.weight = float(expit(by_settings - by_luck))
        self.usual = float(np.median(self.chance_to_work(rows.points[rows.means > 0][-500:])))

    @property
    def by_settings(self) -> bool:
        """Whether the failures clearly depend on the settings."""
        return self.weight > 0.8

    def chance_to_work(self, points: Points) -> Vector:
        if self.model is None:
            return np.ones(len(points))
        modelled = self.model.merit(self.model.views(points, averaged=False))
        return self.weight * modelled + (1 - self.weight) * self.rate

    def safety(self, points: Points) -> Vector:
        """The chance to work, as a share of that where runs have worked: some fail at random."""
        return np.minimum(self.chance_to_work(points) / self.usual, 1)
