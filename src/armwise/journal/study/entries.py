"""The bodies of a study's entries. Their fields are the file format, which docs/format/study.md explains."""

from dataclasses import dataclass

import numpy as np

from armwise.journal.columns import Column, Encoder, Formula, Outcome


@dataclass(frozen=True)
class Arms:
    columns: tuple[Column, ...]
    values: dict[str, np.ndarray]
    factors: tuple[Column, ...] = ()


@dataclass(frozen=True)
class Start:
    id: tuple[str, ...]
    arms: Arms
    measured: tuple[Outcome, ...]
    covariates: tuple[str, ...]
    categorical: tuple[str, ...]
    formula: Formula
    probability: str | None
    randomized: bool
    cluster: str | None
    strata: tuple[str, ...]
    eligible: str | None
    seed: int
    censored: str | None = None
    horizon: float | None = None
    trial: bool = False
    decimal: str | None = None


@dataclass(frozen=True)
class Covariates:
    """How each is read. Those `late` had no values when the study began."""

    columns: tuple[Column, ...]
    late: tuple[str, ...]


@dataclass(frozen=True)
class Pool:
    ids: np.ndarray
    values: dict[str, np.ndarray]
    available: np.ndarray
    clusters: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[Column, ...]
    encoder: Encoder


@dataclass(frozen=True)
class Policy:
    forms: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    floors: np.ndarray
    spreads: np.ndarray
    greedy: bool = False


@dataclass(frozen=True)
class Planned:
    """`capacity` is each arm's places for everyone after the pilot, infinite for no limit."""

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
    alpha: float = 0.05
    margin: float | None = None
    control: int | None = None
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recruited:
    """`digest` stands for the candidates' ids, which are not kept."""

    source: str
    candidates: int
    size: int
    digest: str


@dataclass(frozen=True)
class Assigned:
    source: str
    wave: int
    people: int


@dataclass(frozen=True)
class Scheduled:
    """`arms` is (strata, size), drawn under the `plan` of that entry."""

    plan: int
    size: int
    strata: tuple[tuple[str, ...], ...]
    arms: np.ndarray


@dataclass(frozen=True)
class Intake:
    """A "pilot" or "record" entry. `measured` is how outcomes are read from here on."""

    source: str
    people: int
    outcomes: int
    corrected: int
    no_arm: int
    measured: tuple[Outcome, ...]


@dataclass(frozen=True)
class Withdrawal:
    id: str
