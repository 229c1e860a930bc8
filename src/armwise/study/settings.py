"""What a study was started with, and the people and encodings that its commands pass around."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armwise.core.outcomes import Outcome
from armwise.tables import Column, Encoder, Formula, id_key


@dataclass(frozen=True)
class Arms:
    """`columns[0]` is the arm column, whose levels are the arms; the rest are attributes the model uses.

    In a factorial trial no table has the arm column: an arm is one level of each of the `factors`.
    """

    columns: tuple[Column, ...]
    values: dict[str, np.ndarray]
    factors: tuple[Column, ...] = ()

    @property
    def column(self) -> Column:
        return self.columns[0]

    @property
    def names(self) -> tuple[str, ...]:
        return self.column.levels or ()

    @property
    def headers(self) -> tuple[str, ...]:
        """The columns of a user's table that say which arm a person has."""
        return tuple(column.name for column in self.factors or self.columns[:1])


@dataclass(frozen=True)
class Settings:
    """`measured` is the primary outcome, then those of --also, then the `censored` column if there is one."""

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
    censored: str | None
    horizon: float | None
    trial: bool
    decimal: str | None


@dataclass(frozen=True)
class Roster:
    """People, as read from a table. An id or cluster of "" was not given.

    `values` holds covariates and strata by name, and `available` is (people, arms).
    """

    ids: np.ndarray
    values: dict[str, np.ndarray]
    available: np.ndarray
    clusters: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> list[str]:
        """What each id has in common with its other spellings."""
        return [id_key(id) for id in self.ids.tolist()]

    def take(self, rows: np.ndarray | slice) -> "Roster":
        values = {name: column[rows] for name, column in self.values.items()}
        return Roster(self.ids[rows], values, self.available[rows], self.clusters[rows])


@dataclass(frozen=True)
class Model:
    """The encoding that a policy or a rule was made in, and must be applied in."""

    columns: tuple[Column, ...]
    encoder: Encoder
