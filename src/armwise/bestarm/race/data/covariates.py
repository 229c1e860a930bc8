"""Taking out of an outcome what its covariates explain."""

from dataclasses import replace

import numpy as np
from scipy import special

from armwise.bestarm.race.data.two_way import TwoWay, within_sheets
from armwise.core.arrays import Mask
from armwise.core.observations import Observations

IMBALANCE = 1e-3  # The chance, at one look, that a true covariate is set aside.
SPARE_FREEDOM = 20


def adjusted(cells: Observations, layout: TwoWay) -> tuple[Observations, float | None, Mask]:
    """An analysis of covariance, on cells of one outcome.

    Returns the adjusted cells; what must multiply their variance for the slopes' being estimated, or None if
    nothing was worth adjusting for; and the covariates that differ by probe, which are left out.
    """
    width = cells.covariates.shape[1]
    residuals = np.array([layout.fit(column)[2] for column in np.hstack([cells.covariates, cells.means]).T])
    sums = cells.products.sum(0) + (residuals[:width] * cells.counts) @ residuals.T
    freedom = float((cells.counts - 1 + layout.freedom).sum())
    centre = cells.counts @ cells.covariates / cells.counts.sum()
    within = np.maximum(np.diagonal(sums), 1e-24 * cells.counts.sum() * centre**2 + 1e-200)
    # What the probes explain beyond the sheets. Their own means would spread more where sheets hold few.
    sheets = cells.sheets * layout.drift
    between = cells.counts @ (
        within_sheets(cells.covariates, sheets, cells.counts) ** 2 - residuals[:width].T ** 2
    )
    others = np.count_nonzero(layout.by_probe) - 1
    if freedom < 2 * width + SPARE_FREEDOM or not others:
        return cells, None, np.zeros(width, dtype=bool)
    affected = (
        special.fdtrc(others, freedom, between.clip(0) / others / (within / freedom)) < IMBALANCE / width
    )
    units = ~affected / np.sqrt(within)
    gram = sums[:, :width] * np.outer(units, units)
    slopes, _, rank, _ = np.linalg.lstsq(gram, sums[:, width] * units, rcond=1e-10)
    slopes *= units
    inflation = freedom / (freedom - rank) * (1 + rank / (freedom - rank - 1))
    whole = cells.squares.sum() + cells.counts @ residuals[width] ** 2
    if not (whole - slopes @ sums[:, width]) * inflation < whole:
        return cells, None, affected
    explained = 2 * cells.products[:, :, width] @ slopes - cells.products[:, :, :width] @ slopes @ slopes
    means = cells.means - ((cells.covariates - centre) @ slopes)[:, None]
    squares = np.maximum(cells.squares - explained[:, None], 0)
    # What is left is taken to be as skewed as the outcome. A cell with a wild result keeps nearly all of it.
    cubes = cells.cubes * (squares / np.maximum(cells.squares, 1e-300)).clip(max=1) ** 1.5
    return replace(cells, means=means, squares=squares, cubes=cubes), inflation, affected
