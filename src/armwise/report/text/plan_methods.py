"""A paragraph with a plan's own numbers, to paste into a protocol or a preregistration."""

from armwise.report.text.frame import count, exact_percent, joined, number, percent
from armwise.report.text.study_phrases import (
    aim,
    in_clusters,
    is_equal,
    methods_paragraph,
    outcome_phrase,
    people,
)
from armwise.results.study import Plan

_POLICIES = {
    "optimal": "chosen to minimise the uncertainty left about which arm is best for whom",
    "shares": "fixed in advance",
    "planner": "given by the sampler-planner of Jörke et al.",
    "equal": "as near to equal as eligibility and capacity allow",
}


def plan_methods(plan: Plan) -> str:
    return methods_paragraph(_sentences(plan))


def _sentences(plan: Plan) -> list[str]:
    about = plan.about
    if not plan.size:
        return [f"We will enrol nobody else, since the {people(plan.rows)} so far are enough to {aim(plan)}."]
    earlier = f", in addition to the {plan.rows:,} so far" if plan.rows else ""
    unit = f"Whole clusters ({about.cluster})" if about.cluster else "Participants"
    strata = f" within strata of {joined(about.strata)}" if about.strata else ""
    return [
        f"We will enrol {count(plan.size, 'participant')}{in_clusters(plan)}{earlier}, to compare "
        f"{len(about.arms)} arms on {outcome_phrase(about)}.",
        _justification(plan),
        f"It allows for {exact_percent(plan.attrition)} attrition." if plan.attrition else "",
        f"It allows for an intracluster correlation of {number(plan.correlation, 2)}, a design effect of "
        f"{number(plan.design_effect)}."
        if plan.design_effect > 1
        else "",
        f"{unit} will be randomised with {_chances(plan)}.",
        f"Dependent rounding and {'a maximum imbalance of two' if is_equal(plan) else 'a biased coin'} will "
        f"keep the arms near their planned totals{strata}, and each person's probabilities will be logged.",
        f"The random seed has the SHA-256 digest {about.seed_sha256}.",
        _analysis(plan),
    ]


def _analysis(plan: Plan) -> str:
    about = plan.about
    if plan.effect is None:
        return (
            f"We will learn which arm is best for whom under the model {about.model}, and estimate the "
            "rule's value and its gain over the best single arm from doubly robust scores on held-out people."
        )
    outcome = "pseudo-values of the restricted mean time" if plan.horizon else "the outcome"
    return (
        f"The primary analysis, by intention to treat, will regress {outcome} on "
        f"{joined(tuple(dict.fromkeys(('the arm', *about.strata, *about.covariates))))}, with "
        f"{'cluster-' * bool(about.cluster)}robust standard errors."
    )


def _justification(plan: Plan) -> str:
    sd = f", taking the outcome's standard deviation as {number(plan.sd)}"
    if plan.effect is not None:
        level = f"one-sided {50 * plan.alpha:g}%" if plan.margin else f"two-sided {100 * plan.alpha:g}%"
        several = ", with no correction for multiplicity" * (len(plan.terms or plan.about.arms[1:]) > 1)
        adjusted = f" Adjustment is assumed to remove {percent(plan.explained)} of the variance."
        averaged = (
            " The power is averaged over the uncertainty of the variance, which was estimated with "
            f"{plan.freedom or 0:.0f} degrees of freedom."
        )
        suffices = f"This size suffices to {aim(plan)} at {level}{several}{sd * (plan.rate is None)}."
        return suffices + adjusted * (plan.explained >= 0.005) + averaged * bool(plan.freedom)
    chosen = "" if plan.goal == "size" else f"This size was chosen to {aim(plan)}. "
    if plan.regret is None:
        return chosen.strip()
    return (
        f"{chosen}By simulation{sd}, the learned rule is expected to fall short of the best rule by "
        f"{number(plan.regret, 2)}; this is not a calculation of power."
    )


def _chances(plan: Plan) -> str:
    arms = plan.arms
    if is_equal(plan):
        return "equal probabilities"
    shares = f"from {percent(arms.share.min())} to {percent(arms.share.max())} of participants"
    if len(arms) <= 6:
        shares = joined(tuple(f"{arm} {percent(share)}" for arm, share in plan.shares.items()))
    how = _POLICIES[plan.method]
    if plan.method == "optimal" and plan.effect is not None:
        how = "chosen to need the fewest participants for these tests"
    kind = (
        "that depend on baseline covariates or eligibility" if plan.personal else "that are the same for all"
    )
    return (
        f"planned probabilities {kind}, {how} (expected shares: {shares}; least planned "
        f"probability of an eligible arm: {percent(arms.lowest.min())})"
    )
