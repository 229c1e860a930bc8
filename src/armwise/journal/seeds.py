"""The randomness behind an experiment's decisions."""

import hashlib
import secrets
from numbers import Integral

import numpy as np

from armwise.core.errors import ArmwiseError


def new_seed(seed: int | None) -> int:
    """The user's seed, or 128 bits from the system."""
    if seed is None:
        return secrets.randbits(128)
    if not isinstance(seed, Integral) or seed < 0:
        raise ArmwiseError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def generator(seed: int, entry: int) -> np.random.Generator:
    """The stream for the decision stored as this entry, independent of every other entry's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(entry,)))


def fingerprint(seed: int) -> str:
    """SHA-256 of the seed's decimal digits: it commits to the seed without revealing assignments."""
    return hashlib.sha256(str(seed).encode()).hexdigest()
