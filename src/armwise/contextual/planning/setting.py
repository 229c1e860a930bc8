"""A study as it stands: the people already given an arm, and a pool of people like those to come."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.planning.uncertainty import Information
from armwise.contextual.planning.whitening import Whitening, whiten
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

POOL = 20_000
# Planning allows each earlier wave a shift of all its outcomes, whose prior weighs as this many people
# (a standard deviation of a quarter of the noise's).
SHIFT = 16.0


@dataclass(frozen=True, eq=False)
class Held:
    """People who have been given an arm. An outcome of NaN is still awaited or missing."""

    features: Features
    arms: Indices
    waves: Indices | None = None
    outcomes: Vector | None = None
    clusters: Indices | None = None

    def __post_init__(self) -> None:
        for name in ("arms", "waves", "outcomes", "clusters"):
            values = getattr(self, name)
            if values is not None and np.shape(values) != (len(self),):
                raise ArmwiseError(f"{name} has shape {np.shape(values)}, but there are {len(self)} people.")
        if not np.isin(self.arms, np.arange(self.features.arms)).all():
            raise ArmwiseError(f"arms must be whole numbers from 0 to {self.features.arms - 1}.")

    def __len__(self) -> int:
        return len(self.features)

    def by_wave(self) -> list[Indices]:
        """The rows of each wave."""
        waves = np.zeros(len(self)) if self.waves is None else self.waves
        return [np.flatnonzero(waves == wave) for wave in np.unique(waves)]


@dataclass(frozen=True, eq=False)
class Setting:
    """`people` is the pool in an order that owes nothing to the caller's, and `pool` is the same, whitened.

    `pooled` is the information in hand, ridge included. `shifted` is what is left of it once each wave may
    have shifted against the next. `own_arms` is set when the pool is the held people themselves, and `given`
    is the pool in the caller's order.
    """

    held: Held
    people: Features
    whitening: Whitening
    pool: Features
    pooled: Information
    shifted: Information
    own_arms: Indices | None
    given: Features

    @classmethod
    @one_thread()
    def of(cls, held: Held, pool: Features | None = None) -> "Setting":
        given = held.features if pool is None else pool
        if not len(given):
            raise ArmwiseError("Planning needs people to plan for. Give a pilot, or a pool of people.")
        whitening = whiten(given, None if pool is None else held.features)
        white, in_hand = whitening(given), whitening(held.features)
        if not white.dimension:
            raise ArmwiseError(
                "Every feature is 0 for everyone, so there is nothing to learn. Check the model."
            )
        ridge = Information.ridge(white)
        pooled = ridge.plus(in_hand.gram(held.arms))
        own_arms = held.arms if pool is None else None
        rows = _shuffled([ridge.variances(white).sum(axis=1), pooled.variances(white).sum(axis=1)], own_arms)
        return cls(
            held,
            given.take(rows),
            whitening,
            white.take(rows),
            pooled,
            Information(pooled.matrix, _shifts(in_hand, held)),
            None if own_arms is None else own_arms[rows],
            given,
        )

    def sample(self, people: int) -> "Setting":
        """The same study with a smaller pool."""
        own_arms = None if self.own_arms is None else self.own_arms[:people]
        return replace(
            self,
            people=self.people.take(slice(people)),
            pool=self.pool.take(slice(people)),
            own_arms=own_arms,
        )


def _shuffled(keys: list[Vector], arms: Indices | None) -> Indices:
    """A random sample in random order. Sorting first, by keys free of units, undoes the caller's order."""
    rounded = [np.round(key / (key.mean() or 1.0), 7) for key in keys]
    order = np.lexsort(np.array(rounded if arms is None else [arms, *rounded]))
    return np.random.default_rng(0).permutation(order)[:POOL]


def _shifts(features: Features, held: Held) -> Matrix | None:
    """Estimating a wave's shift costs the information (Σφ)(Σφ)ᵀ / (its people + SHIFT)."""
    given = np.eye(features.arms)[held.arms]
    lost = [features.take(rows).total(given[rows]) / np.sqrt(len(rows) + SHIFT) for rows in held.by_wave()]
    return np.array(lost) if lost else None
