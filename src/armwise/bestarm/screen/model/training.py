"""What one outcome's model is fitted to: its results pooled by setting and sheet, and free of units."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.screen.model.points import Axis, Points, locate
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.observations import EARLIER, Observations
from armwise.core.outcomes import zero_or_one

DISASTER = 6.0  # below the median, in distances from the median to the top
LEADING = 0.15  # the share of the results over which a magnified scale is linear
LEAST_BINARY = 8  # runs of 0 and 1, after which an outcome that was not declared is taken as binary
_GRAIN = 2**24


@dataclass(frozen=True)
class Scale:
    """Maps the user's outcomes to the model's, in which higher is better and the results span 0 to 1.

    It is linear down to `knee` and logarithmic below, or disasters would flatten the contest at the top.
    """

    sign: float
    origin: float
    unit: float  # 0 while the outcomes have shown no scale
    knee: float = -np.inf
    softness: float = 1.0

    def to_model(self, outcomes: Matrix) -> Matrix:
        turned = self.sign * outcomes
        if np.isfinite(self.knee):
            below = np.maximum(self.knee - turned, 0) / self.softness
            turned = np.maximum(turned, self.knee) - self.softness * np.log1p(below)
        return (turned - self.origin) / (self.unit or 1.0)

    def to_user(self, values: Matrix) -> Matrix:
        turned = self.origin + self.unit * values
        if np.isfinite(self.knee):
            # Past the worst result there is nothing to say how fast outcomes fall, so the slope is kept.
            below, worst = np.maximum(self.knee - turned, 0), self.knee - self.origin
            curved = np.exp(np.minimum(below, worst) / self.softness)
            turned = np.maximum(turned, self.knee) - self.softness * (curved - 1)
            turned -= curved * np.maximum(below - worst, 0)
        return self.sign * turned


@dataclass(frozen=True)
class Training:
    """One row for each setting on each sheet, on the model's scale."""

    points: Points
    sheets: Indices
    earlier: Mask
    counts: Vector
    means: Vector
    squares: Vector  # sum of squared deviations among the replicates
    freedom: Vector  # its degrees of freedom

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, rows: Indices) -> "Training":
        return Training(*(column[rows] for column in vars(self).values()))

    def thin(self, most: int) -> Indices:
        """At most this many rows: the best quarter of that number, this search's own, and an even spread."""
        if len(self) <= most:
            return np.arange(len(self))
        order = np.argsort(-self.means, kind="stable")
        own = order[~self.earlier[order]]
        if 0 < len(own) < len(self):
            own, old = own[self[own].thin(most // 2)], order[self.earlier[order]]
            return np.append(own, old[self[old].thin(most - len(own))])
        best = most // 4
        return order[np.r_[:best, np.linspace(best, len(self) - 1, most - best).astype(int)]]


def looks_binary(rows: Observations) -> bool:
    """Whether enough runs gave both 0 and 1 and nothing else; or 0 and −1, as they do when negated."""
    means, squares = rows.means[:, 0], rows.squares[:, 0]
    rates = means + (means.min() < 0)
    squares = np.where(np.isnan(squares), rows.counts * rates * (1 - rates), squares)
    both = 0 <= rates.min() < 1 and 0 < rates.max() <= 1
    return bool(both and rows.counts.sum() >= LEAST_BINARY) and zero_or_one(rates, rows.counts, squares)


def prepare(
    rows: Observations, axes: list[Axis], settings: Matrix, sign: float, binary: bool, magnified: bool = False
) -> tuple[Training, Scale]:
    """From one outcome's measured `rows`, whose points are rows of `settings`.

    A `magnified` scale is logarithmic in the distance from the best result.
    """
    # Differences from one of the outcomes stay exactly zero where all are equal.
    reference = 0.0 if binary else float(rows.means[0, 0])
    rows = replace(rows, means=rows.means - reference)
    rows = rows.pooled(rows.points, rows.sheets, rows.sources == EARLIER)
    means, earlier = rows.means[:, 0] + reference, rows.sources == EARLIER
    squares, freedom = np.nan_to_num(rows.squares[:, 0]), (rows.counts - 1) * ~np.isnan(rows.squares[:, 0])
    if binary:
        scale = Scale(sign, -float((sign < 0) != (means.min() < 0)), 1.0)
        values = scale.to_model(means)
    else:
        noise = np.sqrt(squares.sum() / max(freedom.sum(), 1))
        scale = _scale(sign * means, sign, noise, rows.counts.mean(), magnified)
        slopes = 1 / (1 + np.maximum(scale.knee - sign * means, 0) / scale.softness) / (scale.unit or 1.0)
        # Rounding gives rescaled outcomes the same bits, so that even ties are broken alike.
        values, sds = np.round(np.array([scale.to_model(means), np.sqrt(squares) * slopes]) * _GRAIN) / _GRAIN
        squares = sds**2
    # The shift of a sheet with one result cannot be told from its noise, so such sheets count as one.
    _, sheets, sizes = np.unique(2 * rows.sheets + earlier, return_inverse=True, return_counts=True)
    sheets = np.unique(np.where(sizes[sheets] > 1, sheets, -1 - earlier), return_inverse=True)[1]
    points = locate(axes, settings[rows.points], earlier)
    return Training(points, sheets, earlier, rows.counts, values, squares, freedom), scale


def _scale(turned: Vector, sign: float, noise: float, replicates: float, magnified: bool) -> Scale:
    top, middle, bottom = np.quantile(turned, [1, 0.5, 0]).tolist()
    reach = max(top - middle, noise)
    scale = Scale(sign, 0.0, 1.0)
    if magnified and (gap := top - float(np.quantile(turned, 1 - LEADING))) > 0:
        scale = Scale(sign, 0.0, 1.0, top - gap, gap)
    elif top > middle and bottom < middle - DISASTER * reach:
        scale = Scale(sign, 0.0, 1.0, middle - DISASTER * reach, reach)
    bottom = float(scale.to_model(np.array(sign * bottom)))
    return replace(scale, origin=bottom, unit=float(max(top - bottom, 2 * noise / np.sqrt(replicates))))
