"""A fitted model as plain text, the best setting first."""

import math

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import bullets, count, describe, estimate, grid, number, paragraphs
from armwise.results.design import Alias
from armwise.results.fit import Fit

ALPHA = 0.05
_MOST_ROWS = 21


@describe.register
def _(result: Fit) -> str:
    terms = result.terms.dropna(subset="estimate")
    shown = terms.sort_values("p", kind="stable")[:_MOST_ROWS].sort_index()
    more = f"\nThe {len(terms) - len(shown):,} least clear terms are in --report and --json." * (
        len(terms) > len(shown)
    )
    return paragraphs(
        _answer(result),
        *cautions(result),
        f"{picking(result)} {advice(result)}".strip(),
        grid(terms_table(shown)) + more,
        _whole_terms(result),
        units(result),
        noise(result),
    )


def best_setting(result: Fit) -> str:
    return ", ".join(f"{name} = {_setting(value)}" for name, value in list(result.best.items())[:-3])


def _setting(value: object) -> str:
    """In full, unless it is a measured number with more digits than anyone sets."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.15g}" if value == float(f"{value:.10g}") else f"{value:.6g}"


def best_estimate(result: Fit) -> tuple[str, str]:
    return estimate(*list(result.best.values())[-3:])


def _answer(result: Fit) -> str:
    value, interval = best_estimate(result)
    return (
        f"The {'lowest' if result.minimize else 'highest'} predicted {result.outcome} is {value}"
        + (f" (95% interval {interval})" if interval else "")
        + (f", at {setting}." if (setting := best_setting(result)) else ".")
    )


def picking(result: Fit) -> str:
    if math.isnan(result.best[f"{result.outcome}_lower"]):
        return ""
    return "The interval allows for picking the best of many settings, which flatters the estimate."


def advice(result: Fit) -> str:
    """How far to trust the best setting."""
    tests = _term_tests(result)["p"]
    if result.p_overall > ALPHA and not (tests * len(tests) <= ALPHA).any():
        return "Taken together the terms have no clear effect, so another setting may be as good."
    if result.best_was_run:
        return ""
    return "That setting has not been run" + (
        "." if result.ruled else "; if it cannot be, give --require or --avoid."
    )


def _term_tests(result: Fit) -> pd.DataFrame:
    """The lines of the analysis of variance before the blocks' and the residual's."""
    before = result.anova[: result.anova.index[result.anova["term"] == "residual"][-1]]
    return before[before["term"] != (result.replicates or result.block)]


def _whole_terms(result: Fit) -> str:
    """A term of several rows is judged by one test."""
    tests = _term_tests(result).query("df > 1").dropna(subset="p")[:_MOST_ROWS]
    said = "; ".join(f"{term}, {_p_is(p)}" for term, p in zip(tests["term"], tests["p"], strict=True))
    return said and f"Each term as a whole: {said}."


def cautions(result: Fit) -> list[str]:
    heading = f"The {count(result.runs, 'result')} cannot estimate every term. These are left out:"
    said = [bullets(heading, (_alias(alias, result.replicates or result.block) for alias in result.aliases))]
    if result.outlier is not None:
        said.append(
            f"The result in row {result.outlier} is far from what the others predict, and sways every figure "
            "here. Check it; if that run went wrong, leave its cell empty."
        )
    if (p := _p_of(result, "curvature")) < ALPHA:
        said.append(
            f"The centre points show a curve that the model lacks (curvature, {_p_is(p)}), so the best "
            "setting may lie inside the ranges. To find it, add squares to the model, and runs for them with "
            "design --made."
        )
    elif (p := _p_of(result, "lack of fit")) < ALPHA:
        said.append(
            f"The model misses something: it fits worse than repeated runs agree (lack of fit, {_p_is(p)}). "
            "Add a square or an interaction before you trust its predictions."
        )
    if math.isnan(result.sd):
        said.append(
            "No result is left to measure the noise, so nothing has an interval. Drop terms, or add runs."
        )
    elif result.block_sd is not None and math.isnan(result.block_sd):
        said.append(
            f"No block is left over to measure how blocks vary, so predictions and the effects of "
            f"{listing(result.per_block)} have no interval. Drop terms of theirs, or add blocks."
        )
    return list(filter(None, said))


def _alias(alias: Alias, block: str | None) -> str:
    others = [other for other in alias.others if other != "constant"]
    if others == [block]:
        return f'"{alias.term}" cannot be told from the blocks.'
    if others:
        return f'"{alias.term}" cannot be told from {listing(others)}, whose estimates now include it.'
    return f'"{alias.term}" does not vary enough among them to be estimated in full.'


def _p_of(result: Fit, line: str) -> float:
    """Of a line after the residual's, or NaN if there is none."""
    checks = result.anova[len(_term_tests(result)) :]
    return float(checks.loc[checks["term"] == line, "p"].min())


def p_text(p: float) -> str:
    return "–" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _p_is(p: float) -> str:
    return f"p = {p_text(p)}".replace("= <", "< ")


def terms_table(terms: pd.DataFrame) -> pd.DataFrame:
    pairs = [estimate(*row) for row in terms[["estimate", "low", "high"]].to_numpy()]
    table = {"term": terms["term"].to_numpy(), "estimate": [value for value, _ in pairs]}
    table |= {"95% interval": [span or "–" for _, span in pairs], "p": list(map(p_text, terms["p"]))}
    return pd.DataFrame(table)


def units(result: Fit) -> str:
    said = [f"Estimates are in {result.outcome} per unit of each factor."]
    if result.mixture:
        said.append(f"The mixture's parts, {listing(result.mixture)}, stand in for the constant.")
    if result.references:
        pairs = ", ".join(f"{name} = {label}" for name, label in result.references.items())
        said.append(f"A label is compared with {pairs}.")
    if result.centres:
        centres = ", ".join(f"{name} at {centre:.6g}" for name, centre in result.centres.items())
        said.append(
            f"Inside interactions and powers a number is centred at mid-range ({centres}), so that a main "
            "effect is the average one."
        )
    return " ".join(said)


def noise(result: Fit) -> str:
    missing = f"; {count(result.missing, 'run has', 'runs have')} none" if result.missing else ""
    said = [f"The fit uses {count(result.runs, 'result')}{missing}."]
    if not math.isnan(result.sd):
        said.append(f"The noise has a standard deviation of {number(result.sd)}.")
    if result.block_sd is not None:
        spread = f", with a standard deviation of {number(result.block_sd)}" if result.block_sd > 0 else ""
        said.append(
            f'The {result.blocks:,} blocks in "{result.block}" hold {listing(result.per_block)} fixed, '
            f"so they are random effects{spread}."
        )
        if result.replicates is not None:
            said.append(f'Each group of them in "{result.replicates}" has its own shift.')
    elif result.block is not None:
        said.append(f'Each of the {result.blocks:,} blocks in "{result.block}" has its own shift.')
    if (curved := _p_of(result, "curvature")) >= ALPHA:
        said.append(f"The centre points show no clear curvature ({_p_is(curved)}).")
    if (p := _p_of(result, "lack of fit")) >= ALPHA and not curved < ALPHA:
        said.append(f"Repeated settings show no clear lack of fit ({_p_is(p)}).")
    return " ".join(said)
