"""A round: the runs to take and the bets on them, fixed before any of their outcomes is seen."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from armwise.core.arrays import Counts, Indices, Vector


def _no_rows() -> Indices:
    return np.empty(0, dtype=np.int64)


def _no_numbers() -> Vector:
    return np.empty(0)


@dataclass(frozen=True)
class Bets:
    """Each bet stakes a share of an item's wealth on a rival's leading it, by about `effects`.

    A bet with a margin is paid from the item's account for that rival, and gives the rival that head start.
    """

    items: Indices = field(default_factory=_no_rows)
    rivals: Indices = field(default_factory=_no_rows)
    margins: Vector = field(default_factory=_no_numbers)
    effects: Vector = field(default_factory=_no_numbers)
    stakes: Vector = field(default_factory=_no_numbers)

    def __getitem__(self, which: Any) -> "Bets":
        return Bets(*(values[which] for values in vars(self).values()))

    def blocks(self, width: int) -> list[slice]:
        """Slices so short that `width` numbers for each bet take little memory."""
        step = max(1, (1 << 19) // width)
        return [slice(first, first + step) for first in range(0, len(self.items), step)]

    def __add__(self, other: "Bets") -> "Bets":
        return Bets(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Round:
    """`counts` has an entry per probe; `least`, `guesses` and `variances` one per probe that it asks for.

    A probe takes part in the bets if it returns `least` measurements, and never if that is 0. `guesses` and
    `variances` are its expected mean and noise. `bounds` is set if the bets are those for a bounded outcome.
    """

    counts: Counts
    drift: bool = False
    nominee: int | None = None
    bounds: tuple[float, float] | None = None
    least: Counts = field(default_factory=_no_rows)
    guesses: Vector = field(default_factory=_no_numbers)
    variances: Vector = field(default_factory=_no_numbers)
    bets: Bets = field(default_factory=Bets)

    @property
    def probes(self) -> Indices:
        return np.flatnonzero(self.counts)

    def to_json(self) -> dict[str, Any]:
        """Lists and numbers, from which `from_json` rebuilds exactly this round."""
        return {
            "size": len(self.counts),
            "probes": self.probes.tolist(),
            "counts": self.counts[self.probes].tolist(),
            "drift": self.drift,
            "nominee": self.nominee,
            "bounds": self.bounds and list(self.bounds),
            "least": self.least.tolist(),
            "guesses": self.guesses.tolist(),
            "variances": self.variances.tolist(),
            "bets": {part.name: getattr(self.bets, part.name).tolist() for part in fields(Bets)},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        counts = np.zeros(stored["size"], dtype=np.int64)
        counts[stored["probes"]] = stored["counts"]
        bets = {name: np.array(stored["bets"][name], dtype=none.dtype) for name, none in vars(Bets()).items()}
        return cls(
            counts,
            stored["drift"],
            stored["nominee"],
            stored["bounds"] and tuple(stored["bounds"]),
            np.array(stored["least"], dtype=np.int64),
            np.array(stored["guesses"], dtype=float),
            np.array(stored["variances"], dtype=float),
            Bets(**bets),
        )
