"""Wording that several of a study's results share."""

import pandas as pd

import armwise
from armwise.report.terminal import INDENT
from armwise.report.text.frame import count, grid, number, percent
from armwise.results.study import About, Plan

MOST_ARMS, MOST_GROUPS = 12, 3


def people(amount: float) -> str:
    return count(amount, "person", "people")


def aim(plan: Plan) -> str:
    """What a plan's size was chosen to do."""
    target, outcome = number(plan.target), f'"{plan.about.outcome}"'
    between = "any two arms" if plan.control is None else f'"{plan.control}" and each other arm'
    return {
        "size": "",
        "worth": f"make the study worth {people(plan.target)} assigned optimally",
        "regret": f"bring the learned rule within {target} of the best rule, on average, in {outcome}",
        "effect": f"detect a difference of {target} in {outcome} between {between} "
        f"with {percent(plan.power)} power",
    }[plan.goal]


def arm_table(arms: pd.DataFrame) -> str:
    """Without the counts that are 0 throughout."""
    shown = [name for name in arms if name in ("arm", "people") or arms[name].fillna(0).any()]
    if "used" in shown and arms.used.equals(arms.people):
        shown.remove("used")
    if "places" in arms and "places" not in shown and arms.places.notna().any():
        shown.append("places")
    return first_rows(arms[shown].rename(columns={"no_outcome": "no outcome", "places": "places left"}))


def first_rows(arms: pd.DataFrame) -> str:
    rest = len(arms) - MOST_ARMS
    return grid(arms.head(MOST_ARMS)) + (
        f"\n{INDENT}and {count(rest, 'more arm')}; --json has them all" if rest > 0 else ""
    )


def left_out(reasons: dict[str, int], title: str = "Rows left out") -> str:
    parts = [f"{amount:,} {'with ' * reason.startswith('no ')}{reason}" for reason, amount in reasons.items()]
    return f"{title}: {', '.join(parts)}." if parts else ""


def outcome_phrase(about: About) -> str:
    kind = "binary outcome" if about.binary else "outcome"
    return f"the {kind} {about.outcome} ({'lower' if about.minimize else 'higher'} is better)"


def methods_paragraph(sentences: list[str]) -> str:
    return " ".join([*filter(None, sentences), f"The software is armwise {armwise.__version__}."])
