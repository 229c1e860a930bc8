"""The bodies of a study's journal entries. Their fields are part of the file format."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from armwise.contextual import Policy, Rule, Tree
from armwise.tables import Column, Encoder, Formula, Outcome


@dataclass(frozen=True)
class Arms:
    """`columns[0]` is the arm column, whose levels are the arms; the rest are attributes the model uses."""

    columns: tuple[Column, ...]
    values: dict[str, np.ndarray]

    @property
    def column(self) -> Column:
        return self.columns[0]

    @property
    def names(self) -> tuple[str, ...]:
        return self.column.levels or ()


@dataclass(frozen=True)
class Settings:
    """The "start" entry."""

    id: tuple[str, ...]
    arms: Arms
    outcome: Outcome
    minimize: bool
    covariates: tuple[str, ...]
    categorical: tuple[str, ...]
    formula: Formula
    probability: str | None
    randomized: bool
    cluster: str | None
    strata: tuple[str, ...]
    eligible: str | None
    seed: int


@dataclass(frozen=True)
class Covariates:
    """A "covariates" entry: how each is read. Those `late` had no values when the study began."""

    columns: tuple[Column, ...]
    late: tuple[str, ...]


@dataclass(frozen=True)
class Roster:
    """People, as read from a table; also the "pool" entry. An id or cluster of "" was not given.

    `values` holds covariates and strata by name, and `available` is (people, arms).
    """

    ids: np.ndarray
    values: dict[str, np.ndarray]
    available: np.ndarray
    clusters: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray | slice) -> "Roster":
        values = {name: column[rows] for name, column in self.values.items()}
        return Roster(self.ids[rows], values, self.available[rows], self.clusters[rows])


@dataclass(frozen=True)
class Model:
    """The encoding that a policy or a rule was made in, and must be applied in."""

    columns: tuple[Column, ...]
    encoder: Encoder


@dataclass(frozen=True)
class Planned:
    """A "plan" entry. `capacity` is each arm's places for everyone after the pilot, infinite for no limit."""

    size: int
    goal: str
    target: float
    method: str
    floor: float | None
    focus: bool
    attrition: float
    sd: float | None
    design_effect: float
    capacity: np.ndarray
    shares: np.ndarray
    model: Model
    policy: Policy


@dataclass(frozen=True)
class Recruited:
    """A "recruit" entry. `digest` stands for the candidates' ids, which are not kept."""

    source: str
    candidates: int
    size: int
    digest: str


@dataclass(frozen=True)
class Assigned:
    """An "assign" entry."""

    source: str
    wave: int
    people: int


@dataclass(frozen=True)
class Intake:
    """A "pilot" or "record" entry. `outcome` is how outcomes are read from here on."""

    source: str
    people: int
    outcomes: int
    corrected: int
    no_arm: int
    outcome: Outcome


@dataclass(frozen=True)
class Learned:
    """A "learn" entry. `ranking` lists the arms for use on everyone alike, best first."""

    method: str
    without_pilot: bool
    randomized: bool
    rows: int
    verdict: Literal["personalise", "single", "withheld"]
    ranking: tuple[int, ...]
    model: Model
    rule: Rule
    tree: Tree


@dataclass(frozen=True)
class Withdrawal:
    """A "withdraw" entry."""

    id: str
