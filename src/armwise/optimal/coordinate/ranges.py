"""What ranges need that a list does not: an average over them, their outline, a peak, and round numbers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.optimal.algebra import information
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.objective import Objective
from armwise.optimal.layout import first_in_block
from armwise.optimal.polynomial import Polynomial
from armwise.optimal.ties import tilt
from armwise.space import Space
from armwise.space.rounding import round_within

NODES = 16  # Of Gauss-Legendre quadrature along one range.
AVERAGED = 8000  # The points over which the factors under rules are averaged.
OUTLINED = 1500
ROUND_SHARES = (12, 100)  # Settings move to twelfths or hundredths of their ranges, if that costs nothing.


def average_rows(space: Space, model: Polynomial, rng: np.random.Generator) -> Matrix:
    """A few rows with the second moment of the whole space's. It is a product over independent factors."""
    ruled = space.rules.columns.tolist() if space.rules else []
    moment = np.ones((len(model), len(model)))
    if ruled:
        rows = model.within(ruled)(space.sample(AVERAGED, rng))
        moment *= information(rows) / len(rows)
    nodes, masses = np.polynomial.legendre.leggauss(NODES)
    for at, factor in enumerate(space.factors):
        if at not in ruled:
            settings = factor.from_unit((1 + nodes) / 2) if factor.continuous else factor.grid(1001)
            weights = masses if factor.continuous else np.ones(len(settings))
            rows = model.within([at])(np.broadcast_to(settings[:, None], (len(settings), len(space.factors))))
            moment *= information(rows, weights / weights.sum())
    scale = np.sqrt(moment.diagonal())
    values, vectors = np.linalg.eigh(moment / np.outer(*[np.where(scale > 0, scale, 1)] * 2))
    return np.asarray((vectors * np.sqrt(values * (values > 1e-13) * len(values))).T * scale)


def outline(region: Lines, rng: np.random.Generator) -> Matrix:
    """Corners, edges and inner points, on one of which a prediction is about at its least certain."""
    grid = region.grid()
    if grid is None:
        pins = np.full((OUTLINED, len(region.levels)), np.nan)
        grid = region.starts(pins, np.arange(OUTLINED), 1, rng)[:, 0]
    return np.vstack([grid, region.space.sample(OUTLINED, rng, edges=0.7)])


def climb(
    region: Lines,
    height: Callable[[Matrix], Vector],
    points: Matrix,
    rng: np.random.Generator,
    steps: tuple[float | None, ...] = (None,),
    moves: int = 3,
) -> Matrix:
    """Move each point to its highest neighbour, up to `moves` times at each size of step."""
    for step in steps:
        for _ in range(moves):
            near = region.neighbours(points, rng, step)
            heights = height(near.reshape(-1, near.shape[-1])).reshape(near.shape[:2])
            rises = (heights - heights[:, :1]) * tilt(near.shape[1])
            best = np.where(rises > 1e-11 * np.abs(heights).max(), rises, 0).argmax(axis=1)
            points = near[np.arange(len(points)), best]
            if not best.any():
                break
    return points


def made_practical(region: Lines, objective: Objective, design: Matrix, allowance: float) -> Matrix:
    """The design in numbers that a person can set, and the roundest that cost no more than the allowance."""
    space, held = region.space, region.held
    if not region.curved and not region.tied:
        return design
    trials = np.repeat(design[:, None], 1 + len(ROUND_SHARES), axis=1)
    for at in region.curved:
        factor = space.factors[at]
        places = np.round(factor.to_unit(design[:, [at]]) * ROUND_SHARES) / ROUND_SHARES
        trials[:, :-1, at] = factor.from_unit(places)
    flat, legal = round_within(space.factors, space.rules, trials.reshape(-1, design.shape[1]))
    trials, legal = flat.reshape(trials.shape), legal.reshape(trials.shape[:2])
    if held:
        trials[..., held] = trials[first_in_block(objective.layout.blocks)][..., held]
        flat, legal = round_within(space.factors, space.rules, flat, held)
        trials, legal = flat.reshape(trials.shape), legal.reshape(trials.shape[:2])
    # The unrounded design is the last resort, where no round numbers meet the rules.
    losses = np.where(legal.all(axis=0), replace(objective, aliasing=None).scores(trials).loss, np.inf)
    return trials[:, (losses <= losses.min() + allowance).argmax()] if legal.all(axis=0).any() else design
