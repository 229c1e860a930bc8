"""Floors and capacities: check that they can be met, and find the most even policy that meets them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, equal_shares
from armwise.contextual.planning.policy import CLOSED, Policy, equal_policy
from armwise.contextual.planning.prices import prices
from armwise.core.arrays import Mask, Matrix, Vector, as_amount
from armwise.core.errors import ArmwiseError

# Without a floor of the user's, each arm keeps this much of its equal share, so the data can always be
# reweighted.
SPREAD = 0.2


def as_capacity(capacity: ArrayLike | None, arms: int) -> Vector:
    """Places per arm, infinite where there is no limit."""
    places = np.full(arms, np.inf) if capacity is None else np.asarray(capacity, dtype=float)
    if places.shape != (arms,) or not (places >= 0).all():
        raise ArmwiseError(f"capacity must be {arms} numbers of at least 0, with infinity for no limit.")
    whole: Matrix = np.floor(places)
    return whole


def even_policy(
    available: Mask, size: int, floor: float | None, places: Vector, names: Sequence[str] | None = None
) -> Policy:
    """Equal randomisation, or as near as the places allow. Policies built on it keep its floors."""
    policy = _floored(available, size, floor, places, names)
    if places.sum() < size:
        raise ArmwiseError(
            f"The arms have {places.sum():,.0f} places in all, too few for {size:,} people. "
            "Raise a capacity, or plan for fewer people."
        )
    lowest, closed = policy.lowest(available), np.where(places > 0, 0.0, CLOSED)
    free = np.maximum(1 - lowest.sum(axis=1), 0.0) / len(available)
    price = prices(np.where(available, closed, -np.inf), free, places / size - lowest.mean(axis=0))
    if price is None:
        raise ArmwiseError(
            f"Among {size:,} people like the pool's, too many are eligible only for arms with few places. "
            "Raise those capacities, or plan for fewer people."
        )
    return replace(policy, offsets=(closed - price)[None])


def policy_of_shares(shares: Vector, base: Policy) -> Policy:
    """These shares for anyone who is eligible for every arm, above the floors of `base`."""
    spare = shares - base.lowest(np.ones((1, len(shares)), dtype=bool))[0]
    return replace(base, offsets=np.where(shares > 0, np.log(np.maximum(spare, 1e-300)), CLOSED)[None])


def within(policy: Policy, pool: Features, limits: Vector) -> Policy:
    """Raise the prices of a policy planned on a sample until its shares of the whole pool fit `limits`."""
    if np.isinf(limits).all():
        return policy
    lowest, offsets = policy.lowest(pool.available), policy.offsets.copy()
    free = np.maximum(1 - lowest.sum(axis=1), 0.0) / len(pool)
    for forms, rule in zip(policy.forms, offsets, strict=True):
        scores = np.where(pool.available, rule + (pool.scores(forms) if forms.any() else 0.0), -np.inf)
        price = prices(scores, free, limits - lowest.mean(axis=0))
        rule -= 0.0 if price is None else price
    return replace(policy, offsets=offsets)


def _floored(
    available: Mask, size: int, floor: float | None, places: Vector, names: Sequence[str] | None
) -> Policy:
    policy = equal_policy(len(places))
    if floor is None:
        # The default gives way to a small capacity, and then takes up half of it.
        equal = np.maximum(size * equal_shares(available).mean(axis=0), 1e-9)
        return replace(policy, spreads=np.where(SPREAD * equal < places, SPREAD, places / equal / 2))
    most = available.sum(axis=1).max()
    if as_amount(floor, "floor") > 1 / most + 1e-12:
        raise ArmwiseError(
            f"A floor of {floor:g} cannot be met with {most} arms: the largest possible floor is "
            f"{1 / most:.4g}."
        )
    taken = floor * size * available.mean(axis=0)
    if (taken > places + 1e-9).any():
        arm = int(np.argmax(taken - places))
        raise ArmwiseError(
            f'A floor of {floor:g} gives arm "{arm if names is None else names[arm]}" about '
            f"{taken[arm]:,.0f} of {size:,} people, but it has {places[arm]:,.0f} places. Lower the floor or "
            "raise the capacity."
        )
    return replace(policy, floors=np.full(len(places), float(floor)))
