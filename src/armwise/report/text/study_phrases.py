"""Wording that several of a study's results share."""

import pandas as pd

import armwise
from armwise.report.terminal import INDENT
from armwise.report.text.frame import count, fewest_decimals, grid, joined, magnitude, number, percent
from armwise.results.study import About, Plan

MOST_ARMS, MOST_GROUPS = 12, 3


def people(amount: float) -> str:
    return count(amount, "person", "people")


def aim(plan: Plan) -> str:
    """What a plan's size was chosen to do."""
    if plan.effect is not None:
        return f"{claim(plan)} with {percent(plan.power)} power"
    target, outcome = number(plan.target), f'"{plan.about.outcome}"'
    if plan.goal == "worth":
        return f"make the study worth {people(plan.target)} assigned optimally"
    return f"bring the learned rule within {target} of the best rule, on average, in {outcome}"


def claim(plan: Plan) -> str:
    """What a plan's test is to do."""
    about, effect = plan.about, plan.effect or 0.0
    outcome, change = f'"{about.outcome}"', -abs(effect) if about.minimize else effect
    if plan.horizon:
        outcome = f"the mean {outcome} up to {number(plan.horizon)}"
    others = [arm for arm in about.arms if arm != plan.control]
    if plan.terms:
        where = f"for {'each of ' * (len(plan.terms) > 1)}{joined(plan.terms)}"
    elif len(about.arms) == 2:
        where = f'between "{about.arms[0]}" and "{about.arms[1]}"'
    else:
        where = (
            "between any two arms" if plan.control is None else f'between "{plan.control}" and each other arm'
        )
    if plan.margin:
        who = f'"{others[0]}"' if len(others) == 1 else "each arm"
        than = "another" if plan.control is None else f'"{plan.control}"'
        truth = f"{'better' if about.minimize == (change < 0) else 'worse'} by {number(abs(effect))}"
        return (
            f"show that {who if plan.control else 'one arm'} is not worse than {than} by "
            f"{number(plan.margin)} in {outcome}, if it is really {truth if effect else 'as good'},"
        )
    if plan.per_unit:
        return f"detect a change of {number(abs(effect))} in {outcome} per unit of {joined(plan.terms)}"
    if plan.rate is not None:
        ends = plan.rate, plan.rate + change
        decimals = max(1, fewest_decimals([100 * end for end in ends], 1 - magnitude(100 * change)))
        rates = f"from {percent(ends[0], decimals)} to {percent(ends[1], decimals)}"
        return f"detect a {'rise' if change > 0 else 'fall'} {rates} in {outcome} {where}"
    return f"detect a difference of {number(abs(effect))} in {outcome} {where}"


def in_clusters(plan: Plan) -> str:
    if plan.clusters is None:
        return ""
    return f" in {count(plan.clusters, 'cluster')} of {number(plan.cluster_size)}"


def is_equal(plan: Plan) -> bool:
    """Whether everyone has the same chance of every arm."""
    return not plan.personal and bool(plan.arms.share.std() < 1e-6)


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
