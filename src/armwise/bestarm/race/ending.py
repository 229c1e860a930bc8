"""Whether a search is over, and why."""

from dataclasses import dataclass
from typing import Literal

from armwise.bestarm.race import bet_sizing, checks
from armwise.bestarm.race.counts import affords
from armwise.bestarm.race.evidence import Evidence
from armwise.core.threads import one_thread

Reason = Literal["certified", "budget", "misfit", "noise", "failures", "constant", "contradiction", "tied"]

MOST_MEASUREMENTS = 1e15  # Counts stay exact in floating point.
MOST_CONSTANT = 1000  # Equal outcomes in a row, after which an item is taken never to vary.
MOST_FAILURES = 20  # Failures without a success, after which a probe is taken not to work.


@dataclass(frozen=True)
class Verdict:
    """`best` is the certified item, or else the likeliest best. `reason` is None while the search runs."""

    best: int
    certified: bool = False
    reason: Reason | None = None

    @property
    def done(self) -> bool:
        return self.reason is not None


@one_thread()
def verdict(evidence: Evidence) -> Verdict:
    """Judge the evidence. Under a budget, a certified search goes on until its pick is all but sure."""
    problem = evidence.problem
    if len(evidence.entrants) == 1:
        return Verdict(int(evidence.entrants[0]), True, "certified")
    best = _pick(evidence)
    won = not len(evidence.open_against(best)) and not checks.unconfirmed(evidence, best)
    if objection := _objection(evidence, best, won):
        return Verdict(best, False, objection)
    if not won:
        return Verdict(best, False, _dead_end(evidence))
    presses_on = problem.budget is not None and problem.method == "betting" and not _spent(evidence)
    return Verdict(
        best, True, None if presses_on and len(bet_sizing.doubts(evidence, best).items) else "certified"
    )


def _pick(evidence: Evidence) -> int:
    """The nominee keeps its place while it looks within the tolerance of the leader."""
    values, nominee = evidence.belief.values, evidence.nominee
    if evidence.problem.method == "rage":
        return int(evidence.standing[values[evidence.standing].argmax()])
    leader = int(evidence.ranking[0])
    if nominee is None or values[leader] - values[nominee] > evidence.problem.tolerance:
        return leader
    return leader if len(evidence.open_against(nominee)) else nominee


def _objection(evidence: Evidence, best: int, won: bool) -> Reason | None:
    tally = evidence.tally
    broken = ((tally.failed >= MOST_FAILURES) & (tally.counts == 0) & evidence.usable).any()
    if (won or broken) and checks.uneven_failures(evidence):
        return "failures"
    if checks.noisier_than_declared(evidence):
        return "noise"
    tested = evidence.problem.check or (won and evidence.problem.method == "betting")
    if tested and (checks.lacks_fit(evidence) or (won and checks.beaten_directly(evidence, best))):
        return "misfit"
    return None if len(evidence.standing) else "contradiction"


def _spent(evidence: Evidence) -> bool:
    return not affords(evidence.problem.costs[evidence.usable], evidence.funds).any()


def _dead_end(evidence: Evidence) -> Reason | None:
    if _spent(evidence):
        return "budget"
    stuck = evidence.constant & (evidence.tally.counts >= MOST_CONSTANT)
    if stuck.any():
        leader = int(evidence.ranking[0])
        if not evidence.problem.plain or stuck[leader] or stuck[evidence.open_against(leader)].all():
            return "constant"
    return "tied" if evidence.measurements >= MOST_MEASUREMENTS else None
