"""How a user's columns are stored. The fields here are the file format; the tables' own types are not."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec

Twin = TypeVar("Twin")


def recast(value: object, kind: type[Twin]) -> Twin:
    """A stored value as its working twin, or the reverse. Fields are matched by name; arrays are shared."""
    return msgspec.convert(value, kind, from_attributes=True)


@dataclass(frozen=True)
class Outcome:
    name: str
    family: Literal["number", "binary", "bounded", "time"] | None = None
    aim: Literal["max", "min"] | float = "max"
    role: Literal["objective", "also"] = "objective"
    declared: bool = False
    limits: tuple[float, float] | None = None
    sd: float | None = None
    normal: bool = False
    event: str | None = None
    other: str | None = None
    codes: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


def outcome_from_format1(body: dict[str, Any], minimize: bool) -> dict[str, Any]:
    """An outcome's JSON in format 2."""
    return {
        **{name: body[name] for name in ("name", "event", "other", "codes", "missing")},
        "family": "binary" if body["binary"] else "number" if body["known"] else None,
        "aim": "min" if minimize else "max",
    }


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[str, ...] | None = None
    shares: tuple[float, ...] = ()
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 0.0
    rows: int = 0
    blanks: int = 0
    codes: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Factor:
    name: str
    form: Literal["plain", "category", "log"] = "plain"
    power: int = 1


@dataclass(frozen=True)
class Formula:
    text: str
    terms: tuple[tuple[Factor, ...], ...]


@dataclass(frozen=True)
class Part:
    name: str
    form: Literal["contrasts", "power", "log", "blank"]
    power: int = 1


@dataclass(frozen=True)
class Block:
    term: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Encoder:
    columns: tuple[Column, ...]
    blocks: tuple[Block, ...]
    units: dict[str, tuple[float, float]]
