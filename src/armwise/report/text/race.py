"""The findings of a search for a certificate, as plain text."""

from math import inf, isfinite

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import count, estimate, estimates, grid, number
from armwise.report.text.search_phrases import (
    MOST_ROWS,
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
    "constant": "The outcomes never vary, and the leaders are equal.",
    "contradiction": "Every item has been ruled out, so one of the assumptions below must be wrong.",
    "tied": "The leaders cannot be told apart.",
}
_CLOSE = "Too close to call so far"
# After these, the estimates rest on assumptions that are known to be false.
DISCREDITED = ("misfit", "noise", "contradiction")


def findings(result: SearchStatus) -> list[str]:
    """Paragraphs, the answer first."""
    return [headline(result), *tables(result), sentences(spending(result), _remaining(result))]


def headline(result: SearchStatus) -> str:
    if result.reason == "requirements":
        who = "No item meets" if result.sought == 1 else f"Fewer than {result.sought:,} items meet"
        return f"{who} {_conditions(result)}, at {level(result)} confidence."
    if result.best is None:
        return sentences(f"Nothing is known yet about the {count(result.items, 'item')}.", _forecast(result))
    if result.certified and result.runner_up is None and not result.measurements:
        return f"{_picks(result)} all that there is to choose from, so there is nothing to measure."
    if result.reason in DISCREDITED:
        return f"{_ENDINGS[result.reason]} {named_best(result)} was leading, but may well not be the best."
    if result.waiting == "traffic":
        return "No verdict: the traffic was not split as expected, so these figures may be biased."
    if result.control is not None:
        return sentences(_decision(result), _breaking(result), _wait(result), _unseen(result))
    return sentences(_winner(result), _lead(result), _breaking(result), _wait(result), _unseen(result))


def tables(result: SearchStatus) -> list[str]:
    if result.reason in DISCREDITED:
        return []
    others = _also_grid(result) if result.control is None else lift_grid(result)
    parts = [ranking_grid(result), others]
    return [*(parts if result.control is None else parts[::-1]), _effect_grid(result)]


def next_step(result: SearchStatus) -> str:
    if result.reason == "misfit":
        return (
            "Start a new search with --factors and --budget, which allows for interactions, and give it this "
            "one's `export` as --earlier."
        )
    if result.reason == "noise":
        return f"To go on, declare a larger standard deviation: {command(result, 'amend', ' --noise SD')}."
    if result.waiting == "runs" and result.rarest is not None:
        return sentences(
            usual_step(result),
            f"If you can vouch that the noise is bell-shaped, "
            f"{command(result, 'amend', ' --noise normal')} ends the",
            "search now.",
        )
    if result.reason in ("tied", "constant") or (result.tied and not result.done):
        enough = max(map(abs, result.lead_interval or (inf,)))
        option = f" --tolerance {enough:.2g}" if isfinite(enough) else " --tolerance X"
        return sentences(
            "" if result.done else usual_step(result),
            "A true tie never ends in a strict winner. If a small difference does not matter, say how small, "
            f"and the search can finish: for example, {command(result, 'amend', option)}.",
        )
    return usual_step(result)


def _winner(result: SearchStatus) -> str:
    if result.certified:
        best = "the best item" if result.sought == 1 else f"the best {len(result.top):,} items"
        among = f" of those that meet {_conditions(result)}" if result.requirements else ""
        within = f", or within {number(result.tolerance)} of {'it' if result.sought == 1 else 'them'}"
        return f"{_picks(result)} {best}{among}{within if result.tolerance else ''}: {_certified(result)}."
    leaders = named_best(result) if result.sought == 1 else listing(result.top, 12)
    if result.reason:
        return f"{_ENDINGS[result.reason]} The best guess is {leaders}."
    state = _CLOSE if result.tied else "No certificate yet" if result.waiting else "No winner yet"
    standing = f"{len(result.standing):,} of {result.items:,} {'is' if len(result.standing) == 1 else 'are'}"
    return f"{state}: {leaders} lead{'s' * (result.sought == 1)}, and {standing} still standing."


def _decision(result: SearchStatus) -> str:
    control, kept = f'"{result.control}"', result.best == result.control
    by = f" by more than {number(result.tolerance)}" if result.tolerance else ""
    if result.certified and kept:
        meeting = f" that meets {_conditions(result)}" if result.requirements else ""
        said = f"Keep {control}: no challenger{meeting} is better{by}, {_certified(result)}."
    elif result.certified:
        meets = f"It meets {_conditions(result)}." if result.requirements else ""
        rest = (
            f"No other challenger{' that qualifies' * bool(meets)} is better{by}." if result.items > 2 else ""
        )
        said = f"Replace {control} with {named_best(result)}: {_certified(result)}."
        return sentences(said, _lift(result, result.best, "It"), meets, rest)
    elif not kept and _beats_control(result):
        state = _ENDINGS[result.reason] if result.reason else "Go on:"
        unproven = "meet the requirements, or to " * bool(result.requirements)
        rest = f", but it has not been shown to {unproven}be the best" * (result.items > 2 or bool(unproven))
        said = f"{state} {named_best(result)} is clearly ahead of {control}{rest}."
        return sentences(said, _lift(result, result.best, "It"))
    elif result.reason:
        said = f"{_ENDINGS[result.reason]} Nothing has been shown to replace {control}."
    else:
        said = f"{_CLOSE if result.tied else 'Go on'}: it is too soon to replace {control} or to keep it."
    if result.lifts.empty:
        return said
    challenger = result.lifts["item"].iloc[0]
    name = f'"{challenger}"' if result.items == 2 else f'The leading challenger, "{challenger}",'
    return sentences(said, _lift(result, challenger, name))


def _beats_control(result: SearchStatus) -> bool:
    """Whether the leader's interval excludes 0, and nothing but other claims holds up a decision."""
    own = result.lifts[(result.lifts["item"] == result.best) & (result.lifts["outcome"] == result.outcome)]
    return result.waiting is None and bool((own["lower"] * own["upper"] > 0).any())


def _lift(result: SearchStatus, item: str | None, subject: str) -> str:
    rows = result.lifts[(result.lifts["item"] == item) & (result.lifts["outcome"] == result.outcome)]
    if rows.empty or not isfinite((row := rows.iloc[0])["difference"]):
        return ""
    (change, interval), (lift, span) = _change(row), _relative(row)
    note = f"{level(result)} interval {interval}" if interval else "too early for an interval"
    relative = f", a lift of {lift}{span and f' ({span})'}" if lift else ""
    return f"{subject} changes {result.outcome} by an estimated {change} ({note}){relative}."


def _change(row: pd.Series) -> tuple[str, str]:
    value, interval = estimate(row["difference"], row["lower"], row["upper"])
    return "+" * bool(row["difference"] > 0) + value, interval


def _relative(row: pd.Series) -> tuple[str, str]:
    if not isfinite(row["lift"]):
        return "", ""
    value, interval = estimate(*(100 * row[name] for name in ("lift", "lift_lower", "lift_upper")))
    span = interval and f"{interval.replace(' to', '% to')}%".replace("∞%", "∞")
    return f"{'+' * bool(row['lift'] > 0)}{value}%", span


def lift_table(result: SearchStatus, items: int = MOST_ROWS) -> pd.DataFrame:
    """The leading challengers' lifts, as text."""
    lifts = result.lifts.dropna(subset="difference")
    rows = lifts[lifts["item"].isin(lifts["item"].unique()[:items])]
    lines = [(row["item"], row["outcome"], *_change(row), *_relative(row)) for _, row in rows.iterrows()]
    interval = f"{level(result)} interval"
    return pd.DataFrame(
        lines, columns=["item", "outcome", f"against {result.control}", interval, "lift", f"its {interval}"]
    )


def lift_grid(result: SearchStatus) -> str:
    """Nothing, if the headline has said it all."""
    table = lift_table(result, max(MOST_ROWS // max(result.lifts["outcome"].nunique(), 1), 2))
    return grid(table.loc[:, (table != "").any()]) if len(table) > 1 else ""


def also_table(result: SearchStatus, items: int = MOST_ROWS) -> pd.DataFrame:
    """The leaders' other outcomes, as text."""
    rows = result.also[result.also["item"].isin(result.ranking["item"].head(items))].dropna(subset="estimate")
    columns = {}
    for outcome, own in rows.groupby("outcome", sort=False):
        texts = estimates(own[["estimate", "lower", "upper"]].to_numpy(float))
        cells = [f"{value} ({interval})" if interval else value for value, interval in texts]
        columns[f"{outcome} ({level(result)} interval)"] = pd.Series(cells, index=own["item"].to_numpy())
    return pd.DataFrame(columns).reindex(rows["item"].unique()).fillna("").rename_axis("item").reset_index()


def _also_grid(result: SearchStatus) -> str:
    return grid(table) if len(result.also) and len(table := also_table(result)) else ""


def _effect_grid(result: SearchStatus) -> str:
    """The settings' effects, if they fit the screen."""
    effects = result.effects
    if not 0 < len(effects) <= 2 * MOST_ROWS or not (effects["upper"] < inf).all():
        return ""
    values, intervals = zip(*estimates(effects[["effect", "lower", "upper"]].to_numpy(float)), strict=True)
    factors = effects["factor"].mask(effects["factor"].duplicated(), "")
    columns = {
        "setting": factors,
        "level": effects["level"],
        "effect": values,
        f"{level(result)} interval": intervals,
    }
    return grid(pd.DataFrame(columns))


def _picks(result: SearchStatus) -> str:
    return f"{named_best(result)} is" if result.sought == 1 else f"{listing(result.top, 12)} are"


def _certified(result: SearchStatus) -> str:
    return f"certified at {level(result)} confidence{', if the model holds' * (result.kind == 'model')}"


def _conditions(result: SearchStatus) -> str:
    return " and ".join(result.requirements)


def _lead(result: SearchStatus) -> str:
    if result.lead is None or result.lead_interval is None:
        return ""
    (low, high), whose = result.lead_interval, "Its" if result.sought == 1 else "The last one's"
    lead, interval = estimate(result.lead, low, high)
    note = f" ({level(result)} interval {interval})" if interval else " (too early for an interval)"
    # A certificate can rest on comparisons that give no interval for this pair.
    if result.certified and (not interval or (low <= 0 and not result.tolerance)):
        note = ""
    return f'{whose} estimated lead over "{result.runner_up}" is {lead}{note}.'


def _breaking(result: SearchStatus) -> str:
    return f"Ruled out by a requirement: {listing(result.breaking, 4)}." if result.breaking else ""


def _wait(result: SearchStatus) -> str:
    if result.waiting in ("periods", "lag"):
        unit = "day" if result.dated else "period"
        return (
            f"Nothing is decided until {count(result.min_periods, unit)} count, since early ones can "
            f"mislead; so far {number(result.periods or 0)} {'does' if result.periods == 1 else 'do'}."
        )
    if result.waiting == "runs":
        return "The lead is clear, but there are too few runs to have shown a rare, extreme result."
    return (
        "The lead is clear, but the model must first be tested on more runs."
        if result.waiting == "model"
        else ""
    )


def _unseen(result: SearchStatus) -> str:
    if not (result.certified and result.rarest):
        return ""
    return f"An extreme result rarer than 1 in {float(f'{result.rarest:.2g}'):,.0f} could have gone unseen."


def _forecast(result: SearchStatus) -> str:
    def cost(amount: str) -> str:
        return f"a total {result.cost} of {amount}" if result.cost else f"{amount} measurements"

    if result.least and result.budget and result.budget < result.least:
        return (
            f"The budget is too small for a certificate, which takes at least {cost(number(result.least))} "
            "unless the results are 0s and 1s. If you can vouch for the noise, give --noise normal, "
            "--noise SD or --range."
        )
    least = ""
    if result.least:
        least = (
            f"Unless the results are 0s and 1s, a certificate takes at least {cost(number(result.least))}."
        )
    if not result.forecast:
        return least
    if result.budget and result.forecast >= result.budget:
        return "If the leaders are close, the budget will run out before a certificate."
    return sentences(
        f"At worst, with every item tied and the most noise that you allowed for, expect "
        f"{cost(about(result.forecast))}.",
        "Clear differences take far less.",
        least,
    )


def _remaining(result: SearchStatus) -> str:
    if not result.remaining or result.done or result.tied or result.certified or result.rounds < 2:
        return ""
    return f"If the estimates hold, it will take {about(result.remaining)} more measurements."
