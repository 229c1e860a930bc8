"""Multiplicative updates: the cheap opening moves, and often all that a loose tolerance needs."""

import numpy as np

from armwise.core.arrays import Vector
from armwise.optimal.restricted import Iterate, Restricted, lower_bound, spread


def multiply(problem: Restricted, weights: Vector, tol: float, steps: int) -> Iterate:
    """Scale each weight by its gain and each focus by its loss, up to `steps` times or until within `tol`."""
    # The floor keeps the information invertible, and lets a neglected row or target come back.
    floor = 1e-3 * max(tol, 1e-4) / len(weights)
    losses, slopes = problem.losses(weights)
    if problem.upper is not None and problem.upper.sum() <= 1 + 1e-9:
        # The bounds leave no choice.
        return Iterate(weights, np.eye(1, len(losses), int(losses.argmax()))[0], 1.0)
    focus = np.ones(len(losses))
    for step in range(steps + 1):
        worst = losses.max()
        focus = focus * np.square(losses / worst) + floor
        focus /= focus.sum()
        gains, loss = focus @ slopes, focus @ losses
        efficiency = lower_bound(loss, gains, gains @ weights, problem.upper) / worst
        if efficiency >= 1 - tol or step == steps:
            break
        gains /= loss
        weights = spread(
            weights * (gains if problem.targets is None else np.sqrt(gains)) + floor, problem.upper
        )
        losses, slopes = problem.losses(weights)
    return Iterate(weights, focus, efficiency)
