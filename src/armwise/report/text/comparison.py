"""A trial's primary analysis, in words and tables."""

import pandas as pd

from armwise.report.terminal import INDENT
from armwise.report.text import effects
from armwise.report.text.analysis_methods import adjusted_for
from armwise.report.text.effects import (
    SCALES,
    alpha_of,
    figure,
    figures,
    interval_name,
    means_alike,
    p_is,
    p_value,
)
from armwise.report.text.frame import describe, estimate, grid, number, paragraphs
from armwise.report.text.study_phrases import left_out, people
from armwise.results.analysis import Comparison, Stage

MOST_ROWS, MOST_ANSWERS = 14, 3
TERMS_TITLE = "The terms, each averaged over the other factors (any number is at mid-range)"


@describe.register
def _(result: Comparison) -> str:
    stage = result.stage
    if stage is None:
        return paragraphs(_blind_answer(result), _grid(pooled_table(result)), left_out(result.left_out))
    terms = f"{TERMS_TITLE}:\n{_grid(term_table(result, stage))}" if len(result.terms) else ""
    arms = f"{arms_title(result)}:\n{_grid(arm_table(result, stage))}"
    return paragraphs(
        _answer(result, stage),
        "\n".join(f"- {note}" for note in effects.notes(result, stage)),
        *((terms, arms) if result.leading_terms else (arms, terms)),
        f"By subgroup:\n{_grid(subgroup_table(result, stage), 3 * MOST_ROWS)}"
        if len(result.subgroups)
        else "",
        left_out(result.left_out),
    )


def _blind_answer(result: Comparison) -> str:
    used, everyone = int(result.flow.used.sum()), int(result.flow.people.sum())
    return (
        f'{used:,} of {people(everyone)} have an outcome in "{result.about.outcome}". No arms are compared '
        "here, so this counts as no look."
    )


def _answer(result: Comparison, stage: Stage) -> str:
    about, control, horizon = (
        result.about,
        str(result.control),
        result.estimator.horizon if result.estimator else None,
    )
    terms = result.terms[
        (result.terms.outcome == about.outcome) & result.terms.term.isin(result.leading_terms)
    ]
    if len(result.noninferiority):
        answer = " ".join(
            _noninferior(row, "its reference" if result.leading_terms else f'"{control}"', stage)
            for _, row in result.noninferiority.head(MOST_ANSWERS).iterrows()
        )
    elif terms.p.notna().any():
        ranked = terms[terms.p.notna()].sort_values("p", kind="stable")
        strongest = ranked[~ranked.term.str.split("[").str[0].duplicated()][:MOST_ANSWERS].sort_index()
        lines = (f"{row.meaning}, {effects.stated(row, stage, horizon)}" for row in strongest.itertuples())
        which = "" if len(strongest) == len(terms) else " (the clearest of those below)"
        answer = f'Effects on "{about.outcome}"{which}: {"; ".join(lines)}.'
    else:
        answer = effects.arms_answer(result.effects, control, about, stage, horizon)
    if len(result.hazards) == 1 and (hazard := result.hazards.iloc[0]).notna().all():
        effect = result.effects.iloc[0]
        opposed = (effect.estimate - effects.null_of(effect.scale)) * (hazard.estimate - 1) > 0
        leaning = "; it weighs early events more, and leans the other way" * bool(opposed)
        answer += f" The hazard ratio is {figure(hazard.estimate, (hazard.low, hazard.high), 1)}{leaning}."
    return answer


def _noninferior(row: "pd.Series[float]", control: str, stage: Stage) -> str:
    value, span = estimate(row.estimate, row.low, row.high, row.margin)
    return (
        f'"{row.comparison}" is {"" if row.shown else "not shown to be "}non-inferior to {control}: a '
        f"difference of {value} ({interval_name(stage)} {span}), against a margin of {number(row.margin)} "
        f"(one-sided {p_is(row.p, alpha_of(stage) / 2)})."
    )


def arms_title(result: Comparison) -> str:
    adjusted = adjusted_for(result.estimator) if result.estimator else ""
    way = "lower" if result.about.minimize else "higher"
    against = f'Each arm against "{result.control}"{adjusted and ", " + adjusted}'
    return f'{against}; {way} "{result.about.outcome}" is better'


def arm_table(result: Comparison, stage: Stage) -> pd.DataFrame:
    """The control first in each outcome."""
    means = [mean for _, own in result.arms.groupby("outcome", sort=False) for mean, _ in means_alike(own)]
    rows = result.arms.assign(mean=means)
    rows = rows.merge(result.effects, on=["outcome", "arm"], how="left", suffixes=("_mean", ""))
    order = pd.DataFrame({"outcome": pd.factorize(rows.outcome)[0], "treated": rows.arm != result.control})
    rows = rows.loc[order.sort_values(["outcome", "treated"], kind="stable").index]
    table = rows[["outcome", "arm", "people", "mean"]].join(_figures(rows, stage, len(result.effects) > 1))
    if len(result.hazards) > 1:
        hazards = dict(zip(result.hazards.arm, figures(result.hazards.assign(scale="ratio")), strict=True))
        table["hazard ratio"] = rows.arm.map(hazards).where(rows.outcome == result.about.outcome).fillna("")
    table.loc[rows.arm == result.control, table.columns[4:]] = ""
    if rows.events.notna().any():
        table.insert(3, "events", ["" if pd.isna(events) else number(int(events)) for events in rows.events])
    return _without_repeats(table, "outcome")


def term_table(result: Comparison, stage: Stage) -> pd.DataFrame:
    rows = result.terms
    table = rows[["outcome"]].assign(term=rows.meaning).join(_figures(rows, stage, len(rows) > 1))
    return _without_repeats(table, "outcome")


def subgroup_table(result: Comparison, stage: Stage) -> pd.DataFrame:
    """Only the interaction's p-value is shown: a subgroup's own says little about whether it differs."""
    rows = result.subgroups.assign(scale=result.effects.scale.iloc[0])
    compared = "term" if result.leading_terms else "arm"
    table = rows[["covariate", "group", *[compared] * (rows[compared].nunique() > 1), "people"]]
    table = table.join(_figures(rows, stage, False).drop(columns="p"))
    tests = [p_value(p, alpha_of(stage)) for p in rows.p_interaction]
    first = ~rows.covariate.duplicated()
    return table.assign(
        covariate=rows.covariate.where(first, ""), **{"p, interaction": pd.Series(tests).where(first, "")}
    )


def pooled_table(result: Comparison) -> pd.DataFrame:
    return result.arms.drop(columns="arm")


def _figures(rows: pd.DataFrame, stage: Stage, several: bool) -> pd.DataFrame:
    scales, alpha = rows.scale.dropna().unique(), alpha_of(stage)
    cells = figures(rows)
    if len(scales) > 1:
        cells = [f"{SCALES.get(scale, '')} {cell}" for scale, cell in zip(rows.scale, cells, strict=True)]
    title = f"{SCALES[scales[0]] if len(scales) == 1 else 'effect'} ({interval_name(stage)})"
    table = pd.DataFrame({title: cells, "p": [p_value(p, alpha) for p in rows.p]}, index=rows.index)
    return table.assign(**{"adjusted p": [p_value(p, alpha) for p in rows.p_adjusted]}) if several else table


def _without_repeats(table: pd.DataFrame, column: str) -> pd.DataFrame:
    if table[column].nunique() == 1:
        return table.drop(columns=column)
    return table.assign(**{column: table[column].where(~table[column].duplicated(), "")})


def _grid(table: pd.DataFrame, most: int = MOST_ROWS) -> str:
    rest = f"\n{INDENT}and {len(table) - most:,} more; --report and --json have them all" * (
        len(table) > most
    )
    return grid(table.head(most)) + rest
