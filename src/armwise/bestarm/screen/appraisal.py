"""What the results say: the pick, its rivals, the factors that matter, and the worth of going on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.screen.effects import effects_of
from armwise.bestarm.screen.filling import Order
from armwise.bestarm.screen.picking import rank
from armwise.bestarm.screen.regret_forecast import forecast
from armwise.bestarm.screen.situation import Situation
from armwise.core.arrays import Counts, Indices, Matrix, Vector


@dataclass(frozen=True)
class Appraisal:
    """Estimates in the user's units. They rest on the model, and none is a certificate."""

    items: Indices  # the pick, then the runners-up or the rest of the front; -1 for a point with no row
    settings: Matrix
    estimates: NDArray[np.float64]  # (outcomes, 3, items): means, lower and upper limits
    chances: Vector  # of being the best of the contenders
    counts: Counts  # results in hand
    meets: Vector  # the chance of meeting the requirements
    success: Vector  # the chance that a run does not fail
    outcome: int  # the first objective with results, which the rest describes
    importance: Vector  # by factor; sums to 1, or to 0 if none has an effect
    levels: list[Vector]
    effects: list[Vector]  # the mean outcome at each of those levels, less the mean of all items
    noise: float  # sd of one run near the top
    regret: float  # expected shortfall of the pick from the best of the contenders
    gain: float  # expected rise in the pick's true value from one more sheet

    @property
    def means(self) -> Vector:
        return np.asarray(self.estimates[self.outcome, 0])

    @property
    def lower(self) -> Vector:
        """Infinite while all outcomes are equal, since nothing has shown their scale."""
        return np.asarray(self.estimates[self.outcome, 1])

    @property
    def upper(self) -> Vector:
        return np.asarray(self.estimates[self.outcome, 2])


def appraisal(
    situation: Situation, order: Order, rng: np.random.Generator, top: int, level: float
) -> Appraisal | None:
    """The `top` items with intervals at `level`, and the worth of another sheet; None before any result."""
    ranking = rank(situation, top)
    if ranking is None:
        return None
    leaders, model = ranking.leaders, ranking.objectives[0].model
    prospects, effects = forecast(situation, ranking, order, rng), effects_of(situation, model)
    noise = np.sqrt(model.posterior.link.noise(leaders.means[0, 0])[0])
    return Appraisal(
        items=leaders.rows,
        settings=leaders.settings,
        estimates=situation.predict(leaders.settings, level),
        chances=prospects.chances,
        counts=np.append(situation.measured, 0)[leaders.rows].astype(np.int64),
        meets=leaders.meets,
        success=situation.failures.chance_to_work(leaders.points),
        outcome=next(place for place in situation.objectives if situation.model(place)),
        importance=effects.importance,
        levels=effects.levels,
        effects=effects.effects,
        noise=(model.scale.unit or np.nan) * float(noise),
        regret=prospects.regret,
        gain=prospects.gain,
    )
