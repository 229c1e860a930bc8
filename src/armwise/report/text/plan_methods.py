"""A paragraph with a plan's own numbers, to paste into a protocol or a preregistration."""

from armwise.report.text.frame import count, number, percent
from armwise.report.text.study_phrases import aim, methods_paragraph, outcome_phrase, people
from armwise.results.study import Plan

_POLICIES = {
    "optimal": "chosen to minimise the uncertainty left about which arm is best for whom",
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
    strata = f" within strata of {_and(about.strata)}" if about.strata else ""
    return [
        f"We will enrol {count(plan.size, 'participant')}{earlier}, to compare {len(about.arms)} arms on "
        f"{outcome_phrase(about)}.",
        _justification(plan),
        f"It allows for {percent(plan.attrition)} attrition." if plan.attrition else "",
        f"It allows for a design effect of {number(plan.design_effect)}." if plan.design_effect > 1 else "",
        f"{unit} will be randomised with {_chances(plan)}.",
        f"Dependent rounding and a biased coin will keep the arms near their planned totals{strata}, and the "
        "probabilities used for each participant will be logged.",
        f"The random seed has the SHA-256 digest {about.seed_sha256}.",
        f"We will learn which arm is best for whom under the model {about.model}, and estimate the "
        "rule's value and its gain over the best single arm from doubly robust scores on held-out "
        "participants.",
    ]


def _justification(plan: Plan) -> str:
    sd = f", taking the outcome's standard deviation as {number(plan.sd)}"
    if plan.goal == "effect":
        return f"This size suffices to {aim(plan)} at two-sided 5%, with no correction for multiplicity{sd}."
    chosen = "" if plan.goal == "size" else f"This size was chosen to {aim(plan)}. "
    if plan.regret is None:
        return chosen.strip()
    return (
        f"{chosen}By simulation{sd}, the learned rule is expected to fall short of the best rule by "
        f"{number(plan.regret, 2)}; this is not a calculation of power."
    )


def _chances(plan: Plan) -> str:
    arms = plan.arms
    if not plan.personal and arms.share.std() < 1e-6:
        return "equal probabilities"
    shares = f"from {percent(arms.share.min())} to {percent(arms.share.max())} of participants"
    if len(arms) <= 6:
        shares = _and(tuple(f"{arm} {percent(share)}" for arm, share in plan.shares.items()))
    kind = (
        "that depend on baseline covariates or eligibility" if plan.personal else "that are the same for all"
    )
    return (
        f"planned probabilities {kind}, {_POLICIES[plan.method]} (expected shares: {shares}; least planned "
        f"probability of an eligible arm: {percent(arms.lowest.min())})"
    )


def _and(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
