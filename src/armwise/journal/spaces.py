"""How a search's items and probes are stored. The fields here are the file format."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from armwise.journal import bodies
from armwise.journal.columns import Column, Encoder


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[float, ...] | None
    labels: tuple[str, ...] | None
    low: float
    high: float
    step: float | None = None
    log: bool = False
    descriptors: np.ndarray | None = None


@dataclass(frozen=True)
class Constraint:
    weights: tuple[float, ...]
    relation: Literal["<=", "<", "=", "!="]
    bound: float
    text: str


@dataclass(frozen=True)
class Rules:
    required: tuple[Constraint, ...] = ()
    avoided: tuple[tuple[Constraint, ...], ...] = ()


@dataclass(frozen=True)
class Space:
    factors: tuple[Factor, ...]
    points: np.ndarray
    allowed: np.ndarray
    costs: np.ndarray
    complete: bool = True
    rules: Rules = field(default_factory=Rules)


@dataclass(frozen=True)
class Cells:
    labels: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True)
class Listing:
    id_names: tuple[str, ...]
    numbered: bool
    ids: np.ndarray
    cells: dict[str, Cells]
    features: tuple[Column, ...]
    space: Space
    sequence: str | None = None
    positions: dict[str, int] = field(default_factory=dict)
    context: tuple[str, ...] = ()


@dataclass(frozen=True)
class Catalog:
    """The "catalog" entry. `require`, `avoid` and any `levels` are as they were written."""

    items: Listing
    separate_probes: Listing | None
    encoder: Encoder | None
    model: str | None
    require: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] | None = None


def catalog_from_format1(body: dict[str, Any]) -> Catalog:
    """Format 1 had each listing's settings and costs, and the descriptors by the name of their factor."""

    def listing(old: dict[str, Any]) -> dict[str, Any]:
        points = bodies.decode(json.dumps(old["settings"]), np.ndarray)
        factors = [
            {
                "name": column["name"],
                "levels": np.unique(values).tolist(),
                "labels": column["levels"],
                "low": values.min(),
                "high": values.max(),
                "descriptors": body["descriptors"].get(column["name"]),
            }
            for column, values in zip(old["features"], points.T, strict=True)
        ]
        allowed = np.ones(len(points), dtype=bool)
        return old | {
            "space": {"factors": factors, "points": points, "allowed": allowed, "costs": old["costs"]}
        }

    listings = {name: body[name] and listing(body[name]) for name in ("items", "separate_probes")}
    return bodies.decode(bodies.encode(body | listings), Catalog)
