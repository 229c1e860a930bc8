"""What a race's answer rests on, and what it has had to allow for."""

import numpy as np

from armwise.bestarm.engine import Verdict
from armwise.bestarm.race.data.sheet_variance import typical_precision
from armwise.bestarm.race.models.linear import Linear
from armwise.bestarm.race.proof import ending
from armwise.bestarm.race.proof.claims import Claims
from armwise.core.errors import listing
from armwise.search.state.ledger import Ledger

NOTABLE = 2  # The sheet variance is mentioned once it is this many times a cell's own.


def cautions(ledger: Ledger, claims: Claims, verdict: Verdict) -> list[str]:
    notes, found = traffic(ledger, claims), claims.comparison(0)
    if late := claims.record.immature:
        notes.append(
            "Totals keep changing after they are first recorded, so the latest "
            f"{'period does' if late == 1 else f'{late} periods do'} not count yet."
        )
    if ledger.periods.closed and not verdict.done:
        notes.append(
            "The latest totals add almost no runs, so enrolment seems to have closed. Late results still "
            "count, but not as further periods. Once they are all in, a new search can judge the final "
            "totals as a whole experiment: record them as one table, without --period."
        )
    notes += _failures(ledger, claims, verdict)
    if found is None:
        return notes
    unseen = claims.standing & np.isinf(found.fit.own)
    if unseen.any() and ledger.measurements and claims.problem.plain:
        notes.append(f"Nothing is known of {unseen.sum():,} of the items, and any of them could be the best.")
    if isinstance(found.geometry, Linear) and found.geometry.kept:
        notes.append(
            f"The results show what the model left out, and it has been added: "
            f"{', '.join(found.geometry.kept)}."
        )
    affected = np.any(
        [part.sample.affected for place in range(len(ledger.outcomes)) if (part := claims.comparison(place))],
        axis=0,
    )
    if affected.any():
        notes.append(
            f"The covariate {listing(np.array(ledger.settings.covariates)[affected])} differs from item to "
            "item, so it is not used: the item itself seems to affect it, or the split is not random."
        )
    return notes + _sheet_variance(ledger, claims) + far_out(ledger, claims)


def traffic(ledger: Ledger, claims: Claims) -> list[str]:
    if (odd := claims.record.mismatch) is None:
        return []
    periods = "one period, which does" if odd.periods == 1 else f"{odd.periods:,} periods, which do"
    return [
        f'"{ledger.catalog.probes.ids[odd.probe]}" got {odd.share:.1%} of the traffic where '
        f"{odd.expected:.1%} was expected, in {periods} not count. Its log may be losing visitors, which "
        "would bias its results. If the split was meant, declare it with `amend --shares ID=P,ID=P`."
    ]


def far_out(ledger: Ledger, claims: Claims) -> list[str]:
    found = claims.comparison(0)
    if not (found and found.sample.estimated_tails) or ledger.by_totals:
        return []
    if not (wild := ledger.catalog.probes.ids[found.sample.noise.far_out & claims.problem.usable]).size:
        return []
    return [
        f"A few results for {listing(wild, 4)} lie far from the rest. Any item is now taken to be capable "
        "of that, which needs more runs. If one was mistyped, record it again with --correct."
    ]


def set_aside(claims: Claims) -> dict[str, int]:
    rows = claims.record.set_aside
    return {"results set aside for the reasons above": rows} if rows else {}


def _sheet_variance(ledger: Ledger, claims: Claims) -> list[str]:
    found, notes = claims.comparison(0), []
    assert found
    sample, unit = found.sample, "period" if ledger.by_totals else "sheet"
    if sample.weekly:
        notes.append(
            "The items compare differently on different days of the week, so only whole weeks count."
        )
    if sample.between.single * typical_precision(1 / sample.cells.errors) >= NOTABLE:
        notes.append(
            f"Each item varies from {unit} to {unit} by about {np.sqrt(sample.between.single):.2g} (sd), "
            f"more than the noise of its runs explains. That is allowed for, and so more {unit}s help more "
            "than larger ones."
        )
    return notes


def _failures(ledger: Ledger, claims: Claims, verdict: Verdict) -> list[str]:
    lost, problem = claims.record.failures, claims.problem
    if verdict.reason != "failures" and ending.waiting(claims) != "failures":
        return []
    picks = problem.geometry.direct[claims.case.picks]
    blamed = (
        np.flatnonzero(problem.usable & ~ending.working(claims)) if claims.case.open else picks[picks >= 0]
    )
    worst = blamed[np.argsort(-lost.excess(problem.usable)[blamed])[: 3 if claims.case.open else 1]]
    ids, tried = ledger.catalog.probes.ids, lost.failed + lost.measured
    rates = ", ".join(f'"{ids[row]}" ({lost.failed[row]:,.0f} of {tried[row]:,.0f})' for row in worst)
    return [
        f"Runs fail, or are left blank, more often for {rates} than for the rest. The results that remain "
        "may be its better ones. Record any that are missing, give failed runs the value that they deserve "
        "with --correct, or `amend --drop` it."
    ]


def assumptions(ledger: Ledger, claims: Claims) -> list[str]:
    """Only what the search cannot check for itself."""
    return [line for line in (_model(ledger, claims), _noise(ledger), _drift(ledger, claims)) if line]


def _model(ledger: Ledger, claims: Claims) -> str:
    problem = claims.problem
    if problem.plain:
        return ""
    if not problem.check or claims.goal.method == "rage":
        return f"The outcome is exactly linear in the terms of {ledger.catalog.model}."
    beyond = f" Too large to allow for: {listing(problem.unchecked, 4)}." if problem.unchecked else ""
    return (
        f"The model {ledger.catalog.model} lacks at most one bend or two-way interaction that the results "
        f"have not shown. An exception that was never measured cannot be ruled out.{beyond}"
    )


def _noise(ledger: Ledger) -> str:
    outcome = ledger.outcomes[0]
    if outcome.sd:
        return f"The noise is near normal, with a standard deviation of at most {outcome.sd:g}."
    return "The noise is near normal, with no rare, extreme results." if outcome.normal else ""


def _drift(ledger: Ledger, claims: Claims) -> str:
    settings, unit = ledger.settings, "period" if ledger.by_totals else "sheet"
    steady = f"No {unit} reads higher or lower as a whole. Such drift is not corrected"
    if settings.per_sheet:
        return f"{steady}, since it cannot be told from the effect of {listing(settings.per_sheet)}."
    if settings.method == "rage":
        return f"{steady} by this method."
    if not claims.problem.drift:
        return f"{steady} under a model without a constant; a blank control among the probes would allow it."
    if not ledger.by_totals and any(not plan.drift for plan in claims.evidence.plans):
        return f"{steady} on sheets of fewer than four runs."
    proved = claims.evidence.rounds and not claims.case.open
    return f"Runs are independent, and later {unit}s would be like these." if proved else ""
