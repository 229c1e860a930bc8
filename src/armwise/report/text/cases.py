"""The findings of a search on shared cases, as plain text."""

from dataclasses import replace

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import count, estimate, number, percent
from armwise.report.text.race import tables
from armwise.report.text.search_phrases import (
    about,
    command,
    level,
    named_best,
    sentences,
    spending,
    usual_step,
)
from armwise.results.search import SearchStatus

_ENDINGS = {
    "budget": "The budget is spent, and it was too little for a certificate.",
    "failures": "Runs that keep failing could change the answer, so no certificate can be given.",
}


def findings(result: SearchStatus) -> list[str]:
    """Paragraphs, the answer first."""
    return [sentences(_headline(result), _lead(result)), *tables(without_points(result)), _cost(result)]


def without_points(result: SearchStatus) -> SearchStatus:
    """An item that has run every case has its mean, and no interval."""

    def blanked(table: pd.DataFrame) -> pd.DataFrame:
        ends = [name for name in table.columns if name.endswith(("lower", "upper"))]
        return table.assign(**{name: table[name].mask(table["lower"] == table["upper"]) for name in ends})

    return replace(
        result, ranking=blanked(result.ranking), also=blanked(result.also), lifts=blanked(result.lifts)
    )


def next_step(result: SearchStatus) -> str:
    if result.reason == "failures":
        return (
            "To go on, mend what fails and use `run --retry`; or give those runs a score with "
            f"`record --correct`; or leave an item out with {command(result, 'amend', ' --drop ID')}."
        )
    step = usual_step(result)
    return step if result.done else f"{step} Or let `run` take the runs."


def share_run(result: SearchStatus) -> str:
    return percent((result.measurements + result.failed) / (result.items * result.cases), 1)


def _headline(result: SearchStatus) -> str:
    cases, meeting = f"over all {count(result.cases, 'case')}", " and ".join(result.requirements)
    sure = f"certified at {level(result)} confidence"
    if result.reason == "requirements":
        return f"No item meets {meeting} {cases}: {sure}."
    if result.best is None:
        return f"No leader yet among the {count(result.items, 'item')} on {count(result.cases, 'case')}."
    several = len(result.top) > 1
    picks = listing(result.top, 12) if several else named_best(result)
    if result.reason in _ENDINGS:
        return f"{_ENDINGS[result.reason]} The best guess is {picks}."
    if not result.certified:
        standing = f"{len(result.standing):,} of {result.items:,} are still standing"
        return f"No winner yet: {picks} {'lead' if several else 'leads'}, and {standing}."
    margin = number(result.tolerance)
    if len(result.top) < result.sought and meeting:
        return f"Only {picks} meet{'' if several else 's'} {meeting} {cases}: {sure}."
    if result.best == result.control and not several:
        rivals = f"No item that meets {meeting}" if meeting else "No item"
        by = f" by more than {margin}" * bool(result.tolerance)
        return f"Keep the control, {picks}. {rivals} beats it{by} {cases}: {sure}."
    claim = f"{picks} are the best {len(result.top)} items" if several else f"{picks} is the best item"
    claim += f" that meet{'' if several else 's'} {meeting}" * bool(meeting) + f" {cases}"
    claim += f", or within {margin} of {'that' if several else 'it'}" * bool(result.tolerance)
    claim += ", and beats the control" * (result.control is not None and not several)
    return f"{claim}: {sure}."


def _lead(result: SearchStatus) -> str:
    if result.lead is None or result.lead_interval is None:
        return ""
    if result.tied:
        return (
            f'It is exactly tied with "{result.runner_up}".'
            if len(result.top) == 1
            else f'"{result.top[-1]}" is exactly tied with "{result.runner_up}".'
        )
    who, (low, high) = "It" if len(result.top) == 1 else f'"{result.top[-1]}"', result.lead_interval
    # The sentence gives the size, and the verb the sign.
    verb, lead, low, high = (
        ("leads", result.lead, low, high) if result.lead >= 0 else ("trails", -result.lead, -high, -low)
    )
    if low == high:
        return f'{who} {verb} "{result.runner_up}" by exactly {number(lead, 3)}.'
    size, interval = estimate(lead, low, high)
    return f'{who} {verb} "{result.runner_up}" by about {size} ({level(result)} interval {interval}).'


def _cost(result: SearchStatus) -> str:
    share = f"That is {share_run(result)} of the {result.items * result.cases:,} pairs of item and case."
    remaining = result.remaining and f"A certificate should take {about(result.remaining)} more runs."
    earlier = result.earlier and f"The search began with {count(result.earlier, 'result')} in hand."
    said, _, budget = spending(result).partition(". ")
    if not result.measurements:
        return sentences(spending(result), earlier or "", remaining or "")
    return sentences(said.rstrip(".") + ".", share, budget, earlier or "", remaining or "")
