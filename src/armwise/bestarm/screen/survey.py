"""Candidates with what the models say of each: all the listed items, or points drawn afresh from ranges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.model.posterior import Normal
from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.situation import Situation
from armwise.core.arrays import Indices, Mask, Matrix, Vector

MOST_WORK = 3e10  # multiplications for the variances of listed items
SURE = 0.95  # the chance of meeting the requirements that a pick needs
SAFE_RUN, SAFE_PICK = 0.8, 0.97  # the safety that a point needs, unless it has been seen to work
CAUTION = 5  # a run's gain counts by this power of its safety
SAMPLE, EDGES = 320, 0.25  # points spread over an open space, and the share of them on its faces
STEPS = 256  # from the best points, in each round
STEP_SIZES = 0.004, 0.4  # as shares of the ranges; each step's is drawn between them on a log scale


@dataclass(frozen=True)
class Survey:
    settings: Matrix
    rows: Indices  # in the space, or -1 for a new point
    points: Points
    costs: Vector
    means: Matrix  # latent, (candidates, objectives)
    variances: Matrix
    meets: Vector  # the chance of meeting every requirement that has results
    safety: Vector  # the chance that a run works, as a share of the usual
    proven: Mask  # it has worked at least as often as it has failed
    workable: Mask
    doubted: Mask  # it awaits a repeat, or may no longer be run

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Survey":
        columns: list[Any] = [column[rows] for column in self._columns]
        return Survey(*columns)

    def __add__(self, other: "Survey") -> "Survey":
        """With those of the other's points that are new to it."""
        other = other[~np.isin(other.points.ids, self.points.ids)]
        pairs = zip(self._columns, other._columns, strict=True)
        columns: list[Any] = [a + b if isinstance(a, Points) else np.concatenate([a, b]) for a, b in pairs]
        return Survey(*columns)

    @property
    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    def latent(self, objective: int) -> Normal:
        return Normal(self.means[:, objective], self.variances[:, objective])

    @cached_property
    def eligible(self) -> Mask:
        """Those that could be the pick as things stand."""
        return (self.meets >= SURE) & self.workable & ~self.doubted

    @property
    def discount(self) -> Vector:
        return np.asarray(self.safety**CAUTION + 1e-300)

    def ranked(self, merits: Vector) -> Indices:
        """The eligible by merit, and then the others by how near they come to it."""
        nearness = np.minimum(self.meets, SURE) * np.where(self.workable, 1, self.safety) * ~self.doubted
        return np.lexsort((-merits, -np.where(self.eligible, 1, nearness)))


class Surveyor:
    """Asks the models of these objectives, of the requirements and of failure about candidates."""

    def __init__(self, situation: Situation, objectives: Sequence[Surrogate]) -> None:
        self.situation, self.space, self.objectives = situation, situation.space, objectives
        models = ((situation.model(place), bounds) for place, bounds in situation.bounds.items())
        self.required = [(model, bounds) for model, bounds in models if model is not None]

    def first(self, rng: np.random.Generator, count: int = SAMPLE, edges: float = EDGES) -> Survey:
        """The listed items in random order, and in an open space a sample of other points."""
        rows = rng.permutation(self.situation.candidates)
        if self.objectives and len(rows) > (
            most := int(MOST_WORK / len(self.objectives[0].posterior.results) ** 2)
        ):
            # With thousands of results, only the items with the higher means get a variance.
            points = self.situation.locate(self.space.points[rows])
            ranks = [
                np.argsort(np.argsort(-model.posterior.means(points), kind="stable"))
                for model in self.objectives
            ]
            ranks += [np.arange(len(rows))] if self.required or len(ranks) > 1 else []
            rows = rows[np.argsort(np.min(ranks, axis=0), kind="stable")[:most]]
        if self.space.complete:
            return self._assess(self.space.points[rows], rows)
        return self.of(np.vstack([self.space.points[rows], self.space.sample(count, rng, edges)]))

    def of(self, settings: Matrix) -> Survey:
        """Of distinct points among these, but none that keeps failing."""
        settings = settings[np.sort(np.unique(self.situation.locate(settings).ids, return_index=True)[1])]
        rows = self.space.find(settings)
        kept = (rows < 0) | np.isin(rows, self.situation.candidates)
        kept |= not kept.any()
        return self._assess(settings[kept], rows[kept])

    def at(self, rows: Indices) -> Survey:
        """Of the distinct points among these rows of the space."""
        return self._assess(self.space.points[np.unique(rows)], np.unique(rows))

    def refine(
        self,
        survey: Survey,
        starts: Callable[[Survey], Indices],
        rng: np.random.Generator,
        reaches: Sequence[float],
        hold: Sequence[int] = (),
    ) -> Survey:
        """In an open space, add rounds of steps from the points that `starts` chooses, within each reach."""
        for reach in () if self.space.complete else reaches:
            origins = survey.settings[np.resize(starts(survey), STEPS)]
            sizes = np.geomspace(*STEP_SIZES, STEPS)[rng.permutation(STEPS)] * reach
            # Half the steps move only a factor or two, and go further.
            few = rng.random(STEPS) < 0.5
            lots = rng.random(origins.shape)
            moving = ~few[:, None] | (lots <= np.maximum(lots.min(axis=1, keepdims=True), 1 / lots.shape[1]))
            ends, legal = self.space.step(origins, rng, np.where(few, 4 * sizes, sizes), hold, moving)
            survey = survey + self.of(ends[legal]) if legal.any() else survey
        return survey

    def meets(self, points: Points, rows: Indices, averaged: bool = False) -> Vector:
        chances = np.ones(len(points))
        for place, (low, high) in self.situation.bounds.items():
            if model := self.situation.model(place):
                chance = model.chance(model.views(points, averaged), (low, high))
                if place in self.situation.exact:
                    known = self.situation.exact[place][rows]
                    chance = np.where(
                        (low <= known) & (known <= high), 1, chance * np.where(np.isnan(known), 1, 1e-3)
                    )
                chances *= chance
        return chances

    def _assess(self, settings: Matrix, rows: Indices) -> Survey:
        situation, points = self.situation, self.situation.locate(settings)
        latent = np.reshape(
            [model.posterior.marginals(points) for model in self.objectives],
            (len(self.objectives), 2, len(rows)),
        )
        measured, failed = np.append(situation.measured, 0)[rows], np.append(situation.failed, 0)[rows]
        safety, proven = situation.failures.safety(points), measured >= np.maximum(failed, 1)
        return Survey(
            settings,
            rows,
            points,
            np.append(self.space.costs, situation.new_cost)[rows],
            latent[:, 0].T,
            latent[:, 1].T,
            self.meets(points, rows),
            safety,
            proven,
            proven | (safety >= (SAFE_RUN if situation.planning else SAFE_PICK)),
            np.isin(rows, situation.doubted) | ~np.append(self.space.allowed, True)[rows],
        )
