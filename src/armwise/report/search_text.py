"""A search's results as plain text, the answer first."""

import shlex
from math import isfinite

import pandas as pd

from armwise.errors import listing
from armwise.report.text import describe, grid, number, percent
from armwise.results.search import Recorded, SearchStatus

MOST_ROWS = 8

_ENDINGS = {
    "budget": "The budget is spent, and that is too little to certify a winner.",
    "misfit": "The data contradict the model, so the search has ended without a certificate.",
    "failures": "Runs fail more often for some items than for others, so no certificate can be given.",
    "constant": "The outcomes never vary, so nothing can be certified until the noise is declared.",
    "contradiction": "Every item has been ruled out, so one of the assumptions below must be wrong.",
    "tied": "The leaders cannot be told apart.",
}


@describe.register
def _(result: SearchStatus) -> str:
    parts = [
        _screen_headline(result) if result.kind == "factors" else _race_headline(result),
        _ranking(result),
        _effects(result),
        _progress(result),
        *result.cautions,
        _next_step(result),
        "This assumes:\n" + "\n".join(f"- {assumption}" for assumption in result.assumptions),
        _left_out(result),
        _entries(result),
    ]
    return "\n\n".join(part for part in parts if part)


@describe.register
def _(result: Recorded) -> str:
    notes = [
        (result.failed, "failed"),
        (result.extra, "not asked for"),
        (result.late, "too late to count toward the certificate"),
    ]
    among = ", ".join(f"{count:,} {what}" for count, what in notes if count)
    done = [f"{_many(result.new, 'new row')}{f' ({among})' if among else ''}"] * bool(result.new)
    done += [_many(result.corrected, "correction")] * bool(result.corrected)
    said = ["Nothing new to record."]
    if result.entry is not None:
        said = [f"Recorded {' and '.join(done) or 'how to read the totals'} as entry {result.entry}."]
    said += [f"Already recorded: {_many(result.repeated, 'row')}."] * bool(result.repeated)
    said += [f"Blank: {_many(result.blank, 'row')}."] * bool(result.blank)
    state = f"The search has {_many(result.measurements, 'measurement')}"
    state += f", with {_many(result.pending, 'run')} pending." if result.pending else "."
    step = (
        "It has ended: `status` gives the answer."
        if result.done
        else "Go on with `next`, or look at `status`."
    )
    return f"{' '.join(said)}\n\n{state} {step}"


def _race_headline(result: SearchStatus) -> str:
    if result.best is None:
        return f"Nothing is known yet about the {_many(result.items, 'item')}. {_forecast(result)}".strip()
    best = _best(result)
    if result.certified and result.runner_up is None and not result.measurements:
        return f"{best} is the only item to choose from, so there is nothing to measure."
    if result.certified:
        claim = (
            f"is the best item, or within {number(result.tolerance)} of it"
            if result.tolerance
            else "is the best item"
        )
        proviso = ", if the model holds" if result.kind == "model" else ""
        return f"{best} {claim}: certified at {percent(result.confidence)} confidence{proviso}. {_lead(result)}".strip()
    if result.reason in ("misfit", "contradiction"):
        return f"{_ENDINGS[result.reason]} {best} leads on these assumptions, but may well not be the best."
    if result.reason:
        return f"{_ENDINGS[result.reason]} {best} is the best guess. {_lead(result)}".strip()
    state = "The leaders look tied" if result.tied else "No winner yet"
    return f"{state}: {best} leads, with {len(result.standing):,} of {_many(result.items, 'item')} still standing. {_lead(result)}".strip()


def _screen_headline(result: SearchStatus) -> str:
    if result.best is None:
        return f"Nothing is known yet about the {_many(result.items, 'item')}."
    if result.ranking.empty:
        return f"{_best(result)} is the only item to choose from, so there is nothing to measure."
    pick = result.ranking.iloc[0]
    interval = "no interval yet, as all results are equal"
    if isfinite(pick["lower"]) and isfinite(pick["upper"]):
        interval = f"{percent(result.confidence)} interval {number(pick['lower'])} to {number(pick['upper'])}"
    untried = " It has not been run itself: confirm it before you rely on it." * (not pick["measurements"])
    return (
        f"The best pick{'' if result.done else ' so far'} is {_best(result)}, with an estimated {result.outcome} "
        f"of {number(pick['estimate'])} ({interval}). This is an estimate, not a certificate.{untried}"
    )


def _best(result: SearchStatus) -> str:
    notes = [", ".join(f"{name} {value or '(none)'}" for name, value in result.best_settings.items())]
    notes += [f"also listed as {listing(result.same_as_best, 4)}"] * bool(result.same_as_best)
    note = "; ".join(filter(None, notes))
    return f'"{result.best}" ({note})' if note else f'"{result.best}"'


def _lead(result: SearchStatus) -> str:
    if result.lead is None or result.lead_interval is None:
        return ""
    low, high = result.lead_interval
    interval = f"{percent(result.confidence)} interval {number(low)} to {number(high)}"
    if not isfinite(high - low):
        interval = "too early for an interval"
    return f'Its estimated lead over "{result.runner_up}" is {number(result.lead)} ({interval}).'


def _forecast(result: SearchStatus) -> str:
    if not result.forecast:
        return ""
    cost = (
        f"a {result.cost} of {_about(result.forecast)}"
        if result.cost
        else f"{_about(result.forecast)} measurements"
    )
    if result.budget and result.forecast >= result.budget:
        return "If the leaders are close, the budget will run out before a certificate."
    return f"Expect {cost} if the leaders tie, and less the further apart they are."


def _ranking(result: SearchStatus) -> str:
    top = result.ranking.head(MOST_ROWS)
    if result.best is None or top["estimate"].isna().all():
        return ""
    ends = zip(top["lower"], top["upper"], top["estimate"], strict=True)
    table = {
        "item": top["item"],
        "settings": top["settings"],
        result.outcome: [number(value) if isfinite(value) else "" for value in top["estimate"]],
        f"{percent(result.confidence)} interval": [
            f"{number(low)} to {number(high)}" if isfinite(high - low + value) else ""
            for low, high, value in ends
        ],
        "runs": [f"{runs:,.0f}" if isfinite(runs) else "" for runs in top["measurements"]],
    }
    if result.kind == "factors":
        table["chance of being best"] = [f"{chance:.0%}" for chance in top["chance"]]
    elif not top["standing"].all():
        table["verdict"] = ["" if standing else "ruled out" for standing in top["standing"]]
    frame = pd.DataFrame({name: list(cells) for name, cells in table.items() if any(cells)})
    return grid(frame)


def _effects(result: SearchStatus) -> str:
    if result.kind != "factors" or not result.effects["importance"].any():
        return ""
    rows = []
    for factor, levels in result.effects.groupby("factor", sort=False):
        ranked = levels.sort_values("effect", ascending=result.minimize)
        ends = (
            f"{row['level']} ({'+' * (row['effect'] > 0)}{number(row['effect'])})"
            for _, row in ranked.iloc[[0, -1]].iterrows()
        )
        rows.append((factor, f"{levels['importance'].iloc[0]:.0%}", *ends))
    return grid(pd.DataFrame(rows, columns=["factor", "importance", "best on average", "worst on average"]))


def _progress(result: SearchStatus) -> str:
    said = []
    if result.measurements or result.pending or result.failed:
        others = [(result.failed, "failed"), (result.pending, "pending")]
        more = "".join(f", {count:,} {what}" for count, what in others if count)
        said.append(f"So far: {_many(result.measurements, 'measurement')}{more}.")
    if result.budget:
        said.append(
            f"Used {result.spent:,.10g} of the budget of {result.budget:,.10g}{'' if result.cost else ' runs'}."
        )
    elif result.cost and result.spent:
        said.append(f"Total {result.cost}: {result.spent:,.10g}.")
    if result.remaining and not (result.done or result.tied or result.certified):
        said.append(f"If the estimates are right, finishing takes {_about(result.remaining)} more.")
    if result.gain is not None and result.regret is not None:
        said.append(
            f"The pick is estimated to fall {number(result.regret)} short of the best item, and another "
            f"{result.batch:,} runs to improve it by {number(result.gain)}."
        )
    return " ".join(said)


def _next_step(result: SearchStatus) -> str:
    def command(name: str) -> str:
        return f"armwise search {name} {shlex.quote(result.file or 'FILE')}"

    if result.reason == "misfit":
        return "Start a new search with --factors and --budget, which allows for interactions, and give it this one's `export` as --earlier."
    if result.reason == "budget" and result.items > 1:
        return f"To go on, raise the budget: `{command('amend')} --budget N`."
    if result.reason == "tied" or (result.tied and not result.done):
        enough = max(map(abs, result.lead_interval or (1,)))
        return (
            "A tie never ends in a strict winner. Say how small a difference does not matter, and the search can "
            f"finish: for example `{command('amend')} --tolerance {enough:.2g}`."
        )
    if result.done:
        return ""
    if result.pending:
        return f"Next: `{command('record')} TABLE` with the filled sheet."
    more = "The rest of the budget can make the pick surer still: " if result.certified else "Next: "
    return f"{more}`{command('next')}` gives the runs to take."


def _left_out(result: SearchStatus) -> str:
    lines = [f"- {reason}: {count:,}" for reason, count in result.left_out.items()]
    return "\n".join(["Left out:", *lines]) if lines else ""


def _entries(result: SearchStatus) -> str:
    latest = result.entries[~result.entries["retracted"].astype(bool)].tail(3)
    lines = [f"- {entry}: {what}" for entry, what in zip(latest["entry"], latest["what"], strict=True)]
    return "\n".join(["Latest entries, for `retract`:", *lines]) if lines else ""


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _about(value: float) -> str:
    return f"about {float(f'{value:.2g}'):,.10g}"
