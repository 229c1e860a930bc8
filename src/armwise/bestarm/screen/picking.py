"""The pick and its runners-up; with several objectives, the front and a balanced point of it."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.screen.hypervolume import Objective, rank_score
from armwise.bestarm.screen.situation import Situation
from armwise.bestarm.screen.survey import Survey, Surveyor
from armwise.core.arrays import Indices, Matrix, Vector

FINALISTS = 50  # beyond those asked for, that are weighed under every plausible value of the parameters
MOST_WEIGHED = 1000  # for a front
REACHES = 1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01  # of the rounds of steps that polish the pick
STARTS = 4
TIE = 0.003  # on the front, as a share of an objective's range
NEGLIGIBLE = 1e-5  # a lead, on the model's scale, for which a new point is not preferred to one that was run


@dataclass(frozen=True)
class Ranking:
    objectives: list[Objective]  # those that have results
    leaders: Survey  # the pick, then the runners-up or the rest of the front
    whole: Survey


def rank(situation: Situation, top: int) -> Ranking | None:
    """None before an objective has a result. It needs no seed."""
    models = ((situation.model(place), situation.outcomes[place].target) for place in situation.objectives)
    objectives = [Objective(model, target) for model, target in models if model]
    if not objectives:
        return None
    judge, rng = _Judge(situation, objectives), np.random.default_rng(0)
    whole = judge.surveyor.first(rng)
    if len(situation.objectives) > 1:
        return Ranking(objectives, judge.front(whole), whole)
    whole = judge.surveyor.refine(whole, lambda survey: judge.order(survey)[:STARTS], rng, REACHES)
    return Ranking(objectives, judge.leaders(whole, top), whole)


class _Judge:
    def __init__(self, situation: Situation, objectives: list[Objective]) -> None:
        self.situation, self.objectives = situation, objectives
        self.surveyor = Surveyor(situation, [objective.model for objective in objectives])

    def order(self, survey: Survey) -> Indices:
        return survey.ranked(self._rough(survey)[:, 0])

    def leaders(self, whole: Survey, top: int) -> Survey:
        order = self.order(whole)
        finalists = whole[order[: top + FINALISTS]]
        if self.surveyor.required:
            # Doubt about the parameters may disqualify all the best, which lie at the limit.
            finalists += whole[order[np.geomspace(1, len(order), 4 * FINALISTS).astype(int) - 1]]
        finalists += whole[order[whole.rows[order] >= 0][: top + FINALISTS]]
        finalists, merits = self._weigh(finalists)
        order = finalists.ranked(merits[:, 0] + NEGLIGIBLE * finalists.proven)
        # Points not yet run near the pick are its twins, not its rivals.
        rest = order[1:][(finalists.proven | self.situation.space.complete)[order[1:]]]
        rest = rest[finalists.eligible[rest] | ~finalists.eligible[order[0]]]
        return finalists[np.r_[order[0], rest][:top]]

    def front(self, whole: Survey) -> Survey:
        """Among the points that were run: an estimate for any other is too unsure to rule one out."""
        run = whole.proven & ~whole.doubted
        survey = whole[run] if run.any() else whole
        survey, merits = self._weigh(survey[survey.ranked(rank_score(self._rough(survey)))[:MOST_WEIGHED]])
        if not survey.eligible.any():
            return survey[survey.ranked(merits.sum(axis=1))[:1]]
        front = np.flatnonzero(survey.eligible)
        front = front[undominated(merits[front])]
        # The balanced point has the least worst shortfall from an objective's best, for its range.
        ideal = merits[front].max(axis=0)
        shortfalls = (ideal - merits[front]) / np.maximum(ideal - merits.min(axis=0), 1e-9)
        best = front[(shortfalls.max(axis=1) + 0.01 * shortfalls.sum(axis=1)).argmin()]
        rest = front[front != best]
        return survey[np.r_[best, rest[np.argsort(-merits[rest, 0], kind="stable")]]]

    def _rough(self, survey: Survey) -> Matrix:
        """Each candidate's merits at the most probable parameters."""
        merits = [
            objective.model.merit([(objective.model.posterior.link, survey.latent(place))], objective.target)
            for place, objective in enumerate(self.objectives)
        ]
        return self._as_measured(survey, merits)

    def _as_measured(self, survey: Survey, merits: list[Vector]) -> Matrix:
        """Where an objective has no noise, a point's result takes the place of its estimate."""
        places = (place for place in self.situation.objectives if self.situation.model(place))
        for place, objective, own in zip(places, self.objectives, merits, strict=True):
            if place in self.situation.exact:
                known, model = self.situation.exact[place][survey.rows], objective.model
                values = model.scale.to_model(known) - model.offset
                if objective.target is not None:
                    values = -np.abs(values - model.from_user(objective.target))
                np.copyto(own, values, where=~np.isnan(known))
        return np.column_stack(merits)

    def _weigh(self, survey: Survey) -> tuple[Survey, Matrix]:
        """Its chances of meeting the requirements and its merits, averaged over the plausible parameters."""
        merits: list[Vector] = [
            objective.model.merit(objective.model.views(survey.points), objective.target)
            for objective in self.objectives
        ]
        meets = self.surveyor.meets(survey.points, survey.rows, averaged=True)
        return replace(survey, meets=meets), self._as_measured(survey, merits)


def undominated(merits: Matrix) -> Indices:
    """The rows that no other beats or ties in every column. A lead that is too small to matter is a tie."""
    kept: list[int] = []
    for row in np.argsort(-merits.sum(axis=1), kind="stable").tolist():
        if not (merits[kept] >= merits[row] - TIE).all(axis=1).any():
            kept.append(row)
    return np.array(kept)
