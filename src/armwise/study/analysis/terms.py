"""What is compared: each arm with the control, and the terms of a factorial or dose model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.contextual.inference.factorial import term_contrasts
from armwise.core.arrays import Counts, Vector
from armwise.study.settings import Settings
from armwise.tables import ID_JOINER
from armwise.tables.columns.formula import Factor, Term, parse_formula

_CONTROL = re.compile(
    r"(.*[\W_])?(control|ctrl|placebo|sham|usual|tau|untreated|vehicle|wait.?list|hold.?out)([\W_].*)?"
    r"|obs(ervation)?|standard([\W_](of[\W_])?care)?|none|no|n|false|0",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Contrast:
    """`weights` on the arms' means. `name` is as in a model, such as "drug[B]:dose", and `meaning` in words.

    `term` is the name without levels. The answer is about the terms that are `leading`.
    """

    name: str
    weights: Vector
    term: str = ""
    meaning: str = ""
    leading: bool = False


def control_scores(arms: Sequence[str]) -> Counts:
    """For each arm, how many of its factors' levels are named like a control."""
    return np.array([sum(bool(_CONTROL.fullmatch(part)) for part in arm.split(ID_JOINER)) for arm in arms])


def likely_control(arms: Sequence[str]) -> int | None:
    scores = control_scores(arms)
    return int(scores.argmax()) if scores.any() else None


def versus_control(arms: tuple[str, ...], control: int) -> list[Contrast]:
    identity = np.eye(len(arms))
    return [Contrast(arm, identity[at] - identity[control]) for at, arm in enumerate(arms) if at != control]


def model_terms(
    settings: Settings, shares: Vector, control: int, planned: Sequence[str] = ()
) -> list[Contrast]:
    """The model's terms in the arms' attributes, or all of a factorial's, and any that were `planned`.

    Those lead, or else a factorial's main effects do. The control's levels are the references.
    """
    arms, formula = settings.arms, settings.formula
    attributes = {column.name: column for column in arms.columns[1:]}
    asked = [tuple(part for part in term if part.name in attributes) for term in formula.terms]
    if arms.factors and (arms.column.name in formula.names or not any(asked)):
        plain = [Factor(name) for name in arms.headers]
        asked += [term for size in range(1, len(plain) + 1) for term in combinations(plain, size)]
    leading: Sequence[Term] = ()
    if planned:
        leading = parse_formula(" + ".join(planned), attributes).terms
    elif len(attributes) > 1 and (arms.factors or arms.column.name not in formula.names):
        leading = [term for term in asked if sum(part.power for part in term) == 1]
    asked += leading
    factors: dict[str, NDArray[Any]] = {}
    levels: dict[str, list[str]] = {}
    for part in (part for term in asked for part in term):
        key, values = _key(part), arms.values[part.name]
        if (labels := attributes[part.name].levels) is None:
            factors[key] = np.log(values) if part.form == "log" else values.astype(float)
        else:
            tried = [label for label in labels if shares[values == label].any()]
            levels[key] = sorted(tried, key=lambda label: label != values[control])
            factors[key] = np.array([[*levels[key], label].index(label) for label in values])
    found = term_contrasts(factors, map(_keys, asked), shares)
    leads = {frozenset(_keys(term)) for term in leading}
    contrasts = []
    for each in found:
        parts = [
            _part(name, power, levels.get(name, []), level)
            for (name, power), level in zip(each.term, each.levels, strict=True)
        ]
        names, terms, meanings = zip(*parts, strict=True)
        contrasts.append(
            Contrast(
                ":".join(names),
                each.weights,
                ":".join(terms),
                " × ".join(meanings),
                frozenset(each.term) in leads,
            )
        )
    return contrasts


def _key(part: Factor) -> str:
    return str(part) if part.form == "log" else part.name


def _keys(term: Term) -> list[tuple[str, int]]:
    return [(_key(part), part.power) for part in term]


def _part(name: str, power: int, labels: list[str], level: int | None) -> tuple[str, str, str]:
    if level is not None:
        return f"{name}[{labels[level]}]", name, f"{name} {labels[level]} against {labels[0]}"
    meaning = f"each unit of {name}" if power == 1 else f"{name} to the power {power}"
    written = str(Factor(name, power=power))
    return written, written, meaning
