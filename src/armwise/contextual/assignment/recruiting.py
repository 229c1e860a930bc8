"""Whom to enrol when there are more candidates than places."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.assignment.rounding import draw_arms
from armwise.contextual.features import Features
from armwise.contextual.learning import Posterior
from armwise.contextual.planning.bisection import smallest
from armwise.contextual.planning.capacity import SPREAD
from armwise.contextual.planning.openness import study_goal
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.setting import Setting
from armwise.core.arrays import Mask, Matrix, Vector, as_count
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

STEPS = 25
POWER = 8.0
LENGTHS = 0.5 ** np.arange(8)


@dataclass(frozen=True, eq=False)
class Recruitment:
    """Who is `chosen`, and each candidate's chance of it. A random choice would need `random_needs`."""

    chosen: Mask
    probabilities: Matrix
    random_needs: int


@one_thread()
def recruit(
    setting: Setting,
    policy: Policy,
    candidates: Features,
    size: int,
    rng: np.random.Generator,
    posterior: Posterior | None = None,
) -> Recruitment:
    """Choose exactly `size` candidates, favouring those who, under `policy`, teach most about the pool.

    Everyone keeps a fifth of the chance that a random choice would give, so results can be reweighted to the
    pool.
    """
    size = as_count(size, "size", least=1)
    if size > len(candidates):
        raise ArmwiseError(
            f"size is {size:,}, but there are only {len(candidates):,} candidates to recruit from."
        )
    goal = replace(study_goal(setting, len(candidates), posterior), pool=setting.whitening(candidates))
    arms = policy.probabilities(candidates)
    chances, each = np.full(len(candidates), size / len(candidates)), goal.added(arms) / len(candidates)
    added = size * each
    # Frank–Wolfe: move toward taking the candidates who would help most just now.
    for _ in range(STEPS):
        now = goal.smoothed(goal.start.plus(added), POWER)
        best = _best((goal.pool.scores(now.forms) * arms).sum(axis=1), size)
        change = goal.added(arms * best[:, None]) - added
        values = [goal.smoothed(goal.start.plus(added + length * change), POWER).value for length in LENGTHS]
        if min(values) >= now.value * (1 - 1e-4):
            break
        length = LENGTHS[np.argmin(values)]
        chances, added = chances + length * (best - chances), added + length * change
    value = goal.value(goal.start.plus(added)) * (1 + 1e-9)
    needs = smallest(lambda people: goal.value(goal.start.plus(people * each)) <= value, size, 1000 * size)
    chosen = (
        draw_arms(np.column_stack([1 - chances, chances]), np.zeros(len(chances), dtype=np.int64), rng) == 1
    )
    return Recruitment(chosen, chances, needs or 1000 * size)


def _best(gains: Vector, size: int) -> Vector:
    """The chances, summing to `size`, with the most gain. Candidates who tie are treated alike."""
    least = SPREAD * size / len(gains)
    places = (size - least * len(gains)) / (1 - least)
    cut = np.sort(gains)[-min(int(np.ceil(places)), len(gains))]
    tied = np.isclose(gains, cut, rtol=1e-9, atol=0.0)
    taken = (gains > cut) & ~tied
    chances: Matrix = least + (1 - least) * (taken + tied * min((places - taken.sum()) / tied.sum(), 1.0))
    return chances
