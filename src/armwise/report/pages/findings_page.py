"""The page of what a study learned."""

from functools import partial

import pandas as pd

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, compose, estimates
from armwise.report.pages.study_page import titled
from armwise.report.text.findings import findings_methods
from armwise.report.text.frame import estimate, percent
from armwise.results.analysis import Findings


@compose.register
def _(result: Findings) -> Page:
    outcome = result.about.outcome
    figures = {"people with an outcome": f"{result.rows:,}"}
    for what, value, interval in (
        (f"mean {outcome} under the rule", result.value, result.value_interval),
        ("gain over the best single arm", result.gain, result.gain_interval),
    ):
        if value is not None and interval is not None:
            figure, span = estimate(value, *interval)
            figures[f"{what} (95% interval {span})"] = figure
    arms = result.arms.sort_values("mean", ascending=result.about.minimize)
    rules = {
        "Learned rule": (result.value, result.value_interval),
        "Short rule": (result.tree_value, result.tree_value_interval),
    }
    shown = {
        name: (value, *interval)
        for name, (value, interval) in rules.items()
        if value is not None and interval
    }
    direction = "lower" if result.about.minimize else "higher"
    sections = [
        Section(
            "The rule beside each single arm",
            f"The mean {outcome} if everyone got one arm (circles), or if a rule chose each person's arm "
            f"(diamonds); {direction} is better. A rule is scored only on people it was not learned from. "
            "That makes its figure cautious: the final rule has seen more. Lines are 95% intervals.",
            partial(
                charts.intervals,
                [*shown, *arms["arm"]],
                [*shown.values(), *arms[["mean", "low", "high"]].to_numpy(float)],
                ["lead"] * len(shown) + ["usual"] * len(arms),
                f"Mean {outcome}",
            ),
            _arm_table(arms, result.control),
        )
    ]
    if result.tree:
        sections.append(_short_rule(result))
    title, methods = f"Findings on {outcome}", findings_methods(result)
    return Page(title, figures, result.cautions, sections, methods, result.assumptions, result.left_out)


def _arm_table(arms: pd.DataFrame, control: str | None) -> pd.DataFrame:
    table = titled(arms, "arm", "used", "no_outcome")
    table["Mean"], table["95% interval"] = estimates(arms, "mean", "low", "high")
    if control is not None:
        differences = estimates(arms, "difference", "difference_low", "difference_high")
        table[f"Difference from {control}"], table["Its 95% interval"] = differences
    table["Share under the rule"] = arms["share"].map(percent)
    return table


def _short_rule(result: Findings) -> Section:
    text = "The closest that two questions come to the learned rule."
    if len(result.tree) == 1:
        text = "No question about a person improved on giving everyone the same arm."
    elif result.verdict != "personalise":
        text += " The data do not show that it beats one arm for everyone, so treat it as a lead to test."
    rows = [
        (" and ".join(branch.conditions) or "Everyone", branch.arm, percent(branch.share))
        for branch in result.tree
    ]
    return Section("The short rule", text, table=pd.DataFrame(rows, columns=["Who", "Gets", "Of all people"]))
