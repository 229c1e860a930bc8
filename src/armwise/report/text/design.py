"""A run sheet's worth as plain text, the answer first."""

import math

from armwise.core.errors import listing
from armwise.report.text.frame import bullets, count, describe, number, paragraphs
from armwise.results.design import Alias, RunSheet

AIMS = {
    "D": "estimating the model as a whole",
    "A": "estimating the coefficients, on average",
    "I": "predicting, on average",
    "G": "the least certain prediction",
    "XY": "the least certain comparison",
}


@describe.register
def _(result: RunSheet) -> str:
    heading = "The candidates cannot separate every term, so the design leaves out what is redundant:"
    aliases = bullets(heading, map(_alias, result.aliases))
    return paragraphs(_headline(result), aliases, _layout(result), _precision(result))


def _headline(result: RunSheet) -> str:
    runs = len(result.sheet)
    # A proven bound is rounded down.
    share = f"{min(math.floor(result.efficiency * 1000), 999) / 10:g}%"
    these = "This run is" if runs == 1 else f"These {runs:,} runs are"
    needs = [
        f"about {count(amount, 'run')}" if amount is not None else _out_of_reach(result)
        for amount in (result.random_runs, result.even_runs)
    ]
    return (
        f"{these} at least {share} as efficient as the best possible for {AIMS[result.criterion]} "
        f"(criterion {result.criterion}). To match that, a random choice would need {needs[0]}, and equal "
        f"steps down the table {needs[1]}."
    )


def _out_of_reach(result: RunSheet) -> str:
    most = 100 * len(result.sheet)
    return (
        f"over {most:,} runs"
        if result.replicates or most < len(result.counts)
        else "more runs than it can have"
    )


def _alias(alias: Alias) -> str:
    if alias.others:
        return f'"{alias.term}" cannot be told from {listing(alias.others)}.'
    return f'"{alias.term}" does not vary enough among the candidates to be estimated in full.'


def _layout(result: RunSheet) -> str:
    distinct = sum(map(bool, result.counts))
    added = f", and adds to {count(result.made, 'run')} already made" if result.made else ""
    order = f"within each of {result.blocks:,} blocks" if result.blocks > 1 else "throughout"
    return (
        f"The sheet uses {distinct:,} of {count(len(result.counts), 'candidate')}{added}. "
        f"Its order is random {order} (seed {result.seed}); take the runs in that order."
    )


def _precision(result: RunSheet) -> str:
    known = [variance for variance in result.variances if not math.isnan(variance)]
    said = [f"The model has {count(result.coefficients, 'coefficient')}."]
    if known:
        low, high = (number(math.sqrt(pick(known)), 2) for pick in (min, max))
        said.append(
            f"If it holds, a prediction at a candidate will have a standard error of "
            f"{low if low == high else f'{low} to {high}'} times the noise's standard deviation."
        )
    if unknown := len(result.variances) - len(known):
        said.append(
            f"The runs serve the targets only, and give no prediction at {count(unknown, 'candidate')}."
        )
    said.append(
        f"The noise can be estimated with {count(result.noise_runs, 'degree')} of freedom."
        if result.noise_runs
        else "No runs are left over to estimate the noise or to check the model; a few more would allow that."
    )
    return " ".join(said)
