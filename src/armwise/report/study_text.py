"""A study's results as plain text, the answer first."""

from collections.abc import Iterable

import pandas as pd

from armwise.errors import listing
from armwise.report.terminal import INDENT
from armwise.report.text import count, describe, estimate, grid, number, percent
from armwise.results.study import Assessment, Findings, Interval, Plan, Recorded, StudyStatus, Withdrawn

MOST_ARMS, MOST_ENTRIES, MOST_GROUPS = 12, 10, 3
# A regret below this share of the outcome's sd is not worth a table.
SETTLED = 0.0005


@describe.register
def _(result: Assessment) -> str:
    arms = result.arms.sort_values("uncertainty", ascending=False, kind="stable")
    covered = [
        "How well each arm is covered, worst first. Uncertainty is the standard error of a person's "
        f"predicted outcome, as a multiple of the outcome's noise:\n{_arm_table(arms)}",
        _gaps(result),
    ]
    return _joined(
        _worth(result),
        _ahead(result),
        *(covered if result.rows else ()),
        _left_out(result.left_out),
        _assumed(result.assumptions),
    )


@describe.register
def _(result: Plan) -> str:
    if not result.size:
        headline = f"No more people are needed: the {people(result.rows)} so far are enough to {aim(result)}."
        return _joined(headline, "No plan was stored.", _regret(result), _assumed(result.assumptions))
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
    return _joined(
        f"Enrol {count(result.size, 'new person', 'new people')}{goal}. {_saving(result)}",
        _first_rows(
            arms.sort_index() if len(arms) <= MOST_ARMS else arms.sort_values("people", ascending=False)
        ),
        _audit(result),
        _regret(result),
        _assumed(result.assumptions),
        stored,
    )


@describe.register
def _(result: Findings) -> str:
    arms = result.arms.sort_values("mean", ascending=result.about.minimize, kind="stable")
    table = pd.DataFrame({"arm": arms.arm, "used": arms.used})
    lacking = {"no outcome": arms.no_outcome, "withdrawn": arms.withdrawn}
    table = table.assign(**{name: counts for name, counts in lacking.items() if counts.any()})
    table["mean (95% interval)"] = _figures(arms["mean"], arms.low, arms.high)
    if result.control is not None:
        table[f"minus {result.control}"] = _figures(
            arms.difference, arms.difference_low, arms.difference_high
        )
    table["under the rule"] = arms.share.round(3).map(percent)
    direction = "lower" if result.about.minimize else "higher"
    return _joined(
        _verdict(result),
        "\n".join(f"- {caution}" for caution in result.cautions),
        f'"{result.about.outcome}" in each arm, adjusted for the covariates; {direction} is better:\n'
        + _first_rows(table),
        _value(result),
        _tree(result),
        _left_out(result.left_out),
        _assumed(result.assumptions),
    )


@describe.register
def _(result: Recorded) -> str:
    done = {
        f"Added {people(result.added)}.": result.added,
        f"Recorded {count(result.recorded, 'outcome')}.": result.recorded,
        f"Corrected {count(result.corrected, 'outcome')}.": result.corrected,
    }
    sentences = [sentence for sentence, amount in done.items() if amount] or ["Nothing changed."]
    if result.unchanged:
        sentences.append(f"Recorded before, and the same: {result.unchanged:,}.")
    if result.blank:
        sentences.append(f"Blank, and so left as they were: {result.blank:,}.")
    awaited = f"Outcomes still awaited: {result.pending:,}." if result.pending else "No outcome is awaited."
    return _joined(" ".join(sentences), awaited + (f" This is entry {result.entry}." if result.entry else ""))


@describe.register
def _(result: Withdrawn) -> str:
    if result.entry is None:
        return f'Id "{result.id}" had withdrawn already. Nothing changed.'
    kept = "" if result.arm is None else f' The record that they were given "{result.arm}" stays.'
    return _joined(
        f'The covariates and any outcome of id "{result.id}" are erased.{kept}',
        "Copies of the file, exports and your own tables still hold them. A rule learned earlier still "
        "reflects them, until you `learn` again.",
    )


@describe.register
def _(result: StudyStatus) -> str:
    headline = f"The study has {people(result.people)}, {result.outcomes:,} with an outcome"
    headline += f" and {result.pending:,} awaited." if result.pending else "."
    if result.planned is None:
        headline += " There is no plan yet."
    else:
        headline += f" Of the {result.planned:,} in the current plan, {result.enrolled:,} have an arm."
    rule = {
        "none": "",
        "current": " The learned rule is up to date.",
        "out of date": " The learned rule is out of date.",
    }
    entries = result.entries.tail(MOST_ENTRIES)
    what = entries.what + entries.retracted.map({True: " (retracted)", False: ""})
    latest = (
        "The entries"
        if len(entries) == result.entry_count
        else f"The latest of {result.entry_count:,} entries"
    )
    seed = "" if result.seed is None else f"Seed: {result.seed}\n"
    return _joined(
        headline + rule[result.rule],
        _arm_table(result.arms),
        grid(result.waves) if len(result.waves) > 1 else "",
        _left_out(result.left_out, "Unused rows of the pilot"),
        f"{latest}:\n{grid(entries.drop(columns='retracted').assign(what=what))}",
        f"{seed}SHA-256 of the seed:\n{INDENT}{result.about.seed_sha256}",
    )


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


def figure(value: float | None, interval: Interval | None) -> str:
    if value is None or interval is None or pd.isna(value):
        return "–"
    return "{} ({})".format(*estimate(value, *interval))


def _figures(values: Iterable[float], lows: Iterable[float], highs: Iterable[float]) -> list[str]:
    return [figure(value, (low, high)) for value, low, high in zip(values, lows, highs, strict=True)]


def _worth(result: Assessment) -> str:
    if not result.rows:
        return "There is no data in hand yet, so it is worth 0 people."
    lower = (
        "" if result.worth_lower is None else f" (at least {int(result.worth_lower):,}, with 95% confidence)"
    )
    worth = f"{'all of' if result.capped else 'about'} {result.worth:,.0f} assigned optimally{lower}"
    text = f"The data in hand, from {people(result.rows)}, is worth {worth}."
    unbounded = "" if lower else "A lower bound needs a pool of other people, larger than the data. "
    paper = f"The far more cautious index of Jörke et al. puts it at {result.worth_paper:,.0f}."
    return f"{text}\n\n{unbounded}{paper}"


def _ahead(result: Assessment) -> str:
    if result.equal_suffices:
        return "From here on, equal randomisation is all it takes: no other design would save much."
    gain = "design pays" if result.equal_needs > 1.2 * result.further else "design has little to gain"
    return (
        f"From here on, {gain}: for the next {people(result.further)} it saves about "
        f"{result.equal_needs - result.further:,}, since equal randomisation would need "
        f"{result.equal_needs:,} to make the least certain predictions as precise."
    )


def _gaps(result: Assessment) -> str:
    if result.gaps.empty:
        return ""
    gaps = result.gaps.head(MOST_GROUPS)
    table = gaps.assign(share_of_pool=gaps.share_of_pool.map(percent))
    return f"The kinds of people covered worst:\n{grid(table.rename(columns={'share_of_pool': 'of people'}))}"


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
    if equal < 1.03 * plan.regret:
        return f"{text} The learned rule itself is forecast to be no better for it."
    return f"{text} With {plan.size:,} its regret would be {percent(equal / plan.regret - 1)} higher."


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


def _verdict(result: Findings) -> str:
    best = f'"{result.best}"'
    if result.verdict == "personalise":
        return (
            f"Personalising helps: the learned rule beats the best single arm, {best}, by "
            f'{figure(result.gain, result.gain_interval)} in "{result.about.outcome}".'
        )
    if result.verdict == "single":
        return f"No evidence that personalising helps: give everyone {best}.{_lead(result)}"
    guess = "Assuming random assignment, the" if result.assumed_random else "The"
    return (
        f"No verdict on personalising, for the reasons below. {guess} best guess at one arm for everyone is "
        f"{best}.{_lead(result)}"
    )


def _lead(result: Findings) -> str:
    """The pick must not pass for a proven winner."""
    arms = result.arms
    best, others = arms[arms.arm == result.best].iloc[0], arms[arms.arm != result.best]
    if result.control is not None and len(arms) == 2:
        crosses = ((arms.difference_low <= 0) & (arms.difference_high >= 0)).any()
        return " The interval for the difference includes 0, so it may not be the better arm." * bool(crosses)
    close = int(((others.high >= best.low) & (others.low <= best.high)).sum())
    if close and len(arms) == 2:
        return " It may not be the better arm: the two intervals overlap. Name a control to compare them."
    return f" Its interval overlaps with {count(close, 'other')}, so it may not be the best." * bool(close)


def _value(result: Findings) -> str:
    if result.value is None:
        return ""
    assuming = " and assuming random assignment" if result.assumed_random else ""
    text = (
        f"Tested on {people(result.held_out)} who did not teach it{assuming}, the learned rule has a mean "
        f"outcome of {figure(result.value, result.value_interval)}. Its gain over the best single arm is "
        f"{figure(result.gain, result.gain_interval)}."
    )
    if result.gain_interval == (0, 0):
        return f"{text} That is because it gives everyone that arm."
    if result.arms.share.max() > 0.999:
        return (
            f"{text} The final rule gives everyone one arm; the rules tested were learned from parts of the "
            "data, and may not have."
        )
    likely = [name for name, chance in result.moderators.items() if chance > 0.5]
    if likely and result.verdict == "personalise":
        text += f" The best arm seems to depend on {listing(likely, 3)}."
    return text


def _tree(result: Findings) -> str:
    if len(result.tree) < 2:
        return ""
    title = "A rule short enough to print"
    if result.tree_value is not None:
        title += f", with a held-out mean of {figure(result.tree_value, result.tree_value_interval)}"
    if result.verdict != "personalise":
        title += ". It is not shown to beat one arm for everyone"
    lines = [
        f'{INDENT}if {" and ".join(leaf.conditions)}: "{leaf.arm}" ({percent(leaf.share)} of people)'
        for leaf in result.tree
    ]
    return "\n".join([f"{title}:", *lines])


def _arm_table(arms: pd.DataFrame) -> str:
    """Without the counts that are 0 throughout."""
    shown = [name for name in arms if name in ("arm", "people") or arms[name].fillna(0).any()]
    if "used" in shown and arms.used.equals(arms.people):
        shown.remove("used")
    if "places" in arms and "places" not in shown and arms.places.notna().any():
        shown.append("places")
    return _first_rows(arms[shown].rename(columns={"no_outcome": "no outcome", "places": "places left"}))


def _first_rows(arms: pd.DataFrame) -> str:
    rest = len(arms) - MOST_ARMS
    return grid(arms.head(MOST_ARMS)) + (
        f"\n{INDENT}and {count(rest, 'more arm')}; --json has them all" if rest > 0 else ""
    )


def _left_out(reasons: dict[str, int], title: str = "Rows left out") -> str:
    parts = [f"{amount:,} {'with ' * reason.startswith('no ')}{reason}" for reason, amount in reasons.items()]
    return f"{title}: {', '.join(parts)}." if parts else ""


def _assumed(assumptions: tuple[str, ...]) -> str:
    return "This assumes:\n" + "\n".join(f"- {assumption}" for assumption in assumptions)


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
