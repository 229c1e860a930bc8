"""The best arm for each person when arms have limited room: a transportation problem with few destinations.

Each arm has a price, and each person takes the arm whose score less its price is highest. Prices found on a
quarter of the people leave only about √n misplaced. Those move one at a time along the cheapest chain of arms
(successive shortest paths), which keeps everyone at their best arm for the prices, so the result is exact.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from armwise.core.arrays import Indices, Mask, Matrix, Vector, as_matrix
from armwise.core.errors import ArmwiseError

SMALL = 64
# Ties are broken by noise of this size, relative to the range of the scores.
JITTER = 1e-10
VACANCY = -1


def allocate(
    scores: ArrayLike, available: Mask, room: ArrayLike | None = None, known: Mask | None = None
) -> Indices:
    """One arm per person, with the highest total of `scores` (people, arms).

    `room` is each arm's number of places, or inf. An arm that is not `known` is a last resort.
    """
    scores = as_matrix(scores, "scores", empty=True)
    if np.shape(available) != scores.shape:
        raise ArmwiseError(f"available has shape {np.shape(available)}, but scores has {scores.shape}.")
    places = np.full(scores.shape[1], np.inf) if room is None else np.asarray(room, dtype=float)
    if places.shape != scores.shape[1:] or not (places >= 0).all():
        raise ArmwiseError(f"room must give each of the {scores.shape[1]} arms 0 or more places, or inf.")
    arms = best_effort(scores, available, places, known)
    unplaced = int(np.count_nonzero(~available[np.arange(len(arms)), arms]))
    unplaced = max(unplaced, int(len(arms) - np.minimum(np.floor(places), len(arms)).sum()))
    if unplaced:
        raise ArmwiseError(
            f"There is no place for {unplaced:,} of these {len(arms):,} people on the arms that they are "
            "eligible for. Raise a capacity, widen eligibility or give fewer people."
        )
    return arms


def best_effort(scores: Matrix, available: Mask, room: Vector, known: Mask | None) -> Indices:
    """As `allocate`, but limits that cannot be kept are broken, as seldom as they can be."""
    people, count = scores.shape
    if not people:
        return np.zeros(0, dtype=np.int64)
    values = scores - scores.max(axis=1, keepdims=True)
    values /= -values.min() or 1.0
    # A chain of moves passes each arm once, so these penalties outweigh whatever any chain could gain.
    if known is not None:
        values -= (count + 1) * ~known
    values -= (count + 1) * (count + 2) * ~available
    arms: Indices = values.argmax(axis=1)
    places = np.minimum(room, people).astype(np.int64)
    if (np.bincount(arms, minlength=count) <= places).all() or places.sum() < people:
        return arms
    rng = np.random.default_rng(0)
    order = rng.permutation(people)
    arms[order] = _settle(values[order] + JITTER * rng.random(values.shape), places).arms
    return arms


def _settle(values: Matrix, places: Indices) -> "_Market":
    prices = np.zeros(len(places))
    if len(values) > SMALL:
        part = len(values) // 4
        prices = _settle(values[:part], -(-places * part // len(values))).prices
    market = _Market(values, places, prices)
    while market.excess.max() > 0:
        market.move_one()
    return market


class _Market:
    """People at their best arm for `prices`. Empty places count as people who go wherever is cheapest."""

    def __init__(self, values: Matrix, places: Indices, prices: Vector) -> None:
        count = len(places)
        self.values, self.prices = values, prices - prices.min()
        self.arms: Indices = (values - self.prices).argmax(axis=1)
        self.excess = np.bincount(self.arms, minlength=count) - places
        self.vacant = np.zeros(count, dtype=np.int64)
        spare = int(places.sum()) - len(values)
        for arm in np.flatnonzero(self.prices < JITTER / 1000):
            self.vacant[arm] = min(max(-self.excess[arm], 0), spare - self.vacant.sum())
        self.vacant[self.prices.argmin()] += spare - self.vacant.sum()
        self.excess += self.vacant
        moves = int(np.maximum(self.excess, 0).sum())
        self.residents = [list(self._residents(arm, moves)) for arm in range(count)]
        self.offers: list[list[list[tuple[float, int]]]] = [[[] for _ in places] for _ in places]
        self.costs = np.full((count, count), np.inf)
        self.movers = np.full((count, count), VACANCY)
        for source in range(count):
            for target in range(count):
                self._refresh(source, target)

    def _residents(self, arm: int, moves: int) -> Iterator[Iterator[int]]:
        """For each other arm, the people on this one who would lose least by going there, in order."""
        people = np.flatnonzero(self.arms == arm)
        values = self.values[people]
        for losses in values[:, arm] - values.T:
            least = np.argpartition(losses, moves)[:moves] if moves < len(people) else np.arange(len(people))
            yield iter(people[least[np.argsort(losses[least])]])

    def _refresh(self, source: int, target: int) -> None:
        """Find who would lose least by moving from `source` to `target`."""
        offers = self.offers[source][target]
        for person in self.residents[source][target]:
            if self.arms[person] == source:
                heapq.heappush(offers, (self._loss(person, source, target), person))
                break
        while offers and self.arms[offers[0][1]] != source:
            heapq.heappop(offers)
        self.costs[source, target], self.movers[source, target] = offers[0] if offers else (np.inf, VACANCY)

    def _loss(self, person: int, source: int, target: int) -> float:
        return float(self.values[person, source] - self.values[person, target])

    def move_one(self) -> None:
        """Pass one place along the cheapest chain from an arm that is overfull to one that is not full."""
        vacancies = (self.vacant > 0)[:, None] & (self.costs > 0)
        reduced = np.maximum(np.where(vacancies, 0, self.costs) - self.prices[:, None] + self.prices, 0)
        distances = np.where(self.excess > 0, 0.0, np.inf)
        previous = np.full(len(distances), -1)
        while True:
            through = distances[:, None] + reduced
            shorter = through.min(axis=0) < distances
            if not shorter.any():
                break
            previous[shorter] = through.argmin(axis=0)[shorter]
            distances = np.minimum(distances, through.min(axis=0))
        target = int(np.where(self.excess < 0, distances, np.inf).argmin())
        self.prices -= np.minimum(distances, distances[target])
        self.excess[target] += 1
        while (source := int(previous[target])) >= 0:
            self._move(
                VACANCY if vacancies[source, target] else int(self.movers[source, target]), source, target
            )
            target = source
        self.excess[target] -= 1

    def _move(self, person: int, source: int, target: int) -> None:
        if person == VACANCY:
            self.vacant[source] -= 1
            self.vacant[target] += 1
            return
        self.arms[person] = target
        for other in np.flatnonzero(self.movers[source] == person).tolist():
            self._refresh(source, other)
        losses = self.values[person, target] - self.values[person]
        for offers, loss in zip(self.offers[target], losses.tolist(), strict=True):
            heapq.heappush(offers, (loss, person))
        cheaper = losses < self.costs[target]
        self.costs[target, cheaper], self.movers[target, cheaper] = losses[cheaper], person
