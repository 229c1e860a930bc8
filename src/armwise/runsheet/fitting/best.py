"""The setting with the best prediction, within the ranges that were run and any rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.ranges import climb
from armwise.optimal.polynomial import Polynomial
from armwise.optimal.ties import ROUNDING
from armwise.runsheet.mixtures import Mixture
from armwise.space import Constraint, Factor, Rules, Space
from armwise.space.rounding import round_within

STARTS, CLIMBED = 1000, 24
STEPS = (None, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003)


def region_of(factors: Sequence[Factor], mixtures: Sequence[Mixture], rules: Rules) -> Space:
    places = range(len(factors))
    sums = (
        Constraint(
            tuple(float(at in parts) for at in places),
            "=",
            total,
            " + ".join(factors[at].name for at in parts) + f" = {total:g}",
        )
        for parts, total in mixtures
    )
    return Space.of_factors(factors, replace(rules, required=(*sums, *rules.required)))


def best_point(
    space: Space, model: Polynomial, worth: Callable[[Matrix], Vector], runs: Matrix
) -> Matrix | None:
    """Climb from the best of the runs and of a sample. None if `worth` is NaN wherever one may run."""
    rng, runs = np.random.default_rng(0), np.unique(runs, axis=0)
    runs, legal = round_within(space.factors, space.rules, runs)
    points = np.vstack([runs[legal], space.sample(STARTS, rng, edges=0.5)])
    values = worth(points)
    if np.isnan(values).all():
        return None
    floor = np.nanmin(values) - np.nanmax(np.abs(values)) - 1

    def height(own: Matrix) -> Vector:
        return np.asarray(np.nan_to_num(worth(own), nan=floor))

    starts = points[np.argsort(-height(points), kind="stable")[:CLIMBED]]
    region = Lines(space, model, points, inside=True)
    tops, legal = round_within(
        space.factors, space.rules, climb(region, height, starts, rng, STEPS, 4 * len(space.factors))
    )
    points = np.vstack([points, tops[legal]])
    values = height(points)
    # Of equals, a setting that was run comes first.
    return np.asarray(points[(values >= values.max() - 10 * ROUNDING * abs(floor)).argmax()])
