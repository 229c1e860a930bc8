"""The engine for shared cases."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar, Self

import numpy as np

from armwise.bestarm.cases.bets import Bets, Plan
from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.evidence import Evidence
from armwise.bestarm.cases.model import fit
from armwise.bestarm.cases.outlook import Outlook
from armwise.bestarm.cases.rounds import plan_round
from armwise.bestarm.cases.scouting import scout
from armwise.bestarm.cases.summary import Summary, snapshot, summarise
from armwise.bestarm.dealing import affords
from armwise.bestarm.engine import Proposal, Task, Verdict
from armwise.core.arrays import Indices, Mask
from armwise.core.errors import ArmwiseError
from armwise.core.observations import EARLIER, Observations

# How often a pair is run before it is left as unknown, and how often once nothing else is left to run.
TRIES, LAST_TRIES = 3, 6


@dataclass(frozen=True, eq=False)
class CasesEngine:
    """Certifies the items whose mean over the listed cases is best: the answer of running everything.

    It holds only the rounds and the results. Every bet is judged afresh on all that is known, so a result
    counts however late it comes.
    """

    supports: ClassVar[frozenset[str]] = frozenset(
        {"cases", "control", "top", "require", "tolerance", "new_items"}
    )

    task: Task
    rounds: tuple[Proposal, ...] = ()
    results: tuple[Observations, ...] = ()
    dropped: int = 0
    """Items that were dropped while they might still have won."""
    amended: int = 0
    """How many rounds came before the latest amendment."""
    awaiting: bool = False
    """Whether the latest round has yet to be judged."""

    @classmethod
    def begin(cls, task: Task) -> Self:
        return cls(task, results=(Observations.none(len(task.goal.outcomes)),)).amend(task)

    def propose(self, rng: np.random.Generator, size: int | None, funds: float) -> Proposal:
        outlook, size = self.outlook, size or 1
        cells, costs = outlook.cells, outlook.costs
        owed = self._asked_again(TRIES, funds, outlook.ahead)
        items, cases, bets = cells.items[:0], cells.cases[:0], Bets.none()
        if (outlook.wanted & (cells.open > 0) & affords(costs, funds)).any():
            items, cases, bets = plan_round(
                outlook, rng, size, max(funds - costs[cells.items[owed]].sum(), 0.0)
            )
        elif not owed.any():
            owed = self._asked_again(LAST_TRIES, funds, outlook.wanted)
        points, on = np.append(cells.items[owed], items), np.append(cells.cases[owed], cases)
        # A cell that was drawn but cannot be paid for stays unknown, at no harm to the guarantee.
        paid = affords(np.cumsum(costs[points]), funds)
        unpaid, points, on = (points * cells.shape[1] + on)[~paid], points[paid], on[paid]
        if short := -len(points) % size if len(points) else size:
            more = scout(outlook, cells.claiming(items, cases), rng, short, funds - costs[points].sum())
            points, on = np.append(points, more[0]), np.append(on, more[1])
        # The plan lists the cells that no round accounts for, so that any replay finds the same ones claimed.
        loose = cells.keys[cells.rounds == len(self.rounds)]
        plan = vars(bets) | snapshot(outlook) | {"unpaid": unpaid}
        plan["loose"] = np.setdiff1d(loose, self._drawn(self.rounds[-1])) if self.rounds else loose
        plan |= {f"model_{outcome}": model.start for outcome, model in outlook.models.items()}
        return Proposal(points, np.ones(len(points), np.int64), on, plan)

    def commit(self, round: Proposal) -> Self:
        """A round's bets count from the moment it opens, so that none can be left out for how it went."""
        return replace(self, rounds=(*self.rounds, round), awaiting=True)

    def settle(self, round: Proposal, results: Observations) -> Self:
        return replace(self, results=(*self.results, results[~results.pending]), awaiting=False)

    def observe(self, results: Observations) -> Self:
        return replace(self, results=(*self.results, results))

    def amend(self, task: Task) -> Self:
        if task.goal.outcome.bounds is None:
            raise ArmwiseError(
                f'--cases needs to know the lowest and highest possible "{task.goal.outcome.name}". Give a '
                "--range, such as 0,100, in place of --noise."
            )
        gone = self.task.items.allowed & ~task.items.allowed[: len(self.task.items)]
        if gone.any():
            gone &= self.outlook.standing & ~self.outlook.broken & bool(len(self.outlook.evidence.bets.items))
        dropped = self.dropped + int(gone.sum())
        return replace(self, task=task, dropped=dropped, amended=len(self.rounds), awaiting=False)

    @property
    def outlook(self) -> Outlook:
        return _outlook(self)

    @cached_property
    def answer(self) -> Indices | None:
        """The certified items, if there are any yet. It is empty if no item meets the requirements."""
        outlook = self.outlook
        return next(filter(outlook.evidence.certifies, (outlook.leaders, outlook.previous)), None)

    @cached_property
    def reason(self) -> str | None:
        if self.awaiting:
            return None
        if self.answer is not None:
            return "certified" if len(self.answer) else "requirements"
        outlook, budget = self.outlook, self.task.goal.budget
        cells, costs = outlook.cells, outlook.costs
        runnable = cells.open > 0
        runnable[cells.items[self._owed(LAST_TRIES) | (cells.pending & self._unknown)]] = True
        if not (runnable := runnable & outlook.wanted).any():
            return "failures"
        spent = sum(
            costs[part.points[~part.pending & (part.sources != EARLIER)]].sum() for part in self.results
        )
        return None if budget is None or affords(spent + costs[runnable].min(), budget) else "budget"

    @property
    def picks(self) -> Indices:
        """The answer, or else the best guess at it, best first."""
        outlook = self.outlook
        picks = self.answer if self.reason == "certified" else outlook.best(outlook.merits)
        if picks is None or not len(picks):
            picks = np.flatnonzero(self.task.items.allowed)
            return picks[[np.lexsort((outlook.merits[picks], outlook.safety[picks]))[-1]]]
        return picks[np.argsort(-outlook.merits[picks], kind="stable")]

    @property
    def verdict(self) -> Verdict:
        picks = self.picks.tolist()
        return Verdict(picks[0], self.reason == "certified", self.reason, top=tuple(picks))

    def summarise(self, size: int | None = None) -> Summary:
        return summarise(self.outlook, self.picks, self.reason, self.plans)

    @property
    def plans(self) -> list[Plan]:
        return [round.plan or {} for round in self.rounds]

    def _drawn(self, round: Proposal) -> Indices:
        assert round.cases is not None and round.plan is not None
        return np.append(round.points * self.task.goal.cases + round.cases, round.plan["unpaid"])

    @property
    def _unknown(self) -> Mask:
        evidence = self.outlook.evidence
        return np.asarray(np.isnan(evidence.cells.values[:, evidence.outcomes]).any(axis=1))

    def _owed(self, tries: int) -> Mask:
        """The claimed cells that are still wanted, and have no result nor any on its way."""
        cells = self.outlook.cells
        return self._unknown & ~cells.pending & (cells.tries < tries) & self.outlook.wanted[cells.items]

    def _asked_again(self, tries: int, funds: float, contenders: Mask) -> Mask:
        """Owed cells to run. One that lacks only a requirement's outcome, as results in hand may, is of no
        use if its item is beaten: so only the anchors' and the best contender's are paid for again."""
        outlook, cells = self.outlook, self.outlook.cells
        owed = self._owed(tries) & affords(outlook.costs, funds)[cells.items]
        scored = ~np.isnan(cells.values[:, 0])
        items = np.unique(cells.items[owed & scored & contenders[cells.items]])
        best = items[np.argsort(-outlook.merits[items], kind="stable")[:1]]
        return owed & (~scored | np.isin(cells.items, [*outlook.anchors, *best]))


# The loop keeps every past engine, so what is worked out from one is kept here, and only for the latest.
@lru_cache(maxsize=2)
def _outlook(engine: CasesEngine) -> Outlook:
    task, plans, none = engine.task, engine.plans, np.zeros(0, np.int64)
    drawn, loose = [none, *map(engine._drawn, engine.rounds)], [*(plan["loose"] for plan in plans), none]
    claims = list(map(np.append, drawn, loose))
    cells = Cells.of((len(task.items), task.goal.cases), claims, Observations.joined(engine.results))
    evidence = Evidence(
        task.goal, task.items.allowed, cells, Bets.joined(list(map(Bets.of, plans))), engine.dropped
    )
    latest: Plan = plans[-1] if plans else {"leaders": none}
    models = {
        at: fit(cells, at, task.goal.outcomes[at].bounds, latest.get(f"model_{at}"))
        for at in evidence.outcomes
    }
    leaders = latest["leaders"][task.items.allowed[latest["leaders"]]]
    return Outlook(evidence, models, task.items.costs, leaders, len(plans), len(plans) - engine.amended)
