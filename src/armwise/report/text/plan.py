"""A plan in words."""

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import assumed, count, describe, grid, number, paragraphs, percent
from armwise.report.text.study_phrases import (
    MOST_ARMS,
    MOST_GROUPS,
    aim,
    claim,
    first_rows,
    in_clusters,
    is_equal,
    people,
)
from armwise.results.study import Plan

# A regret below this share of the outcome's sd is not worth a table.
SETTLED = 0.0005


@describe.register
def _(result: Plan) -> str:
    if not result.size:
        headline = (
            f"No more people are needed: the {people(result.rows)} so far seem enough to {aim(result)}."
        )
        return paragraphs(
            headline, guess(result), "No plan was stored.", _regret(result), assumed(result.assumptions)
        )
    arms = pd.DataFrame(
        {
            "arm": result.arms.arm,
            "share": result.arms.share.map(percent),
            "people": result.arms.people,
        }
    )
    if "clusters" in result.arms:
        arms["clusters"] = result.arms.clusters
    if result.personal:
        spans = zip(result.arms.lowest, result.arms.highest, strict=True)
        arms["a person's chance"] = [f"{percent(low)} to {percent(high)}" for low, high in spans]
    if result.arms.places.notna().any():
        arms["places left"] = result.arms.places
    stored = "This is a preview: nothing was stored."
    if result.entry is not None:
        stored = f"The plan is stored as entry {result.entry}. Next, `assign` people as they enrol."
    if len(arms) > MOST_ARMS:
        arms = arms.iloc[(-result.arms.share.round(6)).argsort(kind="stable")]
    return paragraphs(
        f"{_headline(result)} {_saving(result)}",
        guess(result),
        first_rows(arms),
        _audit(result),
        _regret(result),
        assumed(result.assumptions),
        stored,
    )


def _headline(plan: Plan) -> str:
    enrolled = f"{count(plan.size, 'new person', 'new people') if plan.rows else people(plan.size)}"
    enrolled += in_clusters(plan)
    if plan.goal == "power":
        return f"The power is {percent(plan.power)}, with {enrolled}, to {claim(plan).rstrip(',')}."
    if plan.goal == "detectable":
        return f"With {enrolled} you can {aim(plan)}."
    return f"Enrol {enrolled}{'' if plan.goal == 'size' else f' to {aim(plan)}'}."


def _saving(plan: Plan) -> str:
    uneven = not is_equal(plan)
    if plan.method == "equal" or plan.equal_suffices or not uneven:
        return f"Randomise them equally{', as far as eligibility and capacity allow' * uneven}."
    return f"Give them the chances below.\n\n{against_equal(plan)}"


def against_equal(plan: Plan) -> str:
    """People saved are claimed for what they are: power, or precision where it was poorest."""
    if plan.equal_needs is None:
        return "Equal randomisation could not do as well within these limits."
    if plan.equal_needs <= plan.size:
        return f"Equal randomisation would do as well with {plan.equal_needs:,}."
    needs = f"Equal randomisation would need {people(plan.equal_needs)}"
    if plan.effect is not None:
        return f"{needs} for the same power."
    text = f"{needs} to make the least certain predictions as precise."
    if plan.curve is None or plan.regret is None:
        return text
    equal = plan.curve.equal[plan.curve.people == plan.size].iloc[0]
    if not 0 < 1.03 * plan.regret < equal:
        return f"{text} The learned rule itself is forecast to be no better for it."
    return f"{text} With {plan.size:,} its rule would fall {percent(equal / plan.regret - 1)} further short."


def guess(plan: Plan) -> str:
    if plan.goal != "regret" or not plan.guessed or plan.curve is None:
        return ""
    bound = plan.curve.bound[plan.curve.people == plan.size].iloc[0]
    return (
        f"This size rests on a guess. With few outcomes or none on {listing(plan.guessed)}, the forecast "
        "tries small and large differences between arms. At worst, the regret could be as high as "
        f"{number(bound, 2)}. Enrol a first wave with --size, and plan again when its outcomes are in."
    )


def _audit(plan: Plan) -> str:
    if not plan.personal or plan.audit.empty:
        return ""
    overall = plan.audit.arm.map(plan.shares)
    audit = plan.audit.assign(overall=overall, gap=(plan.audit.share - overall).abs()).nlargest(
        MOST_GROUPS, "gap"
    )
    table = audit[["covariate", "group", "arm"]].assign(
        share=audit.share.map(percent), overall=audit.overall.map(percent)
    )
    return f"Chances differ between people. The subgroups furthest from the overall share:\n{grid(table)}"


def _regret(plan: Plan) -> str:
    if plan.curve is None or plan.regret is None:
        return "For the power that this size has, add --effect." if plan.goal == "size" else ""
    curve = plan.curve
    table = {
        "new people": curve.people,
        "regret": [number(value, 2) for value in curve.regret],
        "in 80% of studies": [
            f"{number(low, 2)} to {number(high, 2)}" for low, high in zip(curve.low, curve.high, strict=True)
        ],
        "cautious bound": [number(value, 2) for value in curve.bound],
    }
    if plan.sd and curve.regret[0] < SETTLED * plan.sd:
        return (
            "The data in hand all but settle which arm is best for whom: the rule's shortfall from the best "
            f"rule, its regret, is forecast at {number(curve.regret[0], 2)} already. More people will "
            "sharpen the estimates, but are unlikely to change the rule."
        )
    text = (
        f"The rule learned then should fall short of the best rule by about {number(plan.regret, 2)} in "
        f'"{plan.about.outcome}".'
    )
    if plan.goal != "regret":
        return f"{text} For the power that this size has, give --size with --effect."
    return (
        f"{text} That is its regret. It is not power: a rule can be nearly best while no difference between "
        f"arms is significant.\n{grid(pd.DataFrame(table))}"
    )
