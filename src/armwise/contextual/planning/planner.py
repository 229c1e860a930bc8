"""The planner of Jörke et al., Algorithm 1, a phase at a time.

Between two doublings of the determinant the policy is fixed, so a phase needs one product to choose every
arm.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from armwise.contextual.features import Features
from armwise.contextual.planning.policy import Policy, highest
from armwise.contextual.planning.uncertainty import Information
from armwise.core.arrays import Matrix, Vector
from armwise.core.errors import ArmwiseError

# A determinant that has exactly doubled has not passed the test of line 9, whatever rounding says.
DOUBLING = np.log(2) + 1e-11
# Numbers that a stored mixture may hold.
LARGEST = 20_000_000


class Phase(NamedTuple):
    """The policy's `forms`, and the (steps, arms) `shares` it gave its contexts: 1, or split among ties."""

    forms: Matrix
    shares: Vector


def phases(offline: Features, start: Information, alpha: float) -> Iterator[Phase]:
    """Run the planner through `offline`, adding α·φφᵀ at each step."""
    barred = np.where(offline.available, 0.0, -np.inf)
    matrix, first, reach = start.matrix, 0, 4
    factor, log_determinant = _factorise(matrix)
    while first < len(barred):
        forms, goal, parts = offline.forms(_invert(factor)), log_determinant + DOUBLING, []
        while first < len(barred) and log_determinant <= goal:
            window = offline.take(slice(first, first + reach))
            scores = window.scores(forms)
            shares = highest(scores + barred[first : first + reach])
            rises, steps, spent = np.vecdot(scores, shares).cumsum(), 0, 0.0
            while steps < len(rises) and log_determinant <= goal:
                # A step raises log det by at most α times its score, so no switch comes sooner than this.
                more = min(int(rises.searchsorted(spent + (goal - log_determinant) / alpha)) + 1, len(rises))
                weights = np.zeros(shares.shape)
                weights[steps:more] = alpha * shares[steps:more]
                matrix, steps, spent = matrix + window.moment(weights), more, rises[more - 1]
                factor, log_determinant = _factorise(matrix)
            parts.append(shares[:steps])
            first, reach = first + steps, 2 * reach
        shares = np.concatenate(parts)
        reach = 3 + len(shares) + len(shares) // 4
        yield Phase(forms, shares)


def _factorise(matrix: Matrix) -> tuple[Matrix, float]:
    """The lower Cholesky factor and log det. LAPACK's wrappers would cost more than a short phase."""
    factor: Matrix = (
        lapack.dpotrf(matrix, lower=True)[0] if matrix.ndim == 2 else np.asarray(np.linalg.cholesky(matrix))
    )
    return factor, 2 * float(np.log(factor.diagonal(0, -2, -1)).sum())


def _invert(factor: Matrix) -> Matrix:
    if factor.ndim == 3:
        return np.array([_invert(block) for block in factor])
    root: Matrix = lapack.dtrtri(factor, lower=True)[0]
    return root.T @ root


def planner_policy(offline: Features, start: Information, alpha: float, base: Policy) -> Policy:
    """The mixture of the planner's steps, above the floors of `base`. With no steps left, its next policy."""
    forms, lengths = [], []
    for phase in phases(offline, start, alpha):
        forms.append(phase.forms)
        lengths.append(len(phase.shares))
        if len(forms) * phase.forms.size > LARGEST:
            raise ArmwiseError(
                f"The paper's planner needs over {len(forms):,} policies for these {offline.dimension:,} "
                "features, too many to store. Use the optimal method, or a smaller model."
            )
    if not forms:
        forms, lengths = [offline.forms(start.inverse)], [1]
    weights, offsets = np.array(lengths) / sum(lengths), np.zeros((len(forms), offline.arms))
    return replace(base, forms=np.array(forms), weights=weights, offsets=offsets, greedy=True)
