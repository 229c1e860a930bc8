"""What is compared: each arm with the control, and the terms of a factorial or dose model."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.contextual.inference.factorial import term_contrasts
from armwise.core.arrays import Vector
from armwise.study.settings import Settings
from armwise.tables.columns.formula import Factor


@dataclass(frozen=True, eq=False)
class Contrast:
    """`weights` on the arms' means.

    `name` is as in a model, such as "drug[B]:dose", and `term` lacks the levels. `meaning` says it in words.
    A `main` effect is of one factor, and neither an interaction nor a bend.
    """

    name: str
    weights: Vector
    term: str = ""
    meaning: str = ""
    main: bool = True


def versus_control(arms: tuple[str, ...], control: int) -> list[Contrast]:
    identity = np.eye(len(arms))
    return [Contrast(arm, identity[at] - identity[control]) for at, arm in enumerate(arms) if at != control]


def model_terms(settings: Settings, shares: Vector, control: int) -> list[Contrast]:
    """The model's terms in the arms' attributes, or all of a factorial's.

    The control's levels are the references.
    """
    arms = settings.arms
    attributes = {column.name: column for column in arms.columns[1:]}
    asked = [[part for part in term if part.name in attributes] for term in settings.formula.terms]
    if arms.factors and (arms.column.name in settings.formula.names or not any(asked)):
        plain = [Factor(name) for name in arms.headers]
        asked += [list(term) for size in range(1, len(plain) + 1) for term in combinations(plain, size)]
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
    found = term_contrasts(factors, [[(_key(part), part.power) for part in term] for term in asked], shares)
    contrasts = []
    for each in found:
        parts = [
            _part(name, power, levels.get(name, []), level)
            for (name, power), level in zip(each.term, each.levels, strict=True)
        ]
        names, terms, meanings = zip(*parts, strict=True)
        main = sum(power for _, power in each.term) == 1
        contrasts.append(Contrast(":".join(names), each.weights, ":".join(terms), " × ".join(meanings), main))
    return contrasts


def _key(part: Factor) -> str:
    return str(part) if part.form == "log" else part.name


def _part(name: str, power: int, labels: list[str], level: int | None) -> tuple[str, str, str]:
    if level is not None:
        return f"{name}[{labels[level]}]", name, f"{name} {labels[level]} against {labels[0]}"
    written = str(Factor(name, power=power))
    return written, written, f"each unit of {name}" if power == 1 else f"{name} to the power {power}"
