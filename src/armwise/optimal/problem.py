"""A design problem, checked and moved to an orthonormal basis of the space that it can measure."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Indices, Matrix, Vector, as_matrix, as_vector
from armwise.core.errors import ArmwiseError, listing
from armwise.optimal.algebra import Span, invert, span, squared_norms, triangle
from armwise.optimal.layout import Layout
from armwise.optimal.restricted import Restricted
from armwise.optimal.targets import Listed, Pairs

Criterion = Literal["D", "A", "I", "G", "XY"]


@dataclass(frozen=True)
class Problem:
    """The candidates stay as given, since they may fill the memory; all else is in `basis` coordinates.

    `targets` is None for D. For A and I it is a factor of the targets' second moment. `held` is a factor of
    the information in hand. With `unit`, the candidates' coordinates are the identity matrix.
    """

    candidates: Matrix
    basis: Matrix
    criterion: str
    targets: Listed | Pairs | None
    held: Matrix | None
    costs: Vector | None
    upper: Vector | None
    unit: bool
    equivalent: bool  # G on the candidates, with nothing held, priced or bounded: the same as D.

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    @property
    def minimax(self) -> bool:
        return self.criterion in ("G", "XY")

    def as_determinant(self) -> Self:
        return replace(self, criterion="D", targets=None, equivalent=False)

    def settings(self, chosen: Indices) -> Matrix:
        """What one run of each chosen candidate measures."""
        return self.candidates[chosen] @ self.basis

    def rows(self, chosen: Indices) -> Matrix:
        """What one unit of budget on each chosen candidate measures."""
        rows = self.settings(chosen)
        return rows if self.costs is None else rows / np.sqrt(self.costs[chosen])[:, None]

    def norms(self, transform: Matrix) -> Vector:
        """‖row @ transform‖² for every candidate: one pass."""
        norms = squared_norms(self.candidates, self.basis @ transform)
        return norms if self.costs is None else norms / self.costs

    def restrict(self, chosen: Indices, keys: Indices) -> Restricted:
        return Restricted(
            self.rows(chosen),
            None if self.targets is None else self.targets.take(keys),
            self.minimax,
            None if self.held is None else self.held.T @ self.held,
            None if self.upper is None else self.upper[chosen],
            self.unit,
        )

    def exact_loss(self, rows: Matrix) -> float:
        """The loss of the information in `rows`: infinite if a target is not estimable.

        Any columns past the rank are nuisances, such as blocks, whose effects must be estimated too.
        """
        inverse = invert(rows, self.rank)
        if self.targets is None:
            return np.inf if inverse.unseen.size else float(np.exp(-2 * np.log(inverse.singular).mean()))
        if not inverse.estimable(self.targets.vectors).all():
            return np.inf
        values = self.targets.above(inverse.factor, 0.0)[1]
        return float(values.max(initial=0.0) if self.minimax else values.sum())

    def loss_of(self, runs: Indices, layout: Layout) -> float:
        """The loss of the finished experiment, with these candidates as its runs."""
        return self.exact_loss(layout.rows(self.settings(runs)))

    def value(self, loss: float) -> float:
        """A loss as the criterion is usually stated."""
        if self.targets is None:
            return float(-self.rank * np.log(loss) - 2 * np.linalg.slogdet(self.basis)[1])
        return loss


def pose(
    X: ArrayLike,
    criterion: str,
    targets: ArrayLike | None,
    information: ArrayLike | None = None,
    costs: ArrayLike | None = None,
    upper: ArrayLike | None = None,
) -> Problem:
    """Check a caller's arguments and change basis."""
    if criterion not in get_args(Criterion):
        raise ArmwiseError(f"criterion must be one of {listing(get_args(Criterion))}, not {criterion!r}.")
    if targets is not None and criterion in ("D", "A"):
        raise ArmwiseError(
            f"The {criterion} criterion takes no targets. Leave them out, or choose I, G or XY."
        )
    candidates = as_matrix(X, "X")
    size, width = candidates.shape
    wanted = candidates if targets is None else as_matrix(targets, "targets", width)
    held = None if information is None else _factor(as_matrix(information, "information", width))
    prices = None if costs is None else _costs(costs, size)
    bounds = None if upper is None else _bounds(upper, size)

    rows = candidates if bounds is None or bounds.all() else candidates[bounds > 0]
    if prices is not None:
        rows = rows / np.sqrt(prices if rows is candidates else prices[bounds != 0])[:, None]
    space = span(rows if held is None else np.vstack([triangle(rows), held * np.sqrt(size)]))
    if not space.rank:
        raise ArmwiseError("X is all zeros, so it measures nothing. Give at least one nonzero row.")
    unit = space.rank == size == len(rows) and held is None
    basis = space.basis @ (rows @ space.basis).T if unit else space.basis * np.sqrt(size)
    aims = _targets(criterion, wanted, space, basis)
    plain = held is None and prices is None and bounds is None
    equivalent = criterion == "G" and plain and np.array_equal(wanted, candidates)
    held = None if held is None else held @ basis
    return Problem(candidates, basis, criterion, aims, held, prices, bounds, unit, equivalent)


def _targets(criterion: str, wanted: Matrix, space: Span, basis: Matrix) -> Listed | Pairs | None:
    if criterion in ("D", "A"):
        if space.null.size:
            involved = np.flatnonzero(~space.contains(np.eye(len(basis))))
            raise ArmwiseError(
                f"X has rank {space.rank} but {len(basis)} columns: no design can separate columns "
                f"{listing(involved)} (counting from 0). Drop a column, or choose the criterion I, G or XY."
            )
        return None if criterion == "D" else Listed(basis)
    if criterion == "XY":
        noise = 1e-14 * np.abs(wanted).max(axis=0)
        wanted = wanted - wanted[0]
        wanted[(np.abs(wanted) <= noise).all(axis=1)] = 0  # A copy that differs only by rounding errors.
    outside = np.flatnonzero(~space.contains(wanted))
    if len(outside):
        what = "The difference between target 0 and target" if criterion == "XY" else "Target"
        raise ArmwiseError(
            f"{what} {outside[0]} (counting from 0) lies outside the span of X, so no design can "
            "estimate it. Drop that target, or add candidates that measure it."
        )
    if criterion == "I":
        return Listed(triangle(wanted, basis) / np.sqrt(len(wanted)))
    return Listed(wanted @ basis) if criterion == "G" else Pairs(wanted @ basis)


def _factor(information: Matrix) -> Matrix | None:
    """Rows whose information is the given matrix."""
    if information.shape[0] != information.shape[1]:
        raise ArmwiseError(f"information must be a square matrix, but has shape {information.shape}.")
    if not information.any():
        return None
    scale = np.sqrt(np.abs(information.diagonal()))
    scale[scale == 0] = 1.0
    scaled = information / scale / scale[:, None]
    values, vectors = np.linalg.eigh(scaled)
    if values[0] < -1e-9 or np.abs(scaled - scaled.T).max() > 1e-9:
        raise ArmwiseError("information must be symmetric and positive semidefinite, like X.T @ X.")
    real = values > 1e-14 * len(values)
    factor: Matrix = (vectors[:, real] * np.sqrt(values[real])).T * scale
    return factor


def _costs(costs: ArrayLike, size: int) -> Vector:
    prices = as_vector(costs, "costs", size)
    if prices.min() <= 0:
        raise ArmwiseError(f"costs[{prices.argmin()}] is {prices.min():g}. Every cost must be above 0.")
    return prices


def _bounds(upper: ArrayLike, size: int) -> Vector:
    bounds = as_vector(np.full(size, upper) if np.ndim(upper) == 0 else upper, "upper", size)
    if bounds.min() < 0 or bounds.sum() < 1 - 1e-12:
        raise ArmwiseError(
            f"upper must be nonnegative and leave room for weights that sum to 1, but its least entry is "
            f"{bounds.min():g} and its sum is {bounds.sum():g}."
        )
    return np.minimum(bounds, 1.0)
