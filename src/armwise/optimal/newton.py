"""A primal-dual interior-point method for the problem on a working set.

It minimises t subject to log(lossⱼ) + slackⱼ = t. The logarithms are still convex, and make the steps blind
to the targets' scales. Everything that must stay positive is stacked in two vectors whose products fall to
zero together: `primal` holds the weights, the slacks and the room under the upper bounds, and `dual` holds
their multipliers.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from armwise.core.arrays import Matrix, Vector
from armwise.optimal.restricted import Expansion, Iterate, Restricted, lower_bound

Direction = Callable[[Vector], tuple[Vector, Vector]]


class _Point(NamedTuple):
    primal: Vector
    dual: Vector
    expansion: Expansion
    iterate: Iterate

    @property
    def gap(self) -> float:
        return 1 - self.iterate.efficiency


def newton(problem: Restricted, start: Iterate, tol: float) -> Iterate:
    """Iterate until within `tol`, or until rounding errors stop progress. Returns the best iterate."""
    bold = _follow(problem, start, tol, caution=0.02)
    if bold.efficiency >= 1 - tol:
        return bold
    # Long steps from a warm start now and then jam against the boundary. Short ones from further in do not.
    cautious = _follow(problem, bold._replace(efficiency=0.9), tol, caution=0.4)
    return max(bold, cautious, key=lambda iterate: iterate.efficiency)


def _follow(problem: Restricted, start: Iterate, tol: float, caution: float) -> Iterate:
    """Follow the central path, never aiming below `caution` times the gap that is proven so far."""
    best = point = _point(problem, *_interior(problem, start))
    stalled = 0
    with suppress(np.linalg.LinAlgError):
        while best.gap > tol and stalled < 15:
            point = _advance(problem, point, least=max(caution * point.gap, 0.1 * tol))
            stalled = 0 if point.gap < 0.9 * best.gap else stalled + 1
            if point.gap < best.gap:
                best = point
    return best.iterate


def _point(problem: Restricted, primal: Vector, dual: Vector) -> _Point:
    weights = primal[: len(problem.rows)]
    expansion = problem.expand(weights)
    focus = dual[len(weights) : len(weights) + len(expansion.losses)]
    focus = focus / focus.sum()
    gains = focus @ expansion.slopes
    bound = lower_bound(focus @ expansion.losses, gains, gains @ weights, problem.upper)
    return _Point(primal, dual, expansion, Iterate(weights, focus, bound / expansion.losses.max()))


def _advance(problem: Restricted, point: _Point, least: float) -> _Point:
    """Mehrotra's predictor and corrector. The products' sum aims no lower than `least`."""
    primal, dual, (losses, slopes, rows, cross), iterate = point
    curvature = _curvature(rows, cross, iterate.focus / losses)
    direction = _linearise(curvature, slopes / losses[:, None], np.log(losses / losses.max()), primal, dual)
    step, dual_step = direction(-dual)
    length = _reach(primal, step, dual, dual_step)
    now, hoped = float(primal @ dual), float((primal + length * step) @ (dual + length * dual_step))
    aim = max(now * (hoped / now) ** 3, least) / len(primal)
    step, dual_step = direction((aim - length * step * dual_step) / primal - dual)
    length = 0.99 * _reach(primal, step, dual, dual_step)
    # A target with little focus adds little curvature, so a full step can starve the rows that it depends on.
    for _ in range(4):
        trial = _point(problem, primal + length * step, dual + length * dual_step)
        if trial.gap < 2 * point.gap:
            break
        length /= 2
    return trial


def _interior(problem: Restricted, start: Iterate) -> tuple[Vector, Vector]:
    """A point near `start` whose products are about equal, and add up to about its gap."""
    gap = min(max(1 - start.efficiency, 1e-8), 0.5)
    upper = problem.upper
    centre = 1 / len(start.weights) if upper is None else upper / upper.sum()
    # A newcomer beside a near twin may have to take over all its weight, and from too near zero that is slow.
    mix = np.sqrt(gap) / 2
    weights = (1 - mix) * start.weights + mix * centre
    focus = (1 - mix) * start.focus + mix / len(start.focus)
    primal = np.concatenate([weights, focus] if upper is None else [weights, focus, upper - weights])
    dual = gap / len(primal) / primal
    slacks = slice(len(weights), len(weights) + len(focus))
    primal[slacks], dual[slacks] = dual[slacks], focus
    return primal, dual


def _curvature(rows: Matrix, cross: Matrix | None, focus: Vector) -> Matrix:
    """The upper triangle of the focused loss's Hessian, relative to that loss, up to terms in the slopes."""
    kernel: Matrix = blas.dsyrk(1.0, rows.T, trans=1)
    if cross is None:
        kernel *= kernel
        kernel /= rows.shape[1]
    else:
        kernel *= blas.dsyrk(2.0, cross.T * np.sqrt(focus))
    return kernel


def _linearise(curvature: Matrix, slopes: Matrix, logs: Vector, primal: Vector, dual: Vector) -> Direction:
    """Factor the Newton system. Returns the map to a step from the products' wanted change over `primal`."""
    count, size = slopes.shape
    slacks, rooms = slice(size, size + count), slice(size + count, None)
    bounded = len(primal) > size + count
    ratio = dual / primal
    multipliers, stiffness = dual[slacks], ratio[slacks]
    pull = multipliers @ slopes
    # Eliminating t centres the slopes and the residuals.
    total = stiffness.sum()
    centred = slopes - stiffness @ slopes / total
    residual = logs + primal[slacks]
    residual -= stiffness @ residual / total
    if count > 1:
        curvature += (centred.T * stiffness) @ centred
    # Tied candidates leave the matrix singular to working precision, without the small relative ridge.
    barrier = ratio[:size] + ratio[rooms] if bounded else ratio[:size]
    curvature.flat[:: size + 1] = curvature.diagonal() * (1 + 1e-14) + barrier
    factor, failed = lapack.dpotrf(curvature, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    level = lapack.dpotrs(factor, np.ones(size))[0]
    level /= level.sum()
    pull += dual[:size] - dual[rooms] if bounded else dual[:size]
    pull += (stiffness * residual) @ centred
    pull -= level @ pull

    def direction(wanted: Vector) -> tuple[Vector, Vector]:
        force = pull + wanted[:size] + wanted[slacks] @ centred
        move = lapack.dpotrs(factor, force - wanted[rooms] if bounded else force)[0]
        move -= move.sum() * level
        slack = centred @ move + (wanted[slacks].sum() / total - residual)
        step = np.concatenate([move, slack, -move] if bounded else [move, slack])
        return step, wanted - ratio * step

    return direction


def _reach(primal: Vector, step: Vector, dual: Vector, dual_step: Vector) -> float:
    """The longest step, up to a full one, that leaves nothing negative."""
    return float(-1 / min(np.minimum(step / primal, dual_step / dual).min(), -1.0))
