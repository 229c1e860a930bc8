"""Runs that a doubted model needs: to test it, and to make a claim hold whichever term it may lack."""

import numpy as np

from armwise.bestarm.race.data.cells import Cells
from armwise.bestarm.race.models.geometry import NO_RIVAL, cheapest
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.models.misfit import CONFIRMATIONS
from armwise.bestarm.race.models.regression import Regression
from armwise.bestarm.race.planning import needs
from armwise.bestarm.race.proof import ending
from armwise.bestarm.race.proof.claims import Claim, Claims, deficits
from armwise.core.arrays import Indices, Mask, Vector

TESTING = 0.1  # The share of a round that goes to random probes.
FIRST_TESTS = 10
MOST_PAIRS, MOST_PROBES = 200, 1000  # In one design against omitted terms.
TERM_PACE, DESIGN_PASSES = 0.5, 2


def tests(claims: Claims, runs: float, working: Mask, rng: np.random.Generator) -> Vector:
    """Runs on probes that the design would pass over, on the leaders themselves, and on any wild result's."""
    problem, extra = claims.problem, np.zeros(len(working))
    if not isinstance(problem.geometry, Linear):
        return extra
    begun, waits = claims.comparison(0) is not None, ending.waiting(claims) == "model"
    if not (problem.check or waits):
        return extra
    widest = max((term.probes.shape[1] for term in problem.geometry.omitted), default=0)
    visits = (
        max(int(runs * TESTING), 2) if begun else max(problem.geometry.rank // 2, FIRST_TESTS, 2 * widest)
    )
    usable = np.flatnonzero(working)
    thrift = 1 / problem.costs[usable]
    chosen = rng.choice(usable, min(visits // 2, len(usable)), replace=False, p=thrift / thrift.sum())
    extra[chosen] = visits // len(chosen)
    if fit := ending.model_fit(claims):
        leaders = problem.geometry.direct[np.r_[claims.case.picks, claims.ranking[: claims.goal.top + 3]]]
        leaders = leaders[leaders >= 0]
        extra[leaders] += np.where(fit.counts[leaders] < CONFIRMATIONS, 2, int(runs / 100))
        extra[fit.wild] += 2
    runs_of: Vector = extra * working
    return runs_of


def against_omitted_terms(claims: Claims, planned: Vector, working: Mask, rng: np.random.Generator) -> Vector:
    """What to add to the `planned` runs, for the claims that some omitted term holds up."""
    extra = np.zeros(len(planned))
    for claim, items in claims.case.open:
        if claim.terms is not None:
            extra += _for_claim(claims, claim, items, planned + extra, working, rng)
    return extra


def _for_claim(
    claims: Claims, claim: Claim, items: Indices, planned: Vector, working: Mask, rng: np.random.Generator
) -> Vector:
    """Take each item's worst term. Fix its estimate's weights, and find runs that make it precise."""
    found, terms, extra = claims.comparison(claim.outcome), claim.terms, np.zeros(len(planned))
    assert found and terms and isinstance(found.geometry, Linear)
    model = found.geometry
    items = items[(terms.values - terms.radii + claim.margin)[:, items].min(0) <= 0]
    if not len(items):
        return extra
    variances, gaps = found.sample.noise.variances, claims.gaps(claim, items)[0]
    sds = np.minimum(terms.sds[:, items], 3 * np.sqrt(found.sample.noise.pooled))
    gaps = (gaps + np.clip(terms.values[:, items] + claim.margin, gaps - sds, gaps + sds)) / 2
    wanted = needs.wanted(deficits(terms, claim.margin)[:, items], gaps, sds)
    wanted *= (terms.values - terms.radii + claim.margin)[:, items] <= 0
    worst = (wanted * sds**2).argmax(0)
    held, wanted = (part[worst, np.arange(len(items))] for part in (sds**-2, wanted))
    first = np.argsort(-wanted, kind="stable")[:MOST_PAIRS]
    items, worst, goals = (
        items[first],
        worst[first],
        (held + np.minimum(TERM_PACE * wanted + 0.1 * held, held))[first],
    )

    past = found.sample.counted
    trial = _imagined(model, items, claim.rival, goals, working, rng) * (past.weights.sum() + planned.sum())
    for _ in range(DESIGN_PASSES):
        # The new runs get an intercept of their own, so each comparison needs both its sides among them.
        probes = np.flatnonzero(planned + trial)
        cells = _with_sheet(past, probes, (planned + trial)[probes], variances[probes])
        weights = np.empty((len(items), len(cells.points)))
        for place in np.unique(worst):
            term, rows = model.omitted[place], worst == place
            columns = np.hstack([model.items, term.items]), np.hstack([model.probes, term.probes])
            weights[rows] = Regression(*columns, model.drift, cells).influences(items[rows], claim.rival)
        old, new = np.hsplit(weights**2, [len(past.points)])
        room = np.maximum(1 / goals - old @ (1 / past.precisions), 0.1 / goals)
        loads = new * variances[probes] / room[:, None] + 1e-12
        places = np.broadcast_to(np.arange(len(probes)), loads.shape)
        trial[probes] = (
            cheapest(places, loads, claims.problem.costs[probes], planned[probes]) - planned[probes]
        )
    added: Vector = trial * working
    return added


def _imagined(
    model: Linear, items: Indices, rival: int, goals: Vector, working: Mask, rng: np.random.Generator
) -> Vector:
    """A design to start from, as shares of the runs so far: on the items, their rival, and many probes."""
    shares, spare = np.zeros(model.size), rng.permutation(np.flatnonzero(working))[:MOST_PROBES]
    shares[spare] = 0.1 / len(spare)
    direct = np.r_[model.direct[items], -1 if rival == NO_RIVAL else model.direct[rival]]
    np.add.at(shares, direct[direct >= 0], 0.3 * np.r_[goals / goals.sum(), 1][direct >= 0])
    return np.asarray(shares * working)


def _with_sheet(cells: Cells, probes: Indices, runs: Vector, variances: Vector) -> Cells:
    sheets = np.full(len(probes), cells.sheets.max() + 1)
    sheet = Cells(probes, sheets, sheets, runs, 0 * runs, variances / runs, runs, runs / variances)
    return Cells(*map(np.concatenate, zip(vars(cells).values(), vars(sheet).values(), strict=True)))
