"""Wording for effects, looks and missing outcomes, which comparisons and findings share."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from armwise.core.errors import listing
from armwise.report.text.frame import digits_apart, estimate, estimates, exact_percent, number
from armwise.report.text.study_phrases import people
from armwise.results.analysis import Comparison, Findings, Interval, Stage
from armwise.results.study import About

SCALES = {"difference": "difference", "ratio": "ratio", "odds": "odds ratio"}
LATE = 0.6


def null_of(scale: str) -> float:
    return float(scale != "difference")


def means_alike(means: pd.DataFrame) -> list[tuple[str, str]]:
    """Each row's `mean` and interval."""
    return estimates(means[["mean", "low", "high"]].to_numpy(float), null=None)


def figure(value: float | None, interval: Interval | None, null: float | None = None) -> str:
    if value is None or interval is None or math.isnan(interval[0]):
        return "–"
    return "{} ({})".format(*estimate(value, *interval, null))


def figures(table: pd.DataFrame) -> list[str]:
    """Each row's estimate and interval."""
    scales = table["scale"] if "scale" in table else ["difference"] * len(table)
    rows = zip(table.estimate, table.low, table.high, scales, strict=True)
    return [figure(at, (low, high), null_of(scale)) for at, low, high, scale in rows]


def p_value(p: float, alpha: float = 0.05) -> str:
    if math.isnan(p) or p < 0.001:
        return "–" if math.isnan(p) else "<0.001"
    return f"{p:.{digits_apart(p, alpha, 2)}g}"


def p_is(p: float, alpha: float = 0.05) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p, alpha)}"


def alpha_of(stage: Stage) -> float:
    return round(1 - stage.confidence, 12)


def interval_name(stage: Stage) -> str:
    return f"{exact_percent(stage.confidence)} interval"


def stated(row: Any, stage: Stage, horizon: float | None = None) -> str:
    """One row of effects in a sentence: "a difference of 1.2 (95% interval 0.3 to 2.1, p = 0.01)"."""
    value, span = estimate(row.estimate, row.low, row.high, null_of(row.scale))
    kind = SCALES[row.scale]
    time = "" if horizon is None else f" in the mean time up to {number(horizon)}"
    return (
        f"{'an' if kind[0] == 'o' else 'a'} {kind} of {value}{time} ({interval_name(stage)} {span}, "
        f"{p_is(row.p, alpha_of(stage))})"
    )


def arms_answer(
    effects: pd.DataFrame, control: str, about: About, stage: Stage, horizon: float | None
) -> str:
    """What the primary outcome's rows of `effects` show."""
    rows, alpha = effects[(effects.outcome == about.outcome) & effects.p.notna()], alpha_of(stage)
    if rows.empty:
        return f'The outcomes so far allow no comparison with "{control}" on "{about.outcome}".'
    gains = (rows.estimate - null_of(rows.scale.iloc[0])).fillna(0) * (-1 if about.minimize else 1)
    # Other outcomes steer nothing, so the answer allows only for there being several arms.
    adjusted = rows.p_in_outcome
    shown = adjusted < alpha
    better, worse = rows[shown & (gains > 0)], rows[shown & (gains < 0)]
    if shown.any():
        found, word = (better, "better") if len(better) else (worse, "worse")
        row = found.iloc[int(gains[found.index].abs().argmax())]
        others, opposite = found.arm[found.arm != row.arm], worse.arm[: len(worse) * bool(len(better))]
        return (
            f'"{row.arm}" is {word} than "{control}" on "{about.outcome}": {stated(row, stage, horizon)}.'
            + _also(others, f"also {word}")
            + _also(opposite, "worse")
        )
    so_far, row = "" if stage.final else " so far", rows.iloc[int(rows.p.argmin())]
    if len(rows) == 1:
        pair = f'between "{row.arm}" and "{control}" on "{about.outcome}"'
        return f"No difference detected{so_far} {pair}: {stated(row, stage, horizon)}."
    allowing = f", but {p_is(adjusted.min(), alpha)} allowing for the {len(rows)} arms compared" * bool(
        row.p < alpha
    )
    return (
        f'No difference detected{so_far} from "{control}" on "{about.outcome}". The clearest is that of '
        f'"{row.arm}": {stated(row, stage, horizon)}{allowing}.'
    )


def _also(arms: "Sequence[str] | pd.Series[str]", word: str) -> str:
    return f" {listing(arms, 3)} {'is' if len(arms) == 1 else 'are'} {word}." * bool(len(arms))


def _stage_note(stage: Stage) -> str:
    notes = []
    if stage.exploratory:
        notes.append(
            "These figures are exploratory: the outcomes have changed since a final analysis was seen, so "
            "the chance of a false finding is higher than they say."
        )
    if not stage.final:
        notes.append(
            f"This is interim look {stage.look}, at {stage.outcomes:,} of {stage.planned:,} planned "
            "outcomes, so the intervals and p-values allow for looking again. If no more outcomes will "
            "come, add --final."
        )
    elif stage.look > 1:
        earlier = "the earlier look" if stage.look == 2 else f"the {stage.look - 1} earlier looks"
        notes.append(f"This is the final look. The intervals and p-values allow for {earlier}.")
    return " ".join(notes)


def notes(result: Comparison | Findings, stage: Stage) -> list[str]:
    # Early in a trial, those with no outcome are awaited rather than lost.
    late = stage.final or stage.outcomes >= LATE * stage.planned
    lines = [_stage_note(stage), *result.cautions, _tipping_note(result.missing, result.about) * late]
    return list(filter(None, lines))


def _tipping_note(missing: pd.DataFrame, about: About) -> str:
    """The least difference between the missing and the others that would change an answer."""
    if missing.empty:
        return ""
    row = missing.iloc[int(missing["shift"].abs().argmin())]
    if math.isinf(row["shift"]):
        return "The missing outcomes could not change the answer, whatever they were."
    which = f' for "{row.comparison}"' * (len(missing) > 1)
    if not row.alone:
        return (
            f"The missing outcomes could change the answer{which} only by straying in both arms, "
            "opposite ways."
        )
    way = "lower" if row["shift"] < 0 else "higher"
    amount = f"had a rate {number(100 * abs(row['shift']), 2)} points {way}"
    if not about.binary:
        amount = f"averaged {number(abs(row['shift']), 2)} ({number(row.sds, 2)} sd) {way}"
    return (
        f"The answer{which} would change if the {people(row.missing)} missing an outcome on "
        f"{listing(row.arms, 3)} {amount} than those seen there."
    )
