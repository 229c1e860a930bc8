"""The pure functions, used as a journal uses them."""

import json
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.bestarm import Round, Sheet, amend, begin, observe, pose, propose, settle, standings, verdict
from tests.bestarm.helpers import factorial, sheet_for

MEANS = np.array([0.0, 0.6, 0.3])


def play(problem, means):
    """Run a search, and return its last evidence and its journal of stored rounds and their sheets."""
    rng, evidence, journal = np.random.default_rng(0), begin(problem), []
    while not verdict(evidence).done:
        round = propose(evidence, rng)
        journal.append((json.dumps(round.to_json(), allow_nan=False), sheet_for(round.counts, means, rng)))
        evidence = settle(evidence, round, [journal[-1][1]])
    return evidence, journal


def replay(problem, journal):
    def step(evidence, entry):
        return settle(evidence, Round.from_json(json.loads(entry[0])), [entry[1]])

    return reduce(step, journal, begin(problem))


@pytest.mark.parametrize(
    "options", [{}, {"tolerance": 0.4}, {"noise": (-9, 9)}, {"method": "rage"}, {"budget": 150}]
)
def test_stored_rounds_replay_to_the_same_evidence(options):
    problem = pose(3, **options)
    live, journal = play(problem, MEANS)
    again = replay(problem, journal)
    assert standings(again).lead_interval == standings(live).lead_interval
    assert verdict(again) == verdict(live)
    assert not propose(again, np.random.default_rng(0)).counts.any()


def test_a_correction_settles_the_stored_rounds_again_and_can_revive_an_item():
    problem = pose(3, noise=1.0)
    evidence, journal = play(problem, MEANS)
    assert verdict(evidence).certified
    stored, last = journal[-1]
    wrong = replace(last, rows=last.rows.marked(means=-3 * MEANS[last.rows.points, None]))
    corrected = replay(problem, [*journal[:-1], (stored, wrong)])
    assert not verdict(corrected).done
    assert standings(corrected).standing.sum() > 1


def test_earlier_results_steer_but_settle_nothing():
    earlier = Sheet.of([1000] * 3, MEANS, [1] * 3)
    evidence = observe(begin(pose(3, budget=10_000)), [earlier], spend=False)
    status = standings(evidence)
    assert (status.best, status.measurements, status.spent) == (1, 0, 0)
    assert status.standing.all()
    round = propose(evidence, np.random.default_rng(0))
    assert round.counts[2] > round.counts[0] > 0
    assert round.counts.sum() < 1000


def test_misleading_earlier_results_cost_time_and_not_the_answer():
    rng = np.random.default_rng(0)
    evidence = observe(begin(pose(3)), [Sheet.of([300] * 3, -MEANS, [1] * 3)], spend=False)
    while not verdict(evidence).done:
        round = propose(evidence, rng)
        evidence = settle(evidence, round, [sheet_for(round.counts, MEANS, rng)])
    assert (verdict(evidence).certified, verdict(evidence).best) == (True, 1)


def test_late_rows_share_their_sheets_intercept():
    evidence = begin(pose(2, noise=1.0))
    evidence = observe(evidence, [Sheet.of([50, 50], [0, 1], label=1), Sheet.of([50, 50], [10, 11], label=2)])
    late = observe(evidence, [Sheet.of([100, 0], [10.5, np.nan], label=2)])
    assert np.diff(standings(late).estimates)[0] == pytest.approx(0.8)  # By least squares.
    assert late.measurements == 300


def test_pending_runs_count_against_the_budget():
    evidence, rng = begin(pose(3, budget=100)), np.random.default_rng(0)
    assert 0 < propose(evidence, rng, size=24, pending=96).counts.sum() <= 4
    assert not propose(evidence, rng, pending=100).counts.any()


def test_a_round_in_which_every_run_fails_only_uses_budget():
    rng, evidence = np.random.default_rng(0), begin(pose(factorial(3, 2)[1], check=True))
    for succeed in (0, 1, 0):
        round = propose(evidence, rng)
        sheet = Sheet.of(
            round.counts * succeed, rng.random(9), np.ones(9), failed=round.counts * (1 - succeed)
        )
        before, evidence = evidence, settle(evidence, round, [sheet])
        assert evidence.spent == before.spent + round.counts.sum()
        assert standings(evidence).standing.all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tolerance": 0.05}, "can only be raised"),
        ({"drop": [0, 1, 2]}, "every item"),
        ({"drop": [3]}, "from 0 to 2"),
        ({"noise": -2.0}, "noise is -2"),
    ],
)
def test_amendments_that_would_void_the_guarantee_are_refused(change, message):
    with pytest.raises(ArmwiseError, match=message):
        amend(begin(pose(3, tolerance=0.1, noise=1.0)), **change)
