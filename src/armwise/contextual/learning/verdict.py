"""The test that no arm is best for everyone: against each arm, find people who do better on another."""

import numpy as np

from armwise.contextual.inference.policy_value import Figure, Scorer
from armwise.contextual.inference.sample import Sample
from armwise.contextual.learning.folds import Teacher
from armwise.contextual.learning.prior import TIED_IF_CROSSING
from armwise.core.arrays import Indices

# The first share of the sample only teaches, and the rest is revealed in this many steps.
LEAD_IN, STEPS = 0.15, 6
# This share of α is spent on the folds' scores, which settle a clear case with no more fits.
ON_FOLDS = 0.02


def beaten(teacher: Teacher, sample: Sample, order: Indices, alpha: float, arm: int, folds: Figure) -> bool:
    """Whether some people do better off this arm, at one-sided `alpha` / 2.

    `folds` is the held-out gain on it.
    """
    # Under a capacity one person's gain is another's loss, so people cannot be weighted apart.
    if (teacher.capacity < 1).any():
        return folds.limits(alpha)[0] > 0
    if folds.limits(ON_FOLDS * alpha)[0] > 0:
        return True
    return _weighted_gain(teacher, sample, arm, order).limits((1 - ON_FOLDS) * alpha)[0] > 0


def _weighted_gain(teacher: Teacher, sample: Sample, arm: int, order: Indices) -> Figure:
    """The gain from leaving `arm`, weighted by its prediction.

    It has mean 0 or less if `arm` is best for all. Each step scores people by a model of those revealed
    before, so the errors form a martingale whoever is picked. The least promising go first: they teach the
    model, and nothing is lost by not scoring them. `order` is the teacher's `queue`.
    """
    rows, everyone = sample.rows, np.arange(len(sample.rows))
    units, members = np.unique(teacher.rows.units[sample.positions], return_inverse=True)
    waves = np.full(len(units), rows.waves.max())
    np.minimum.at(waves, members, rows.waves)
    ends = np.ceil(np.linspace(LEAD_IN, 1, STEPS + 1) * len(units)).astype(int)
    waiting = np.argsort(np.argsort(order)[units])[ends[0] :]
    hidden = np.zeros(len(order), dtype=bool)
    contrast, predicted = np.zeros((2, *rows.features.available.shape))
    scored = np.isin(members, waiting)
    for size in np.diff(ends)[np.diff(ends) > 0]:
        hidden[:] = False
        hidden[units[waiting]] = True
        late = teacher.rows.waves > waves[waiting].min()
        lesson = teacher.lesson(np.flatnonzero(~hidden[teacher.rows.units] & ~late), TIED_IF_CROSSING)
        choices = lesson.applied(rows)
        staying = choices.plain(arm)
        others = np.where(choices.available & choices.known & (staying == 0), choices.scores, -np.inf)
        gains = others.max(axis=1) - (staying * choices.scores).sum(axis=1)
        # An early model shrinks all gains, which must not make its people count for less.
        gains /= np.linalg.norm(gains[np.isfinite(gains)]) or 1.0
        promise = np.bincount(members, gains.clip(min=-1e300)) / np.bincount(members)
        waiting = waiting[np.lexsort([promise[waiting], waves[waiting]])]
        now = everyone[np.isin(members, waiting[:size])]
        leaving = np.eye(len(choices.known))[others[now].argmax(axis=1)]
        contrast[now] = gains[now, None].clip(min=0) * (leaving - staying[now])
        predicted[now] = lesson.model.scores(rows.features.take(now))
        waiting = waiting[size:]
    part = sample.take(scored)
    return Scorer(part, part.shifted(predicted[scored])).figure(contrast[scored])
