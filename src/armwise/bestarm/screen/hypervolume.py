"""With several objectives or a target, a run is worth the hypervolume that it should add to the front.

The hypervolume of m objectives is proportional to the mean, over random directions w, of the best point's
min_j(u_j / w_j)^m (Zhang and Golovin, "Random Hypervolume Scalarizations for Provable Multi-Objective Black
Box Optimization"). So each posterior draw takes a direction of its own, and the cost is linear in m.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.survey import Survey
from armwise.core.arrays import Mask, Matrix, Vector

DRAWS = 1024
MARGIN = 0.05  # of the reference point below the worst results, so that the ends of the front count
DIRECTIONS, OPTIMISM = 24, 2.5  # for the shortlist: directions, and the sds added to each mean


@dataclass(frozen=True)
class Objective:
    model: Surrogate
    target: float | None

    def utility(self, latent: Matrix, doubt: Vector | float = 0.0) -> Matrix:
        """About 0 for the worst result and 1 for the best. A latent sd adds to a target's distance."""
        model, link = self.model, self.model.posterior.link
        outcomes, (worst, best) = model.to_user(link.outcome(latent)), model.scale.to_user(self._ends)
        if self.target is None:
            return np.asarray(MARGIN + (outcomes - worst) / (best - worst))
        blur = (model.to_user(link.outcome(latent + doubt)) - model.to_user(link.outcome(latent - doubt))) / 2
        furthest = max(abs(worst - self.target), abs(best - self.target))
        return np.asarray(MARGIN + 1 - np.hypot(outcomes - self.target, blur) / furthest)

    @property
    def _ends(self) -> Vector:
        return np.array([self.model.results.means.min(), self.model.results.means.max()])


class HypervolumeGain:
    """A point's value in a draw is what one run of it would show. The front so far is that of the `known`."""

    def __init__(
        self,
        objectives: Sequence[Objective],
        survey: Survey,
        known: Mask,
        clears: Matrix,
        widening: float,
        rng: np.random.Generator,
    ) -> None:
        directions = _directions(DRAWS, len(objectives), rng)
        later, now = [], []
        for place, objective in enumerate(objectives):
            joint = objective.model.joint(survey.points)
            revealed, doubt = joint.after(1)
            later.append(
                objective.utility(
                    joint.mean + np.sqrt(widening) * revealed * joint.deviations(DRAWS, rng), doubt
                )
            )
            now.append(objective.utility(joint.mean[known], np.sqrt(survey.variances[:, place][known])))
        self.values = (
            _scalarised(later, directions) ** len(objectives) * np.resize(clears, later[0].shape)
        ).astype(np.float32)
        self.best = (_scalarised(now, directions).max(axis=1, initial=0) ** len(objectives)).astype(
            np.float32
        )
        # When nothing could add to the front, the sheet is shared among the points that make it up.
        self.leads = np.bincount(self.values.argmax(axis=1), minlength=len(survey)) / DRAWS + 1e-6
        self.counts = np.zeros(len(survey))

    def gains(self, runs: Vector) -> Vector:
        first = slice(len(runs))
        gains = np.maximum(self.values[:, first] - self.best[:, None], 0).mean(axis=0)
        return np.asarray(gains + 1e-7 * (self.leads / (1 + self.counts))[first])

    def add(self, point: int, runs: float) -> None:
        self.best = np.maximum(self.best, self.values[:, point])
        self.counts[point] += runs


def log_reach(objectives: Sequence[Objective], survey: Survey, known: Mask) -> Vector:
    """A score for the shortlist: how far past the front each candidate might hope to be, in any direction."""
    directions = _directions(DIRECTIONS, len(objectives), np.random.default_rng(0))
    hopes, now = [], []
    for place, objective in enumerate(objectives):
        mean, sd = survey.means[:, place], np.sqrt(survey.variances[:, place])
        hopes.append(
            np.max(
                [objective.utility(mean + z * sd, sd / 4) for z in np.linspace(-OPTIMISM, OPTIMISM, 5)],
                axis=0,
            )
        )
        now.append(objective.utility(mean[known], sd[known]))
    lead = _scalarised(hopes, directions) - _scalarised(now, directions).max(axis=1, initial=0)[:, None]
    ahead = np.maximum(lead, 0).mean(axis=0)
    return np.asarray(np.where(ahead > 0, np.log(ahead + 1e-6), np.log(1e-6) + 20 * lead.max(axis=0)))


def rank_score(merits: Matrix) -> Vector:
    """High for the rows that few others beat in some column or in all: a cheap guess at the front."""
    return np.asarray(-np.log1p(np.argsort(np.argsort(-merits, axis=0), axis=0)).sum(axis=1))


def _directions(count: int, objectives: int, rng: np.random.Generator) -> Matrix:
    directions = np.abs(rng.standard_normal((count, objectives))) + 1e-9
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _scalarised(utilities: Sequence[Matrix], directions: Matrix) -> Matrix:
    """(directions, points): how far along each direction a point reaches."""
    reaches = [utility / weights[:, None] for utility, weights in zip(utilities, directions.T, strict=True)]
    return np.asarray(np.maximum(np.min(reaches, axis=0), 0))
