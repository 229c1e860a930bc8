"""The methods paragraph of a comparison or of findings, to paste into a paper."""

from armwise.report.text.effects import alpha_of, figure, interval_name
from armwise.report.text.frame import count, joined, number
from armwise.report.text.study_phrases import methods_paragraph, outcome_phrase, people
from armwise.results.analysis import Comparison, Estimator, Findings, Stage
from armwise.results.study import About

MOST_NAMED = 6
_LEARNERS = {
    "shrinkage": "Bayesian regression that shrinks the differences between arms and their interactions",
    "ridge": "ridge regression",
}


def adjusted_for(fit: Estimator, most: int = MOST_NAMED) -> str:
    """A phrase such as "adjusted for age and site", or nothing."""
    names = list(dict.fromkeys([*fit.covariates, *fit.strata, *["the wave of enrolment"] * (fit.waves > 1)]))
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f"adjusted for {joined(names)}" * bool(names)


def comparison_methods(result: Comparison, fit: Estimator, stage: Stage) -> str:
    several = len(result.effects) > 1 or len(result.terms) > 1
    sentences = {
        "Ratios are of those standardised means.": (result.effects.scale != "difference").any(),
        "The model's terms are contrasts of those means, by least squares weighted by the arms' sizes.": len(
            result.terms
        ),
        "Hazard ratios are from a Cox model with the same strata, and Efron's rule for ties.": len(
            result.hazards
        ),
        "Each subgroup was analysed in the same way, and interactions were tested by Wald's test with "
        "Welch's degrees of freedom.": len(result.subgroups),
        "Adjusted p-values are Holm's, over all the rows of a table.": several,
    }
    return methods_paragraph(
        [
            *_primary(result.about, int(result.flow.used.sum()), result.left_out, fit, stage),
            *(sentence for sentence, holds in sentences.items() if holds),
        ]
    )


def findings_methods(found: Findings) -> str:
    held_out = (
        "Its gain over the best single arm was estimated from doubly robust scores, each fold being scored "
        f"by a rule fitted to earlier folds only ({people(found.held_out)} scored): "
        f"{figure(found.gain, found.gain_interval, 0)}, with its {interval_name(found.stage)}."
    )
    verdict = {
        "personalise": "Against every single arm, some people were shown to do better on another, at "
        "one-sided 5%.",
        "single": f"It was not shown that personalising helps; the best single arm was {found.best}.",
        "withheld": "We draw no conclusion on personalising, since a condition of that test was not met.",
    }
    return methods_paragraph(
        [
            *_primary(found.about, int(found.arms.used.sum()), found.left_out, found.estimator, found.stage),
            "Random assignment of the pilot was assumed." if found.assumed_random else "",
            f"A rule for choosing an arm was learned by {_LEARNERS[found.method]}, starting from the model "
            f"{found.about.model}.",
            "" if found.gain is None else held_out,
            verdict[found.verdict],
        ]
    )


def _primary(about: About, rows: int, left_out: dict[str, int], fit: Estimator, stage: Stage) -> list[str]:
    reasons = ", ".join(f"{reason}: {amount:,}" for reason, amount in left_out.items())
    model = "logistic regression" if fit.logistic else "least squares regression"
    adjusted = adjusted_for(fit, most=100)
    errors = f"cluster-robust (CR2, by {about.cluster})" if about.cluster else "robust (HC2)"
    intervals = (
        "Intervals and tests are score intervals (Miettinen and Nurminen), scaled to those errors."
        if about.binary
        else "Intervals and tests use the t distribution with Satterthwaite's degrees of freedom."
    )
    sentences = {
        f"We analysed {count(rows, 'participant')} in {len(about.arms)} arms, as assigned, on "
        f"{outcome_phrase(about)}.": True,
        f"We left out {count(sum(left_out.values()), 'row')} ({reasons}).": left_out,
        f"The effect is on the restricted mean time up to {number(fit.horizon)}, through pseudo-values from "
        "each arm's Kaplan–Meier curve.": fit.horizon is not None,
        f"Each arm's mean was estimated by {model} on the arm{adjusted and ', ' + adjusted}"
        + ", with separate slopes in each arm (Lin's estimator)" * fit.own_slopes
        + ", and standardised to all participants" * bool(adjusted)
        + f", with {errors} standard errors.": True,
        "Participants were weighted by the inverse of their planned chances of selection and of their "
        "arm.": fit.weighted,
        intervals: True,
        f"This was {'the final' if stage.final else 'an interim'} analysis, look {stage.look}; two-sided α "
        f"of {number(alpha_of(stage))} was spent by Lan and DeMets's O'Brien–Fleming function (nominal level "
        f"{number(stage.level, 2)}), and intervals and p-values are repeated ones.": stage.look > 1
        or not stage.final,
        "It followed an earlier final analysis, and is exploratory.": stage.exploratory,
    }
    return [sentence for sentence, holds in sentences.items() if holds]
