"""What was learned, in words."""

import pandas as pd

from armwise.core.errors import listing
from armwise.report.terminal import INDENT
from armwise.report.text import effects
from armwise.report.text.analysis_methods import adjusted_for
from armwise.report.text.effects import alpha_of, figure, figures, interval_name, p_is
from armwise.report.text.frame import describe, paragraphs, percent
from armwise.report.text.study_phrases import first_rows, left_out, people
from armwise.results.analysis import Findings


@describe.register
def _(result: Findings) -> str:
    adjusted, way = adjusted_for(result.estimator), "lower" if result.about.minimize else "higher"
    return paragraphs(
        "Assuming random assignment: " * result.assumed_random + _advice(result),
        "\n".join(f"- {note}" for note in effects.notes(result, result.stage)),
        f'"{result.about.outcome}" in each arm{adjusted and ", " + adjusted}; {way} is better:\n'
        + first_rows(arm_table(result)),
        personalising(result),
        _tree(result),
        left_out(result.left_out),
    )


def arm_table(result: Findings) -> pd.DataFrame:
    """The best first."""
    arms = result.arms.sort_values("mean", ascending=result.about.minimize, kind="stable")
    arms = arms.iloc[(arms.arm != result.best).argsort(kind="stable")]
    table = pd.DataFrame({"arm": arms.arm, "people": arms.used})
    table[f"mean ({interval_name(result.stage)})"] = [
        f"{mean} ({span})" if span else mean for mean, span in effects.means_alike(arms)
    ]
    primary = result.effects[result.effects.outcome == result.about.outcome]
    differences = dict(zip(primary.arm, figures(primary), strict=True))
    table[f"minus {result.control}"] = arms.arm.map(differences).fillna("")
    if result.advice == "rule":
        table["under the rule"] = arms.share.round(3).map(percent)
    return table


def _advice(result: Findings) -> str:
    best = f'"{result.best}"'
    if result.verdict == "personalise":
        depends = f", which depends on {listing(result.moderators, 3)}" * bool(result.moderators)
        return f"Personalising helps: no arm is best for everyone. Give each person the rule's arm{depends}."
    answer = effects.arms_answer(
        result.effects, result.control, result.about, result.stage, result.estimator.horizon
    )
    if result.advice == "rule":
        doubt = "the doubts below leave that unproved" if result.concerns else "that is not yet shown"
        return (
            f"{answer} The best bet is to give each person the rule's arm. It is expected to beat giving "
            f"everyone {best}, but {doubt}."
        )
    if result.advice is None:
        return f"{answer} There is no advice yet."
    means = result.arms.set_index("arm")["mean"] * (-1 if result.about.minimize else 1)
    pooled = ", by the model that pools what the arms share" * bool(means[result.best] < means.max())
    if answer.startswith("No difference"):
        return f"{answer} If one arm must be chosen, the best guess is {best}{pooled}."
    unsure = f", though it is not shown to beat {listing(result.rivals, 3)}" * bool(result.rivals)
    return f"{answer} Give everyone {best}{pooled}{unsure}."


def personalising(result: Findings) -> str:
    """Whether effects differ, and what the rule is worth."""
    alpha, sentences = alpha_of(result.stage), []
    if result.p_differ is not None:
        differ = (
            "The effects differ between people"
            if result.p_differ < alpha
            else "A test of all the covariates at once does not show that the effects differ between people"
        )
        if result.p_differ < alpha or result.verdict != "personalise":
            sentences.append(f"{differ} ({p_is(result.p_differ, alpha)}).")
    if result.advice == "rule" and result.value is not None:
        sentences.append(
            f"Under the rule the mean is {figure(result.value, result.value_interval)}, against "
            f'{figure(result.best_value, result.best_value_interval)} under "{result.best}": a gain of '
            f"{figure(result.gain, result.gain_interval, 0)}, measured on {people(result.held_out)} who did "
            "not teach it."
        )
        if result.verdict == "personalise" and result.gain_interval and result.gain_interval[0] <= 0:
            sentences.append(
                "That interval reaches 0 because it averages over everyone; the test behind the answer "
                "looks at those who stand to gain most."
            )
        elif result.gain and result.gain_interval and result.gain < 0 < result.gain_interval[1]:
            sentences.append(
                "That goes against the advice, which rests on a model of everyone, but is too noisy to "
                "settle it."
            )
    elif result.advice != "rule" and result.gain is not None and result.about.covariates:
        sentences.append(
            f'Even so, "{result.best}" seems best for nearly everyone, so a rule would gain next to nothing.'
            if result.p_differ is not None and result.p_differ < alpha
            else "A rule that picks an arm for each person is expected to gain next to nothing."
        )
    return " ".join(sentences)


def _tree(result: Findings) -> str:
    if len(result.tree) < 2 or result.advice != "rule":
        return ""
    title = "A rule short enough to print"
    if result.tree_value is not None:
        title += f", with a mean of {figure(result.tree_value, result.tree_value_interval)}"
    lines = [
        f'{INDENT}if {" and ".join(leaf.conditions)}: "{leaf.arm}" ({percent(leaf.share)} of people)'
        for leaf in result.tree
    ]
    return "\n".join([f"{title}:", *lines])
