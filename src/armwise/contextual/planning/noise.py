"""What the outcomes in hand say of the noise that a trial's comparisons will face."""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.inference.groups import intracluster_correlation, sums_by
from armwise.contextual.planning.setting import Held
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import zero_or_one
from armwise.core.threads import one_thread
from armwise.optimal import span

# Degrees of freedom below which a pilot says nothing useful about the noise.
FREEDOM = 4
# Nor, with fewer than this to spare, about what covariates and strata explain.
ADJUSTING_FREEDOM = 15


@dataclass(frozen=True)
class Clusters:
    """`size` is the mean number of people in one, and `weighted` the size of the average person's.

    A `correlation` that was estimated has these degrees of `freedom`.
    """

    size: float
    weighted: float
    correlation: float
    freedom: float = np.inf

    @property
    def design_effect(self) -> float:
        """How many people in clusters match one randomised alone."""
        return 1 + (self.weighted - 1) * self.correlation


@dataclass(frozen=True)
class Adjusted:
    """The share of variance `explained`; what is left has this `freedom`, and `correlation` in clusters."""

    freedom: float
    explained: float = 0.0
    correlation: float | None = None


def outcome_sd(held: Held) -> float | None:
    """The outcome's standard deviation within arms and waves, or None if the data cannot tell."""
    rows, outcomes, cells = _seen(held)
    freedom = len(rows) - len(np.unique(cells))
    if freedom < FREEDOM or not np.ptp(outcomes):
        return None
    if zero_or_one(outcomes):
        return float(outcomes.std())
    return float(np.sqrt(np.square(_centred(outcomes, cells)).sum() / freedom)) or None


@one_thread()
def adjusted(held: Held, strata: Indices | None = None) -> Adjusted:
    """What the covariates and strata take out of the variance within arms and waves.

    What is left is the error of predicting new people, so a small pilot gets less credit than its own fit.
    """
    rows, outcomes, cells = _seen(held)
    plain = Adjusted(max(len(rows) - len(np.unique(cells)), 1))
    if len(rows) <= ADJUSTING_FREEDOM or not np.ptp(outcomes):
        return plain
    total = np.square(_centred(outcomes, cells)).sum() / plain.freedom
    waves = cells // held.features.arms
    values = np.column_stack([np.eye(held.features.arms)[held.arms[rows]], held.features.values[rows]])
    choices = [waves] if strata is None else [waves * (strata.max() + 1) + strata[rows], waves]
    for blocks in choices:
        design = _centred(values, blocks)
        design[:, np.abs(design).max(axis=0) <= 1e-10 * np.abs(values).max(axis=0)] = 0
        basis = span(design).basis
        freedom = len(rows) - len(np.unique(blocks)) - basis.shape[1]
        if freedom >= ADJUSTING_FREEDOM and total > 0:
            break
    else:
        return plain
    columns, centred = design @ basis, _centred(outcomes, blocks)
    residuals = centred - columns @ np.linalg.lstsq(columns, centred)[0]
    slopes = max(basis.shape[1] - len(np.unique(held.arms[rows])) + 1, 0)
    left = residuals @ residuals / freedom * (1 + slopes / freedom)
    explained = float(np.clip(1 - left / total, 0.0, 0.99))
    if held.clusters is None or explained < 1e-9:
        return Adjusted(freedom, round(explained, 9))
    # Each column costs the clusters as much of a degree of freedom as it varies between them.
    inside = np.square(_centred(columns, held.clusters[rows])).sum(axis=0) / np.square(columns).sum(axis=0)
    fitted = len(np.unique(blocks)) + (1 - inside).sum()
    return Adjusted(freedom, explained, _correlation(residuals, held.clusters[rows], fitted))


def rate_freedom(rate: float, people: int) -> float:
    """The degrees of freedom of a normal sample whose variance is as uncertain as rate·(1 − rate)."""
    return people / ((1 - 2 * rate) ** 2 / (2 * rate * (1 - rate)) + 1 / people)


def clusters_of(held: Held, size: float | None = None, correlation: float | None = None) -> Clusters | None:
    """None for people randomised alone. The pilot supplies whichever of the two is not given."""
    if held.clusters is None and size is None and correlation is None:
        return None
    weighted, freedom = size, np.inf
    if held.clusters is not None and len(held):
        rows, outcomes, cells = _seen(held)
        if size is None:
            sizes = np.unique(held.clusters, return_counts=True)[1]
            size, weighted = float(sizes.mean()), float(sizes @ sizes / sizes.sum())
        if correlation is None and len(rows):
            correlation = _correlation(_centred(outcomes, cells), held.clusters[rows], len(np.unique(cells)))
            freedom = len(np.unique(held.clusters[rows])) - len(np.unique(cells))
    if size is None or weighted is None or correlation is None:
        raise ArmwiseError(
            "The size of a study in clusters depends on how large they are and how alike their outcomes "
            "are, and too few clusters have outcomes to tell. Give --cluster-size and --correlation."
        )
    if not (1 <= size < np.inf and 0 <= correlation <= 1):
        raise ArmwiseError(
            f"The cluster size must be at least 1 and the correlation from 0 to 1, not {size:g} and "
            f"{correlation:g}."
        )
    return Clusters(size, weighted, correlation, freedom)


def design_effect(held: Held, cluster_size: float | None = None, correlation: float | None = None) -> float:
    clusters = clusters_of(held, cluster_size, correlation)
    return clusters.design_effect if clusters else 1.0


def _seen(held: Held) -> tuple[Indices, Vector, Indices]:
    """The rows with an outcome, those outcomes, and a code for each one's wave and arm."""
    outcomes = np.full(len(held), np.nan) if held.outcomes is None else held.outcomes
    rows = np.flatnonzero(~np.isnan(outcomes))
    cells = held.arms if held.waves is None else held.arms + held.features.arms * held.waves
    return rows, outcomes[rows], cells[rows]


def _centred(values: Matrix, groups: Indices) -> Matrix:
    """Each value, or each column, less its group's mean."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = sums_by(codes, values.reshape(len(codes), -1), len(sizes)) / sizes[:, None]
    return values - means[codes].reshape(values.shape)


def _correlation(residuals: Vector, clusters: Indices, fitted: float) -> float | None:
    """None if too few clusters are left to tell it."""
    if len(np.unique(clusters)) - fitted < FREEDOM or not residuals.any():
        return None
    return intracluster_correlation(residuals, np.unique(clusters, return_inverse=True)[1], fitted)
