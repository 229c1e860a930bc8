"""Draw a round's cells by their chances, and write down the bets on them."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.cases.allocation import Allocation
from armwise.bestarm.cases.bet_sizing import size_bets
from armwise.bestarm.cases.bets import BOTH, OTHER, OWN, Bets
from armwise.bestarm.cases.cells import runs_of
from armwise.bestarm.cases.contests import Contest
from armwise.bestarm.cases.strata import Strata
from armwise.core.arrays import Indices, Matrix, Vector

# A bet on an item that is sampled apart uses at most this many of its rival's runs for each of its own.
RIVAL_RUNS = 12


@dataclass(frozen=True)
class Lottery:
    """A uniform number for each case. A window of width π on the circle holds each case with chance π."""

    strata: Strata
    positions: Vector
    cases: Indices

    @classmethod
    def of(cls, strata: Strata, rng: np.random.Generator) -> "Lottery":
        once = 2 * strata.of_case + rng.random(len(strata.of_case))
        order = np.argsort(twice := np.append(once, once + 1))
        return cls(strata, twice[order], order % len(once))

    def draw(self, chances: Matrix, starts: Matrix | float = 0.0) -> tuple[Indices, Indices]:
        """The row and the case of everything in these (rows, strata) windows."""
        starts = np.broadcast_to(2 * np.arange(Strata.size) + starts, chances.shape)
        first, last = (
            np.searchsorted(self.positions, starts),
            np.searchsorted(self.positions, starts + chances),
        )
        sizes = np.where(chances < 1, np.minimum(last - first, self.strata.sizes), self.strata.sizes)
        windows, places = runs_of(sizes.astype(np.int64).ravel())
        return windows // Strata.size, self.cases[first.ravel()[windows] + places]


def draw_round(
    allocation: Allocation, chances: Matrix, rng: np.random.Generator
) -> tuple[Indices, Indices, Bets]:
    """The items and cases to run, and the bets on them. Nothing in a bet but its draws depends on `rng`."""
    apart, shared = allocation.apart[:, None], Lottery.of(allocation.strata, rng)
    # Where an item need not meet the anchors its window starts where the last one's ends, to see more cases.
    starts = (np.cumsum(chances, axis=0) - chances) % 1 * (Strata.covered | apart)
    items, cases = shared.draw(chances * ~apart, starts)
    if apart.any():
        more = Lottery.of(allocation.strata, rng).draw(chances * apart, starts)
        items, cases = np.append(items, more[0]), np.append(cases, more[1])
    is_open = allocation.outlook.cells.find(items, cases) < 0
    items, cases = items[is_open], cases[is_open]
    bets = [_bet(allocation, contest, chances, shared, items, cases) for contest in allocation.contests]
    return items, cases, Bets.joined(bets)


def _bet(
    allocation: Allocation, contest: Contest, chances: Matrix, shared: Lottery, items: Indices, cases: Indices
) -> Bets:
    outlook, cells = allocation.outlook, allocation.outlook.cells
    playing = chances[contest.items].any(axis=1) | (cells.open[contest.items] == 0)
    players, forecast = contest.items[playing], contest.forecast.of(playing)
    own, apart = chances[players], allocation.apart[players]
    theirs, drawn, other = np.ones(cells.shape[1], bool), np.zeros(cells.shape[1], bool), own
    if contest.rival is not None:
        theirs = cells.of_item(contest.rival)
        drawn[cases[items == contest.rival]] = True
        other = np.minimum(chances[contest.rival], np.where(apart, RIVAL_RUNS * own.max(axis=1), 1)[:, None])
    # Sampled apart, a case that is open for both is two independent cells.
    counts = forecast.counts + np.multiply.outer(
        forecast.counts[:, BOTH] * apart[:, None], [1, 1, -1]
    ).swapaxes(1, 2)
    by_kind = np.stack([own, other, np.minimum(own, other)], axis=1)
    stakes, predictions = size_bets(replace(forecast, counts=counts), by_kind, contest.excess[playing])

    bet_of = np.full(cells.shape[0], -1)
    bet_of[players] = np.arange(len(players))
    single = theirs[cases] | allocation.apart[items]
    behind = drawn[cells.cases] & ~allocation.apart[cells.items]
    rows, rivals_cases = shared.draw(other * apart[:, None])
    parts = [
        (OWN, bet_of[items[single]], cases[single]),
        (BOTH, bet_of[items[~single & drawn[cases]]], cases[~single & drawn[cases]]),
        (OTHER, bet_of[cells.items[behind]], cells.cases[behind]),
        (OTHER, rows[drawn[rivals_cases]], rivals_cases[drawn[rivals_cases]]),
    ]
    draws = np.hstack([[np.full(len(bets), kind), bets, on] for kind, bets, on in parts])
    kinds, bets, on = draws[:, draws[1] >= 0]
    place = bets, kinds, allocation.strata.of_case[on]
    low, high = outlook.evidence.ranges[outlook.evidence.claims[contest.claim].outcome]
    return Bets(
        rounds=np.full(len(players), outlook.round),
        items=players,
        rivals=players if contest.rival is None else np.full(len(players), contest.rival),
        claims=np.full(len(players), contest.claim),
        stakes=stakes,
        predicted=(counts * predictions).sum(axis=(1, 2)),
        lows=np.full(len(players), low),
        highs=np.full(len(players), high),
        draw_bets=bets.astype(np.int32),
        draw_cases=on.astype(np.int32),
        draw_kinds=kinds.astype(np.int8),
        draw_chances=by_kind[place],
        draw_predictions=predictions[place],
    )
