"""A round: the runs to take, and the rival that each item will be compared with, fixed before any is seen."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from armwise.bestarm.engine import Proposal
from armwise.core.arrays import Counts, Indices, Vector


def _no_rows() -> Indices:
    return np.arange(0)


@dataclass(frozen=True, eq=False)
class Round:
    """`counts` has an entry per probe. With `drift` each sheet has an intercept, and else the round has one.

    `nominee` is the item that the round tries to certify. Each of `items`, in rising order, has a rival, and
    a weight from 0 to 1 for their comparison. `variance` is the noise that RAGE planned for.
    If several items are sought, a `ranking` of the leaders says what is compared.
    """

    counts: Counts
    drift: bool = False
    nominee: int | None = None
    items: Indices = field(default_factory=_no_rows)
    rivals: Indices = field(default_factory=_no_rows)
    weights: Vector = field(default_factory=partial(np.empty, 0))
    variance: float | None = None
    ranking: Indices = field(default_factory=_no_rows)

    @property
    def proposal(self) -> Proposal:
        plan = {
            "drift": np.array(self.drift),
            "nominee": np.array([] if self.nominee is None else [self.nominee], dtype=np.int64),
            "items": self.items,
            "rivals": self.rivals,
            "weights": self.weights,
            "variances": np.array([] if self.variance is None else [self.variance], dtype=float),
        }
        return Proposal.of(self.counts, plan | ({"ranking": self.ranking} if len(self.ranking) else {}))

    @classmethod
    def of(cls, proposal: Proposal, size: int) -> Self:
        plan, counts = proposal.plan or {}, np.zeros(size, dtype=np.int64)
        counts[proposal.points] = proposal.counts
        items, rivals = (np.asarray(plan[name], dtype=np.int64) for name in ("items", "rivals"))
        if (weights := plan.get("weights")) is None:
            # Format 1 could list an item twice, the second time against the nominee.
            items, last = np.unique(items[::-1], return_index=True)
            rivals, weights = rivals[::-1][last], np.ones(len(items))
        nominee, variance = (next(iter(plan[name].tolist()), None) for name in ("nominee", "variances"))
        ranking = np.asarray(plan.get("ranking", ()), dtype=np.int64)
        return cls(counts, bool(plan["drift"]), nominee, items, rivals, weights, variance, ranking)

    def to_json(self) -> dict[str, Any]:
        """Lists and numbers, from which `from_json` rebuilds exactly this round."""
        runs = self.proposal
        plan = {name: values.tolist() for name, values in (runs.plan or {}).items()}
        return {
            "size": len(self.counts),
            "probes": runs.points.tolist(),
            "counts": runs.counts.tolist(),
            **plan,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        plan = {name: np.array(values) for name, values in (stored | stored.get("bets", {})).items()}
        plan["nominee"] = np.ravel([] if stored["nominee"] is None else stored["nominee"])
        probes, counts = (plan[name].astype(np.int64) for name in ("probes", "counts"))
        return cls.of(Proposal(probes, counts, plan=plan), stored["size"])
