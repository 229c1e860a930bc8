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
TERM_PACE = 0.5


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

    cells = found.sample.counted
    have = np.bincount(cells.points, cells.precisions, model.size) * variances + planned
    # Runs that are only imagined, so that the weights can move to probes that have had few or none.
    imagined = np.zeros(model.size)
    spare = rng.permutation(np.flatnonzero(working))[:MOST_PROBES]
    imagined[spare] = 0.1 * have.sum() / len(spare)
    direct = model.direct[np.r_[items, [claim.rival] * (claim.rival != NO_RIVAL)].astype(np.int64)]
    np.add.at(
        imagined,
        direct[direct >= 0],
        (0.3 * have.sum() * np.r_[goals, goals.sum()] / goals.sum())[: len(direct)][direct >= 0],
    )
    runs = have + imagined * working
    probes = np.flatnonzero(runs)
    same = np.zeros(len(probes), dtype=np.int64)
    design = Cells(
        probes,
        same,
        same,
        runs[probes],
        np.zeros(len(probes)),
        runs[probes],
        runs[probes],
        (runs / variances)[probes],
    )
    weights = np.empty((len(items), len(probes)))
    for place in np.unique(worst):
        term, rows = model.omitted[place], worst == place
        fit = Regression(
            np.hstack([model.items, term.items]), np.hstack([model.probes, term.probes]), model.drift, design
        )
        weights[rows] = fit.influences(items[rows], claim.rival)
    loads = weights**2 * variances[probes] * goals[:, None]
    columns = np.broadcast_to(np.arange(len(probes)), loads.shape)
    extra[probes] = cheapest(columns, loads, claims.problem.costs[probes], have[probes]) - have[probes]
    added: Vector = extra * working
    return added
