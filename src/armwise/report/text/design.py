"""A run sheet's worth as plain text, the answer first."""

import math

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import bullets, chance_text, count, describe, grid, number, paragraphs
from armwise.results.design import Alias, RunSheet

AIMS = {
    "D": "estimating the model as a whole",
    "A": "estimating the coefficients, on average",
    "I": "predicting, on average",
    "G": "the least certain prediction",
    "XY": "the least certain comparison",
}
_MOST_ROWS = 12


@describe.register
def _(result: RunSheet) -> str:
    return paragraphs(
        _headline(result),
        *cautions(result),
        confounding(result),
        _power(result),
        layout(result),
        precision(result),
    )


def _headline(result: RunSheet) -> str:
    runs = len(result.sheet)
    # A bound is rounded down.
    if result.source == "ranges":
        share = f"about {math.floor(result.efficiency * 100 + 0.01)}%"
    else:
        share = f"at least {min(math.floor(result.efficiency * 1000), 999) / 10:g}%"
    these = "This run is" if runs == 1 else f"These {runs:,} runs are"
    best = "the best possible" + (" split plot" if result.per_block else "")
    said = (
        f"{these} {share} as efficient as {best} for {AIMS[result.criterion]} (criterion {result.criterion})."
    )
    if result.per_block:
        return said
    random, even = (
        f"about {count(amount, 'run')}" if amount is not None else _out_of_reach(result)
        for amount in (result.random_runs, result.even_runs)
    )
    steps = f", and equal steps down the table {even}" if result.source == "table" else ""
    return f"{said} To match that, a random choice would need {random}{steps}."


def _out_of_reach(result: RunSheet) -> str:
    most = 100 * len(result.sheet)
    return (
        f"over {most:,} runs"
        if result.replicates or most < len(result.counts)
        else "more runs than it can have"
    )


def cautions(result: RunSheet) -> list[str]:
    heading = "The candidates cannot separate every term, so the design leaves out what is redundant:"
    said = [bullets(heading, map(_alias, result.aliases))]
    if result.block_runs == 0:
        said.append(
            f"No block is left over to measure how blocks vary, so the effects of "
            f"{listing(result.per_block)} will have no interval or test. Use more blocks."
        )
    return list(filter(None, said))


def _alias(alias: Alias) -> str:
    if alias.others:
        return f'"{alias.term}" cannot be told from {listing(alias.others)}.'
    return f'"{alias.term}" does not vary enough among the candidates to be estimated in full.'


def confounding(result: RunSheet) -> str:
    said = []
    if (worst := result.confounding) is not None:
        if worst.correlation < 0.005:
            said.append("No term is confounded with an interaction of two or a square that the model omits.")
        elif worst.correlation > 0.995:
            said.append(
                f'"{worst.term}" is fully confounded with "{worst.omitted}", which the model omits: an '
                "effect of one would pass for the other's. If that matters, add the term, or runs."
            )
        else:
            said.append(
                f'The worst confounding with an omitted term is between "{worst.term}" and "{worst.omitted}" '
                f"(correlation {worst.correlation:.2f})."
            )
    if names := result.two_levels:
        said.append(
            f"With only two settings of {listing(names, 4)}, the runs cannot show a curve"
            + ("." if result.center else "; --center would test for one.")
        )
    return " ".join(said)


def power_heading(result: RunSheet) -> str:
    blocks = " within blocks and as much between them" if result.per_block else ""
    return (
        f"The power to detect, at the 5% level, a term that moves the outcome by {number(result.effect)} "
        f"from its lowest to its highest, with noise of {number(result.sd)}{blocks}"
    )


def power_table(power: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"term": power["term"], "power": power["power"].map(chance_text)})


def _power(result: RunSheet) -> str:
    if result.power is None or result.power.empty:
        return ""
    shown = result.power.sort_values("power", na_position="first", kind="stable")[:_MOST_ROWS].sort_index()
    more = len(result.power) - len(shown)
    least = chance_text(shown["power"].max()).lstrip(">")
    rest = f"\nThe other {more:,} have at least {least}." if more else ""
    return f"{power_heading(result)}:\n{grid(power_table(shown))}{rest}"


def layout(result: RunSheet) -> str:
    if result.source == "ranges":
        uses = count(
            len(result.settings[[own > 0 for own in result.counts]].drop_duplicates()), "different setting"
        )
    else:
        uses = f"{sum(map(bool, result.counts)):,} of {count(len(result.counts), 'candidate')}"
    centre = f" and {count(result.center, 'centre point')}" if result.center else ""
    added = f", and adds to {count(result.made, 'run')} already made" if result.made else ""
    order = f"within each of {result.blocks:,} blocks" if result.blocks > 1 else "throughout"
    reset = f" Set {listing(result.per_block)} afresh for each block, even to the same setting."
    return (
        f"The sheet uses {uses}{centre}{added}. Its order is random {order} (seed {result.seed}); take the "
        f"runs in that order.{reset if result.per_block else ''}"
    )


def precision(result: RunSheet) -> str:
    known = [variance for variance in result.variances if not math.isnan(variance)]
    said = [f"The model has {count(result.coefficients, 'coefficient')}."]
    if known:
        low, high = (number(math.sqrt(pick(known)), 2) for pick in (min, max))
        said.append(
            f"If it holds, a prediction will have a standard error of "
            f"{low if low == high else f'{low} to {high}'} times the noise's standard deviation."
        )
    if unknown := len(result.variances) - len(known):
        where = "elsewhere" if result.source == "ranges" else f"at {count(unknown, 'candidate')}"
        said.append(f"The runs serve the targets only, and give no prediction {where}.")
    between = f", and the blocks' variance with {result.block_runs:,}" if result.block_runs else ""
    said.append(
        f"The noise can be estimated with {count(result.noise_runs, 'degree')} of freedom{between}."
        if result.noise_runs
        else "No runs are left over to estimate the noise or to check the model; a few more would allow that."
    )
    return " ".join(said)
