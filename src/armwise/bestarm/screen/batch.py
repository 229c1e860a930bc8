"""Choose the next sheet."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from armwise.bestarm.engine import Proposal
from armwise.bestarm.screen.exact import next_repeat
from armwise.bestarm.screen.filling import Chooser, Draft, Order, Spread, fill
from armwise.bestarm.screen.hypervolume import HypervolumeGain, Objective, log_reach, rank_score
from armwise.bestarm.screen.knowledge_gradient import DRAWS, KnowledgeGradient, log_improvement
from armwise.bestarm.screen.model.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.model.points import fingerprints
from armwise.bestarm.screen.situation import Situation
from armwise.bestarm.screen.survey import SURE, Survey, Surveyor
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.observations import EARLIER, Observations

SHORTLIST, OPEN_SHORTLIST = 300, 120  # candidates beyond the sheet's steps that get a joint posterior
LEADERS = 20  # that join them as rivals
MOST_GROUPS = 6  # settings of the per-sheet factors that get a draft
MOST_WAITING = 1536  # pending runs that are allowed for
# Real tables hide more peaks than the model expects, so the posterior covariance is multiplied: by so much
# for each later sheet, plus a constant.
WIDENING, OPEN_WIDENING = (2.0, 2.0), (1.5, 1.5)
POOL = 64  # the least points of an open space to choose an opening from; more would push it to the faces
OPENING = 0.2  # the most of the budget that is spread over an open space before the model takes over
ON_TRIAL = 12  # the first runs, or the first sheet if longer, of which half test earlier results
STARTS = 4  # best points, and as many most promising, that steps are taken from
REACHES = 1.0, 0.5


def choose(situation: Situation, order: Order, rng: np.random.Generator) -> Proposal:
    """The runs of the next sheet; none if the funds buy nothing."""
    if situation.least_cost > order.funds:
        return Proposal.of(np.zeros(0, np.int64))
    models = ((situation.model(place), situation.outcomes[place].target) for place in situation.objectives)
    objectives = [Objective(model, target) for model, target in models if model and model.informed]
    order = replace(order, replicates=len(situation.exact) < len(situation.steering))
    planner = _Planner(situation, objectives if _opened(situation, order) else [], order, rng)
    draft = max(planner.pursue() if planner.objectives else planner.explore(), key=lambda draft: draft.worth)
    runs, counts = draft.survey[draft.counts > 0], draft.counts[draft.counts > 0]
    if (runs.rows >= 0).all():
        return Proposal(np.sort(runs.rows), counts[np.argsort(runs.rows)])
    space, rows = situation.space.with_points(runs.settings)
    return Proposal(np.sort(rows), counts[np.argsort(rows)], space=space)


def _opened(situation: Situation, order: Order) -> bool:
    """Whether there are results enough to steer by. On ranges the first few would only mislead."""
    enough = min(2 * len(situation.space.factors) + 2, OPENING * (situation.task.goal.budget or np.inf))
    return situation.space.complete or len(situation.results) + order.size / 2 >= enough


class _Planner:
    def __init__(
        self, situation: Situation, objectives: list[Objective], order: Order, rng: np.random.Generator
    ) -> None:
        self.situation, self.objectives, self.order, self.rng = situation, objectives, order, rng
        self.space, self.hold = situation.space, situation.task.per_sheet
        self.surveyor = Surveyor(situation, [objective.model for objective in objectives])
        self.single = len(objectives) == 1 and objectives[0].target is None
        self.waiting = situation.waiting[-MOST_WAITING:]
        self.own = situation.results[situation.results.sources != EARLIER]
        self.repeats = np.setdiff1d([*situation.doubted, *self._check()], self.waiting.points).astype(int)
        self.repeats = self.repeats[situation.failed[self.repeats] < 2]

    def _check(self) -> Indices:
        """On ranges a point is seldom run twice, so past half the budget one is, to see if there is noise."""
        situation = self.situation
        late = 2 * self.order.funds <= (situation.task.goal.budget or 0) * (1 + 1e-6)
        if self.space.complete or self.hold or not (self.single and late):
            return np.zeros(0, np.int64)
        place = situation.objectives[0]
        return next_repeat(self.own.outcome(place), situation.outcomes[place].sign)

    def explore(self) -> Iterator[Draft]:
        """While there is nothing to steer by: the greedy D-optimal design under the prior."""
        order, results = self.order, self.situation.results
        survey = self.surveyor.first(self.rng, max(POOL, 4 * order.steps), edges=0)
        if not self.space.complete and not len(results):
            # Ranges are usually set around the best guess. Of equal candidates the first is taken.
            centre = survey.settings[:1].copy()
            for column in self.space.numeric:
                centre[0, column] = self.space.factors[column].from_unit(np.array(0.5))
            centre, legal = self.space.round(centre)
            survey = self.surveyor.of(centre) + survey if legal[0] else survey
        survey = self._runnable(survey)
        for group in self._groups(survey, lambda survey: np.log(survey.discount * (survey.meets + 1e-9))):
            yield self._spread(group, results, order)

    def _spread(self, survey: Survey, tried: Observations, order: Order) -> Draft:
        axes, shortlist = self.situation.axes, survey[: max(2000, 2 * order.steps)]
        points = self.situation.locate(self.space.points[tried.points[~tried.failed][-MOST_WAITING:]])
        # Uneven costs can double the steps, and each of the last few at least halves the funds.
        steps = 2 * order.steps + 64 + len(points)
        spread = Spread(Kernel(axes, kernel_prior(axes)[0]), shortlist.points + points, steps)
        for position in range(len(points)):
            spread.add(len(shortlist) + position, 1)
        return fill(spread, shortlist, shortlist.discount * (shortlist.meets + 0.1), order)

    def _trials(self, group: Survey) -> Survey:
        """Runs spread over the space to test earlier results: half of the first few, if more follow."""
        order, done = self.order, len(self.own)
        count = min(done + order.steps, max(ON_TRIAL, order.steps * (not done))) // 2 - done // 2
        if (
            done == len(self.situation.results)
            or count < 1
            or order.funds < 2 * order.size * group.costs.mean()
        ):
            return group[:0]
        draft = self._spread(
            group[self.rng.permutation(len(group))], self.own, Order(count, order.funds, count)
        )
        return draft.survey[draft.counts > 0]

    def pursue(self) -> Iterator[Draft]:
        """The sheet that most raises the expected value of the pick, or the hypervolume of the front."""
        whole = self.surveyor.first(self.rng)
        later = self._later(whole.costs.mean())
        self.widening = float(np.polyval(WIDENING if self.space.complete else OPEN_WIDENING, later))
        self.known = whole[self._known(whole)]
        whole = self.surveyor.refine(whole, self._starts, self.rng, REACHES)
        leaders = whole[self._leaders(whole)[:LEADERS]] if self.single else self.known
        count = (SHORTLIST if self.space.complete else OPEN_SHORTLIST) + self.order.steps
        waiting = self.surveyor.at(self.waiting.points)
        for group in self._groups(self._runnable(whole), self._promise):
            trials = self._trials(group)
            shortlist = (
                group[_shortlist(self._promise(group + leaders)[: len(group)], count, self.rng)] + trials
            )
            rivals = shortlist + leaders + waiting
            chooser = self._chooser(rivals)
            for point, runs in zip(self.waiting.points, self.waiting.counts, strict=True):
                chooser.add(int(np.argmax(rivals.rows == point)), runs)
            owed = np.isin(shortlist.rows, self.repeats) | np.isin(shortlist.points.ids, trials.points.ids)
            yield fill(chooser, shortlist, shortlist.discount, self.order, owed)

    def _runnable(self, survey: Survey) -> Survey:
        """Those that the funds can buy; and while there is a choice, those that should work and tell more."""
        survey = survey[survey.costs <= self.order.funds]
        if not self.order.replicates:
            new = np.flatnonzero(np.isnan(sum(own[survey.rows] for own in self.situation.exact.values())))
            survey = survey[new] if len(new) >= self.order.size else survey
        return survey[survey.workable] if survey.workable.sum() > LEADERS else survey

    def _later(self, cost: float) -> float:
        """How many later sheets could follow up a long shot: at most two, and less as the budget ends."""
        sheet, spent = self.order.size * cost, float(self.own.counts @ self.space.costs[self.own.points])
        left = min(self.order.funds, 1e100) - sheet
        return float(np.clip(min(left / sheet, 4 * left / (left + sheet + spent)), 0, 2))

    def _known(self, survey: Survey) -> Indices:
        """The points that this search has run and that could be on its front."""
        run = np.isin(survey.rows, self.own.points[self.own.measured])
        known = np.flatnonzero(run & survey.eligible)
        return known[np.argsort(-rank_score(survey.means[known]), kind="stable")[:SHORTLIST]]

    def _leaders(self, survey: Survey) -> Indices:
        return survey.ranked(survey.means[:, 0])

    def _promise(self, survey: Survey) -> Vector:
        """A cheap forecast of each candidate's gain for its cost, on a log scale."""
        if self.single:
            gains = log_improvement(survey, 1.0 if self.space.complete else self.widening)
        else:
            both = survey + self.known
            gains = log_reach(self.objectives, both, np.isin(both.rows, self.known.rows))[: len(survey)]
        scores = gains + np.log(survey.discount) + np.log(survey.meets + 1e-300) - np.log(survey.costs)
        return np.where(np.isin(survey.rows, self.repeats), np.inf, scores)

    def _starts(self, survey: Survey) -> Indices:
        hopefuls = np.lexsort((-self._promise(survey), ~survey.workable))
        return (
            np.r_[self._leaders(survey)[:STARTS], hopefuls[:STARTS]]
            if self.single
            else hopefuls[: 8 * STARTS]
        )

    def _groups(self, survey: Survey, promise: Callable[[Survey], Vector]) -> Iterator[Survey]:
        """Candidates that may share a sheet, best first, for the likeliest settings of the held factors."""
        survey = survey[np.argsort(-promise(survey), kind="stable")]
        labels = fingerprints(survey.settings[:, self.hold])
        for first in np.sort(np.unique(labels, return_index=True)[1])[:MOST_GROUPS]:
            group = survey[labels == labels[first]]
            if self.hold and not self.space.complete:
                moved = survey.settings[: 4 * (OPEN_SHORTLIST + self.order.steps)].copy()
                moved[:, self.hold] = survey.settings[first, self.hold]
                moved, legal = self.space.round(moved, self.hold)
                legal &= (moved[:, self.hold] == survey.settings[first, self.hold]).all(axis=1)
                group = self._runnable(group + self.surveyor.of(moved[legal])) if legal.any() else group
            yield group

    def _chooser(self, rivals: Survey) -> Chooser:
        clears = self._clears(rivals)
        if not self.single:
            known = np.isin(rivals.rows, self.known.rows)
            return HypervolumeGain(self.objectives, rivals, known, clears, self.widening, self.rng)
        joint = self.objectives[0].model.joint(rivals.points)
        joint = replace(joint, covariance=joint.covariance * self.widening)
        return KnowledgeGradient(joint, rivals.eligible, clears, self.rng, not self.space.complete)

    def _clears(self, rivals: Survey) -> Matrix:
        """(draws, rivals): 1 where running a rival would show that it meets the requirements."""
        clears = np.ones((DRAWS, len(rivals)), bool)
        for model, bounds in self.surveyor.required:
            if model.scale.unit:
                joint = model.joint(rivals.points)
                revealed, doubt = joint.after(2)
                later, margin = joint.mean + revealed * joint.deviations(DRAWS, self.rng), ndtri(SURE) * doubt
                low, high = model.latent_bounds(model.posterior.link, bounds)
                clears &= (later - margin >= low) & (later + margin <= high)
        # Where no draw would, a trace of the chance still points the way.
        return np.where(clears | rivals.eligible, 1, 0.01 * rivals.meets + 1e-30).astype(np.float32)


def _shortlist(scores: Vector, count: int, rng: np.random.Generator) -> Indices:
    """The best, and as many drawn in proportion to their promise: in a huge table the best are all kin."""
    best, others = np.split(np.argsort(-scores, kind="stable"), [count // 2])
    drawn = others[np.argsort(-scores[others] - rng.gumbel(size=len(others)))[: count // 2]]
    return np.concatenate([best, drawn])
