"""What a certificate still needs of each item, and each open cell's chance of being run in the next round."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from armwise.bestarm.cases.contests import Contest, contests_of
from armwise.bestarm.cases.outlook import Outlook
from armwise.bestarm.cases.strata import Strata
from armwise.core.arrays import Mask, Matrix, Vector

# A round gives an item this share of the runs that it seems to need, so that it stops soon after enough.
PACE = 0.22
LEAST_RUNS = 1.0
# An item that would get more than this share of its open cases gets them all.
NEARLY_ALL = 0.8
# Items are sampled apart from the anchors if pairing takes this many times the runs, and so many are.
APART_RATIO, FEWEST_APART = 1.8, 4
# The anchors then get this many times the root of the items' summed squared runs, and still add noise.
ANCHOR_RUNS, ANCHOR_NOISE = 1.5, 1.3
# While the anchors are being finished, an item is run only if the waste it may avert is this times its cost.
VIGILANCE = 2.0
# Nobody waits for the anchors in the last rounds.
LAST_ROUNDS = 10


@dataclass(frozen=True)
class Route:
    """For each item, its hardest claim on its cheapest way to be settled."""

    runs: Vector
    weights: Matrix


@dataclass(frozen=True, eq=False)
class Allocation:
    outlook: Outlook

    @cached_property
    def strata(self) -> Strata:
        return Strata(self.outlook)

    @cached_property
    def contests(self) -> list[Contest]:
        return contests_of(self.strata)

    @cached_property
    def _paired(self) -> Route:
        return self._route([contest.paired for contest in self.contests])

    @cached_property
    def _alone(self) -> Route:
        return self._route([contest.alone for contest in self.contests])

    def _route(self, needs: list[tuple[Vector, Matrix]]) -> Route:
        outlook, top, count = self.outlook, self.outlook.goal.top, len(self.outlook.goal.requirements)
        # A claim that no bet can show takes every case.
        runs = outlook.cells.open * (outlook.shortfalls > 0).astype(float)
        for contest, (needed, _) in zip(self.contests, needs, strict=True):
            runs[contest.claim, contest.items] = needed
        runs[:top, outlook.leaders] = 0
        items = np.arange(runs.shape[1])
        ways = np.vstack([runs[:top].argmax(axis=0), *(np.full(len(items), top + at) for at in range(count))])
        claims = ways[runs[ways, items].argmin(axis=0), items]
        if count:
            claims[outlook.leaders] = top + count + runs[top + count :, outlook.leaders].argmax(axis=0)
        weights = np.ones((len(items), Strata.size))
        for contest, (_, theirs) in zip(self.contests, needs, strict=True):
            binding = claims[contest.items] == contest.claim
            weights[contest.items[binding]] = theirs[binding]
        return Route(runs[claims, items] * outlook.unsettled, weights)

    @cached_property
    def apart(self) -> Mask:
        """Items so far behind that pairing, which doubles the range of a case, costs more than it saves."""
        apart = self._paired.runs > APART_RATIO * self._alone.runs
        apart[self.outlook.anchors] = False
        return np.asarray(apart & (apart.sum() >= FEWEST_APART))

    @cached_property
    def _needed(self) -> Vector:
        return np.where(self.apart, ANCHOR_NOISE * self._alone.runs, self._paired.runs)

    @cached_property
    def _anchors_costs(self) -> tuple[float, float]:
        """What it costs to finish the anchors, and just to keep them up with the others."""
        left, anchors = self.outlook.cells.open, self.outlook.anchors
        whole = float(left[anchors] @ self.outlook.costs[anchors])
        return whole, whole * float((self._needed / np.maximum(left, 1)).max())

    @cached_property
    def covering(self) -> bool:
        """Whether to run the anchors on every case first: bets against known results win far sooner."""
        whole, anyway = self._anchors_costs
        saved = (self._needed - self._alone.runs) @ self.outlook.costs
        return bool(whole > 0 and saved >= whole - anyway)

    @property
    def cost(self) -> float:
        """About what a certificate will cost from here."""
        runs = self._alone.runs if self.covering else self._needed
        return float(runs @ self.outlook.costs) + self._anchors_costs[0 if self.covering else 1]

    def chances(self, rounds_left: int, least_size: int) -> Matrix:
        """(items, strata): the chance that an open cell is drawn."""
        outlook, cells, anchors = self.outlook, self.outlook.cells, self.outlook.anchors
        left, had = np.maximum(cells.open, 1), np.maximum(cells.claimed, LEAST_RUNS)
        # Growing at this rate, an item has run every case when the rounds are up.
        timely = had * ((cells.shape[1] / had) ** (1 / max(rounds_left, 1)) - 1)
        runs = np.maximum(np.minimum(PACE * self._needed, 2 * had), np.maximum(timely, LEAST_RUNS))
        runs *= self._needed > 0
        if self.covering and rounds_left > LAST_ROUNDS:
            # Finishing a false leader is the worst waste, so it is done by doubling while others may pass it.
            runs = np.minimum(runs, had / 2)
            runs *= ndtr(-outlook.distances) * self._anchors_costs[0] > VIGILANCE * runs * outlook.costs
            runs[anchors] = 0
            ahead = np.maximum(had[anchors], 2 * runs.max()) if runs.any() else left[anchors]
        else:
            runs *= max(least_size / max(runs.sum(), 1), 1)
            # An item that has run every case can still be waiting for its rival's.
            waiting = (outlook.unsettled & (cells.open == 0)).any()
            waited_for = waiting * np.maximum(timely, PACE * had)[anchors]
            ahead = np.maximum(waited_for, ANCHOR_RUNS * np.linalg.norm(runs[self.apart]))
        weights = np.where(self.apart[:, None], self._alone.weights, self._paired.weights)
        shares = (runs / left)[:, None]
        chances = np.where(shares > NEARLY_ALL, 1.0, np.minimum(shares * weights, 1))
        chances *= self.strata.claimed < self.strata.sizes
        # An anchor is run wherever another item is, and everywhere at half the rate of the keenest.
        pace = np.maximum(chances[~self.apart].max(axis=0), shares.max() / 2)
        chances[anchors] = np.minimum(np.maximum(pace, (ahead / left[anchors])[:, None]), 1)
        return chances
