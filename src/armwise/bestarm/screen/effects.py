"""Which factors matter, read from the outcomes that a model predicts for a sample of the space."""

from dataclasses import dataclass

import numpy as np

from armwise.bestarm.screen.model.points import Points
from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.situation import Situation
from armwise.bestarm.screen.survey import SAFE_RUN
from armwise.core.arrays import Matrix, Vector

SAMPLE, SMALL_SAMPLE = 5000, 1000
MOST_LEVELS, RANGE_PARTS = 40, 5  # a number's settings are merged into at most this many groups


@dataclass(frozen=True)
class Effects:
    importance: Vector  # by factor; sums to 1, or to 0 if none has an effect
    levels: list[Vector]
    effects: list[
        Vector
    ]  # the mean outcome at each of those levels less the overall mean, in the user's units


def effects_of(situation: Situation, model: Surrogate) -> Effects:
    settings = _sample(situation)
    typical = np.median(model.posterior.marginals(situation.locate(settings[:100])).variance)

    def predict(settings: Matrix) -> Vector:
        """From the factors alone: no id matches a run's, so no nugget enters."""
        points = Points(situation.locate(settings).coordinates, np.full(len(settings), -1))
        means = model.posterior.means(points)
        return model.to_user(model.posterior.link.expected(means, np.full(len(means), typical)))

    predicted, levels, effects = predict(settings), [], []
    for factor, values in zip(situation.space.factors, settings.T, strict=True):
        present, groups = np.unique(values, return_inverse=True)
        most = RANGE_PARTS if factor.ranged else MOST_LEVELS
        if not factor.categorical and len(present) > most:
            groups = groups * most // len(present)
            present = factor.round(np.bincount(groups, values) / np.bincount(groups))
        levels.append(present)
        effects.append(np.bincount(groups, predicted - predicted.mean()) / np.bincount(groups))

    # How much the prediction changes when one factor alone is redrawn: Sobol's total index.
    size = SMALL_SAMPLE if len(model.posterior.results) <= SMALL_SAMPLE else SMALL_SAMPLE // 4
    some, before = np.resize(settings, (size, settings.shape[1])), np.resize(predicted, size)
    others = np.random.default_rng(1).permutation(some)
    alone = np.eye(settings.shape[1], dtype=bool)
    changes = np.array([np.mean((predict(np.where(own, others, some)) - before) ** 2) for own in alone])
    changes *= (some != others).any(axis=0) & model.informed
    return Effects(changes / (changes.sum() or 1.0), levels, effects)


def _sample(situation: Situation) -> Matrix:
    """Of the settings that are likely to work: where runs fail, a prediction is only an extrapolation."""
    space, rng = situation.space, np.random.default_rng(0)
    settings = (
        space.points[rng.permutation(situation.candidates)[:SAMPLE]]
        if space.complete
        else space.sample(SAMPLE // 2, rng)
    )
    safety = situation.failures.safety(situation.locate(settings))
    return settings[safety >= min(SAFE_RUN, safety.max())]
