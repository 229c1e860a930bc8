"""Whether a better item than the pick is still out there, and whether another sheet would find it."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.screen.filling import Order, fill
from armwise.bestarm.screen.knowledge_gradient import DRAWS, KnowledgeGradient, log_improvement
from armwise.bestarm.screen.model.surrogate import Joint, Surrogate
from armwise.bestarm.screen.picking import Ranking
from armwise.bestarm.screen.situation import Situation
from armwise.core.arrays import Vector

CONTENDERS = 600
PEAKS = 2.0  # times the covariance, in the worlds that hide higher peaks than the model expects
WORLDS = 1024
STEPS = 384  # that fill the imagined sheet


@dataclass(frozen=True)
class Forecast:
    chances: Vector  # that each leader is the best of the contenders
    regret: float  # expected shortfall of the pick from the best of them, in the user's units
    gain: float  # expected rise in the pick's true value from one more sheet


def forecast(situation: Situation, ranking: Ranking, order: Order, rng: np.random.Generator) -> Forecast:
    """For one objective without a target, by playing the sheet in worlds drawn from the posterior."""
    leaders, objective = ranking.leaders, ranking.objectives[0]
    if len(situation.objectives) > 1 or objective.target is not None or not leaders.eligible[0]:
        return Forecast(np.full(len(leaders), np.nan), np.nan, np.nan)
    model, whole = objective.model, ranking.whole[ranking.whole.workable & ~ranking.whole.doubted]
    promise = log_improvement(whole) + np.log(whole.meets + 1e-300)
    rivals = leaders + whole[np.argsort(-promise, kind="stable")[:CONTENDERS]]
    joint, link = model.joint(rivals.points), model.posterior.link
    if (exact := situation.exact.get(situation.objectives[0])) is not None:
        joint = _pinned(joint, model, exact[rivals.rows])
    deviations = rng.permutation(joint.deviations(WORLDS, rng))
    deviations[: round(WORLDS * link.steepness)] *= np.sqrt(PEAKS)
    latent = joint.mean + deviations
    ceilings = np.resize([posterior.link.ceiling for posterior in model.alternatives], (WORLDS, 1))
    highest = max(
        map(model.from_user, situation.outcomes[situation.objectives[0]].bounds or (-np.inf, np.inf))
    )
    values = np.minimum(link.outcome(latent), np.minimum(ceilings, highest))
    allowed = rivals.eligible | (rng.random((WORLDS, 1)) < rivals.meets)
    best = np.where(allowed, latent, -np.inf).argmax(axis=1)

    chooser = KnowledgeGradient(joint, rivals.eligible, allowed[:DRAWS].astype(np.float32), rng)
    counts = fill(chooser, rivals, rivals.discount, replace(order, steps=min(order.steps, STEPS))).counts
    run = np.flatnonzero(counts)
    noises = joint.noise / counts[run]
    surprises = deviations[:, run] + np.sqrt(noises) * rng.standard_normal((WORLDS, len(run)))
    updates = surprises @ np.linalg.solve(
        joint.covariance[np.ix_(run, run)] + np.diag(noises), joint.covariance[run]
    )
    later = np.where(rivals.eligible | (allowed & (counts > 0)), joint.mean + updates, -np.inf).argmax(axis=1)

    unit = model.scale.unit or np.nan
    regret, gain = (float((values[np.arange(WORLDS), pick] - values[:, 0]).mean()) for pick in (best, later))
    chances = np.bincount(best, minlength=len(rivals))[: len(leaders)] / WORLDS
    return Forecast(
        chances if situation.space.complete else chances * np.nan, unit * regret, unit * max(gain, 0.0)
    )


def _pinned(joint: Joint, model: Surrogate, known: Vector) -> Joint:
    """With no doubt left about the points whose outcomes are `known`; the others' are NaN.

    What the model took for noise is then part of the others' true values.
    """
    mean, unknown = joint.mean.copy(), np.isnan(known)
    latent = [model.posterior.link.latent(model.from_user(value)) for value in known[~unknown]]
    mean[~unknown] = np.maximum(latent, mean.min())
    covariance = joint.covariance + joint.noise * np.eye(len(mean))
    return Joint(mean, covariance * np.outer(unknown, unknown), joint.noise)
