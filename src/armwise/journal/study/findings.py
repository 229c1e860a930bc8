"""The bodies of the entries that an analysis stores. Their fields are the file format."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from armwise.journal.study.entries import Model


@dataclass(frozen=True)
class Curves:
    columns: np.ndarray
    knots: np.ndarray


@dataclass(frozen=True)
class Rule:
    curves: Curves
    coefficients: np.ndarray
    known: np.ndarray


@dataclass(frozen=True)
class Tree:
    arm: int
    column: int | None = None
    threshold: float = 0.0
    below: "Tree | None" = None
    above: "Tree | None" = None


@dataclass(frozen=True)
class Learned:
    """`ranking` lists the arms for use on everyone alike, best first."""

    method: str
    without_pilot: bool
    randomized: bool
    rows: int
    verdict: Literal["personalise", "single", "withheld"]
    ranking: tuple[int, ...]
    model: Model
    rule: Rule
    tree: Tree
    personal: bool = False

    @property
    def advises_rule(self) -> bool:
        """Format 1 had only the verdict."""
        return self.personal or self.verdict == "personalise"


@dataclass(frozen=True)
class Look:
    """Outcomes in hand, in the `pilot` and since; those `planned` since; and a time's `events`."""

    pilot: int
    outcomes: int
    planned: int
    events: int

    @property
    def information(self) -> int:
        return self.pilot + self.outcomes

    @property
    def final(self) -> bool:
        return self.outcomes >= self.planned
