"""A search's task and results, with a model of each outcome and of the chance that a run fails."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from armwise.bestarm.engine import Task
from armwise.bestarm.screen.exact import exact_values
from armwise.bestarm.screen.failures import Failures
from armwise.bestarm.screen.model.intervals import estimates
from armwise.bestarm.screen.model.links import Probit
from armwise.bestarm.screen.model.points import SOURCE, Axis, Points, fingerprints, locate
from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.model.training import looks_binary, prepare
from armwise.bestarm.screen.wild import Wild, far_out
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.observations import EARLIER, Observations

LEAST_OWN = 6  # results of this search, before they can overrule earlier ones
TRUST = {True: -1.0, False: 1.0}  # log odds in favour of earlier results, when planning and when reporting
STRETCH = 2.0  # of the probit link of a 0/1 outcome


class Situation:
    """While `planning` a sheet, a wild result is a lead worth following, and earlier results may mislead."""

    def __init__(self, task: Task, results: Observations, planning: bool = False) -> None:
        self.task, self.space, self.outcomes, self.planning = task, task.items, task.goal.outcomes, planning
        space = self.space
        # Rows with equal settings are one item, and the cheapest that is allowed stands for them.
        order = np.lexsort((space.costs, ~space.allowed))
        _, firsts, twins = np.unique(
            fingerprints(space.points[order]), return_index=True, return_inverse=True
        )
        chief = np.empty(len(space), np.int64)
        chief[order] = order[firsts[twins]]
        self.results = results = replace(results, points=chief[results.points])
        self.measured, self.failed = (
            results.per_point(len(space), kind) for kind in (results.measured, results.failed)
        )
        rows = np.flatnonzero(space.allowed & (chief == np.arange(len(space))))
        # One failure may be bad luck. Two, and never a result, mark a setting that cannot be run.
        workable = rows[(self.failed[rows] < 2) | (self.measured[rows] > 0)]
        self.candidates: Indices = workable if len(workable) or not space.complete else rows
        self.new_cost = float(np.median(space.costs)) if len(space) else 1.0
        self.least_cost = float(
            space.costs[self.candidates].min(initial=np.inf if space.complete else self.new_cost)
        )
        self.objectives = [
            place for place, outcome in enumerate(self.outcomes) if outcome.role == "objective"
        ]
        self.bounds: dict[int, tuple[float, float]] = {}
        for rule in task.goal.requirements:
            low, high = self.bounds.get(rule.outcome, (-np.inf, np.inf))
            self.bounds[rule.outcome] = (
                (low, min(high, rule.limit)) if rule.at_most else (max(low, rule.limit), high)
            )
        self.steering = sorted({*self.objectives, *self.bounds})
        self.set_aside: list[int] = []  # the outcomes whose earlier results have proved misleading
        self._models: dict[int, Surrogate | None] = {}

    @cached_property
    def axes(self) -> list[Axis]:
        results = self.results
        seen, earlier = self.space.points[results.points], results.sources == EARLIER
        axes = [Axis.of(factor, own) for factor, own in zip(self.space.factors, seen.T, strict=True)]
        # Until this search has results of its own, the earlier ones are reported at face value.
        apart = earlier.any() and (self.planning or (results.measured & ~earlier).any())
        return [*axes, SOURCE] if apart else axes

    def locate(self, settings: Matrix) -> Points:
        return locate(self.axes, settings)

    @cached_property
    def waiting(self) -> Observations:
        """This search's runs that still owe an outcome that steers it."""
        results = self.results
        owing = np.isnan(results.means[:, self.steering]).any(axis=1)
        return results[owing & ~results.failed & (results.sources != EARLIER)]

    @cached_property
    def wild(self) -> list[Wild]:
        found = []
        for place in self.steering:
            rows = self.results.outcome(place)
            for row in np.flatnonzero(far_out(rows)):
                repeated = np.count_nonzero(rows.points == rows.points[row]) > 1
                found.append(Wild(int(rows.points[row]), place, float(rows.means[row, 0]), bool(repeated)))
        return found

    @property
    def doubted(self) -> list[int]:
        """The points that must be run again before they can be the pick."""
        return [wild.point for wild in self.wild if not wild.repeated]

    def model(self, place: int) -> Surrogate | None:
        """Of the outcome at this place; None before its first result."""
        if place not in self._models:
            rows = self.results.outcome(place)
            self._models[place] = self._likelier(place, rows) if len(rows) else None
        return self._models[place]

    def predict(self, settings: Matrix, level: float) -> Matrix:
        """The `estimates` of every outcome, stacked."""
        return np.array([self.estimates(place, settings, level) for place in range(len(self.outcomes))])

    def estimates(self, place: int, settings: Matrix, level: float) -> Matrix:
        """(3, points): an outcome's true means, lower and upper limits; NaN before its first result."""
        model, outcome = self.model(place), self.outcomes[place]
        if model is None:
            return np.full((3, len(settings)), np.nan)
        low, high = (outcome.declared and outcome.bounds) or (-np.inf, np.inf)
        found = np.clip(estimates(model, self.locate(settings), level, place in self.exact), low, high)
        if place not in self.exact:
            return found
        known = self.exact[place][self.space.find(settings)]
        return np.where(np.isnan(known), found, known)

    @cached_property
    def exact(self) -> dict[int, Vector]:
        """The `exact_values` of each outcome that has shown no noise in this search."""
        own = self.results[self.results.sources != EARLIER]
        found = {
            place: exact_values(own.outcome(place), len(self.space), place not in self.objectives)
            for place in self.steering
        }
        return {place: values for place, values in found.items() if values is not None}

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.results[~self.results.pending], self.axes, self.space.points)

    def _likelier(self, place: int, rows: Observations) -> Surrogate:
        """With the earlier results, unless this search's own are better foretold without them."""
        model, own = self._surrogate(place, rows), rows[rows.sources != EARLIER]
        if not LEAST_OWN <= len(own) < len(rows):
            return model
        alone = self._surrogate(place, own)
        if not alone.informed or alone.log_score() <= model.log_score() + TRUST[self.planning]:
            return model
        self.set_aside.append(place)
        return alone

    def _surrogate(self, place: int, rows: Observations) -> Surrogate:
        outcome = self.outcomes[place]
        binary = (outcome.binary and outcome.declared) or looks_binary(rows)
        # The model is finest at its top, which for a required outcome should be the side that passes.
        limited = place not in self.objectives and np.isinf(self.bounds.get(place, (0.0, 0.0))[0])
        sign = -1.0 if limited else outcome.sign
        rows = rows if binary else self._tamed(rows)
        probit = Probit(STRETCH) if binary else None
        model = Surrogate(self.axes, *prepare(rows, self.axes, self.space.points, sign, binary), probit)
        if self.objectives != [place] or outcome.target is not None or place not in self.exact:
            return model
        # Without noise the least lead is real, and a rough top may show only on a finer scale.
        finer = Surrogate(self.axes, *prepare(rows, self.axes, self.space.points, sign, binary, True), probit)
        return max(model, finer, key=Surrogate.log_score)

    def _tamed(self, rows: Observations) -> Observations:
        """Without the wild results; but for planning, one that awaits its repeat is only drawn in."""
        wild = far_out(rows)
        if not wild.any():
            return rows
        low, high = rows.means[~wild].min(), rows.means[~wild].max()
        lead = self.planning & ~np.isin(rows.points, rows.points[~wild])
        return replace(rows, means=np.clip(rows.means, 2 * low - high, 2 * high - low))[~wild | lead]
