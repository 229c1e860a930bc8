"""What an answer rests on, and what its reader must be told."""

import numpy as np

from armwise import bestarm
from armwise.core.errors import listing
from armwise.search.state.ledger import Ledger
from armwise.search.state.timeline import Timeline
from armwise.search.status.progress import summary


def screen_assumptions(ledger: Ledger) -> list[str]:
    assumed = [
        "Similar settings tend to give similar outcomes. An untried exception cannot be ruled out.",
        "Each sheet may read higher or lower as a whole; the estimates are for a typical sheet.",
    ]
    if ledger.settings.per_sheet:
        assumed.append(
            f"{listing(ledger.settings.per_sheet)} changes only between sheets, so its effect is hard to "
            "tell from a sheet's own shift."
        )
    return assumed


def race_assumptions(ledger: Ledger, problem: bestarm.Problem) -> list[str]:
    assumed = [
        "Measurements are independent, and whether a run fails or comes late has nothing to do with its "
        "outcome."
    ]
    if ledger.catalog.model:
        assumed.append(
            f"The outcome is linear in the terms of {ledger.catalog.model}. The data can contradict this, "
            "but cannot rule out an exception that was never measured."
        )
    return [*assumed, _noise(ledger), _drift(ledger, problem)]


def cautions(ledger: Ledger) -> list[str]:
    notes, runs = [], ledger.runs
    if corrected := runs.numbers[runs.corrected].tolist():
        notes.append(
            f"Results were corrected after they were first recorded, for runs {_numbers(corrected)}."
        )
    if rows := sum(totals.corrected for retracted, totals in ledger.totals if not retracted):
        notes.append(f"Totals were corrected after they were first recorded, in {rows:,} rows.")
    if gone := [entry for entries in ledger.entries.values() for entry in entries if entry.retracted]:
        latest = "; ".join(f"entry {entry.number} ({summary(ledger, entry)})" for entry in gone[-3:])
        notes.append(f"Retracted: {latest}{f'; and {len(gone) - 3} more' if len(gone) > 3 else ''}.")
    if ledger.dropped:
        restart = (
            "" if ledger.settings.kind == "factors" else " The evidence was gathered afresh from then on."
        )
        notes.append(
            f"The answer is only about the items that were kept. Dropped: "
            f"{listing(ledger.catalog.items.ids[ledger.dropped])}.{restart}"
        )
    if any(ledger.amendments[number].noise for number in ledger.restarts):
        notes.append("The declared noise was changed, and the evidence was gathered afresh from then on.")
    if ledger.settings.tolerance != ledger.initial.tolerance:
        notes.append(
            f"The tolerance was raised from {ledger.initial.tolerance:g} to {ledger.settings.tolerance:g}."
        )
    return notes


def race_cautions(ledger: Ledger, standings: bestarm.Standings) -> list[str]:
    notes, ids = [], ledger.catalog.probes.ids
    unseen = standings.standing & np.isnan(standings.estimates)
    if unseen.any() and ledger.measurements:
        notes.append(f"Nothing is known of {unseen.sum():,} of the items, and any of them could be the best.")
    if standings.uneven_failures:
        tried = np.maximum(standings.failed + standings.measured, 1)
        excess = (standings.failed - tried * standings.failed.sum() / tried.sum()) / np.sqrt(tried)
        worst = np.argsort(-excess)[: min(3, np.count_nonzero(excess > excess.max() / 2))]
        rates = ", ".join(f'"{ids[row]}" ({standings.failed[row]:,} of {tried[row]:,})' for row in worst)
        notes.append(
            f"Runs fail, or are left blank, more often for some than for others: {rates}. The results that "
            "remain may be a biased selection, so no certificate is given. Record any that are missing, or "
            "`amend --drop` those items."
        )
    return notes + noise_cautions(ledger, standings)


def noise_cautions(ledger: Ledger, standings: bestarm.Standings) -> list[str]:
    """Where not knowing the noise is about to cost many runs."""
    notes, ids = [], ledger.catalog.probes.ids
    advice = "If outcomes have limits, as a yield has, `amend --range LO,HI` will save many runs."
    if (constant := ids[standings.constant]).size:
        notes.append(
            f"Every result so far is the same for {listing(constant, 4)}, which says nothing of how large a "
            f"rare exception could be. {advice}"
        )
    if (skewed := ids[standings.skewed & ~standings.constant]).size:
        notes.append(
            f"The results for {listing(skewed, 4)} are so lopsided that rounds must be long. {advice}"
        )
    return notes


def left_out(ledger: Ledger, timeline: Timeline | None) -> dict[str, int]:
    counts = dict(ledger.earlier.left_out) if ledger.earlier else {}
    counts["runs that failed"] = int(ledger.tallies[1].sum())
    if timeline:
        unjudged = sum(period.counts.sum() for period in timeline.periods.get(None, []))
        counts |= {
            "late results, in the estimates but not the certificate": int(timeline.late.sum()),
            "extra results, in the estimates but not the certificate": len(ledger.extras.keys),
            "results in repeated or later periods, in the estimates but not the certificate": int(unjudged),
            "earlier results, in the estimates but not the certificate": ledger.earlier_results,
        }
    return {reason: count for reason, count in counts.items() if count}


def _noise(ledger: Ledger) -> str:
    settings = ledger.settings
    if settings.binary:
        return "Outcomes are 0 or 1, for which the guarantee is exact."
    if settings.bounds:
        return "Outcomes lie from {:g} to {:g}, for which the guarantee is exact.".format(*settings.bounds)
    if settings.noise:
        return f"The noise is near normal, with a standard deviation of at most {settings.noise:g}."
    return (
        "The noise is estimated from the data. Unless outcomes are 0 or 1, the guarantee rests on their "
        "averages being near normal; declare --noise or --range to make it exact."
    )


def _drift(ledger: Ledger, problem: bestarm.Problem) -> str:
    settings, unit = ledger.settings, "period" if ledger.by_totals else "sheet"
    steady = f"No {unit} reads higher or lower as a whole. Such drift is not corrected"
    if settings.per_sheet:
        return f"{steady}, since it cannot be told from the effect of {listing(settings.per_sheet)}."
    if settings.method == "rage":
        return f"{steady} by this method."
    if not problem.drift:
        return f"{steady} under a model without a constant; a blank control among the probes would allow it."
    if any(not opened.plan["drift"] for opened in ledger.rounds.values()):
        return f"{steady} on sheets of fewer than four runs."
    return f"If a whole {unit} reads higher or lower, it does so equally for every item. That is corrected."


def _numbers(runs: list[int]) -> str:
    return listing(runs).replace('"', "")
