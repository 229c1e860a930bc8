"""Whether a better item than the pick is still out there, and whether another sheet would find it."""

import numpy as np

from armwise.bestarm.screen.fitting import Fit
from armwise.bestarm.screen.lookahead import Lookahead, fill
from armwise.bestarm.screen.posterior import Posterior
from armwise.bestarm.screen.shortlist import WIDENING, Situation, believe
from armwise.core.arrays import Indices, Vector

WORLDS = 1000
STEPS = 384  # that fill the imagined sheet


def prospects(
    situation: Situation,
    fit: Fit,
    posteriors: list[Posterior],
    rows: Indices,
    size: int,
    rng: np.random.Generator,
) -> tuple[Vector, float, float]:
    """Each contender's chance to be best, the first one's regret, and the gain from one more sheet."""
    belief = believe(fit.posterior, situation.items[rows])
    covariance = belief.covariance + 1e-9 * np.eye(len(rows))
    deviations = rng.standard_normal((WORLDS, len(rows))) @ np.linalg.cholesky(covariance).T
    deviations[: round(WORLDS * fit.posterior.link.peakiness)] *= np.sqrt(WIDENING)
    latent = belief.mean + deviations
    ceilings = np.resize([posterior.link.ceiling for posterior in posteriors], (WORLDS, 1))
    results = fit.posterior.results
    highest = (situation.space.highest - results.origin) / (results.unit or 1.0)
    values = np.minimum(fit.posterior.link.outcome(latent), np.minimum(ceilings, highest))
    chances = np.bincount(latent.argmax(axis=1), minlength=len(rows)) / WORLDS
    steps = min(situation.space.steps, STEPS)
    counts = fill(Lookahead(belief, len(rows), rng), situation, rows, size, np.inf, steps).counts
    run = np.flatnonzero(counts)
    noises = belief.noise / counts[run]
    surprises = deviations[:, run] + np.sqrt(noises) * rng.standard_normal((WORLDS, len(run)))
    updates = surprises @ np.linalg.solve(covariance[np.ix_(run, run)] + np.diag(noises), covariance[run])
    later = values[np.arange(WORLDS), (belief.mean + updates).argmax(axis=1)]
    regret, gain = (float((better - values[:, 0]).mean()) for better in (values.max(axis=1), later))
    return chances, regret, max(gain, 0.0)
