"""Which factors matter, read from the outcomes that the model predicts for a sample of the items."""

import numpy as np

from armwise.bestarm.screen.points import Points
from armwise.bestarm.screen.posterior import Posterior
from armwise.bestarm.screen.shortlist import Situation
from armwise.core.arrays import Indices, Vector

SAMPLE = 5000
MOST_STEPS = 40  # of a numeric factor; more are merged into this many ranges


def factor_effects(situation: Situation, posterior: Posterior) -> tuple[list[Vector], list[Vector]]:
    """For each factor, its settings, and the mean predicted outcome at each less the mean over all items."""
    levels = _sample(situation, SAMPLE)
    predicted = _predict(posterior, levels)
    predicted -= predicted.mean()
    settings, effects = [], []
    for f, factor in enumerate(situation.factors):
        present, groups = np.unique(levels[:, f], return_inverse=True)
        if f in situation.space.numeric and len(present) > MOST_STEPS:
            groups = groups * MOST_STEPS // len(present)
            settings.append(np.bincount(groups, factor.values[levels[:, f]]) / np.bincount(groups))
        else:
            settings.append(factor.values[present])
        effects.append(np.bincount(groups, predicted) / np.bincount(groups))
    return settings, effects


def importance(situation: Situation, posterior: Posterior) -> Vector:
    """How much the prediction changes when one factor alone is redrawn (Sobol's total index), as shares."""
    levels = np.resize(_sample(situation, SAMPLE // 5), (SAMPLE // 5, len(situation.factors)))
    others = np.random.default_rng(1).permutation(levels)
    predicted = _predict(posterior, levels)
    changes = np.array(
        [
            np.mean((_predict(posterior, np.where(redrawn, others, levels)) - predicted) ** 2)
            for redrawn in np.eye(len(situation.factors), dtype=bool)
        ]
    )
    return np.asarray(changes / (changes.sum() or 1.0))


def _sample(situation: Situation, most: int) -> Indices:
    return situation.items[np.random.default_rng(0).permutation(situation.candidates)[:most]].levels


def _predict(posterior: Posterior, levels: Indices) -> Vector:
    """Predictions from the factors alone: no id matches a run's, so no item's quirk enters."""
    points = Points(levels, np.full(len(levels), -1))
    typical = np.median(posterior.marginals(points[:100]).variance)
    return posterior.link.expected(posterior.means(points), np.full(len(points), typical))
