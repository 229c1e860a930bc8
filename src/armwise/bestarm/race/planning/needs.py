"""How precisely each open claim should be measured. A poor choice here costs only measurements."""

import numpy as np

from armwise.bestarm.race.models.geometry import NO_RIVAL, Needs
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.proof.claims import Claim, Claims
from armwise.core.arrays import Indices, Mask, Vector

SURE = 3.7  # Under a budget, how many sds must part the pick from the rest before the search stops early.
DOUBT = 2.5  # Added to a squared score, so that a lead too small to have shown yet needs a finite precision.
DRAWS, MOST_DRAWN, LEAST_WEIGHT = 200, 200, 0.05
NOMINEE_BONUS = 1.4  # The nominee's runs serve many items, so it is the rival even at a somewhat lower score.


def wanted(deficits: Vector, gaps: Vector, spreads: Vector) -> Vector:
    """A squared score grows by gap² per unit of precision."""
    precisions: Vector = deficits / (np.maximum(gaps, 0) ** 2 + DOUBT * spreads**2)
    return precisions


def rivals_of(claims: Claims, claim: Claim, items: Indices) -> Indices:
    """The claim's own rival; or under a model, where any will do, the item that is most surely better."""
    found, own = claims.comparison(0), np.full(len(items), claim.rival)
    if not (found and isinstance(found.geometry, Linear) and claims.chased and claim is claims.case.beats[0]):
        return own
    signed = found.posterior.signed(claims.sign)
    nearest = found.geometry.rivals(signed, items, claims.ranking)
    if not claim.margin:
        return nearest
    scores = (claims.standard_scores(claim, items, rivals) for rivals in (own, nearest))
    return np.where((NOMINEE_BONUS * next(scores) > next(scores)) & (items != own), own, nearest)


def rival_weights(claims: Claims, items: Indices, rivals: Indices, rng: np.random.Generator) -> Vector:
    """On plain arms: the rival's expected lead as a share of the best's, if the item is not the best.

    Rounds against a leader that is likely to be the wrong one would otherwise dilute all that follow.
    """
    found, tolerance = claims.comparison(0), claims.goal.tolerance
    assert found
    values, sds, leaders = (
        claims.sign * found.posterior.values,
        found.posterior.sds,
        claims.ranking[:MOST_DRAWN],
    )
    draws = values[leaders] + sds[leaders] * rng.standard_normal((DRAWS, len(leaders)))
    best, column = draws.max(1, keepdims=True), np.full(len(values), -1)
    column[leaders] = np.arange(len(leaders))
    leads = values[rivals] - values[items] + tolerance
    whole = np.maximum(best.mean() - values[items] + tolerance, leads)
    drawn = (column[items] >= 0) & (column[rivals] >= 0)
    own = draws[:, column[items[drawn]]]
    leads[drawn] = ((draws[:, column[rivals[drawn]]] - own + tolerance) * (own < best)).mean(0)
    whole[drawn] = ((best - own + tolerance) * (own < best)).mean(0)
    weights: Vector = np.clip(leads / np.maximum(whole, 1e-300), LEAST_WEIGHT, 1)
    return weights


def measurable(claims: Claims, working: Mask) -> list[tuple[Claim, Indices]]:
    """The open claims, without the plain arms that never give a result."""
    if not claims.problem.plain:
        return claims.case.open
    parts = ((claim, items[working[items]]) for claim, items in claims.case.open)
    return [
        (claim, items)
        for claim, items in parts
        if len(items) and (claim.rival == NO_RIVAL or working[claim.rival])
    ]


def of_open_claims(claims: Claims, working: Mask) -> dict[int, Needs]:
    """By outcome. A claim that only an omitted term holds up needs nothing here."""
    parts: dict[int, list[Needs]] = {}
    for claim, items in measurable(claims, working):
        if len(items := items[claim.lower[items] + claim.margin <= 0]):
            rivals = rivals_of(claims, claim, items)
            gaps, spreads = claims.gaps(claim, items, rivals)
            needs = Needs(items, rivals, wanted(claim.deficits[items], gaps, spreads), spreads**-2)
            parts.setdefault(claim.outcome, []).append(needs)
    return {outcome: Needs.joined(needs) for outcome, needs in parts.items()}


def aims_at_pick(claims: Claims) -> bool:
    """Whether a budget turns the search toward the best final pick, certified or not."""
    goal = claims.goal
    return goal.budget is not None and goal.method == "betting" and not goal.requirements


def doubts(claims: Claims, picks: Indices) -> Needs:
    """What it would take to be `SURE` of the picks, whether or not their rivals have been ruled out."""
    others = claims.ranking[~np.isin(claims.ranking, picks)]
    # Every other item against the last pick, and every other pick against the first of the rest.
    items = np.r_[others, np.repeat(others[:1], len(picks) - 1)]
    rivals = np.r_[np.full(len(others), picks[-1]), picks[:-1]][: len(items)]
    gaps, spreads = claims.gaps(claims.case.beats[0], items, rivals)
    gaps = gaps + claims.goal.tolerance * (rivals != claims.case.beats[0].rival)
    scores = gaps / spreads
    needs = Needs(
        items, rivals, wanted(np.maximum(SURE**2 - np.maximum(scores, 0) ** 2, 2), gaps, spreads), spreads**-2
    )
    return needs[np.argsort(scores, kind="stable")[: np.count_nonzero(scores < SURE)]]


def within_budget(claims: Claims, needs: Needs | None, left: float, working: Mask) -> Needs:
    """Aim at the best final pick. As the share of the budget `left` falls, attend to ever fewer rivals."""
    unsure = doubts(claims, claims.case.picks)
    unsure = unsure[working[unsure.items]] if claims.problem.plain else unsure
    both = Needs.joined([unsure, needs[~np.isin(needs.items, unsure.items)]]) if needs else unsure
    return both[
        np.arange(
            min(len(both.items), int(3 * claims.goal.top * (len(claims.entrants) / claims.goal.top) ** left))
        )
    ]
