"""The page of a trial's primary analysis."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from armwise.report.pages.comparison_charts import flow_chart, forest, survival_chart
from armwise.report.pages.layout import Page, Section, compose, titled
from armwise.report.text import comparison
from armwise.report.text.analysis_methods import comparison_methods
from armwise.report.text.effects import SCALES, alpha_of, interval_name, notes, null_of, p_value
from armwise.report.text.frame import estimate, number, percent
from armwise.results.analysis import Comparison, Stage

# More arms than this get a table in place of the diagram, and past these there are no curves and no plot.
_DIAGRAM_ARMS, _CURVE_ARMS, _FOREST_ROWS = 4, 8, 60


@compose.register
def _(result: Comparison) -> Page:
    outcome, stage, fit = result.about.outcome, result.stage, result.estimator
    figures = {"people analysed": f"{result.flow.used.sum():,}"}
    described = [_flow(result.flow), *_baseline(result)]
    if stage is None or fit is None:
        pooled = Section("All arms together", table=titled(comparison.pooled_table(result)))
        return Page(
            f"Blind summary of {outcome}", figures, (), [pooled, *described], left_out=result.left_out
        )
    primary = result.effects[result.effects.outcome == outcome]
    if len(primary) == 1 and (row := primary.iloc[0]).notna().p:
        value, span = estimate(row.estimate, row.low, row.high, null_of(row.scale))
        figures[f"{SCALES[row.scale]} ({interval_name(stage)} {span})"] = value
        figures["p-value"] = p_value(row.p, alpha_of(stage))
    sections = list(_effects(result, stage))
    if fit.horizon is not None and len(result.flow) <= _CURVE_ARMS:
        text = (
            "Kaplan–Meier curves, unadjusted. An arm's mean time is the area under its curve up to the "
            f"line at {number(fit.horizon)}."
        )
        draw = partial(survival_chart, result.survival, outcome, fit.horizon)
        sections.append(Section("Time to the event", text, draw, _milestones(result.survival, fit.horizon)))
    remarks, methods = notes(result, stage), comparison_methods(result, fit, stage)
    title = f"The arms compared on {outcome}"
    return Page(
        title, figures, remarks, [*sections, *described], methods, result.assumptions, result.left_out
    )


def _effects(result: Comparison, stage: Stage) -> Iterator[Section]:
    outcome, scale = result.about.outcome, result.effects.scale.iloc[0]

    def section(
        title: str, text: str, rows: pd.DataFrame, labels: "pd.Series[str]", table: pd.DataFrame
    ) -> Section:
        draw = partial(forest, labels, rows, scale, outcome) if len(rows) <= _FOREST_ROWS else None
        key = f" The lines are {interval_name(stage)}s." if draw else ""
        return Section(title, f"{text}.{key}", draw, titled(table))

    rows = result.effects[result.effects.outcome == outcome]
    parts = [
        section("Effects", comparison.arms_title(result), rows, rows.arm, comparison.arm_table(result, stage))
    ]
    if len(result.terms):
        rows = result.terms[result.terms.outcome == outcome]
        # Slopes and bends have different units, so a plot of them all would mislead.
        rows = rows[rows.term.isin(result.leading_terms)] if result.leading_terms else rows[:1]
        table = comparison.term_table(result, stage)
        terms = section("Terms", comparison.TERMS_TITLE, rows, rows.meaning, table)
        parts.insert(0 if result.leading_terms else 1, terms)
    yield from parts
    if len(rows := result.subgroups):
        compared = rows["term" if result.leading_terms else "arm"]
        labels = rows.covariate + ": " + rows.group + (", " + compared if compared.nunique() > 1 else "")
        text = (
            "Judge whether an effect differs by the test of interaction, and not by which intervals "
            "exclude no effect"
        )
        yield section("Subgroups", text, rows, labels, comparison.subgroup_table(result, stage))


def _milestones(curves: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """The share still without the event at about each quarter of the horizon."""
    times = [*(float(f"{horizon * share:.2g}") for share in (0.25, 0.5, 0.75)), horizon]
    rows = [
        [arm, *(percent(curve.survival[curve.time <= time].iloc[-1], 1) for time in times)]
        for arm, curve in curves.groupby("arm", sort=False)
    ]
    return pd.DataFrame(rows, columns=["Without the event at", *(f"{time:,.6g}" for time in times)])


def _flow(flow: pd.DataFrame) -> Section:
    if len(flow) <= _DIAGRAM_ARMS:
        return Section("Flow of participants", draw=partial(flow_chart, flow))
    table = flow[[name for name in flow if name != "used" and flow[name].any()]].assign(analysed=flow.used)
    return Section("Flow of participants", table=titled(table.rename(columns={"people": "randomised"})))


def _baseline(result: Comparison) -> Iterator[Section]:
    rows = result.baseline
    if rows.empty:
        return
    cells = [
        f"{people:,} ({percent(mean)})" if group else f"{number(mean)} ({number(sd)})"
        for group, people, mean, sd in rows[["group", "people", "mean", "sd"]].itertuples(index=False)
    ]
    arms = result.flow.arm.tolist()
    table = pd.DataFrame(np.reshape(cells, (-1, len(arms))), columns=arms)
    labels = (rows.covariate + (": " + rows.group).where(rows.group != "", ""))[:: len(arms)]
    table.insert(0, "", labels.tolist())
    yield Section(
        "Baseline", "Of everyone randomised: the mean (sd), or the number of people (share).", table=table
    )
