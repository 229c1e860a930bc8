"""What a budgeted search is given: the items that it may run, and the runs so far."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Indices, Mask, Vector, as_count, as_matrix, as_vector
from armwise.core.errors import ArmwiseError

MOST_STEPS = 1536


class Space:
    """The items, as an (items, factors) array of `settings`. Items with equal settings count as one.

    A factor is a category, coded by any numbers, unless its column is listed in `numeric`. `descriptors` maps
    a category's column to a (levels, k) array whose row i describes the level coded i. `costs` is the price
    of one run of each item. The columns in `per_sheet` are constant within a sheet. The rows in `dropped`
    are never proposed or picked. A sheet is filled in about `steps` equal steps, each of one item. No
    item's true value exceeds `highest`.
    """

    def __init__(
        self,
        settings: ArrayLike,
        numeric: Sequence[int] = (),
        descriptors: Mapping[int, ArrayLike] | None = None,
        costs: ArrayLike | None = None,
        per_sheet: Sequence[int] = (),
        binary: bool = False,
        dropped: Sequence[int] = (),
        steps: int = MOST_STEPS,
        highest: float | None = None,
    ) -> None:
        self.settings = as_matrix(settings, "settings")
        items, factors = self.settings.shape
        self.numeric = _positions(numeric, "numeric", factors)
        self.per_sheet = _positions(per_sheet, "per_sheet", factors)
        self.binary, self.steps = binary, as_count(steps, "steps", least=1)
        self.highest = np.inf if highest is None else float(as_vector([highest], "highest")[0])
        self.descriptors = {
            int(_positions([column], "descriptors", factors)[0]): as_matrix(table, f"descriptors[{column}]")
            for column, table in (descriptors or {}).items()
        }
        if np.isin(list(self.descriptors), self.numeric).any():
            raise ArmwiseError(
                "descriptors are for categories, but one of their columns is listed as numeric."
            )
        self.costs = np.ones(items) if costs is None else as_vector(costs, "costs", items)
        if self.costs.min() <= 0:
            raise ArmwiseError(
                f"costs must be positive, but row {self.costs.argmin()} is {self.costs.min():g}."
            )
        self.allowed = np.delete(np.arange(items), _positions(dropped, "dropped", items))
        if not len(self.allowed):
            raise ArmwiseError("dropped lists every item. Keep at least one.")


class Runs:
    """The runs so far, one row each. Their `settings` are coded like the items', but need not be among them.

    An outcome of NaN is pending, unless the run has `failed`. Runs with the same label in `sheets` may share
    a shift. With `counts`, an outcome is the mean of that many runs, and `sds` their sample sd where known.
    """

    def __init__(
        self,
        settings: ArrayLike,
        outcomes: ArrayLike,
        sheets: ArrayLike,
        failed: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        sds: ArrayLike | None = None,
    ) -> None:
        self.settings = as_matrix(settings, "the runs' settings", empty=True)
        size = len(self.settings)
        self.outcomes = with_blanks(outcomes, "outcomes", size)
        self.sheets = as_vector(sheets, "sheets", size)
        self.failed: Mask = np.zeros(size, bool) if failed is None else as_vector(failed, "failed", size) != 0
        self.counts = np.ones(size) if counts is None else as_vector(counts, "counts", size)
        self.sds = np.full(size, np.nan) if sds is None else with_blanks(sds, "sds", size)
        if (self.counts < 1).any():
            raise ArmwiseError(f"counts must be at least 1, but row {self.counts.argmin()} is not.")
        if (self.sds < 0).any():
            raise ArmwiseError(f"sds cannot be negative, but row {np.nanargmin(self.sds)} is.")
        self.measured: Mask = ~self.failed & ~np.isnan(self.outcomes)
        self.pending: Mask = ~self.failed & ~self.measured


def with_blanks(values: ArrayLike, name: str, size: int) -> Vector:
    """A vector in which NaN means "no value". Infinities are still refused."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ArmwiseError(f"{name} must be numbers, with NaN where there is none.") from error
    as_vector(np.where(np.isnan(array), 0.0, array), name, size)
    return array


def _positions(values: Sequence[int], name: str, size: int) -> Indices:
    positions = np.asarray(values)
    if len(positions) and (
        positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= size
    ):
        raise ArmwiseError(f"{name} must hold whole numbers from 0 to {size - 1}, not {positions.tolist()}.")
    return positions.astype(np.int64)
