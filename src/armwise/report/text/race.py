"""The findings of a search for a certificate, as plain text."""

from math import inf, isfinite

from armwise.report.text.frame import (
    count,
    estimate,
    number,
)
from armwise.report.text.search_phrases import (
    about,
    command,
    level,
    named_best,
    ranking_grid,
    sentences,
    spending,
    usual_step,
)
from armwise.results.search import SearchStatus

_ENDINGS = {
    "budget": "The budget is spent, and it was too little to certify a winner.",
    "misfit": "The data contradict the model, so the search has ended without a certificate.",
    "failures": "Runs fail more often for some items than for others, so no certificate can be given.",
    "noise": "The results vary more than the declared --noise allows, so no certificate can be given.",
    "constant": "The outcomes never vary, so nothing can be certified until the noise is declared.",
    "contradiction": "Every item has been ruled out, so one of the assumptions below must be wrong.",
    "tied": "The leaders cannot be told apart.",
}
# After these, the estimates rest on assumptions that are known to be false.
DISCREDITED = ("misfit", "noise", "contradiction")


def findings(result: SearchStatus) -> list[str]:
    """Paragraphs, the answer first."""
    table = "" if result.reason in DISCREDITED else ranking_grid(result)
    return [_race_headline(result), table, sentences(spending(result), _remaining(result))]


def next_step(result: SearchStatus) -> str:
    if result.reason == "misfit":
        return (
            "Start a new search with --factors and --budget, which allows for interactions, and give it this "
            "one's `export` as --earlier."
        )
    if result.reason == "noise":
        return f"To go on, declare a larger standard deviation: {command(result, 'amend', ' --noise SD')}."
    if result.reason == "tied" or (result.tied and not result.done):
        enough = max(map(abs, result.lead_interval or (inf,)))
        option = f" --tolerance {enough:.2g}" if isfinite(enough) else " --tolerance X"
        return (
            "A tie never ends in a strict winner. Say how small a difference does not matter, and the search "
            f"can finish: for example, {command(result, 'amend', option)}."
        )
    return usual_step(result)


def _race_headline(result: SearchStatus) -> str:
    if result.best is None:
        return sentences(f"Nothing is known yet about the {count(result.items, 'item')}.", _forecast(result))
    best = named_best(result)
    if result.certified and result.runner_up is None and not result.measurements:
        return f"{best} is the only item to choose from, so there is nothing to measure."
    if result.certified:
        within = f", or within {number(result.tolerance)} of it" if result.tolerance else ""
        proviso = ", if the model holds" if result.kind == "model" else ""
        claim = f"{best} is the best item{within}: certified at {level(result)} confidence{proviso}."
    elif result.reason in DISCREDITED:
        return f"{_ENDINGS[result.reason]} {best} was leading, but may well not be the best."
    elif result.reason:
        claim = f"{_ENDINGS[result.reason]} The best guess is {best}."
    else:
        state = "The leaders look tied" if result.tied else "No winner yet"
        claim = f"{state}: {best} leads, and {len(result.standing):,} of {result.items:,} are still standing."
    return sentences(claim, _lead(result))


def _lead(result: SearchStatus) -> str:
    if result.lead is None or result.lead_interval is None:
        return ""
    lead, interval = estimate(result.lead, *result.lead_interval)
    note = f"{level(result)} interval {interval}" if interval else "too early for an interval"
    said = f'Its estimated lead over "{result.runner_up}" is {lead} ({note}).'
    if result.certified and result.lead_interval[0] <= 0 and not result.tolerance:
        return f"{said} The certificate is a sharper test than that interval."
    return said


def _forecast(result: SearchStatus) -> str:
    if not result.forecast:
        return ""
    if result.budget and result.forecast >= result.budget:
        return "If the leaders are close, the budget will run out before a certificate."
    amount = about(result.forecast)
    cost = f"a total {result.cost} of {amount}" if result.cost else f"{amount} measurements"
    return (
        f"At worst, with every item tied and the most noise that you allowed for, expect {cost}. "
        "Clear differences take far less."
    )


def _remaining(result: SearchStatus) -> str:
    if not result.remaining or result.done or result.tied or result.certified:
        return ""
    if result.rounds > 1:
        return f"If the estimates hold, it will take {about(result.remaining)} more measurements."
    return "The first results only aim the test; those that follow can decide it."
