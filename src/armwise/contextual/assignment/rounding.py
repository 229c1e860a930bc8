"""Dependent rounding: draw one arm per person with exactly the stated chances, and totals as even as can be.

Chances are moved around cycles that leave every total unchanged, each way with the odds that keep the mean
(Gandhi, Khuller, Parthasarathy and Srinivasan, "Dependent rounding and its applications to approximation
algorithms"). They are held as integers, so that totals are kept exactly.
"""

from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np

from armwise.core.arrays import Indices, Matrix

ONE = 1 << 36
BLOCK = 1 << 16

_Node = tuple[int, int]
_PERSON, _CELL, _ARM, _SINK = range(4)


def draw_arms(probabilities: Matrix, strata: Indices, rng: np.random.Generator) -> Indices:
    """Each arm's total, in each stratum and overall, is its expected total rounded up or down."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    arms = np.empty(len(order), dtype=np.int64)
    undecided, chances = [order[:0]], [np.empty((probabilities.shape[1], 0), dtype=np.int64)]
    for first in range(0, len(order), BLOCK):
        people = order[first : first + BLOCK]
        block = _as_integers(probabilities[people])
        if len(people) > 1:
            _cancel_pairs(block, strata[people], rng)
        arms[people], left = block.argmax(axis=0), block.max(axis=0) < ONE
        undecided.append(people[left])
        chances.append(block[:, left])
    people = np.concatenate(undecided)
    arms[people] = _cancel_cycles(np.hstack(chances), strata[people], rng)
    return arms


def _as_integers(probabilities: Matrix) -> Indices:
    """(arms, people), each person's summing to ONE."""
    chances = np.ascontiguousarray(np.rint(probabilities * ONE).T, dtype=np.int64)
    chances[probabilities.argmax(axis=1), np.arange(len(probabilities))] += ONE - chances.sum(axis=0)
    return chances


def _cancel_pairs(chances: Indices, strata: Indices, rng: np.random.Generator) -> None:
    """The bulk of the work, many cycles at once: leave one person per stratum between any two arms."""
    for one, other in combinations(chances, 2):
        people, skip = np.flatnonzero((one > 0) & (other > 0)), 0
        while (together := strata[people[1:]] == strata[people[:-1]]).any():
            starts = skip + 2 * np.flatnonzero(together[skip::2])
            left, right = people[starts], people[starts + 1]
            up, down = np.minimum(other[left], one[right]), np.minimum(one[left], other[right])
            move = np.where(rng.random(len(up)) * (up + down) < down, up, -down)
            one[left] += move
            other[left] -= move
            one[right] -= move
            other[right] += move
            people, skip = people[(one[people] > 0) & (other[people] > 0)], 1 - skip


def _cancel_cycles(chances: Indices, strata: Indices, rng: np.random.Generator) -> Indices:
    """Round the flow from people, through their stratum's cell for each arm and the arms, to one sink."""
    network = _Network(chances, strata)
    arms = np.empty(len(strata), dtype=np.int64)
    for person in range(len(strata)):
        while network.gaps[_PERSON, person]:
            for (kind, index), (other_kind, cell) in network.cancel((_PERSON, person), rng.random()):
                if (kind, other_kind) == (_PERSON, _CELL):
                    arms[index] = cell % len(chances)
    return arms


class _Network:
    """gaps[u][v] is how much more can flow from u to v before that flow is whole. Whole flows have none."""

    def __init__(self, chances: Indices, strata: Indices) -> None:
        self.gaps: defaultdict[_Node, dict[_Node, int]] = defaultdict(dict)
        flows: defaultdict[tuple[_Node, _Node], int] = defaultdict(int)
        people, arms = np.nonzero(chances.T)
        cells = strata[people] * len(chances) + arms
        for person, arm, cell, chance in np.column_stack(
            [people, arms, cells, chances[arms, people]]
        ).tolist():
            for edge in pairwise([(_PERSON, person), (_CELL, cell), (_ARM, arm), (_SINK, 0)]):
                flows[edge] += chance
        for (tail, head), flow in reversed(flows.items()):
            if flow % ONE:
                self.gaps[tail][head], self.gaps[head][tail] = -flow % ONE, flow % ONE

    def cancel(self, start: _Node, chance: float) -> list[tuple[_Node, _Node]]:
        """Push flow around a cycle reached from `start` until an edge is whole. Return those that filled."""
        forward = list(pairwise(self._cycle(start)))
        backward = [(head, tail) for tail, head in forward]
        up, down = (min(self.gaps[tail][head] for tail, head in way) for way in (forward, backward))
        way, move = (forward, up) if chance * (up + down) < down else (backward, down)
        filled = []
        for tail, head in way:
            self.gaps[tail][head] -= move
            self.gaps[head][tail] += move
            if not self.gaps[tail][head]:
                del self.gaps[tail][head], self.gaps[head][tail]
                filled.append((tail, head))
        return filled

    def _cycle(self, start: _Node) -> list[_Node]:
        # Flow is conserved, so a walk that comes in by one fractional edge can always leave by another.
        path, places, previous = [start], {start: 0}, start
        while True:
            step = next(node for node in reversed(self.gaps[path[-1]]) if node != previous)
            if step in places:
                return [*path[places[step] :], step]
            previous, places[step] = path[-1], len(path)
            path.append(step)
