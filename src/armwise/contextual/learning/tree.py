"""A rule short enough to print: the tree of depth two or less with the highest predicted outcome."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector

MOST_PEOPLE = 2000
MOST_CUTS = 300
CUTS_PER_COLUMN = 15
# Nobody is singled out: a leaf holds at least this many people, and this share of them.
LEAST_PEOPLE, LEAST_SHARE = 5, 0.02


@dataclass(frozen=True)
class Tree:
    """A leaf gives `arm`. Otherwise those whose `column` is over `threshold` go `above`, the rest `below`."""

    arm: int
    column: int | None = None
    threshold: float = 0.0
    below: "Tree | None" = None
    above: "Tree | None" = None

    def assign(self, splitters: Matrix) -> Indices:
        if self.below is None or self.above is None:
            return np.full(len(splitters), self.arm)
        over = splitters[:, self.column] > self.threshold
        return np.where(over, self.above.assign(splitters), self.below.assign(splitters))

    def rounded(self, splitters: Matrix) -> "Tree":
        """The same tree for these people, with thresholds that are short to print and are nobody's value."""
        if self.below is None or self.above is None:
            return self
        values = splitters[:, self.column]
        threshold = _between(
            float(values[values <= self.threshold].max()), float(values[values > self.threshold].min())
        )
        return replace(
            self,
            threshold=threshold,
            below=self.below.rounded(splitters),
            above=self.above.rounded(splitters),
        )


def grow(splitters: Matrix, values: Matrix, weights: Vector, price: float) -> Tree:
    """The best tree for `values` (people, arms), by exhaustive search.

    Each split must add `price` to the mean. Past MOST_PEOPLE only the first count, so pass them shuffled.
    """
    splitters, values, weights = splitters[:MOST_PEOPLE], values[:MOST_PEOPLE], weights[:MOST_PEOPLE]
    values = (values - values.max(axis=1, keepdims=True)) * (weights / weights.sum())[:, None]
    everyone = np.ones(len(values), dtype=bool)
    leaf = _leaf(values, everyone)
    cuts = _cuts(splitters) if -values[:, leaf.arm].sum() > price else []
    if not cuts:
        return leaf
    over = np.column_stack([splitters[:, column] > threshold for column, threshold in cuts])
    sides = np.hstack([over, ~over]).astype(float)
    totals, seconds = _best_second_cuts(sides, values, price)
    first = int((totals[: len(cuts)] + totals[len(cuts) :]).argmax())
    if totals[first] + totals[first + len(cuts)] - price <= values[:, leaf.arm].sum():
        return leaf

    def branch(people: Mask, cut: int) -> Tree:
        if cut < 0:
            return _leaf(values, people)
        halves = _leaf(values, people & ~over[:, cut]), _leaf(values, people & over[:, cut])
        return Tree(_leaf(values, people).arm, *cuts[cut], *halves)

    below, above = branch(~over[:, first], seconds[first + len(cuts)]), branch(over[:, first], seconds[first])
    return Tree(leaf.arm, *cuts[first], below, above)


def _leaf(values: Matrix, people: Mask) -> Tree:
    return Tree(int(values[people].sum(axis=0).argmax()))


def _best_second_cuts(sides: Matrix, values: Matrix, price: float) -> tuple[Matrix, Indices]:
    """For each side of each cut, the best total and the further cut that gives it (−1 for none)."""
    over = sides[:, : sides.shape[1] // 2]

    def quarters(weights: Vector) -> tuple[Matrix, Matrix]:
        both = (over.T * weights) @ over
        upper = np.vstack([both, both.diagonal() - both])
        return upper, (weights @ sides)[:, None] - upper

    least = max(LEAST_PEOPLE, LEAST_SHARE * len(values))
    smaller = np.minimum(*quarters(np.ones(len(values))))
    upper, lower = np.full((2, *smaller.shape), -np.inf)
    for arm in np.union1d(values.argmax(axis=1), [values.sum(axis=0).argmax()]):
        up, down = quarters(values[:, arm])
        upper, lower = np.maximum(upper, up), np.maximum(lower, down)
    split = np.where(smaller >= least, upper + lower - price, -np.inf)
    whole = np.where(sides.sum(axis=0) >= least, (sides.T @ values).max(axis=1), -np.inf)
    return np.maximum(whole, split.max(axis=1)), np.where(split.max(axis=1) > whole, split.argmax(axis=1), -1)


def _cuts(splitters: Matrix) -> list[tuple[int, float]]:
    """Thresholds near evenly spaced quantiles of each column, each between two values that occur."""
    ordered = [np.sort(column[~np.isnan(column)]) for column in splitters.T]
    rises = [np.flatnonzero(np.diff(values) > 0) for values in ordered]
    count = int(np.clip(MOST_CUTS // max(sum(len(rise) > 1 for rise in rises), 1), 3, CUTS_PER_COLUMN))
    cuts = []
    for column, (values, rise) in enumerate(zip(ordered, rises, strict=True)):
        if len(rise) > count:
            wanted = np.arange(1, count + 1) / (count + 1) * len(values)
            rise = np.unique(rise[np.abs(rise + 1 - wanted[:, None]).argmin(axis=1)])
        cuts += [(column, float(values[i] + values[i + 1]) / 2) for i in rise]
    return cuts


def _between(low: float, high: float) -> float:
    """The midpoint, rounded as far as it can be while it stays strictly between."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((value for value in rounded if low < value < high), low)
