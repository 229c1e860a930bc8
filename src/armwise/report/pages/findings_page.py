"""The page of what a study learned."""

from functools import partial

import pandas as pd

from armwise.report.pages import charts
from armwise.report.pages.layout import Page, Section, capitalised, compose
from armwise.report.text import findings
from armwise.report.text.analysis_methods import findings_methods
from armwise.report.text.effects import interval_name, notes
from armwise.report.text.frame import estimate, percent
from armwise.results.analysis import Findings


@compose.register
def _(result: Findings) -> Page:
    outcome, interval = result.about.outcome, interval_name(result.stage)
    figures = {"people with an outcome": f"{result.rows:,}"}
    values = {f"mean {outcome} under {result.best}": (result.best_value, result.best_value_interval)}
    rules = {}
    if result.advice == "rule":
        values["mean under the rule"] = rules["Learned rule"] = result.value, result.value_interval
        values["gain from the rule"] = result.gain, result.gain_interval
        if len(result.tree) > 1:
            rules["Short rule"] = result.tree_value, result.tree_value_interval
    for what, (value, ends) in values.items():
        if value is not None and ends is not None:
            figure, span = estimate(value, *ends)
            figures[f"{what} ({interval} {span or '–'})"] = figure
    shown = {name: (value, *ends) for name, (value, ends) in rules.items() if value is not None and ends}
    arms = result.arms.sort_values("mean", ascending=result.about.minimize)
    chosen = ", or if a rule chose each person's arm (diamonds)" * bool(shown)
    sections = [
        Section(
            "The rule beside each single arm" if shown else "The arms",
            f"The mean {outcome} if everyone got one arm{chosen}; "
            f"{'lower' if result.about.minimize else 'higher'} is better. The lines are {interval}s.",
            partial(
                charts.intervals,
                [*shown, *arms["arm"]],
                [*shown.values(), *arms[["mean", "low", "high"]].to_numpy(float)],
                ["lead"] * len(shown) + ["usual"] * len(arms),
                f"Mean {outcome}",
            ),
            capitalised(findings.arm_table(result)),
        )
    ]
    if text := findings.personalising(result):
        sections.append(Section("Does the best arm depend on the person?", text))
    if result.advice == "rule" and len(result.tree) > 1:
        rows = [(" and ".join(leaf.conditions), leaf.arm, percent(leaf.share)) for leaf in result.tree]
        table = pd.DataFrame(rows, columns=["Who", "Gets", "Of all people"])
        sections.append(
            Section("The short rule", "The closest that two questions come to the learned rule.", table=table)
        )
    title, methods = f"Findings on {outcome}", findings_methods(result)
    return Page(
        title, figures, notes(result, result.stage), sections, methods, result.assumptions, result.left_out
    )
