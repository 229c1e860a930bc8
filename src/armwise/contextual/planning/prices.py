"""Capacities as prices: lower a crowded arm's score for everyone until its expected total fits."""

import numpy as np

from armwise.core.arrays import Matrix, Vector

STEPS = 200
# Totals may exceed their limits by this share of all the people.
SLACK = 1e-11


def prices(scores: Matrix, free: Vector, limits: Vector, start: Matrix | None = None) -> Vector | None:
    """The least prices ≥ 0 with Σ_s free[s]·softmax(scores[s] − prices) ≤ limits, or None if there are none.

    This is the projection, in relative entropy, onto the limits. Its dual is convex and has one variable per
    arm, and is solved by Newton's method, damped because a saturated softmax has no curvature.
    """
    total = free.sum()
    limits = np.minimum(limits, 2 * total)
    price = np.zeros(len(limits)) if start is None else start
    value, shares = _dual(scores, free, limits, price)
    damping = 1.0
    for _ in range(STEPS):
        totals = free @ shares
        moving = (totals > limits) | (price > 0)
        excess = (totals - limits)[moving]
        if np.abs(excess).max(initial=0.0) <= SLACK * total:
            return price
        curvature = share_covariance(shares[:, moving], free)
        trial = price.copy()
        trial[moving] += np.linalg.solve(
            curvature + damping * np.abs(excess).max() * np.eye(len(excess)), excess
        )
        trial = np.maximum(trial, 0.0)
        trial_value, trial_shares = _dual(scores, free, limits, trial)
        if trial_value <= value + 1e-13 * (abs(value) + total):
            price, value, shares, damping = trial, trial_value, trial_shares, max(damping / 3, 1e-4)
        else:
            damping *= 8
    return None


def share_covariance(shares: Vector, free: Vector) -> Matrix:
    """(arms, arms): how the arms' expected totals respond to their scores."""
    weighted = shares * free[:, None]
    covariance: Matrix = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    return covariance


def _dual(scores: Matrix, free: Vector, limits: Vector, price: Vector) -> tuple[float, Matrix]:
    priced = scores - price
    top = priced.max(axis=1, keepdims=True)
    shares = np.exp(priced - top)
    sums = shares.sum(axis=1, keepdims=True)
    return float(free @ (top + np.log(sums))[:, 0] + price @ limits), shares / sums
