"""What a search asks of its statistics. An engine is a frozen value that holds all it has learned."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from armwise.core.arrays import Counts, Indices, Matrix, Vector
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome
from armwise.core.requirements import Requirement
from armwise.space import Space


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What the user wants found, and what they vouch for. Items are rows of the space of items."""

    outcomes: tuple[Outcome, ...]
    confidence: float = 0.95
    tolerance: float = 0.0
    budget: float | None = None
    control: int | None = None
    top: int = 1
    requirements: tuple[Requirement, ...] = ()
    covariates: int = 0
    shares: Vector | None = None
    """Each probe's share of every sheet, if the split never moves."""
    cases: int = 0
    """The number of shared cases."""
    method: Literal["betting", "rage"] = "betting"
    totals: bool = False
    running: bool = False
    """Whether totals were given as running totals. Engines get each period's own part."""
    min_periods: int = 0
    """In days if the periods are dates. It is 0 for totals by sheet, and 1 for one table of no period."""
    trust_model: bool = False
    checked: bool = True
    """False for a search that had ended in format 1, which is judged as it was then."""

    @property
    def outcome(self) -> Outcome:
        """The first objective."""
        return self.outcomes[0]


@dataclass(frozen=True)
class Task:
    """A goal, and what it is sought among."""

    goal: Goal
    items: Space
    separate_probes: Space | None = None
    terms: tuple[Matrix, Matrix | None] | None = None
    """A linear model's terms, for the items and for any separate probes."""
    per_sheet: tuple[int, ...] = ()
    """The factors that are constant within a sheet."""
    groups: Indices | None = None
    """For listed probes, a number shared by those that may be on one sheet."""

    @property
    def probes(self) -> Space:
        return self.items if self.separate_probes is None else self.separate_probes


@dataclass(frozen=True)
class Proposal:
    """Runs to take: `counts` of each of `points`, on `cases` if there are any. No row stands twice."""

    points: Indices
    counts: Counts
    cases: Indices | None = None
    plan: dict[str, NDArray[Any]] | None = None
    """What was fixed before the results were known, such as bets. It is stored, and comes back to `settle`.

    With a plan the runs are a round, dealt into sheets. Without, they are one sheet, and are only observed.
    """
    space: Space | None = None
    """The space of items, if it has grown to hold these points."""

    @classmethod
    def of(cls, counts: Counts, plan: dict[str, NDArray[Any]] | None = None) -> Self:
        """From a count for every probe."""
        points = np.flatnonzero(counts)
        return cls(points, counts[points], plan=plan)

    @property
    def size(self) -> int:
        return int(self.counts.sum())


@dataclass(frozen=True)
class Verdict:
    """`best` is the certified item, or else the likeliest best. `reason` is None while the search runs."""

    best: int
    certified: bool = False
    reason: str | None = None
    top: tuple[int, ...] = ()
    """The whole set, best first, if several items are sought."""

    @property
    def done(self) -> bool:
        return self.reason is not None


class Engine(Protocol):
    """No method changes the engine: each returns a new one, so the loop can go back to an earlier state."""

    supports: ClassVar[frozenset[str]]
    """The options of `search start` that it honours, of those that not every engine does."""

    @classmethod
    def begin(cls, task: Task) -> Self:
        """The engine before any result. It refuses a task that it cannot do."""

    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        """The next runs, in whole sheets of `size`, costing at most `funds`. Empty if it can afford none."""

    def commit(self, round: Proposal) -> Self:
        """Learn that a round has opened, for an engine that must account for runs that never come back."""

    def settle(self, round: Proposal, results: Observations) -> Self:
        """Judge a round, once. Runs left blank on sheets that have come back are pending rows."""

    def observe(self, results: Observations) -> Self:
        """Take in rows that settle nothing: earlier, extra, late, pending, superseded, or of no round."""

    def amend(self, task: Task) -> Self:
        """Go on with a changed goal or space."""

    @property
    def reason(self) -> str | None:
        """Why the search has ended; None while it runs. It is asked after every table, so it is cheap."""

    @property
    def verdict(self) -> Verdict: ...

    def summarise(self, size: int | None) -> Any:
        """The engine's own findings, for a status. `size` is that of a usual sheet."""
