"""Everything measured in a search, in columns. `pooled` adds rows up, and `less` takes them apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armwise.core.arrays import Indices, Mask, Matrix, Vector

# States. A superseded row is an earlier version of totals that were since corrected.
MEASURED, FAILED, PENDING, SUPERSEDED = range(4)
# Sources. A late row was asked for, but came after its round was judged.
ASKED, LATE, EXTRA, EARLIER = range(4)

Codes = NDArray[np.int8]


@dataclass(frozen=True)
class Observations:
    """A row stands for `counts` runs of one point on one sheet: a single run, or a total.

    A row has each outcome for all of its runs or for none, so runs that lack one form rows of their own.
    """

    points: Indices
    """Rows of the space of probes."""
    sheets: Indices
    """The sheet or period, from 1. Groups of extra or earlier rows that came with neither are 0 or below."""
    counts: Vector
    means: Matrix
    """(rows, outcomes), in the user's units and sign. NaN is no value."""
    squares: Matrix
    """Sums of squared deviations from the means; NaN where no sd was given."""
    cubes: Matrix
    """Sums of cubed deviations; NaN where unknown."""
    states: Codes
    sources: Codes
    cases: Indices
    """The shared case, or -1."""
    covariates: Matrix
    """(rows, covariates) means."""
    products: NDArray[np.float64]
    """(rows, covariates, covariates + outcomes) sums of products of deviations."""
    days: Vector
    """The period's date in days, or NaN."""
    as_of: Indices
    """For totals, how many periods had been recorded when this version of them first came."""

    @classmethod
    def of(cls, points: ArrayLike, means: ArrayLike, **columns: Any) -> Self:
        """Single runs asked for on sheet 0, unless `columns` say otherwise; one value serves all rows.

        `means` may be a vector, for one outcome. A row with no value at all has failed.
        """
        rows, values = np.asarray(points, dtype=np.int64), np.asarray(means, dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        given = {name: column for name, column in columns.items() if column is not None}
        size, width = values.shape
        covariates = np.shape(given["covariates"])[1] if "covariates" in given else 0

        def column(name: str, default: ArrayLike, dtype: type, *shape: int) -> Any:
            array: NDArray[Any] = np.asarray(given.pop(name, default), dtype=dtype)
            array = array[:, None] if array.ndim == len(shape) == 1 else array
            if array.shape == (size, *shape):
                return array
            # The system gives zeros for free, until they are written to.
            return np.full((size, *shape), array) if array.any() else np.zeros((size, *shape), dtype)

        counts = column("counts", 1.0, float)
        spread = np.where(counts > 1, np.nan, 0.0) if (counts > 1).any() else 0.0
        made = cls(
            rows,
            column("sheets", 0, np.int64),
            counts,
            values,
            column("squares", spread, float, width),
            column("cubes", spread, float, width),
            column("states", 0 if "states" in given else np.isnan(values).all(axis=1) * FAILED, np.int8),
            column("sources", ASKED, np.int8),
            column("cases", -1, np.int64),
            column("covariates", 0.0, float, covariates),
            column("products", 0.0, float, covariates, covariates + width),
            column("days", np.nan, float),
            column("as_of", 0, np.int64),
        )
        assert not given, f"no such column: {list(given)}"
        return made

    @classmethod
    def none(cls, outcomes: int = 1, covariates: int = 0) -> Self:
        return cls.of([], np.empty((0, outcomes)), covariates=np.empty((0, covariates)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more parts, in order."""
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in filled), strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return type(self)(*(column[rows] for column in vars(self).values()))

    def marked(self, **columns: Any) -> Self:
        """With other values in some columns; one value serves all rows."""
        return replace(
            self, **{name: np.full_like(getattr(self, name), value) for name, value in columns.items()}
        )

    @property
    def measured(self) -> Mask:
        return np.asarray(self.states == MEASURED)

    @property
    def failed(self) -> Mask:
        return np.asarray(self.states == FAILED)

    @property
    def pending(self) -> Mask:
        return np.asarray(self.states == PENDING)

    @property
    def sds(self) -> Matrix:
        """Sample sds; NaN for a single run."""
        return np.sqrt(self.squares / np.where(self.counts > 1, self.counts - 1, np.nan)[:, None])

    def per_point(self, size: int, rows: Mask) -> Vector:
        """How many runs these rows hold of each of `size` points."""
        return np.bincount(self.points, self.counts * rows, size).astype(float)

    def outcome(self, place: int) -> Self:
        """The measured rows that have this outcome, with it alone."""
        width = self.covariates.shape[1]
        own = self[self.measured & ~np.isnan(self.means[:, place])]
        if own.means.shape[1] == 1:
            return own
        return replace(
            own,
            means=own.means[:, [place]],
            squares=own.squares[:, [place]],
            cubes=own.cubes[:, [place]],
            products=own.products[:, :, [*range(width), width + place]],
        )

    def pooled(self, *keys: Indices) -> Self:
        """Add up the rows that agree in `keys`, in state, and in which outcomes they have.

        The result is in the order of the keys. Its other columns are those of each group's first row.
        """
        first, group = groups(*keys, self.states, *np.isnan(self.means).T)

        def total(terms: Matrix) -> Matrix:
            sums = [np.bincount(group, column, len(first)) for column in terms.T]
            return np.array(sums, dtype=float).reshape(terms.shape[1], len(first)).T

        width, weights = self.covariates.shape[1], self.counts[:, None]
        values, counts = np.hstack([self.covariates, self.means]), total(weights)
        centres = total(weights * values) / counts
        offsets = values - centres[group]
        own = offsets[:, width:]
        between = weights * own**2
        products = np.empty((len(first), *self.products.shape[1:]))
        for place in range(width):
            products[:, place] = total(self.products[:, place] + weights * offsets[:, [place]] * offsets)
        return replace(
            self[first],
            counts=counts[:, 0],
            means=centres[:, width:],
            squares=total(self.squares + between),
            cubes=total(self.cubes + own * (3 * self.squares + between)),
            covariates=centres[:, :width],
            products=products,
        )

    def less(self, part: Self) -> Self:
        """What is left of each row without the matching row of `part`, which it includes.

        Rounded or revised totals can leave negative squares, and rows of no runs.
        """
        width, counts = self.covariates.shape[1], self.counts - part.counts
        whole, taken = (np.hstack([rows.covariates, rows.means]) for rows in (self, part))
        taken = np.where(part.counts[:, None] > 0, taken, whole)
        rest = taken + (whole - taken) * (self.counts / np.maximum(counts, 1))[:, None]
        gaps, weights = rest - taken, (counts * part.counts / self.counts)[:, None]
        return replace(
            self,
            counts=counts,
            means=rest[:, width:],
            squares=self.squares - part.squares - weights * gaps[:, width:] ** 2,
            cubes=np.where(part.counts[:, None] > 0, np.nan, self.cubes),
            covariates=rest[:, :width],
            products=self.products - part.products - (weights * gaps[:, :width])[:, :, None] * gaps[:, None],
        )


def groups(*keys: NDArray[Any]) -> tuple[Indices, Indices]:
    """The first row of each distinct combination of whole-number keys, in order, and each row's group."""
    combined = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys if len(combined) else ():
        if (low := int(key.min())) < (high := int(key.max())):
            if int(combined.max()) * (high - low + 1) > 2**61:
                combined = np.unique(combined, return_inverse=True)[1]
            combined = combined * (high - low + 1) + (key.astype(np.int64) - low)
    if combined.max(initial=0) > 4 * len(combined):
        _, first, group = np.unique(combined, return_index=True, return_inverse=True)
        return first, group
    # Few enough combinations to count, which is far quicker than sorting.
    first = np.full(combined.max(initial=0) + 1, -1)
    first[combined[::-1]] = np.arange(len(combined))[::-1]
    return first[first >= 0], (np.cumsum(first >= 0) - 1)[combined]
