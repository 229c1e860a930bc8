"""A search's results as plain text, the answer first."""

import shlex
from math import inf, isfinite

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import (
    assumed,
    bullets,
    count,
    describe,
    estimate,
    grid,
    number,
    paragraphs,
    percent,
)
from armwise.results.search import Recorded, SearchStatus

MOST_ROWS = 8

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


@describe.register
def _(result: SearchStatus) -> str:
    entries = result.entries[~result.entries["retracted"].astype(bool)].tail(3)
    parts = [
        _screen_headline(result) if result.kind == "factors" else _race_headline(result),
        _ranking(result),
        _effects(result),
        _progress(result),
        *result.cautions,
        next_step(result),
        assumed(result.assumptions),
        bullets("Left out:", (f"{reason}: {rows:,}" for reason, rows in result.left_out.items())),
        bullets("Latest entries, for `retract`:", map("{}: {}".format, entries["entry"], entries["what"])),
    ]
    return paragraphs(*parts)


@describe.register
def _(result: Recorded) -> str:
    late = "too late to count toward the certificate"
    among = _tally({"failed": result.failed, "not asked for": result.extra, late: result.late})
    stored = [count(result.new, "new row") + (f" ({among})" if among else "")] if result.new else []
    stored += [count(result.corrected, "correction")] if result.corrected else []
    headline = "Nothing new to record."
    if result.entry is not None:
        headline = f"Recorded {' and '.join(stored) or 'how to read the totals'} as entry {result.entry}."
    passed = _tally({"already recorded": result.repeated, "blank": result.blank})
    pending = f", and {count(result.pending, 'run')} pending" if result.pending else ""
    step = "It has ended: `status` gives the answer." if result.done else "Go on with `next` or `status`."
    return (
        f"{_sentences(headline, passed and f'Rows passed over: {passed}.')}\n\n"
        f"The search has {count(result.measurements, 'measurement')}{pending}. {step}"
    )


def _race_headline(result: SearchStatus) -> str:
    if result.best is None:
        return _sentences(f"Nothing is known yet about the {count(result.items, 'item')}.", _forecast(result))
    best = _best(result)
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
    return _sentences(claim, _lead(result))


def _screen_headline(result: SearchStatus) -> str:
    if result.best is None:
        return f"Nothing is known yet about the {count(result.items, 'item')}."
    if result.ranking.empty:
        return f"{_best(result)} is the only item to choose from, so there is nothing to measure."
    pick = result.ranking.iloc[0]
    value, interval = estimate(pick["estimate"], pick["lower"], pick["upper"])
    note = f"{level(result)} interval {interval}" if interval else "no interval yet: all results are equal"
    return _sentences(
        f"The best pick{'' if result.done else ' so far'} is {_best(result)},",
        f"with an estimated {result.outcome} of {value} ({note}). This is an estimate, not a certificate.",
        "" if pick["measurements"] else "It has not been run itself: confirm it before you rely on it.",
    )


def _best(result: SearchStatus) -> str:
    settings = ", ".join(f"{name} {value or '(none)'}" for name, value in result.best_settings.items())
    aliases = f"also listed as {listing(result.same_as_best, 4)}" if result.same_as_best else ""
    note = "; ".join(filter(None, [settings, aliases]))
    return f'"{result.best}" ({note})' if note else f'"{result.best}"'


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


def _ranking(result: SearchStatus) -> str:
    top = result.ranking.dropna(subset="estimate").head(MOST_ROWS)
    if result.best is None or result.reason in DISCREDITED or top.empty:
        return ""
    estimates, intervals = zip(*map(estimate, top["estimate"], top["lower"], top["upper"]), strict=True)
    columns = {
        "item": list(top["item"]),
        "settings": list(top["settings"]),
        f"estimated {result.outcome}": estimates,
        f"{level(result)} interval": intervals,
        "runs": [f"{runs:,.0f}" if isfinite(runs) else "" for runs in top["measurements"]],
        "chance of being best": [chance_text(chance) if isfinite(chance) else "" for chance in top["chance"]],
        "verdict": ["" if standing else "ruled out" for standing in top["standing"]],
    }
    return grid(pd.DataFrame({name: cells for name, cells in columns.items() if any(cells)}))


def _effects(result: SearchStatus) -> str:
    if result.kind != "factors" or not result.effects["importance"].any():
        return ""
    rows = []
    for factor, levels in result.effects.groupby("factor", sort=False):
        ends = levels.sort_values("effect", ascending=result.minimize).iloc[[0, -1]]
        signed = (f"+{number(effect)}" if effect > 0 else number(effect) for effect in ends["effect"])
        rows.append(
            (factor, f"{levels['importance'].iloc[0]:.0%}", *map("{} ({})".format, ends["level"], signed))
        )
    columns = ["factor", "importance", "best on average", "worst on average"]
    return grid(pd.DataFrame(rows[: 2 * MOST_ROWS], columns=columns))


def _progress(result: SearchStatus) -> str:
    said = []
    if result.measurements or result.pending or result.failed:
        others = _tally({"failed": result.failed, "pending": result.pending})
        said.append(f"So far: {count(result.measurements, 'measurement')}{others and ', '}{others}.")
    if result.budget:
        unit = "" if result.cost else " runs"
        said.append(
            f"The budget has {max(result.budget - result.spent, 0):,.10g} of {result.budget:,.10g}{unit} "
            "left."
        )
    elif result.cost and result.spent:
        said.append(f"Total {result.cost}: {result.spent:,.10g}.")
    if result.remaining and not (result.done or result.tied or result.certified):
        if result.rounds > 1:
            said.append(f"If the estimates hold, it will take {about(result.remaining)} more measurements.")
        else:
            said.append("The first results only aim the test; those that follow can decide it.")
    return _sentences(*said, _prospects(result))


def _prospects(result: SearchStatus) -> str:
    if result.gain is None or result.regret is None:
        return ""
    more, pick = f"Another {count(result.batch or 0, 'run')}", result.ranking.iloc[0]
    if result.gain < (pick["upper"] - pick["lower"]) / 100:
        return f"{more} would be unlikely to find a better pick."
    return (
        f"The pick is estimated to fall {number(result.regret, 2)} short of the best item. "
        f"{more} would be expected to improve it by {number(result.gain, 2)}."
    )


def next_step(result: SearchStatus) -> str:
    def command(name: str, rest: str = "") -> str:
        return f"`armwise search {name} {shlex.quote(result.file or 'FILE')}{rest}`"

    if result.reason == "misfit":
        return (
            "Start a new search with --factors and --budget, which allows for interactions, and give it this "
            "one's `export` as --earlier."
        )
    if result.reason == "noise":
        return f"To go on, declare a larger standard deviation: {command('amend', ' --noise SD')}."
    if result.reason == "budget" and result.items > 1:
        return f"To go on, raise the budget: {command('amend', ' --budget N')}."
    if result.reason == "tied" or (result.tied and not result.done):
        enough = max(map(abs, result.lead_interval or (inf,)))
        option = f" --tolerance {enough:.2g}" if isfinite(enough) else " --tolerance X"
        return (
            "A tie never ends in a strict winner. Say how small a difference does not matter, and the search "
            f"can finish: for example, {command('amend', option)}."
        )
    if result.done:
        return ""
    if result.pending:
        return f"Next: {command('record', ' TABLE')} with the filled sheet."
    opening = "You can stop here, or make the pick surer still:" if result.certified else "Next:"
    return f"{opening} {command('next')} gives the runs to take."


def chance_text(share: float) -> str:
    """An estimated chance, which never reads as certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def level(result: SearchStatus) -> str:
    return f"{100 * result.confidence:.10g}%"


def about(value: float) -> str:
    return f"about {float(f'{value:.2g}'):,.10g}"


def _tally(amounts: dict[str, int]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in amounts.items() if amount)


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
