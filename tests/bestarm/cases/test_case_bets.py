"""The guarantee's two steps: every bet is fair, and an unknown result is taken at its worst."""

from dataclasses import replace

import numpy as np
import pytest

from armwise.bestarm.cases.allocation import Allocation
from armwise.bestarm.cases.bets import BOTH, OTHER, OWN
from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.drawing import draw_round
from armwise.bestarm.cases.engine import CasesEngine
from armwise.bestarm.engine import Goal, Task
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome
from armwise.core.requirements import Requirement
from armwise.space import Space
from benchmarks.cases_tables import graded

CASES = 60


@pytest.fixture(scope="module")
def midway():
    """A search with every kind of claim and of open case, and a table that its model did not expect."""
    rng = np.random.default_rng(0)
    tables = np.stack([graded([2, 1.5, 1, 0, -1, -2], CASES, rng), rng.random((6, CASES))], axis=2)
    outcomes = Outcome("y", "binary"), Outcome("z", "bounded", role="also", limits=(0, 1))
    goal = Goal(
        outcomes=outcomes, cases=CASES, control=2, requirements=(Requirement("", 1, True, 0.05, 1.1),)
    )
    points, cases = np.nonzero(rng.random((6, CASES)) < 0.3)
    known = Observations.of(points, tables[points, cases], cases=cases)
    outlook = CasesEngine.begin(Task(goal, Space.plain(6))).observe(known).outlook
    surprising = np.where(rng.random(tables.shape) < 0.2, 1 - tables, tables)
    surprising[points, cases] = tables[points, cases]
    allocation = Allocation(outlook)
    vars(allocation)["apart"] = (np.arange(6) >= 4) & ~np.isin(np.arange(6), outlook.anchors)
    # Bets too timid to hide a bias in their variance.
    vars(allocation)["contests"] = [replace(one, excess=one.excess * 0 + 3) for one in allocation.contests]
    return allocation, allocation.chances(rounds_left=3, least_size=1), surprising


def paid(allocation, bets, table, unknown=None):
    """Each bet's log payoff less its stake times the claim's true total."""
    cells, evidence = allocation.outlook.cells, allocation.outlook.evidence
    points, cases = np.nonzero(np.ones(table.shape[:2]))
    values = (
        table[points, cases]
        if unknown is None
        else np.where(unknown[..., None], np.nan, table)[points, cases]
    )
    after = Cells.of(cells.shape, [cells.keys, cells.keys[:0]], Observations.of(points, values, cases=cases))
    logs, stakes = bets.payoffs(after, evidence.claims, evidence.ranges)
    sums, claims = table.sum(axis=1), [evidence.claims[number] for number in bets.claims]
    totals = [
        claim.own * sums[item, claim.outcome] + claim.other * sums[rival, claim.outcome]
        for claim, item, rival in zip(claims, bets.items, bets.rivals, strict=True)
    ]
    return logs - stakes * totals


def test_every_bet_is_fair_whatever_the_table_holds(midway):
    allocation, chances, table = midway
    rng = np.random.default_rng(1)
    rounds = [draw_round(allocation, chances, rng)[2] for _ in range(600)]
    payoffs = np.exp([paid(allocation, bets, table) for bets in rounds])
    assert {kind for bets in rounds for kind in bets.draw_kinds} == {OWN, OTHER, BOTH}
    assert set(rounds[0].claims) == {0, 1, 2} and allocation.apart.any()
    errors = payoffs.std(axis=0) / np.sqrt(len(payoffs))
    assert 0.005 < np.median(errors) < 0.05
    assert (np.abs(payoffs.mean(axis=0) - 1) < 4 * errors + 1e-9).all()


def test_an_unknown_result_never_adds_to_a_payoff(midway):
    allocation, chances, table = midway
    rng = np.random.default_rng(2)
    for _ in range(20):
        bets = draw_round(allocation, chances, rng)[2]
        whole, part = (
            paid(allocation, bets, table),
            paid(allocation, bets, table, rng.random((6, CASES)) < 0.1),
        )
        assert np.isfinite(part).all() and (part <= whole + 1e-12).all() and (part < whole).any()
