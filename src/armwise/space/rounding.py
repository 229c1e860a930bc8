"""Round settings to what a person can make, so that the rules hold for the numbers as printed."""

from collections.abc import Sequence

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.space.constraints import TOLERANCE, Rules
from armwise.space.factors import Factor, tidy

# With several equalities, one factor at a time can get stuck. Each new attempt starts a notch away.
ATTEMPTS = 6
# What it costs to miss a strict inequality by nothing: less than any real miss.
_HAIR = 1e-8
_MOST_DECIMALS = 9
_CELLS_AT_ONCE = 2_000_000


def round_within(
    factors: Sequence[Factor], rules: Rules, settings: Matrix, hold: Sequence[int] = ()
) -> tuple[Matrix, Mask]:
    """The rounded settings, and which of them meet the rules. The factors in `hold` make no amends."""
    nearest = np.column_stack([factor.round(own) for factor, own in zip(factors, settings.T, strict=True)])
    points, legal = nearest.copy(), rules.met(nearest)
    free = [int(column) for column in rules.columns if column not in hold] if rules else []
    if legal.all() or not free:
        return points, legal
    repair, rng = _Repair(factors, rules, free), np.random.default_rng(0)
    equalities = any(rule.relation == "=" for rule in rules.required)
    for attempt in range(ATTEMPTS if equalities else 1):
        rows = np.flatnonzero(~legal)
        if not len(rows):
            break
        starts = nearest[rows]
        for column in free if attempt else ():
            if not factors[column].categorical:
                ways = [factors[column].next_to(starts[:, column], way) for way in (-1, 1)]
                starts[:, column] = np.choose(rng.integers(3, size=len(rows)), [*ways, starts[:, column]])
        for part in np.array_split(np.arange(len(rows)), 1 + len(rows) * repair.cells // _CELLS_AT_ONCE):
            points[rows[part]] = repair.run(starts[part], settings[rows[part]])
        legal[rows] = rules.met(points[rows])
    if equalities and legal.mean() < 0.5:
        points[~legal] = _solved(factors, rules, nearest[~legal], free)
        legal = rules.met(points) & np.all([f.allows(points[:, at]) for at, f in enumerate(factors)], axis=0)
    return points, legal


def typed_rounding(points: Matrix) -> Matrix:
    """Half a unit in the last decimal that each column shows. Whole numbers are taken as exact."""
    return np.asarray(np.where(points % 1 == 0, 0.0, 0.5 * 10.0 ** -_decimals(points)))


def _decimals(values: Matrix) -> Indices:
    """How many decimals each column needs."""
    return np.asarray(sum((values.round(count) != values).any(axis=0) for count in range(_MOST_DECIMALS)))


class _Repair:
    """Changes one factor at a time: the one that mends the most, and of those, strays the least."""

    def __init__(self, factors: Sequence[Factor], rules: Rules, free: list[int]) -> None:
        parts = [part for clause in rules.clauses for part in clause]
        self.factors, self.free = factors, free
        self.spans = np.array([factor.high - factor.low or 1.0 for factor in factors])
        self.weights = np.array([part.weights for part in parts])
        self.bounds = np.array([part.bound for part in parts])
        self.relations = np.array([part.relation for part in parts])
        self.lengths = np.linalg.norm(self.weights * self.spans, axis=1)
        self.firsts = np.cumsum([0, *map(len, rules.clauses[:-1])])
        summed = np.flatnonzero(self.weights[self.relations == "="].any(axis=0))
        self.decimals = max(
            (int(_decimals(factors[column].grid(14))) for column in summed.tolist()), default=0
        )
        self.cells = 3 * np.count_nonzero(self.weights) * len(parts)

    def run(self, points: Matrix, wanted: Matrix) -> Matrix:
        rows = np.arange(len(points))
        for _ in range(2 * len(self.free)):
            now = points[rows]
            excess = now @ self.weights.T - self.bounds
            slack = TOLERANCE * (np.abs(now) @ np.abs(self.weights.T) + np.abs(self.bounds))
            columns, values = self._moves(now, excess)
            after = excess[:, None] + (values - now[:, columns])[:, :, None] * self.weights.T[columns]
            before, misses = self._miss(excess, slack), self._miss(after, slack[:, None])
            least = misses.min(axis=1)
            aims = wanted[rows][:, columns]
            strayed = (np.abs(values - aims) - np.abs(now[:, columns] - aims)) / self.spans[columns]
            # A part that is absent stays absent if another can make up the sum.
            strayed += (now[:, columns] == 0) & (np.abs(aims) < 1e-9 * self.spans[columns])
            best = np.where(misses <= least[:, None] * (1 + 1e-6), strayed.round(9), np.inf).argmin(axis=1)
            better = least < before * (1 - 1e-6)
            points[rows[better], columns[best[better]]] = values[better, best[better]]
            rows = rows[better & (least > 0)]
            if not len(rows):
                break
        return points

    def _moves(self, points: Matrix, excess: Matrix) -> tuple[Indices, Matrix]:
        """For each factor, the settings at and beside each of its constraints' boundaries."""
        columns, values = [], []
        for column in self.free:
            factor, own = self.factors[column], np.flatnonzero(self.weights[:, column])
            wanted = points[:, [column]] - excess[:, own] / self.weights[own, column]
            exact = factor.round(wanted)
            if factor.continuous:
                # What makes up a sum takes the decimals of the finest part, or that part would lose its own.
                balance = wanted.round(self.decimals).clip(factor.low, factor.high) + 0.0
                exact = np.where(self.relations[own] == "=", balance, exact)
            values += [exact, factor.next_to(exact, -1), factor.next_to(exact, 1)]
            columns += [column] * 3 * len(own)
        return np.array(columns), np.hstack(values)

    def _miss(self, excess: Matrix, slack: Matrix) -> Vector:
        """How far the rules are from being met, as a share of the factors' spans."""
        equal, relations = np.abs(excess) <= slack, self.relations
        gaps = np.where(relations == "=", np.abs(excess), np.maximum(excess, 0) * (relations != "!="))
        gaps = np.where(equal, _HAIR * np.isin(relations, ("<", "!=")), gaps / self.lengths)
        return np.asarray(np.minimum.reduceat(gaps, self.firsts, axis=-1).sum(axis=-1))


def _solved(factors: Sequence[Factor], rules: Rules, points: Matrix, free: list[int]) -> Matrix:
    """Where round numbers cannot meet an equality, as few ranges as will do take the digits it needs."""
    equalities = [rule for rule in rules.required if rule.relation == "="]
    weights = np.array([rule.weights for rule in equalities])
    chosen: list[int] = []
    for column in sorted(free, key=lambda column: factors[column].low - factors[column].high):
        if factors[column].continuous and np.linalg.matrix_rank(weights[:, [*chosen, column]]) > len(chosen):
            chosen.append(column)
    excess = points @ weights.T - [rule.bound for rule in equalities]
    points[:, chosen] -= excess @ np.linalg.pinv(weights[:, chosen]).T
    for column in chosen:
        points[:, column] = tidy(points[:, column], max(-factors[column].low, factors[column].high), 12)
    return points
