"""Choosing the bets, and how precisely each pair should be measured.

All past data may be used here, and a poor choice costs only measurements. A score is a rival's posterior lead
in sds. The curves' constants minimise the simulated cost of two items whose gap may have any scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.payoffs import ACCOUNT_SHARE
from armwise.bestarm.race.rounds import Bets
from armwise.core.arrays import Indices, Mask, Vector

SURE = 3.7  # Under a budget, how many sds must part the pick from the rest before the search stops early.


@dataclass(frozen=True)
class Needs:
    """Pairs still to be told apart: the precision that should finish each, and the precision in hand."""

    items: Indices
    rivals: Indices
    wanted: Vector
    held: Vector

    def __getitem__(self, which: Indices) -> "Needs":
        return Needs(*(values[which] for values in vars(self).values()))


def choose_nominee(evidence: Evidence) -> int | None:
    """The item to be shown within the tolerance of the best. A change of nominee forfeits its accounts."""
    tolerance, belief, nominee = evidence.problem.tolerance, evidence.belief, evidence.nominee
    if not tolerance or len(evidence.entrants) < 2:
        return None
    leader, second = evidence.ranking[:2]
    if nominee is not None and belief.values[leader] - belief.values[nominee] <= tolerance / 4:
        return nominee
    # Until the tolerance matters beside the uncertainty, nominees would change too often to be worth it.
    useful = 0.8 * belief.spreads(np.array([second]), leader)[0] <= tolerance
    return int(leader) if useful else None


def choose_bets(evidence: Evidence, nominee: int | None) -> tuple[Bets, Needs]:
    """A bet against every item still open, and what it would take to close all but the favourite."""
    favourite = _favourite(evidence, nominee)
    items = evidence.open_against(favourite)
    if evidence.wealth[favourite] < 1:
        items = np.append(items, favourite)
    rivals = evidence.problem.geometry.rivals(evidence.belief, items, evidence.ranking)
    bets, needs = _own_bets(evidence, items, rivals)
    needs = needs[np.flatnonzero(items != favourite)]
    if nominee is not None:
        margin_bets, margin_needs = _margin_bets(evidence, needs.items, nominee)
        bets = bets + margin_bets
        needs = _merge(needs, margin_needs, margin_needs.wanted < 2 * needs.wanted)
    return bets, needs


def _favourite(evidence: Evidence, nominee: int | None) -> int:
    return int(evidence.ranking[0]) if nominee is None else nominee


def _own_bets(evidence: Evidence, items: Indices, rivals: Indices) -> tuple[Bets, Needs]:
    """Stake little until the rival looks ahead. The rest is kept for a lead too small to have shown yet."""
    belief = evidence.belief
    spreads = belief.spreads(items, rivals)
    scores = (belief.values[rivals] - belief.values[items]) / spreads
    stakes = np.clip(special.expit(0.65 * scores + 0.03 * scores * np.abs(scores) - 0.5), 1e-6, 0.99)
    bets = Bets(items, rivals, np.zeros(len(items)), _effects(scores, spreads), stakes)
    return bets, _needs(bets, evidence.wealth[items], scores, spreads)


def _margin_bets(evidence: Evidence, items: Indices, nominee: int) -> tuple[Bets, Needs]:
    """With the tolerance as a head start the lead is not small, so little need be kept back."""
    belief, tolerance = evidence.belief, evidence.problem.tolerance
    spreads = belief.spreads(items, nominee)
    scores = (belief.values[nominee] - belief.values[items] + tolerance) / spreads
    stakes = np.clip(special.ndtr(scores), 1e-6, 0.99)
    ones = np.ones(len(items))
    bets = Bets(items, np.full(len(items), nominee), tolerance * ones, _effects(scores, spreads), stakes)
    account = evidence.accounts.get(nominee, np.zeros(len(evidence.wealth)))[items]
    purses = np.where(account > 0, account, ACCOUNT_SHARE * evidence.wealth[items])
    return bets, _needs(bets, purses, scores, spreads)


def _effects(scores: Vector, spreads: Vector) -> Vector:
    """About the mean lead, given that it is large enough to be found."""
    effects: Vector = 0.85 * spreads * (scores + np.sqrt(scores**2 + 5.2)) / 2
    return effects


def _needs(bets: Bets, purses: Vector, scores: Vector, spreads: Vector) -> Needs:
    return _to_gain(bets.items, bets.rivals, np.maximum(-np.log(purses + 1e-200), 0.5), scores, spreads)


def _to_gain(items: Indices, rivals: Indices, logs: Vector, scores: Vector, spreads: Vector) -> Needs:
    """Log wealth grows by lead²/2 per unit of precision."""
    held = spreads**-2
    return Needs(items, rivals, held * 2 * logs / (np.maximum(scores, 0) ** 2 + 0.55), held)


def _merge(first: Needs, second: Needs, take_second: Mask) -> Needs:
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return Needs(*(np.where(take_second, other, one) for one, other in pairs))


def doubts(evidence: Evidence, pick: int) -> Needs:
    """What it would take to be `SURE` of the pick, whether or not its rivals have been ruled out."""
    belief, others = evidence.belief, evidence.ranking[evidence.ranking != pick]
    spreads = belief.spreads(others, pick)
    scores = (belief.values[pick] - belief.values[others] + evidence.problem.tolerance) / spreads
    order = np.argsort(scores, kind="stable")[: np.count_nonzero(scores < SURE)]
    logs = np.maximum(SURE**2 - np.maximum(scores[order], 0) ** 2, 2) / 2
    return _to_gain(others[order], np.full(len(order), pick), logs, scores[order], spreads[order])


def within_budget(evidence: Evidence, needs: Needs, nominee: int | None, left: float) -> Needs:
    """Aim at the best final pick. As the share of the budget `left` falls, attend to ever fewer rivals."""
    unsure = doubts(evidence, _favourite(evidence, nominee))
    extra = needs[np.flatnonzero(~np.isin(needs.items, unsure.items))]
    both = Needs(*map(np.concatenate, zip(vars(unsure).values(), vars(extra).values(), strict=True)))
    return both[np.arange(min(len(both.items), int(3 * len(evidence.entrants) ** left)))]
