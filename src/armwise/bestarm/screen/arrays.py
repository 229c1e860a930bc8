"""The screen on plain arrays and without state, for one outcome in which higher is better."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwise import space as spaces
from armwise.bestarm.engine import Goal, Task
from armwise.bestarm.screen.appraisal import Appraisal
from armwise.bestarm.screen.engine import MOST_STEPS, ScreenEngine
from armwise.core.arrays import Counts, Indices, Matrix, Vector, as_count, as_fraction, as_matrix, as_vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import ASKED, FAILED, MEASURED, PENDING, Observations
from armwise.core.outcomes import Family, Outcome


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
        self.costs = spaces.Space.plain(items, costs).costs
        self.dropped = _positions(dropped, "dropped", items)
        if len(np.unique(self.dropped)) == items:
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
        self.failed = np.zeros(size, bool) if failed is None else as_vector(failed, "failed", size) != 0
        self.counts = np.ones(size) if counts is None else as_vector(counts, "counts", size)
        self.sds = np.full(size, np.nan) if sds is None else with_blanks(sds, "sds", size)
        if (self.counts < 1).any():
            raise ArmwiseError(f"counts must be at least 1, but row {self.counts.argmin()} is not.")
        if (self.sds < 0).any():
            raise ArmwiseError(f"sds cannot be negative, but row {np.nanargmin(self.sds)} is.")


def propose(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, remaining: float | None = None
) -> Indices:
    """The items to run next, in random order; a repeated row is a replicate.

    There are at most `size`, and they cost at most `remaining`, the budget left before this sheet. None at
    all means that the budget is spent.
    """
    counts = allot(space, runs, size, rng, remaining)
    return rng.permutation(np.repeat(np.arange(len(counts)), counts))


def allot(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, remaining: float | None = None
) -> Counts:
    """The sheet that `propose` lists run by run, as a count for each item."""
    if remaining is not None and np.isnan(remaining):
        raise ArmwiseError("remaining is NaN. Give the budget that is left, or None if there is no limit.")
    funds = np.inf if remaining is None else remaining
    sheet = engine_of(space, runs).propose(rng, as_count(size, "size", least=1), funds)
    return np.bincount(sheet.points, sheet.counts, len(space.settings)).astype(np.int64)


def pick(space: Space, runs: Runs) -> int | None:
    """The item with the highest expected outcome; None before the first result."""
    engine = engine_of(space, runs)
    return engine.verdict.best if engine.results.measured.any() else None


def appraise(
    space: Space, runs: Runs, size: int, rng: np.random.Generator, top: int = 5, level: float = 0.9
) -> Appraisal | None:
    """The `top` items with intervals at `level`, and the worth of `size` more runs; None before any result.

    Only `chances`, `regret` and `gain` depend on `rng`.
    """
    size, top = as_count(size, "size", least=1), as_count(top, "top", least=1)
    return summary_of(engine_of(space, runs), size, top, level, rng)


def summary_of(
    engine: ScreenEngine, size: int, top: int, level: float, rng: np.random.Generator
) -> Appraisal | None:
    """With each category's levels in the caller's own codes."""
    found = engine.summarise(size, as_count(top, "top", least=1), as_fraction(level, "level"), rng)
    for column, factor in enumerate(engine.task.items.factors if found else ()):
        if found and factor.labels:
            codes = np.array(factor.labels, float)
            found.levels[column] = codes[found.levels[column].astype(int)]
            found.settings[:, column] = codes[found.settings[:, column].astype(int)]
    return found


def engine_of(space: Space, runs: Runs, source: int = ASKED, budget: float | None = None) -> ScreenEngine:
    """The engine that knows these runs. The items keep their rows."""
    items, columns = space.settings.shape
    if runs.settings.shape[1] != columns:
        raise ArmwiseError(f"The runs have {runs.settings.shape[1]} factors, but the items have {columns}.")
    settings = np.vstack([space.settings, runs.settings])
    factors = [_factor(space, column, settings) for column in range(columns)]
    # The runs' points are listed again, as twins that are not allowed, which saves looking each one up.
    costs = np.append(space.costs, np.full(len(runs.counts), space.costs.mean()))
    known = spaces.Space.of_rows(factors, settings, costs).without(
        np.r_[space.dropped, items : len(settings)]
    )
    limits = None if np.isinf(space.highest) else (-np.inf, space.highest)
    family: Family | None = "binary" if space.binary else "bounded" if limits else None
    outcome = Outcome("outcome", family, declared=bool(family), limits=limits)
    task = Task(Goal(outcomes=(outcome,), budget=budget), known, per_sheet=tuple(space.per_sheet.tolist()))
    rows = observations_of(runs, np.arange(items, len(settings)), space.binary).marked(sources=source)
    return ScreenEngine(task, rows, space.steps)


def observations_of(runs: Runs, points: Indices, binary: bool) -> Observations:
    """The runs as observations of these points. Their sheets are numbered downwards from 0."""
    outcomes = np.where(runs.failed, np.nan, runs.outcomes)
    wrong = (outcomes < 0) | (outcomes > 1) | ((runs.counts == 1) & (outcomes % 1 > 0))
    if binary and wrong.any():
        raise ArmwiseError(
            f"Binary outcomes must be 0 or 1, but row {wrong.argmax()} is {outcomes[wrong][0]:g}."
        )
    return Observations.of(
        points,
        outcomes,
        sheets=-np.unique(runs.sheets, return_inverse=True)[1],
        counts=runs.counts,
        squares=np.where(runs.counts > 1, (runs.counts - 1) * runs.sds**2, 0),
        states=np.where(runs.failed, FAILED, np.where(np.isnan(outcomes), PENDING, MEASURED)),
    )


def with_blanks(values: ArrayLike, name: str, size: int) -> Vector:
    """A vector in which NaN means "no value". Infinities are still refused."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ArmwiseError(f"{name} must be numbers, with NaN where there is none.") from error
    as_vector(np.where(np.isnan(array), 0.0, array), name, size)
    return array


def _factor(space: Space, column: int, settings: Matrix) -> spaces.Factor:
    """The factor of this column of `settings`, whose codes it replaces if they are a category's."""
    items = len(space.settings)
    if column in space.numeric:
        return spaces.Factor.numbers(f"column {column}", np.unique(settings[:items, column]))
    codes, settings[:, column] = np.unique(settings[:, column], return_inverse=True)
    table = space.descriptors.get(column)
    if table is not None and not np.isin(codes, np.arange(len(table))).all():
        raise ArmwiseError(
            f"descriptors[{column}] has {len(table)} rows, so the codes must be 0 to {len(table) - 1}."
        )
    described = None if table is None else table[codes.astype(int)]
    factor = spaces.Factor.category(f"column {column}", map(repr, codes.tolist()), described)
    return factor.with_levels(np.unique(settings[:items, column]))


def _positions(values: Sequence[int], name: str, size: int) -> Indices:
    positions = np.asarray(values)
    if len(positions) and (
        positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= size
    ):
        raise ArmwiseError(f"{name} must hold whole numbers from 0 to {size - 1}, not {positions.tolist()}.")
    return positions.astype(np.int64)
