"""The bets of the rounds, and what they have paid.

A bet is on the total D, over all cases, of a claim's value d. A round draws each open case with a known
chance π, independently. The bet's payoff is a product over the cases:

    exp(λ·d)                                   for what was claimed before the round
    exp(λ·p)                                   for an open case that is not drawn, p being any prediction
    exp(λ·p) · (1 + (exp(λ·(d − p)) − 1) / π)  for one that is drawn

Each factor has mean exp(λ·d), so the payoff has mean exp(λ·D) exactly. Each grows with d, so putting the
worst value for an unknown result can only understate it.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.claims import Claim, least_of
from armwise.core.arrays import Indices, Matrix, Vector

Plan = dict[str, NDArray[Any]]
# Which cells of a case are open: the item's, the rival's, or both.
OWN, OTHER, BOTH = range(3)
# A log factor is cut here, which understates it, rather than let it overflow.
_HUGE = 500.0


@dataclass(frozen=True, eq=False)
class Bets:
    """Bets, and the cases that were drawn for each."""

    rounds: Indices
    items: Indices
    rivals: Indices
    """The item itself, for a claim that has no rival."""
    claims: Indices
    stakes: Vector
    predicted: Vector
    """The sum of the predictions over the open cases."""
    lows: Vector
    highs: Vector
    """The range that the stake relied on."""
    draw_bets: Indices
    draw_cases: Indices
    draw_kinds: Indices
    draw_chances: Vector
    draw_predictions: Vector

    @classmethod
    def none(cls) -> Self:
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        draws: Any = np.zeros(0, np.int8)  # The narrowest type, since joining takes the wider.
        return cls(whole, whole, whole, whole, real, real, real, real, draws, draws, draws, real, real)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(**{field.name: plan[field.name] for field in fields(cls)})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        parts = [cls.none(), *parts]
        columns = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        before = np.cumsum([0] + [len(part.items) for part in parts[:-1]])
        offsets = np.repeat(before, [len(part.draw_bets) for part in parts]).astype(np.int32)
        columns["draw_bets"] = columns["draw_bets"] + offsets
        return cls(**columns)

    def payoffs(self, cells: Cells, claims: list[Claim], ranges: Matrix) -> tuple[Vector, Vector]:
        """Each bet's log payoff, at least, and its stake. Both are 0 if it relied on too narrow a range."""
        logs, stakes, width = (
            np.zeros(len(self.items)),
            np.zeros(len(self.items)),
            self.rounds.max(initial=0) + 2,
        )
        places = cells.items * width + np.minimum(cells.rounds, width - 1)

        def before(values: Vector, items: Indices) -> Vector:
            sums = np.bincount(places, values, cells.shape[0] * width).reshape(-1, width)
            return np.asarray(sums.cumsum(axis=1)[items, self.rounds])

        for claim in dict.fromkeys(claims):
            low, high = ranges[claim.outcome]
            mine = np.array([other == claim for other in claims])[self.claims]
            mine &= (self.lows <= low) & (high <= self.highs)
            if not mine.any():
                continue
            values, draws = cells.values[:, claim.outcome], np.flatnonzero(mine[self.draw_bets])
            bets, cases, kinds = self.draw_bets[draws], self.draw_cases[draws], self.draw_kinds[draws]
            claimed, drawn = np.zeros(len(logs)), np.zeros(len(draws))
            for weight, items, without in ((claim.own, self.items, OTHER), (claim.other, self.rivals, OWN)):
                worst = np.where(np.isnan(values), least_of(weight, low, high), weight * values)
                claimed += before(worst, items)
                has = kinds != without
                drawn[has] += worst[cells.find(items[bets[has]], cases[has])]
            surprise = np.expm1(np.minimum(self.stakes[bets] * (drawn - self.draw_predictions[draws]), _HUGE))
            factors = np.bincount(bets, np.log1p(surprise / self.draw_chances[draws]), len(logs))
            logs[mine] = (self.stakes * (claimed + self.predicted) + factors)[mine]
            stakes[mine] = self.stakes[mine]
        return logs, stakes
