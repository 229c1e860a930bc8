"""What users write for a range, for --require and for --avoid."""

import re
from collections.abc import Iterable, Sequence

from armwise.core.errors import ArmwiseError
from armwise.core.requirements import Requirement
from armwise.space.constraints import Constraint, Relation, Rules
from armwise.space.factors import Factor
from armwise.space.syntax import CONSTANT, PERCENT, Comparison, parse

_END = r"[-+−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?"
# A spreadsheet corrects three dots to one character.
_SPAN = re.compile(rf"({_END})\s*(?:\.\.\.?|…)\s*({_END})(.*)", re.IGNORECASE | re.DOTALL)
_SCALE = re.compile(rf"(\s*log)?(?:\s*(?:by|step)\s*({_END}))?(\s*log)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_RELATIONS: dict[str, Relation] = {"<=": "<=", ">=": "<=", "<": "<", ">": "<", "=": "=", "!=": "!="}
_NO_PERCENT = "write the number as the column holds it, without %: 80 or 0.8"


def is_range(text: str) -> bool:
    return _SPAN.match(text.strip()) is not None


def parse_range(name: str, text: str, decimal: str | None = None) -> Factor:
    """The factor that `40..120`, `40..120 by 5` or `0.1..100 log` describes."""
    span = _SPAN.match(text.strip())
    scale = _SCALE.fullmatch(span[3]) if span else None
    if not span or not scale:
        raise ArmwiseError(
            f'"{text}" is no range for "{name}". Write 40..120, 40..120 by 5 or 0.1..100 log, with no units.'
        )

    def number(digits: str) -> float:
        if decimal != "," and _THOUSANDS.fullmatch(digits):
            raise ArmwiseError(f'In the range of "{name}", write "{digits}" without a comma: 1500, or 1.5.')
        return float(digits.replace(",", ".").replace("−", "-"))

    step = number(scale[2]) if scale[2] else None
    return Factor.between(name, number(span[1]), number(span[2]), step, log=bool(scale[1] or scale[3]))


def parse_rules(
    require: Iterable[str],
    avoid: Iterable[str],
    factors: Sequence[Factor],
    outcomes: Sequence[str] = (),
    strict: bool = True,
) -> Rules:
    """The rules on factors. Conditions on `outcomes` are left to `parse_requirements`.

    Rules that were checked before are not read `strict`ly: they may name labels that have since gone.
    """
    required: list[Constraint] = []
    avoided: list[tuple[Constraint, ...]] = []
    for text in require:
        for alternatives in _clauses(text, factors, outcomes, on_outcomes=False, strict=strict):
            parts = [_constraint(part, factors, "--require", text) for part in alternatives]
            labelled = any(f.categorical and w for f, w in zip(factors, parts[0].weights, strict=True))
            if len(parts) > 1 or labelled or parts[0].relation == "!=":
                avoided.append(tuple(part.negated() for part in parts))
            else:
                required += parts
    for text in avoid:
        for group in parse(text, "--avoid", {factor.name: factor.labels for factor in factors}, strict):
            avoided.append(tuple(_constraint(part, factors, "--avoid", text) for part in group))
    return Rules(tuple(required), tuple(avoided))


def parse_requirements(
    require: Iterable[str], outcomes: Sequence[str], factors: Sequence[Factor] = ()
) -> tuple[Requirement, ...]:
    """The conditions on outcomes. Those on `factors` are left to `parse_rules`."""
    return tuple(
        _requirement(alternatives, outcomes, text)
        for text in require
        for alternatives in _clauses(text, factors, outcomes, on_outcomes=True, strict=False)
    )


def _clauses(
    text: str, factors: Sequence[Factor], outcomes: Sequence[str], on_outcomes: bool, strict: bool
) -> list[list[Comparison]]:
    """What a --require asks of outcomes, or of factors: at least one comparison of each list must hold."""
    names = dict.fromkeys([*outcomes, "control"] if outcomes else []) | {f.name: f.labels for f in factors}
    alternatives = parse(text, "--require", names, strict)
    if len(alternatives) == 1:
        clauses = [[part] for part in alternatives[0]]
    elif max(map(len, alternatives)) == 1:
        clauses = [[part for (part,) in alternatives]]
    else:
        raise _refusal("--require", text, 'it has both "and" and "or". Say with --avoid what must not be run')
    return [
        clause
        for clause in clauses
        if any(name in outcomes for part in clause for name in part.terms) == on_outcomes
    ]


def _constraint(comparison: Comparison, factors: Sequence[Factor], option: str, text: str) -> Constraint:
    terms, sign = dict(comparison.terms), -1.0 if ">" in comparison.relation else 1.0
    weights = tuple(sign * terms.pop(factor.name, 0.0) + 0.0 for factor in factors)
    bound = -sign * terms.pop(CONSTANT, 0.0) + 0.0
    if PERCENT in terms:
        raise _refusal(option, text, _NO_PERCENT)
    if terms:
        raise _refusal(option, text, "only an outcome can be compared with the control")
    if not any(weights):
        raise _refusal(option, text, "it depends on no column. Name a factor or an outcome")
    return Constraint(weights, _RELATIONS[comparison.relation], bound, text)


def _requirement(alternatives: list[Comparison], outcomes: Sequence[str], text: str) -> Requirement:
    terms, relation = dict(alternatives[0].terms), alternatives[0].relation
    name = next((name for name in terms if name in outcomes), "")
    weight = terms.pop(name, 1.0)
    limit, control, percent = (-terms.pop(key, 0.0) / weight + 0.0 for key in (CONSTANT, "control", PERCENT))
    if terms or len(alternatives) > 1:
        raise _refusal(
            "--require", text, "compare one outcome with a number or the control, as in cost <= 300"
        )
    if relation in ("=", "!="):
        advice = f"Give limits, as in 6.5 <= {name} <= 7.5, or aim at a value with --outcome {name}:7"
        raise _refusal("--require", text, f"a measured outcome is never exactly a value. {advice}")
    if percent and not control:
        raise _refusal("--require", text, _NO_PERCENT)
    at_most = ("<" in relation) == (weight > 0)
    return Requirement(text, list(outcomes).index(name), at_most, limit, control * (1 + percent / 100))


def _refusal(option: str, text: str, problem: str) -> ArmwiseError:
    return ArmwiseError(f'{option} "{text}": {problem}.')
