"""Tests of whether the arms' effects differ between people."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, fdtrc

from armwise.contextual.inference.effects import Analysis
from armwise.contextual.inference.groups import means_by, ranks, sums_by
from armwise.contextual.inference.least_squares import LeastSquares
from armwise.contextual.inference.rates import Scale, link_slopes, linked
from armwise.contextual.inference.sample import Sample
from armwise.contextual.learning.terms import terms_of
from armwise.core.arrays import Matrix
from armwise.optimal import information, span


def p_differ(sample: Sample) -> float | None:
    """A robust score test that none of the model's arm × covariate slopes is needed. None if it has none.

    Each arm is centred at the person's chances, so a wrong shape for a covariate's own effect cannot pass for
    an interaction. With even noise this is the F test.
    """
    rows = sample.rows
    terms = terms_of(rows.features, rows.covariates, flexible=True)
    if not terms.moderators:
        return None
    people = terms.people(rows.features.values)
    chances = np.divide(1, sample.inverse, out=np.zeros(sample.inverse.shape), where=sample.inverse > 0)
    surprises = rows.given - chances
    design = np.column_stack([surprises, people[:, 1:]])
    squares = LeastSquares.of(design, ranks(sample.blocks), np.ones(len(rows)))
    slopes = np.concatenate([block.straight for block in terms.moderators])
    values, profiles = people[:, terms.person[slopes]], terms.arm[:, slopes]
    interactions = values * (surprises @ profiles)
    left = squares.residuals(interactions)
    left = left[:, np.square(left).sum(axis=0) > 1e-12 * np.square(interactions).sum(axis=0)]
    residuals = squares.residuals(rows.outcomes[:, None])
    if not left.size or np.abs(residuals).max() <= 1e-10 * np.abs(rows.outcomes).max():
        return None
    white = left @ span(left).basis
    errors = squares.corrected(white, rows.clusters) * residuals
    if rows.clusters is not None:
        errors = sums_by(rows.clusters, errors, int(rows.clusters.max()) + 1)
    covariance = information(errors)
    freedom = covariance.trace() ** 2 / np.square(covariance).sum()
    # The spread seen is too small if the people with the largest residuals all drew their likelier arms.
    sizes = residuals[:, 0] ** 2 / np.maximum(means_by(rows.arms, residuals[:, 0] ** 2), 1e-300)
    expected = sizes @ (values**2 * (chances @ profiles**2 - (chances @ profiles) ** 2)).sum(axis=1)
    unlucky = max(expected / (sizes @ np.square(interactions).sum(axis=1)), 1.0)
    statistic = np.square(residuals.T @ white).sum() / (covariance.trace() * unlucky)
    return float(chdtrc(freedom, statistic * freedom))


def interaction_p(groups: Sequence[Analysis], contrasts: Matrix, scale: Scale) -> float | None:
    """A Wald test that these (contrasts, arms) effects are the same in all the groups that can tell them."""
    effects, covariances, errors, freedoms = [], [], [], []
    count = 1 + max(int(group.sample.units.max()) for group in groups)
    for group in groups:
        among, means = group.means(np.abs(contrasts).sum(axis=0) > 0)
        if means is None or (scale != "difference" and (group.steadied(means) <= 0).any()):
            continue
        values, weights = group.steadied(means), contrasts[:, means.arms]
        gradients = weights * link_slopes(values, scale)
        # An arm with no events must not look certain.
        floor = np.diag(group.sample.outcome.binary * 0.5 / means.people**2)
        effects.append(weights @ linked(values, scale))
        covariances.append(gradients @ (means.covariance + floor) @ gradients.T)
        freedoms.append(np.mean([means.freedom(gradient) for gradient in gradients]))
        if means.clusters is not None:
            errors.append(sums_by(np.unique(group.sample.units[among]), means.scores @ gradients.T, count))
    if len(effects) < 2:
        return None
    size = len(contrasts)
    # A cluster with people in several groups ties their errors together.
    joint = information(np.hstack(errors)) if errors else np.zeros((size * len(effects),) * 2)
    for place, covariance in enumerate(covariances):
        joint[place * size : (place + 1) * size, place * size : (place + 1) * size] = covariance
    steps = np.kron(np.diff(np.eye(len(effects)), axis=0), np.eye(size))
    gaps, spread = steps @ np.concatenate(effects), steps @ joint @ steps.T
    if not (tested := int(np.linalg.matrix_rank(spread, hermitian=True))):
        return None
    # Welch's denominator for unequal variances, which for two groups is Satterthwaite's.
    precisions = 1 / np.maximum([covariance.trace() for covariance in covariances], 1e-300)
    unsure = np.square(1 - precisions / precisions.sum()) @ (1 / np.array(freedoms)) * size
    statistic = gaps @ np.linalg.pinv(spread, hermitian=True) @ gaps / tested
    statistic /= 1 + 2 * (tested - 1) * unsure / (tested * (tested + 2))
    return float(fdtrc(tested, tested * (tested + 2) / (3 * unsure), statistic))
