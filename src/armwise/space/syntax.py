"""Read a condition into comparisons of sums. The text is only ever scanned, never evaluated."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from armwise.core.errors import ArmwiseError, listing

MOST_CHARACTERS = 4_000
_MOST_BRACKETS = 20
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RELATIONS = {
    **{sign: sign for sign in ("<=", ">=", "!=", "<", ">", "=")},
    "≤": "<=",
    "=<": "<=",
    "≥": ">=",
    "=>": ">=",
    "≠": "!=",
    "<>": "!=",
    "==": "=",
}
_RELATION = "|".join(sorted(_RELATIONS, key=len, reverse=True))
_JOINER = r"(?i:and|or)\b|&&?|\|\|?"
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'|“[^”]*”"""
# The keys, in a sum, of its constant and of a percentage. No column has such a name.
CONSTANT, PERCENT = "\0", "\0%"
Sum = dict[str, float]


@dataclass(frozen=True)
class Comparison:
    """`terms` is the left side minus the right, and stands in this relation to 0."""

    terms: Sum
    relation: str


def parse(
    text: str, option: str, names: Mapping[str, Sequence[str] | None], strict: bool
) -> list[list[Comparison]]:
    """Alternatives (`or`), each of comparisons that hold together (`and`).

    `names` gives each column's labels, or None for a number. A label stands for its index. Unless
    `strict`, an unknown one is -1, which nothing equals: a rule outlives the levels that it names.
    """
    reader = _Reader(text, option, names, strict)
    if len(text) > MOST_CHARACTERS:
        raise reader.error(f"it has over {MOST_CHARACTERS:,} characters. Give the option once for each part")
    alternatives = [reader.comparisons()]
    while joiner := reader.take(_JOINER):
        if joiner.lower() in ("or", "|", "||"):
            alternatives.append([])
        alternatives[-1] += reader.comparisons()
    if reader.rest:
        raise reader.unexpected('"and", "or" or the end')
    return alternatives


class _Reader:
    def __init__(
        self, text: str, option: str, names: Mapping[str, Sequence[str] | None], strict: bool
    ) -> None:
        self.strict = strict
        self.text, self.rest, self.option, self.names = text, text.strip(), option, names

    def error(self, problem: str) -> ArmwiseError:
        return ArmwiseError(f'{self.option} "{self.text[:200]}": {problem}.')

    def unexpected(self, wanted: str) -> ArmwiseError:
        return self.error(f"{wanted} is needed " + (f'at "{self.rest[:40]}"' if self.rest else "at the end"))

    def take(self, pattern: str) -> str | None:
        found = re.match(pattern, self.rest)
        if found:
            self.rest = self.rest[found.end() :].lstrip()
        return found[0] if found else None

    def word(self, words: Iterable[str]) -> str | None:
        """The longest of these that comes next: as it is, or else apart from case and spacing, or quoted."""
        words = list(words)
        found = [(end, word == self.rest[:end], word) for word in words if (end := _spelled(word, self.rest))]
        if found:
            end, _, word = max(found)
            self.rest = self.rest[end:].lstrip()
            return word
        if quoted := re.match(_QUOTED, self.rest):
            inner = quoted[0][1:-1]
            close = [word for word in words if word == inner or _spelled(word, inner) == len(inner) > 0]
            if close:
                self.take(_QUOTED)
                return inner if inner in close else close[0]
        return None

    def comparisons(self) -> list[Comparison]:
        before = self.rest
        name = self.word(self.names)
        if name is not None and (labels := self.names[name]) is not None:
            return [self.labelled(name, labels)]
        self.rest = before
        left, chain = self.sum(), []
        while sign := self.take(_RELATION):
            right = self.sum()
            terms = _added(left, right, -1.0)
            if not all(map(math.isfinite, terms.values())):
                raise self.error("a number in it is too large")
            chain.append(Comparison({key: value for key, value in terms.items() if value}, _RELATIONS[sign]))
            left = right
        if not chain:
            raise self.unexpected("one of <=, >=, <, >, = and !=")
        return chain

    def labelled(self, name: str, labels: Sequence[str]) -> Comparison:
        relation = _RELATIONS.get(self.take(_RELATION) or "")
        if relation not in ("=", "!="):
            raise self.error(f'"{name}" holds labels, so compare it with = or !=, as in {name} = {labels[0]}')
        before, label = self.rest, self.word(labels)
        if not self.strict and (label is None or not re.match(rf"{_JOINER}|$", self.rest)):
            self.rest = before
            self.take(rf"{_QUOTED}|.+?(?=\s(?:{_JOINER})|$)")
            return Comparison({name: 1.0, CONSTANT: 1.0}, relation)
        if label is None:
            raise self.unexpected(f'one of the levels of "{name}" ({listing(labels)})')
        return Comparison({name: 1.0, CONSTANT: -float(labels.index(label))}, relation)

    def sum(self, depth: int = 0) -> Sum:
        total = self.product(depth)
        while sign := self.take("[-+−]"):
            total = _added(total, self.product(depth), 1.0 if sign == "+" else -1.0)
        return total

    def product(self, depth: int) -> Sum:
        left = self.atom(depth)
        while True:
            sign = self.take("[*×·/]")
            if not sign and not (set(left) == {CONSTANT} and self.at_name()):
                return left
            right = self.atom(depth)
            if sign != "/" and set(left) == {CONSTANT}:
                left, right = right, left
            if set(right) != {CONSTANT}:
                raise self.error(
                    "columns can be added and multiplied by numbers, but not by each other. Write a ratio "
                    "such as a / b <= 2 as a <= 2 * b"
                )
            if sign == "/" and not right[CONSTANT]:
                raise self.error("it divides by 0")
            left = _added({}, left, 1 / right[CONSTANT] if sign == "/" else right[CONSTANT])

    def at_name(self) -> bool:
        before = self.rest
        found = self.word(self.names) is not None or before.startswith("(")
        self.rest = before
        return found

    def atom(self, depth: int) -> Sum:
        if depth > _MOST_BRACKETS:
            raise self.error("it has too many brackets or signs")
        if (name := self.word(self.names)) is not None:
            if self.names[name] is not None:
                raise self.error(
                    f'"{name}" holds labels, so it cannot be part of a sum. Write {name} = LEVEL'
                )
            return {name: 1.0}
        if number := self.take(NUMBER):
            if re.match(r",\d", self.rest):
                raise self.error("write numbers with a decimal point and no comma, as in 1500 or 0.5")
            return {PERCENT if self.take("%") else CONSTANT: float(number)}
        if sign := self.take("[-+−]"):
            return _added({}, self.atom(depth + 1), 1.0 if sign == "+" else -1.0)
        if self.take(r"\("):
            inner = self.sum(depth + 1)
            if not self.take(r"\)"):
                raise self.unexpected('")"')
            return inner
        raise self.unexpected(f"a number or one of {listing(self.names, 20)}")


def _spelled(word: str, text: str) -> int:
    """How many of the text's first characters spell this word: 0 if they do not, or if they run on."""
    if not word or word[0].casefold() != text[:1].casefold():
        return 0
    body = r"[\s_]*".join(map(re.escape, re.split(r"[\s_]+", word)))
    found = re.match(body + (r"(?!\w|\.\d)" if word[-1].isalnum() else ""), text, re.IGNORECASE)
    return found.end() if found else 0


def _added(left: Sum, right: Sum, times: float) -> Sum:
    return left | {key: left.get(key, 0.0) + times * value for key, value in right.items()}
