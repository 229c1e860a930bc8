"""What a certificate has to prove, how δ is shared among those claims, and how far each has come."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from armwise.bestarm.race import rage
from armwise.bestarm.race.data.record import Record
from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.models.arms import Arms
from armwise.bestarm.race.models.geometry import NO_RIVAL
from armwise.bestarm.race.proof.comparison import Chase, Comparison, Estimates
from armwise.bestarm.race.proof.sets import NearSets
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.requirements import Requirement

# The share of δ for comparisons with every possible winner. The rest goes to those with the planned rivals.
EVERY_PAIR, SETS_EVERY_PAIR = 0.05, 0.2
TERM_LEVEL = 0.5  # The share of δ at which a claim is tested again with each omitted term.
LOYALTY = 0.25  # A nominee stays until it trails the leader by this share of the tolerance.
MOST_DEFICIT = 16.0


@dataclass(frozen=True)
class Claim:
    """For each item, that sign × (its mean − the rival's) + offset + margin is above 0.

    `lower` bounds that without the margin, and `deficits` is how far each squared score is from proving it.
    `terms` has the same quantity under each omitted term.
    """

    outcome: int
    rival: int
    sign: float
    offset: float
    margin: float
    lower: Vector
    deficits: Vector
    terms: Estimates | None = None

    @cached_property
    def surely(self) -> Vector:
        """The lower bound that also holds with any one omitted term."""
        terms = self.terms
        return self.lower if terms is None else np.minimum(self.lower, (terms.values - terms.radii).min(0))

    @property
    def holds(self) -> Mask:
        return self.surely + self.margin > 0


def deficits(found: Estimates, margin: float) -> Matrix:
    """The squared critical score less the squared score in hand."""
    known = np.isfinite(found.radii)
    sds = np.where(known, found.sds, 1.0)
    gaps = (found.radii / sds) ** 2 - (np.maximum(found.values + margin, 0) / sds) ** 2
    return np.clip(gaps, 1.0, MOST_DEFICIT)


@dataclass(frozen=True)
class Case:
    """The case for some picks: the claims still open, each with its items; and that each pick is unbeaten."""

    picks: Indices
    open: list[tuple[Claim, Indices]]
    beats: list[Claim]
    over_control: Claim | None = None


class Claims:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.record = evidence, Record(evidence)
        self.problem = problem = evidence.problem
        self.goal, self.entrants, self.sign = problem.goal, problem.entrants, problem.goal.outcome.sign
        self.entered = max(int(problem.entered.sum()), 2)
        # With requirements the best can also be said to fail one, and an item that fails one be said to pass.
        self.delta = problem.delta / (3 if self.goal.requirements else 1)
        self._comparisons: dict[int, Comparison | None] = {}
        self._cases: dict[tuple[int, ...], Case] = {}

    def comparison(self, outcome: int) -> Comparison | None:
        if outcome not in self._comparisons:
            sample = self.record.sample(outcome)
            self._comparisons[outcome] = Comparison(self.problem.geometry, sample) if sample else None
        return self._comparisons[outcome]

    @cached_property
    def values(self) -> Vector:
        """What the items are ranked by, higher being better. Under a model, the estimates that are shown."""
        if (found := self.comparison(0)) is None:
            return np.zeros(len(self.problem.same))
        shown = not self.problem.plain and np.isfinite(found.fit.own[self.entrants]).all()
        return self.sign * (found.fit if shown else found.posterior).values

    @cached_property
    def ranking(self) -> Indices:
        """The entrants, likeliest winner first. Plain arms without a result come last."""
        rows, found = self.entrants, self.comparison(0)
        unseen = np.isinf(found.fit.own) if found and self.problem.plain else np.zeros(len(self.values))
        out = ~np.isin(rows, self._survivors) if self.goal.method == "rage" else self.fails[rows]
        return rows[np.lexsort((-self.values[rows], unseen[rows], self._doubts[rows], out))]

    @cached_property
    def favourites(self) -> Indices:
        """The picks that the next round should try to certify."""
        goal, plans, leader = self.goal, self.evidence.plans, self.ranking[0]
        if goal.top > 1 or not goal.tolerance:
            return self.ranking[: goal.top]
        # Evidence of being within the tolerance belongs to one item, so changing it has a price.
        last = plans[-1].nominee if plans else None
        for item, reach in ((goal.control, 0.5), (last, LOYALTY)):
            eligible = item is not None and item in self.entrants and not self._doubts[item]
            if not eligible or self.values[leader] - self.values[item] > reach * goal.tolerance:
                continue
            if goal.control is None or self.values[item] >= self.values[goal.control]:
                return np.array([item])
        return self.ranking[:1]

    @cached_property
    def case(self) -> Case:
        """The case that is complete, if there is one, or else that for the favourites."""
        goal = self.goal
        hopefuls = [self.ranking[: goal.top], self.favourites]
        if goal.control is not None and goal.tolerance:
            hopefuls.append(np.array([goal.control]))
        cases = map(self.case_for, hopefuls)
        return next((case for case in cases if not case.open), self.case_for(self.favourites))

    def case_for(self, picks: Indices) -> Case:
        if (key := tuple(picks.tolist())) not in self._cases:
            self._cases[key] = self._case(picks)
        return self._cases[key]

    def _case(self, picks: Indices) -> Case:
        goal, others = self.goal, np.setdiff1d(self.entrants, picks, assume_unique=True)
        others, beats = others[~self.fails[others]], [self._beats(pick) for pick in picks.tolist()]
        unbeaten = others[~np.all([claim.holds[others] for claim in beats], axis=0)]
        open = []
        if goal.requirements:
            # An item that seems to break a requirement is seen off that way, unless it is more plainly
            # behind.
            trailing = self.standard_scores(beats[-1], unbeaten)
            breaches = np.array([self.standard_scores(claim, unbeaten) for claim in self._breaches])
            nearest = np.where(breaches.max(0) > np.maximum(trailing, 0), breaches.argmax(0), -1)
            nearest[unbeaten == goal.control] = -1
            open += [(claim, unbeaten[nearest == place]) for place, claim in enumerate(self._breaches)]
            open += [(claim, picks[~claim.holds[picks] & (picks != goal.control)]) for claim in self.passes]
            unbeaten = unbeaten[nearest < 0]
        open += [(claim, unbeaten[~claim.holds[unbeaten]]) for claim in beats]
        over = None
        if goal.control is not None and goal.tolerance and picks[0] != goal.control:
            over = self._claim(0, goal.control, self.sign, 0.0, self.delta / (self.entered - 1))
            open.append((over, picks[~over.holds[picks]]))
        return Case(picks, [(claim, items) for claim, items in open if len(items)], beats, over)

    @cached_property
    def standing(self) -> Mask:
        """The items that may still be among the best."""
        case, standing = self.case, np.zeros(len(self.values), dtype=bool)
        beaten = np.all([claim.surely > 0 for claim in case.beats], axis=0)
        if not all(claim.holds[case.picks[case.picks != self.goal.control]].all() for claim in self.passes):
            beaten[:] = False
        standing[self.entrants] = ~(beaten | self.fails)[self.entrants]
        standing[case.picks] = ~self.fails[case.picks]
        return standing

    @cached_property
    def passes(self) -> list[Claim]:
        """For each requirement, that an item meets it."""
        return [self._meeting(need, 1, self.delta / self.entered) for need in self.goal.requirements]

    @cached_property
    def fails(self) -> Mask:
        """The items that surely break a requirement. The control is the fallback, whatever it does."""
        fails = np.any(
            [np.zeros(len(self.values), dtype=bool), *(claim.holds for claim in self._breaches)], axis=0
        )
        return np.asarray(fails & (np.arange(len(fails)) != self.goal.control))

    def standard_scores(self, claim: Claim, items: Indices, rivals: Indices | None = None) -> Vector:
        """How many posterior sds the claim seems to hold by."""
        gaps, spreads = self.gaps(claim, items, rivals)
        return gaps / spreads

    def gaps(self, claim: Claim, items: Indices, rivals: Indices | None = None) -> tuple[Vector, Vector]:
        """The posterior mean and sd of what the claim holds by. Other `rivals` than its own get no margin."""
        if (found := self.comparison(claim.outcome)) is None:
            return np.zeros(len(items)), np.ones(len(items))
        posterior, rivals = found.posterior, np.full(len(items), claim.rival) if rivals is None else rivals
        ahead = claim.offset + claim.margin * (rivals == claim.rival)
        if claim.rival == NO_RIVAL:
            return claim.sign * posterior.values[items] + ahead, posterior.sds[items] + 1e-150
        gaps = claim.sign * (posterior.values[items] - posterior.values[rivals]) + ahead
        return gaps, posterior.spreads(items, rivals) + 1e-150

    @property
    def chased(self) -> bool:
        """Whether items are tried against planned rivals: where one winner is sought, and any could be it."""
        return self._pair_share < 1 and self.goal.method == "betting" and self.goal.top == 1

    @property
    def by_sets(self) -> bool:
        """Whether whole sets are ruled out. That says nothing of how far the picks may fall short."""
        goal = self.goal
        return self._pair_share < 1 and 1 < goal.top < len(self.entrants) and not goal.tolerance

    @cached_property
    def _near_sets(self) -> tuple[NearSets, Estimates] | None:
        found = self.comparison(0)
        if not (found and self.by_sets and len(found.sample.counted.points)) or self.record.early:
            return None
        sets, sample, allowed = (
            NearSets.of(self.ranking, self.goal.top),
            found.sample,
            self.problem.task.items.allowed,
        )
        assert isinstance(found.geometry, Arms)
        terms = sets.contrasts(found.geometry, sample, self.evidence.plans, allowed)
        scores, level = terms.summed(len(sets.picks), 1.0), self.delta * (1 - self._pair_share)
        step = terms.last_step(scores, self.sign) if sample.stepped else None
        radii = sample.mixture.radii(scores, level, sample.between, step)
        return sets, Estimates.of(replace(scores, total=self.sign * scores.total), radii)

    @cached_property
    def chase(self) -> Chase | None:
        if not (found := self.comparison(0)) or not self.chased or self.record.early:
            return None
        level, allowed = self.delta * (1 - self._pair_share), self.problem.task.items.allowed
        chase = found.chase(self.evidence.plans, self.sign, allowed, level)
        # With every item ruled out, the best is among them: this evidence has erred, and the rest must do.
        return None if (chase.totals > chase.radii)[self.entrants].all() else chase

    @cached_property
    def _pair_share(self) -> float:
        if self.goal.requirements or (self.entered == 2 and self.problem.plain):
            return 1.0
        if self.goal.top == 1:
            return EVERY_PAIR
        return SETS_EVERY_PAIR if self.problem.plain and not self.problem.first_tolerance else 1.0

    @cached_property
    def _survivors(self) -> Indices:
        return self.entrants if self.record.early else rage.survivors(self.evidence)

    @cached_property
    def _breaches(self) -> list[Claim]:
        needs = self.goal.requirements
        return [self._meeting(need, -1, self.delta / len(needs) / self.goal.top) for need in needs]

    @cached_property
    def _doubts(self) -> Vector:
        """By how many sds each item seems to break its worst requirement; 0 if it seems to meet them all."""
        items = np.arange(len(self.values))
        doubts = np.max(
            [0.0 * items, *(self.standard_scores(claim, items) for claim in self._breaches)], axis=0
        )
        return np.asarray(doubts * (items != self.goal.control))

    def _beats(self, pick: int) -> Claim:
        """That no item is better than the pick by more than the tolerance."""
        goal, size = self.goal, len(self.values)
        if goal.method == "rage":
            lower = np.where(np.isin(np.arange(size), self._survivors), -np.inf, 1e-300)
            return Claim(0, pick, -self.sign, 0.0, 0.0, lower, np.full(size, MOST_DEFICIT))
        level = self.delta * self._pair_share / (goal.top * max(self.entered - goal.top, 1))
        claim = self._claim(0, pick, -self.sign, 0.0, level, goal.tolerance)
        if self._near_sets:
            return self._with_sets(claim, *self._near_sets)
        if (chase := self.chase) is None:
            return claim
        own, slack = chase.weight_against(pick), chase.totals - chase.radii
        weights = np.where(slack > 0, chase.weights, own)
        lower = np.divide(
            slack, weights, out=np.full(size, -np.inf), where=(weights > 0) & self._replicated(0)
        )
        found = Estimates(chase.totals + goal.tolerance * own, np.sqrt(chase.variances), chase.radii)
        return replace(
            claim,
            lower=np.maximum(claim.lower, lower),
            deficits=np.minimum(claim.deficits, deficits(found, 0)),
        )

    def _with_sets(self, claim: Claim, sets: NearSets, found: Estimates) -> Claim:
        """An item is also beaten by a pick once all the sets that stand for their swap are ruled out."""
        own, (lower, short) = sets.picks == claim.rival, np.full((2, len(self.values)), [[-np.inf], [np.inf]])
        items = sets.items[own]
        lower[items], short[items] = np.inf, 0
        np.minimum.at(lower, items, (found.values - found.radii)[own])
        np.maximum.at(short, items, deficits(found, 0)[own])
        lower = np.maximum(claim.lower, np.where(self._replicated(0), lower, -np.inf))
        return replace(claim, lower=lower, deficits=np.minimum(claim.deficits, short))

    def _meeting(self, need: Requirement, side: float, level: float) -> Claim:
        """That an item meets the requirement, or with a `side` of −1 that it breaks it."""
        control, found, limit = self.goal.control, self.comparison(need.outcome), need.limit
        rival = control if need.control and control is not None else NO_RIVAL
        if found and rival != NO_RIVAL:
            limit += (need.control - 1) * found.fit.values[rival]
        return self._claim(
            need.outcome, rival, side * need.sign, -side * need.sign * limit, level, 0.0, max(need.control, 1)
        )

    def _claim(
        self,
        outcome: int,
        rival: int,
        sign: float,
        offset: float,
        level: float,
        margin: float = 0.0,
        widen: float = 1.0,
    ) -> Claim:
        found, size = self.comparison(outcome), len(self.values)
        if found is None or self.record.early:
            return Claim(
                outcome, rival, sign, offset, margin, np.full(size, -np.inf), np.full(size, MOST_DEFICIT)
            )

        def turned(estimates: Estimates) -> Estimates:
            return Estimates(sign * estimates.values + offset, widen * estimates.sds, widen * estimates.radii)

        base, terms = turned(found.versus(rival, level)), found.with_terms(rival, TERM_LEVEL * self.delta)
        lower = np.where(self._replicated(outcome), (base.values - base.radii)[0], -np.inf)
        return Claim(
            outcome, rival, sign, offset, margin, lower, deficits(base, margin)[0], terms and turned(terms)
        )

    def _replicated(self, outcome: int) -> Mask | bool:
        """One result may be wild, so it decides nothing about its plain arm."""
        found = self.comparison(outcome)
        return not (found and self.problem.plain) or found.runs >= 2


@lru_cache(maxsize=2)
def claims_of(evidence: Evidence) -> Claims:
    """The verdict, the next round and the standings all rest on the same claims."""
    return Claims(evidence)
