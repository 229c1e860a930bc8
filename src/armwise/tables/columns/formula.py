"""Model formulas, as data. formulaic only expands the operators: it never sees a user's text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing
from armwise.tables.columns.labels import as_text, find_name

_GRAMMAR = "A formula has columns, + - : * ** and brackets, 0, 1, C(x), log(x) and I(x**2)."
_LARGEST_POWER = 10
# The products that expanding may try; most are repeats, so this is well above the limit on terms.
_EXPANSION = 50_000
_DEPTH = 250


@dataclass(frozen=True)
class Factor:
    name: str
    form: Literal["plain", "category", "log"] = "plain"
    power: int = 1

    def __str__(self) -> str:
        if self.form == "log":
            return f"log({self.name})"
        return self.name if self.power == 1 else f"I({self.name}**{self.power})"


Term = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """A sum of products of factors. The constant is the empty product."""

    text: str
    terms: tuple[Term, ...]

    @classmethod
    def main_effects(cls, names: Iterable[str]) -> Self:
        names = list(names)
        return cls(" + ".join(names) or "1", ((), *((Factor(name),) for name in names)))

    @classmethod
    def per_arm(cls, arm: str, covariates: Iterable[str]) -> Self:
        """For each arm, one intercept and one slope per covariate."""
        common = cls.main_effects(covariates)
        text = f"{arm} * ({common.text})" if len(common.terms) > 1 else arm
        return cls(text, common.terms + tuple((Factor(arm), *term) for term in common.terms))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.name for term in self.terms for factor in term))

    @property
    def categorical(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(f.name for term in self.terms for f in term if f.form == "category"))


def parse_formula(text: str, names: Iterable[str]) -> Formula:
    """Parse a formula over these columns. An odd name may stand as it is, or in backticks."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(text, str) or not text.strip():
        raise ArmwiseError(f'The model must be a formula, such as "a + b + a:b". {_GRAMMAR}')
    limits.check(len(text), limits.FORMULA_LENGTH, "characters in the formula")
    skeleton, factors = _skeleton(as_text(text), [name for name in names if name])
    parser = DefaultFormulaParser()
    try:
        limits.check(
            _expansion(parser.get_ast(skeleton), 0), _EXPANSION, "terms in the formula", "Simplify it."
        )
        expanded: Any = parser.get_terms(skeleton)
    except (FormulaicError, ValueError) as error:
        raise ArmwiseError(
            f'The formula "{text}" has a misplaced operator, number or bracket. {_GRAMMAR}'
        ) from error
    symbols = [[part.expr for part in term.factors if part.expr != "1"] for term in expanded.root]
    if not symbols or any(symbol not in factors for term in symbols for symbol in term):
        raise ArmwiseError(f'The formula "{text}" has no terms, or a number out of place. {_GRAMMAR}')
    limits.check(len(symbols), limits.TERMS, "terms in the formula", "Simplify it.")
    return Formula(text, tuple(tuple(factors[symbol] for symbol in term) for term in symbols))


def _skeleton(text: str, names: Sequence[str]) -> tuple[str, dict[str, Factor]]:
    """The formula with a symbol (v0, v1, ...) in place of each factor; anything unknown is refused."""
    # A name that could be read as a formula itself, such as a:b or 1, needs backticks.
    odd = [name for name in names if name in text and not re.fullmatch(r"\d+|.*[:*+].*|[-()]+", name)]
    spelled = "".join(re.escape(name) + r"(?!\w)|" for name in sorted(odd, key=len, reverse=True))
    column = rf"`[^`]+`|{spelled}[^\W\d][\w.]*"
    token = re.compile(
        rf"\s*(?:(?P<call>C|log)\(\s*(?P<inside>{column})\s*\)"
        rf"|I\(\s*(?P<base>{column})\s*(?:\*\*|\^)\s*(?P<power>[0-9]{{1,3}})\s*\)"
        rf"|(?P<name>{column})(?![\w.]*\()|(?P<sign>\*\*\s*[1-9](?![0-9])|[-+:*()]|[01](?![0-9.])))"
    )
    symbols: dict[Factor, str] = {}
    pieces: list[str] = []
    # An outcome named on the left, as in R, is no part of the terms.
    left = re.match(rf"\s*(?:{column})?\s*~", text)
    at = left.end() if left else 0
    while at < len(text):
        found = token.match(text, at)
        if found is None:
            raise ArmwiseError(f'The formula cannot be read from "{text[at:].strip()[:40]}" on. {_GRAMMAR}')
        at, sign = found.end(), found["sign"]
        if sign and sign.startswith("**") and pieces[-1:] != [")"]:
            raise ArmwiseError(
                "In a formula, ** crosses a bracket's terms: (a + b)**2. For a square write I(x**2)."
            )
        pieces.append(sign or symbols.setdefault(_factor(found, names), f"v{len(symbols)}"))
    return " ".join(pieces), {symbol: factor for factor, symbol in symbols.items()}


def _factor(found: re.Match[str], names: Sequence[str]) -> Factor:
    written = (found["inside"] or found["base"] or found["name"]).strip("`")
    name = find_name(written, names)
    if name is None:
        raise ArmwiseError(
            f'The formula names "{written}", which is not one of the columns {listing(names, 20)}.'
        )
    power = int(found["power"] or 1)
    if not 1 <= power <= _LARGEST_POWER:
        raise ArmwiseError(f"A power in a formula must be from 1 to {_LARGEST_POWER}, not {power}.")
    return Factor(name, "category" if found["call"] == "C" else "log" if found["call"] else "plain", power)


def _expansion(node: Any, depth: int) -> int:
    """An upper bound on the products that expanding this part of the syntax tree forms."""
    limits.check(depth, _DEPTH, "operators in a row in the formula", "Group its terms in brackets.")
    if not hasattr(node, "operator"):
        return 1
    sizes = [min(_expansion(part, depth + 1), _EXPANSION + 1) for part in node.args]
    match node.operator.symbol:
        case ":":
            return sizes[0] * sizes[1]
        case "*":
            return sizes[0] * sizes[1] + sum(sizes)
        case "**":
            return int(sizes[0] ** int(str(node.args[1])))
    return sum(sizes)
