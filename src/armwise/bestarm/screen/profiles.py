"""Slices of a model through one point, and its check against the results, for drawing."""

from collections.abc import Sequence

import numpy as np

from armwise.bestarm.screen.model.surrogate import Surrogate
from armwise.bestarm.screen.situation import Situation
from armwise.bestarm.screen.survey import SAFE_RUN
from armwise.core.arrays import Mask, Matrix, Vector

STEPS = 25  # along each factor
MOST_CHECKED = 400


def slice_through(situation: Situation, point: Vector, columns: Sequence[int]) -> tuple[Matrix, Mask]:
    """A grid of these factors with the others as at `point`, and where it is legal and likely to work.

    The other parts of a mixture keep their proportions, and make up its sum.
    """
    space, grids = situation.space, []
    for column in columns:
        grid = np.sort(space.factors[column].grid(STEPS))
        grids.append(grid[np.unique(np.linspace(0, len(grid) - 1, STEPS).round().astype(int))])
    mesh = np.column_stack([axis.ravel() for axis in np.meshgrid(*grids)])
    settings = np.tile(point, (len(mesh), 1))
    settings[:, columns] = mesh
    for parts in space.rules.mixtures:
        others = np.setdiff1d(parts, columns)
        if 0 < len(others) < len(parts):
            lows = np.array([space.factors[column].low for column in others])
            shares = point[others] - lows + 1e-12
            left = point[parts].sum() - settings[:, np.intersect1d(parts, columns)].sum(axis=1) - lows.sum()
            settings[:, others] = lows + np.outer(left, shares / shares.sum())
    lows, highs = np.transpose([(factor.low, factor.high) for factor in space.factors])
    inside = (np.abs(np.clip(settings, lows, highs) - settings) <= 1e-9 * (highs - lows)).all(axis=1)
    safe = situation.failures.safety(situation.locate(settings)) >= SAFE_RUN
    return settings, inside & space.rules.met(settings) & safe


def held_out(model: Surrogate) -> tuple[Vector, Vector]:
    """Results, and each one's prediction from all the others, in the user's units."""
    posterior = model.posterior
    rows = posterior.results.thin(MOST_CHECKED)
    (mean, variance), slides = posterior.cavities, posterior.slides[posterior.results.sheets]
    predicted = posterior.link.expected(mean - slides, variance) + slides
    return model.scale.to_user(posterior.results.means[rows]), model.scale.to_user(predicted[rows])
