"""A Rasch model of the table: each item has an ability, and each case one of a grid of easiness levels.

It chooses the runs, sizes the bets and gives the estimates. The certificate holds however wrong it is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from armwise.bestarm.cases.cells import Cells
from armwise.core.arrays import Matrix, Vector

# Easiness in logits, closest together where a case tells items apart.
EASINESS = 2.2 * np.sinh(np.linspace(-1.8, 1.8, 15))
# Priors: each is a value, and the number of cases, items or cells that it is worth.
EASINESS_SD, EASINESS_WEIGHT = 2.5, 3.0
ABILITY_SD, ABILITY_WEIGHT = 0.6, 2.0
DISPERSION_WEIGHT = 10.0
LEAST_DISPERSION = 0.02
# The shares' steps are lengthened by this power, since EM is slow to find that cases hardly differ.
OVERRELAXATION = 1.7
# The fit stops when no ability moves by this many of its standard errors.
CONVERGED, MOST_STEPS = 0.1, 12

_PRIOR = np.exp(-0.5 * (EASINESS / EASINESS_SD) ** 2) * np.gradient(EASINESS)
_PRIOR /= _PRIOR.sum()


@dataclass(frozen=True, eq=False)
class Model:
    """Cells are scaled to the range seen so far: a value is `origin` + `span` × a fraction."""

    origin: float
    span: float
    abilities: Vector
    variance: float
    """Of the abilities' prior."""
    shares: Vector
    """The share of cases at each level."""
    dispersion: float
    """A cell's variance as a share of a coin's with the same mean."""
    levels: Matrix
    """(cases, levels): each case's posterior."""
    means: Vector
    """Each item's mean over all the cases, in the user's units."""
    sds: Vector
    """The error in `means`, leaving out what all items share because the cases are a sample."""
    errors: Vector
    """The whole error in `means`."""

    @cached_property
    def fractions(self) -> Matrix:
        """(items, levels): the expected fraction."""
        return np.asarray(expit(self.abilities[:, None] + EASINESS))

    @property
    def start(self) -> Vector:
        """Where a later fit can begin."""
        return np.concatenate([[self.dispersion, self.variance], self.shares, self.abilities])


def fit(cells: Cells, outcome: int, bounds: tuple[float, float] | None, start: Vector | None = None) -> Model:
    """By expectation–maximisation, with a quasi-likelihood for values between the ends of the range."""
    from scipy.sparse import csr_array  # Slow to import, and other searches do without.

    size, cases = cells.shape
    rows = np.flatnonzero(~np.isnan(cells.values[:, outcome]))
    items, values = cells.items[rows], cells.values[rows, outcome]
    low, high = (values.min(), values.max()) if len(values) and np.ptp(values) else bounds or (0.0, 1.0)
    fractions = np.clip((values - low) / (high - low), 0, 1)
    counts, sums = np.bincount(items, minlength=size), np.bincount(items, fractions, size)
    touched = np.bincount(cells.cases[rows], minlength=cases) > 0
    columns, width = (np.cumsum(touched) - 1)[cells.cases[rows]], int(touched.sum())
    seen = csr_array((np.ones(len(rows)), columns, np.append(0, np.cumsum(counts))), (size, width))
    seen_by_case, case_sums, squares = seen.T, np.bincount(columns, fractions, width), fractions @ fractions
    # With the logit link a case's likelihood depends on its values only through their sum.
    tilt = case_sums[:, None] * EASINESS

    if start is None or len(start) != 2 + len(EASINESS) + size:
        start = np.concatenate([[1.0, ABILITY_SD**2], _PRIOR, np.zeros(size)])
    (dispersion, variance), shares, abilities = np.split(start, [2, 2 + len(EASINESS)])
    expected = expit(abilities[:, None] + EASINESS)
    for _ in range(MOST_STEPS):
        logs = (tilt + seen_by_case @ np.log1p(-expected * (1 - 1e-12))) / dispersion + np.log(shares)
        posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
        posterior /= posterior.sum(axis=1, keepdims=True)
        shares = shares * ((posterior.sum(axis=0) + EASINESS_WEIGHT * _PRIOR) / shares) ** OVERRELAXATION
        shares /= shares.sum()
        by_level = seen @ posterior
        information = (by_level * expected * (1 - expected)).sum(axis=1)
        errors = 1 / (information / dispersion + 1 / variance)
        centre = np.average(abilities, weights=1 / (variance + errors) * (counts + 1e-9) / (counts + 1))
        score = (sums - (by_level * expected).sum(axis=1)) / dispersion - (abilities - centre) / variance
        step = np.clip(errors * score, -1.5, 1.5)
        abilities = abilities + step
        expected = expit(abilities[:, None] + EASINESS)
        spread = ((abilities - centre) ** 2 + errors).sum()
        variance = (ABILITY_WEIGHT * ABILITY_SD**2 + spread) / (ABILITY_WEIGHT + size)
        # E[x(1 − x)] is (1 − dispersion)·p(1 − p), which needs no residuals.
        coin = (by_level * expected * (1 - expected)).sum() + DISPERSION_WEIGHT / 4
        dispersion = max(1 - (sums.sum() - squares) / coin, LEAST_DISPERSION)
        if (step**2 < CONVERGED**2 * errors).all():
            break

    levels = np.tile(shares, (cases, 1))
    levels[touched] = posterior
    unknown = np.maximum(levels.sum(axis=0) - by_level, 0) * (counts < cases)[:, None]
    blurred = expit((abilities[:, None] + EASINESS) / np.sqrt(1 + np.pi / 8 * errors[:, None]))
    slope = (unknown * blurred * (1 - blurred)).sum(axis=1)
    span = float(high - low)
    means = low + span * (sums + (unknown * blurred).sum(axis=1)) / cases
    sds = span * np.sqrt(slope**2 * errors + dispersion * slope) / cases
    # How easy the cases not yet run are is learned from those that have been.
    between = (blurred**2 @ shares - (blurred @ shares) ** 2) * (1 - counts / cases) ** 2 / max(width, 1)
    errors = np.hypot(sds, span * np.sqrt(np.maximum(between, 0)))
    return Model(
        float(low), span, abilities, float(variance), shares, float(dispersion), levels, means, sds, errors
    )
