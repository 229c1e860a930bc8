"""A plan in words."""

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import assumed, count, describe, grid, number, paragraphs, percent
from armwise.report.text.study_phrases import MOST_ARMS, MOST_GROUPS, aim, first_rows, people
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
    if result.personal:
        spans = zip(result.arms.lowest, result.arms.highest, strict=True)
        arms["a person's chance"] = [f"{percent(low)} to {percent(high)}" for low, high in spans]
    if result.arms.places.notna().any():
        arms["places left"] = result.arms.places
    stored = "This is a preview: nothing was stored."
    if result.entry is not None:
        stored = f"The plan is stored as entry {result.entry}. Next, `assign` people as they enrol."
    goal = "" if result.goal == "size" else f" to {aim(result)}"
    return paragraphs(
        f"Enrol {count(result.size, 'new person', 'new people')}{goal}. {_saving(result)}",
        guess(result),
        first_rows(arms if len(arms) <= MOST_ARMS else arms.sort_values("people", ascending=False)),
        _audit(result),
        _regret(result),
        assumed(result.assumptions),
        stored,
    )


def _saving(plan: Plan) -> str:
    """People saved are claimed for what they are: precision where it was poorest, which is not regret."""
    if plan.method == "equal" or plan.equal_suffices:
        uneven = plan.personal or plan.arms.share.std() > 1e-6
        limits = ", as far as eligibility and capacity allow" if uneven else ""
        return f"Equal randomisation is {'all it takes' if plan.equal_suffices else 'used'}{limits}."
    if plan.equal_needs <= plan.size:
        return (
            f"Give them the chances below.\n\nEqual randomisation would do as well with {plan.equal_needs:,}."
        )
    text = (
        f"Give them the chances below.\n\nEqual randomisation would need {people(plan.equal_needs)} to make "
        "the least certain predictions as precise."
    )
    if plan.curve is None or plan.regret is None:
        return text
    equal = plan.curve.equal[plan.curve.people == plan.size].iloc[0]
    if not 0 < 1.03 * plan.regret < equal:
        return f"{text} The learned rule itself is forecast to be no better for it."
    return f"{text} With {plan.size:,} its regret would be {percent(equal / plan.regret - 1)} higher."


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
        return "Everyone has the same chances." if plan.about.covariates and not plan.personal else ""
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
        needs = "--sd" if plan.sd is None else "--cluster-size and --correlation"
        return f"For a forecast of how good the learned rule will be, give {needs}."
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
    return (
        f"The rule learned then should fall short of the best rule by about {number(plan.regret, 2)} in "
        f'"{plan.about.outcome}". That is its regret. Regret is not power: a rule can be nearly best while '
        f"no difference between arms is significant.\n{grid(pd.DataFrame(table))}"
    )
