"""What is compared: each arm with the control, and the terms of a factorial or dose model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.contextual.inference.factorial import term_contrasts
from armwise.core.arrays import Vector
from armwise.study.ledger import Ledger
from armwise.tables.columns.formula import Factor, Term, parse_formula


@dataclass(frozen=True, eq=False)
class Contrast:
    """`weights` on the arms' means. `name` is as in a model, such as "drug[B]:dose", and `meaning` in words.

    The answer is about the terms that are `leading`.
    """

    name: str
    weights: Vector
    meaning: str = ""
    leading: bool = False


def versus_control(arms: tuple[str, ...], control: int) -> list[Contrast]:
    identity = np.eye(len(arms))
    return [Contrast(arm, identity[at] - identity[control]) for at, arm in enumerate(arms) if at != control]


def model_terms(ledger: Ledger, shares: Vector, control: int) -> list[Contrast]:
    """The model's terms in the arms' attributes, or all of a factorial's, and any that the plan was sized
    for.

    Those lead, or else a factorial's main effects do. The control's levels are the references.
    """
    arms, formula, plan = ledger.settings.arms, ledger.settings.formula, ledger.plan
    attributes = {column.name: column for column in arms.columns[1:]}
    asked = [tuple(part for part in term if part.name in attributes) for term in formula.terms]
    if arms.factors and (arms.column.name in formula.names or not any(asked)):
        plain = [Factor(name) for name in arms.headers]
        asked += [term for size in range(1, len(plain) + 1) for term in combinations(plain, size)]
    leading: Sequence[Term] = ()
    if plan and plan.terms:
        leading = parse_formula(" + ".join(plan.terms), attributes).terms
    elif len(attributes) > 1 and (arms.factors or arms.column.name not in formula.names):
        leading = (
            [] if plan and plan.margin else [term for term in asked if sum(part.power for part in term) == 1]
        )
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
        names, meanings = zip(*parts, strict=True)
        contrasts.append(
            Contrast(":".join(names), each.weights, " × ".join(meanings), frozenset(each.term) in leads)
        )
    return contrasts


def _key(part: Factor) -> str:
    return str(part) if part.form == "log" else part.name


def _keys(term: Term) -> list[tuple[str, int]]:
    return [(_key(part), part.power) for part in term]


def _part(name: str, power: int, labels: list[str], level: int | None) -> tuple[str, str]:
    if level is not None:
        return f"{name}[{labels[level]}]", f"{name} {labels[level]} against {labels[0]}"
    meaning = f"each unit of {name}" if power == 1 else f"{name} to the power {power}"
    return str(Factor(name, power=power)), meaning
