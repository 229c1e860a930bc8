"""Kelly stakes, and the predictions that go with them."""

import numpy as np

from armwise.bestarm.cases.strata import Cube, Forecast
from armwise.core.arrays import Vector

# The most of its wealth that a bet can lose on one case.
MOST_LOST = 0.9
# The stake is sought by bisection within this factor of the one that a normal approximation gives.
_REACH, _BISECTIONS = 16.0, 7


def size_bets(forecast: Forecast, chances: Cube, excess: Vector) -> tuple[Vector, Cube]:
    """The stakes that grow fastest if each claim's total exceeds its limit by `excess`, and the predictions.

    The best bet is the likelihood ratio against the nearest table in which the claim is false. So the
    predictions are the forecast, tilted down by the stake until they have lost the whole excess.
    """
    used = np.nonzero(forecast.counts)
    bets, counts, size = used[0], forecast.counts[used], len(excess)
    least, chance = np.broadcast_to(forecast.least, chances.shape)[used], np.clip(chances[used], 1e-12, 1)
    # A case is taken to hold either its worst value, or `reach` more with probability `rate`.
    above = np.maximum(forecast.means[used] - least, 1e-3 * np.sqrt(forecast.variances[used]))
    reach = above + forecast.variances[used] / above
    rate, leverage = above / reach, reach * (1 / chance - 1 + 1e-3)
    ceiling = -np.log1p(-MOST_LOST * chance)

    def tilted(stakes: Vector) -> Vector:
        pull = stakes[bets] * leverage
        best = 2 * above / (pull + 1 + np.sqrt((pull + 1) ** 2 - 4 * pull * rate))
        # No more than this keeps every factor of the payoff positive.
        return np.asarray(np.minimum(best, ceiling / stakes[bets]))

    target = np.minimum(excess, MOST_LOST * np.bincount(bets, counts * above, size))
    variance = np.bincount(bets, counts * above * (1 - rate) * leverage, size)
    safe = np.bincount(bets, counts * ceiling, size) / np.maximum(
        np.bincount(bets, counts * above, size), 1e-300
    )
    stakes, step = np.maximum(np.minimum(target / np.maximum(variance, 1e-300), safe), 1e-300), _REACH
    for _ in range(_BISECTIONS):
        step = np.sqrt(step)
        lost = np.bincount(bets, counts * (above - tilted(stakes)), size)
        stakes = np.where(lost < target, stakes * step, stakes / step)
    predictions = np.zeros(chances.shape)
    predictions[used] = least + tilted(stakes)
    return stakes, predictions
