"""A study's results as plain text, the answer first."""

from collections.abc import Iterable

import pandas as pd

from armwise.report.terminal import INDENT
from armwise.report.text import count, describe, grid, number, percent
from armwise.results.study import Assessment, Findings, Interval, Plan, Recorded, StudyStatus, Withdrawn

MOST_ARMS, MOST_ENTRIES, MOST_GROUPS = 12, 10, 3


@describe.register
def _(result: Assessment) -> str:
    arms = result.arms.sort_values("uncertainty", ascending=False, kind="stable")
    covered = [
        "How well each arm is covered, worst first. Uncertainty is the standard error of a person's predicted "
        f"outcome, as a multiple of the outcome's noise:\n{_arm_table(arms)}",
        _gaps(result),
    ]
    ahead = "From here on, equal randomisation is all it takes: no other design would save much."
    if not result.equal_suffices:
        ahead = (
            f"From here on, design pays: {people(result.further)} assigned optimally would teach as much as "
            f"{result.equal_needs:,} under equal randomisation."
        )
    return _joined(
        _worth(result),
        ahead,
        *(covered if result.rows else ()),
        _left_out(result.left_out),
        _assumed(result.assumptions),
    )


@describe.register
def _(result: Plan) -> str:
    if not result.size:
        headline = (
            f"No more people are needed: the {people(result.rows)} in hand are enough to {aim(result)}."
        )
        return _joined(headline, "No plan was stored.", _regret(result), _assumed(result.assumptions))
    arms = pd.DataFrame(
        {
            "arm": result.arms.arm,
            "share": result.arms.share.map(percent),
            "people": result.arms.people.round(),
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
    done = {"Added": (result.added, "person", "people"), "Recorded": (result.recorded, "outcome")}
    done["Corrected"] = (result.corrected, "outcome")
    sentences = [f"{verb} {count(*what)}." for verb, what in done.items() if what[0]] or ["Nothing changed."]  # type: ignore[arg-type]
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
        "effect": f"detect a difference of {target} in {outcome} between {between} with {percent(plan.power)} power",
    }[plan.goal]


def figure(value: float | None, interval: Interval | None) -> str:
    """An estimate and its interval, all to the second digit of the interval's width."""
    if value is None or interval is None or pd.isna(value):
        return "–"
    width = interval[1] - interval[0]
    places = max(0, 1 - int(f"{width:e}".partition("e")[2])) if width else 2
    text = [f"{round(part, places) + 0.0:,.{places}f}" for part in (value, *interval)]
    return f"{text[0]} ({text[1]} to {text[2]})"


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
    unbounded = "" if lower else "A lower bound needs a --pool of other people. "
    return f"{text}\n\n{unbounded}By the more cautious index of Jörke et al., it is worth {result.worth_paper:,.0f}."


def _gaps(result: Assessment) -> str:
    if result.gaps.empty:
        return ""
    gaps = result.gaps.head(MOST_GROUPS)
    table = gaps.assign(share_of_pool=gaps.share_of_pool.map(percent))
    return f"The kinds of people covered worst:\n{grid(table.rename(columns={'share_of_pool': 'of people'}))}"


def _saving(plan: Plan) -> str:
    if plan.equal_needs > plan.size:
        return f"With the chances below they teach as much as {plan.equal_needs:,} would under equal randomisation."
    if plan.equal_needs < plan.size:
        return f"Equal randomisation would do as well with {plan.equal_needs:,}."
    limits = (
        ", as far as eligibility and capacity allow" if plan.personal or plan.arms.share.std() > 1e-6 else ""
    )
    if plan.equal_suffices:
        return f"Equal randomisation is all it takes{limits}."
    return (
        f"They are randomised equally{limits}."
        if plan.method == "equal"
        else "Equal randomisation does as well."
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
    return f"Chances differ from person to person. The subgroups furthest from an arm's overall share:\n{grid(table)}"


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
    return (
        f"The rule learned then should fall short of the best rule by about {number(plan.regret, 2)} in "
        f'"{plan.about.outcome}". That is its regret. Regret is not power: a rule can be nearly best while no '
        f"difference between arms is significant.\n{grid(pd.DataFrame(table))}"
    )


def _verdict(result: Findings) -> str:
    assuming = "Assuming random assignment, t" if result.assumed_random else "T"
    if result.verdict == "personalise":
        return (
            f'Personalising helps: the learned rule beats the best single arm, "{result.best}", by '
            f'{figure(result.gain, result.gain_interval)} in "{result.about.outcome}".'
        )
    if result.verdict == "single":
        return f'No evidence that personalising helps: give everyone "{result.best}".{_lead(result)}'
    return f'No verdict on personalising, for the reasons below. {assuming}he best guess at a single arm is "{result.best}".{_lead(result)}'


def _lead(result: Findings) -> str:
    """The pick must not pass for a proven winner."""
    arms = result.arms.set_index("arm")
    best, others = arms.loc[result.best], arms.drop(result.best)
    close = int(((others.high >= best.low) & (others.low <= best.high)).sum())
    if result.control not in (None, result.best) and len(others) == 1:
        close = int(best.difference_low <= 0 <= best.difference_high)
    which = "the other arm" if len(others) == 1 else count(close, "other arm")
    return f" Its interval overlaps with {which}, so it may not truly be the best." if close else ""


def _value(result: Findings) -> str:
    if result.value is None:
        return ""
    assuming = ", assuming random assignment," if result.assumed_random else ""
    likely = [f'"{name}"' for name, chance in result.moderators.items() if chance > 0.5][:3]
    depends = (
        f" The best arm seems to depend on {', '.join(likely)}."
        if likely and result.verdict == "personalise"
        else ""
    )
    return (
        f"On {people(result.held_out)} who did not teach it, the learned rule{assuming} has a mean outcome of "
        f"{figure(result.value, result.value_interval)}. Its gain over the best single arm is "
        f"{figure(result.gain, result.gain_interval)}.{depends}"
    )


def _tree(result: Findings) -> str:
    if len(result.tree) < 2:
        return ""
    lines = [
        f'{INDENT}if {" and ".join(leaf.conditions)}: "{leaf.arm}" ({percent(leaf.share)} of people)'
        for leaf in result.tree
    ]
    value = (
        ""
        if result.tree_value is None
        else f", with a held-out mean of {figure(result.tree_value, result.tree_value_interval)}"
    )
    unproven = "" if result.verdict == "personalise" else " It is not shown to beat one arm for everyone."
    return "\n".join([f"A rule short enough to print{value}.{unproven}", *lines])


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
