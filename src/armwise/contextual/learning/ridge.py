"""Ridge regression and the greedy rule: Equation 1 of Jörke et al., "Assessing Dataset Quality"."""

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, as_features
from armwise.contextual.inference.groups import means_by, sums_by
from armwise.contextual.learning.curves import Curves
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule, known_arms
from armwise.core.arrays import Indices, Vector, as_matrix, as_positive, as_vector
from armwise.optimal import information


def ridge_estimate(rows: ArrayLike, outcomes: ArrayLike, ridge: float = 1.0) -> Vector:
    """θ = (Σ φφᵀ + λI)⁻¹ Σ φ·r, from the (rows, d) features that were observed."""
    observed = as_matrix(rows, "rows", empty=True)
    gram = information(observed) + as_positive(ridge, "ridge") * np.eye(observed.shape[1])
    return np.linalg.solve(gram, as_vector(outcomes, "outcomes", len(observed)) @ observed).astype(float)


def greedy_arms(features: Features | ArrayLike, theta: ArrayLike) -> Indices:
    """Each context's available arm with the highest φᵀθ."""
    contexts = as_features(features, "features")
    means = contexts.means(as_vector(theta, "theta", contexts.dimension))
    arms: Indices = np.where(contexts.available, means, -np.inf).argmax(axis=1)
    return arms


def ridge_rule(rows: Rows) -> Rule:
    """Equation 1 with an intercept for each wave, on features whitened so that λ weighs as one person."""
    features = rows.features
    given = np.eye(features.arms)[rows.arms]
    gram = features.moment(given + 1 / given.size)
    centred = rows.outcomes - means_by(rows.waves, rows.outcomes)
    score = np.tensordot(
        sums_by(rows.arms, features.values * centred[:, None], features.arms), features.loadings
    )
    for wave in np.unique(rows.waves):
        inside = rows.waves == wave
        total = np.tensordot(given[inside].T @ features.values[inside], features.loadings)
        gram -= np.outer(total, total) / inside.sum()
    # Scaling first keeps the columns' units out of the decision on which directions are empty.
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    theta = (
        np.linalg.pinv(gram / scale / scale[:, None], rcond=1e-12, hermitian=True) @ (score / scale) / scale
    )
    coefficients = np.vstack([np.zeros(features.arms), (features.loadings @ theta).T])
    return Rule(Curves.none(), coefficients, known_arms(rows)).levelled(rows)
