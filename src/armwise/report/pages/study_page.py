"""The pages of a study: what the data is worth, the plan, and where it stands."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, compose, titled
from armwise.report.pages.study_charts import regret_chart, worth_chart
from armwise.report.text.assessment import ahead
from armwise.report.text.frame import number, percent
from armwise.report.text.plan import against_equal, guess
from armwise.report.text.plan_methods import plan_methods
from armwise.results.study import Assessment, Plan, StudyStatus

# An audit with more arms than this is shown as each subgroup's extremes.
_AUDITED_ARMS = 5
_WORST_ARMS = 10


@compose.register
def _(result: Assessment) -> Page:
    figures = {
        "people with an outcome": f"{result.rows:,}",
        "optimally assigned people they equal": f"{result.worth:,.0f}",
    }
    if result.worth_lower is not None:
        figures["at least, with 95% confidence"] = f"{int(result.worth_lower):,}"
    sections = [
        Section(
            "What the data is worth",
            "The more people in a study, the less uncertain its predictions of how someone would do on each "
            "arm. The diamond marks the size at which a study that assigned arms as well as possible is as "
            "certain as yours. Uncertainty is a prediction's standard error over the noise's sd.",
            partial(worth_chart, result),
        ),
        Section(
            "The arms it says least about",
            "The least certain arms come first. They need more of the next participants.",
            table=_columns(
                result.arms.nlargest(_WORST_ARMS, "uncertainty"), "arm", "used", "no_outcome", "uncertainty"
            ),
        ),
    ]
    if len(result.gaps):
        gaps = result.gaps.assign(people=result.gaps["covariate"] + ": " + result.gaps["group"])
        table = _columns(gaps, "people", "arm", "uncertainty")
        sections.append(Section("The people it says least about", table=table))
    sections.append(Section("From here on", ahead(result)))
    title = f"What the data on {result.about.outcome} is worth"
    return Page(title, figures, (), sections, "", result.assumptions, result.left_out or None)


@compose.register
def _(result: Plan) -> Page:
    figures = {"people to enrol": f"{result.size:,}"}
    sections = []
    if result.curve is not None:
        figures[f"forecast shortfall in {result.about.outcome}"] = number(result.regret, 2)
        text = (
            "The study ends with a rule that picks an arm for each person. The chart forecasts how far that "
            "rule's average outcome will fall short of the best rule's. This shortfall, or regret, is not "
            "power: it does not say whether a comparison of arms will be significant."
        )
        sections.append(
            Section("What more people would buy", text, partial(regret_chart, result, result.curve))
        )
    if result.power is not None:
        figures["power"] = percent(result.power)
        figures["margin" if result.margin else "effect"] = number(result.margin or result.effect)
    if result.clusters is not None:
        figures["clusters"] = f"{result.clusters:,}"
    if result.size:
        sections += _shares(result)
    title, methods = f"Plan for a study of {result.about.outcome}", plan_methods(result)
    cautions = list(filter(None, [guess(result)]))
    return Page(title, figures, cautions, sections, methods, result.assumptions, result.left_out or None)


@compose.register
def _(result: StudyStatus) -> Page:
    arms = result.arms
    notes = [f"{people:,}" for people in arms["people"]]
    section = Section(
        "People by arm",
        draw=partial(charts.bars, arms["arm"], arms["people"], notes, "People"),
        table=_columns(arms, "arm", "people", "outcomes", "pending", "withdrawn"),
    )
    figures = {
        "people": f"{result.people:,}",
        "outcomes": f"{result.outcomes:,}",
        "pending": f"{result.pending:,}",
    }
    return Page(f"Study of {result.about.outcome}", figures, sections=[section], left_out=result.left_out)


def _shares(plan: Plan) -> Iterator[Section]:
    arms = plan.arms.sort_values("share", ascending=False, kind="stable")
    notes = [
        f"{percent(share)} ({people:,.0f})"
        for share, people in zip(arms["share"], arms["people"], strict=True)
    ]
    unit = "cluster" if plan.about.cluster else "person"
    text = f"Each {unit}'s arm is drawn at random, with chances that are logged."
    if plan.method != "equal" and not plan.equal_suffices:
        text += f" {against_equal(plan)}"
    draw = partial(charts.bars, arms["arm"], arms["share"], notes, "Share of people (and how many)")
    yield Section("Who gets which arm", text, draw)
    if plan.personal and len(plan.audit):
        text = "The chances depend on who the person is. This is each arm's share within each subgroup."
        yield Section("Shares by subgroup", text, table=_audit(plan.audit))


def _columns(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """These columns under plain titles; a count of missing outcomes is shown only if there are any."""
    shown = [name for name in columns if name != "no_outcome" or frame[name].any()]
    return titled(frame[shown].rename(columns={"used": "people"}))


def _audit(audit: pd.DataFrame) -> pd.DataFrame:
    few = audit["arm"].nunique() <= _AUDITED_ARMS
    rows, titles = [], []
    for (covariate, group), part in audit.groupby(["covariate", "group"], sort=False):
        if few:
            titles, cells = part["arm"].tolist(), [percent(share) for share in part["share"]]
        else:
            ends = part.sort_values("share").iloc[[-1, 0]]
            titles = ["Most often", "Least often"]
            cells = [
                f"{arm} ({percent(share)})" for arm, share in zip(ends["arm"], ends["share"], strict=True)
            ]
        rows.append([f"{covariate}: {group}", percent(part["share_of_pool"].iloc[0]), *cells])
    return pd.DataFrame(rows, columns=["Subgroup", "Of all people", *titles])
