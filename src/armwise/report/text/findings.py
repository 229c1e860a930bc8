"""What was learned, in words."""

from collections.abc import Iterable

import pandas as pd

from armwise.core.errors import listing
from armwise.report.terminal import INDENT
from armwise.report.text.frame import assumed, count, describe, estimate, paragraphs, percent
from armwise.report.text.study_phrases import first_rows, left_out, methods_paragraph, outcome_phrase, people
from armwise.results.analysis import Findings, Interval

_LEARNERS = {
    "shrinkage": "Bayesian regression that shrinks the differences between arms and their interactions",
    "ridge": "ridge regression",
}


@describe.register
def _(result: Findings) -> str:
    arms = result.arms.sort_values("mean", ascending=result.about.minimize, kind="stable")
    arms = arms.iloc[(arms.arm != result.best).argsort(kind="stable")]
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
    return paragraphs(
        _verdict(result),
        "\n".join(f"- {caution}" for caution in result.cautions),
        f'"{result.about.outcome}" in each arm, adjusted for the covariates; {direction} is better:\n'
        + first_rows(table),
        _value(result),
        _tree(result),
        left_out(result.left_out),
        assumed(result.assumptions),
    )


def _verdict(result: Findings) -> str:
    best = f'"{result.best}"'
    if result.verdict == "personalise":
        narrow = result.gain_interval is not None and result.gain_interval[0] <= 0
        return (
            f"Personalising helps: the learned rule beats the best single arm, {best}, by "
            f'{figure(result.gain, result.gain_interval)} in "{result.about.outcome}".'
        ) + " The evidence is narrow: it passes a one-sided test at 5%, and the interval reaches 0." * narrow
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


def _figures(values: Iterable[float], lows: Iterable[float], highs: Iterable[float]) -> list[str]:
    return [figure(value, (low, high)) for value, low, high in zip(values, lows, highs, strict=True)]


def figure(value: float | None, interval: Interval | None) -> str:
    if value is None or interval is None or pd.isna(value):
        return "–"
    return "{} ({})".format(*estimate(value, *interval))


def findings_methods(found: Findings) -> str:
    about, missing = found.about, sum(found.left_out.values())
    clusters = f" in {count(found.clusters, 'cluster')}" if found.clusters else ""
    reasons = ", ".join(f"{reason}: {amount:,}" for reason, amount in found.left_out.items())
    by_cluster = ", with errors by cluster" if found.clusters else ""
    held_out = (
        "Its value was estimated from doubly robust scores, each fold being scored by a rule fitted to "
        f"earlier folds only ({people(found.held_out)} scored{by_cluster}). With 95% intervals, the rule's "
        f"mean outcome was {figure(found.value, found.value_interval)} and its "
        f"gain over the best single arm {figure(found.gain, found.gain_interval)}."
    )
    verdict = {
        "personalise": "The rule did better than every single arm, each at one-sided 5%.",
        "single": f"There was no evidence that personalising helps; the best single arm was {found.best}.",
        "withheld": "We draw no conclusion on personalising, since a condition of that test was not met.",
    }
    return methods_paragraph(
        [
            f"We analysed {count(found.rows, 'participant')}{clusters} in {len(about.arms)} arms, "
            f"as assigned, on {outcome_phrase(about)}.",
            f"We left out {count(missing, 'row')} ({reasons})." if missing else "",
            "Random assignment of the pilot was assumed." if found.assumed_random else "",
            f"A rule for choosing an arm was learned by {_LEARNERS[found.method]}, starting from the model "
            f"{about.model}.",
            "" if found.value is None else held_out,
            verdict[found.verdict],
        ]
    )
