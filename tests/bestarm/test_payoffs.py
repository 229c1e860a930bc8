"""The guarantee rests on one fact: no bet against the best item gains on average."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from armwise.bestarm import Round, Sheet, begin, observe, pose, settle
from armwise.bestarm.race.payoffs import capped_payoffs
from armwise.bestarm.race.rounds import Bets
from armwise.simulation.papers.instances import gaussian_moments


def one_bet(counts, effect, margin=0.0, bounds=None, guess=0.0, variance=1.0, stake=0.9):
    """A round that bets on item 1 leading item 0."""
    size = len(counts)
    bets = Bets(*map(np.array, ([0], [1], [margin], [effect], [stake])))
    terms = np.ones(size, dtype=int), np.full(size, guess), np.full(size, variance)
    return Round(np.array(counts), True, 1 if margin else None, bounds, *terms, bets)


def growth(evidence, round, sheets):
    after = settle(evidence, round, sheets)
    return (after.wealth[0] + sum(account[0] for account in after.accounts.values())) / evidence.wealth[0]


@pytest.mark.parametrize("slope", [0.01, 0.5, 2, 8, 500])
@pytest.mark.parametrize("goal", [0.01, 1, 3, 12])
def test_a_capped_payoff_is_fair_rising_and_tops_out_at_its_goal(slope, goal):
    scores = np.linspace(-10, 14, 48_001)
    payoffs = capped_payoffs(scores, np.array([slope]), np.array([goal]))
    assert np.trapezoid(payoffs * stats.norm.pdf(scores), scores) == pytest.approx(1, abs=1e-4)
    assert (np.diff(payoffs) >= 0).all()
    top = np.log(capped_payoffs(np.array([1e9]), np.array([slope]), np.array([goal]))[0])
    assert goal - 1e-9 <= top <= goal + 0.05


def test_capping_raises_every_payoff_below_the_goal():
    scores = np.linspace(-3, 2, 20)
    assert (capped_payoffs(scores, np.array([2.0]), np.array([3.0])) > 1.2 * np.exp(2 * scores - 2)).all()


@pytest.mark.parametrize(("rates", "margin"), [((0.3, 0.3), 0), ((0.05, 0.05), 0), ((0.5, 0.3), 0.2)])
@pytest.mark.parametrize("guess", [0.0, 0.4])
def test_a_binary_bet_is_exactly_no_better_than_fair(rates, margin, guess):
    evidence, counts = begin(pose(2, noise="binary")), np.array([7, 5])
    round = one_bet(counts, 0.3, margin, (0.0, 1.0), guess, variance=0.2)
    outcomes = np.array(list(product(range(8), range(6))))
    factors = np.array([growth(evidence, round, [Sheet.of(counts, ones / counts)]) for ones in outcomes])
    assert 0.5 < stats.binom.pmf(outcomes, counts, rates).prod(1) @ factors <= 1 + 1e-12
    assert factors.max() > 2


def test_a_bounded_bet_is_no_better_than_fair_and_gains_from_a_small_sd():
    evidence, counts = begin(pose(2, noise=(0, 10))), [3, 3]
    round = one_bet(counts, 1.0, bounds=(0.0, 10.0), guess=2.0, variance=2.0)
    # Both items have mean 2: the first is mostly 1 with a rare 10, the second 0 or 4.
    laws = [{1: 8 / 9, 10: 1 / 9}] * 3 + [{0: 0.5, 4: 0.5}] * 3
    mean = sum(
        np.prod([law[value] for law, value in zip(laws, outcomes, strict=True)])
        * growth(evidence, round, [Sheet.from_runs([0, 0, 0, 1, 1, 1], outcomes, 2)])
        for outcomes in product(*laws)
    )
    assert 0.7 < mean <= 1
    with_sds, without = Sheet.of(counts, [2, 3], [0.1, 0.1]), Sheet.of(counts, [2, 3])
    assert growth(evidence, round, [with_sds]) > max(1, growth(evidence, round, [without]))


@pytest.mark.parametrize("noise", [1.0, None])
@pytest.mark.parametrize("model", [False, True])
def test_a_bet_is_fair_across_lopsided_sheets_that_shift(noise, model):
    rng = np.random.default_rng(1)
    items = np.column_stack([np.ones(3), [0, 1, 3]]) if model else 3
    evidence = begin(pose(items, noise=noise, delta=0.3))
    sds = 1.0 if noise else np.array([3.0, 0.5, 1.0])
    layout = np.array([[12, 2, 5], [2, 12, 0], [0, 3, 9]])
    factors = []
    for _ in range(600):
        levels = 50.0 * np.arange(3)[:, None] + np.zeros(3)
        sheets = [
            Sheet.of(n, *gaussian_moments(m, sds, n, rng)[:2]) for n, m in zip(layout, levels, strict=True)
        ]
        factors.append(growth(evidence, one_bet(layout.sum(0), 0.2 if model else 0.6), sheets))
    assert 0.8 < np.mean(factors) < 1 + 3 * stats.sem(factors)
    assert np.std(factors) > 0.3


def test_a_bet_is_returned_when_its_probes_fall_short_or_never_share_a_sheet():
    evidence = begin(pose(2))
    round = replace(one_bet([10, 10], 1.0), least=np.array([10, 10]))
    assert growth(evidence, round, [Sheet.of([10, 10], [0, 5], [1, 1])]) > 10
    assert growth(evidence, round, [Sheet.of([10, 9], [0, 5], [1, 1])]) == 1
    apart = [Sheet.of([10, 0], [0, 0], [1, 1]), Sheet.of([0, 10], [0, 5], [1, 1])]
    assert growth(evidence, round, apart) == 1


def test_a_long_upper_tail_in_the_item_lowers_the_payoff():
    evidence, round = begin(pose(2)), one_bet([20, 20], 0.6)
    payoffs = [
        growth(evidence, round, [Sheet.of([20, 20], [0, 0.6], [1, 1], [skew, 0])]) for skew in (2, 0, -2)
    ]
    assert payoffs[0] < 0.8 * payoffs[1]
    assert payoffs[2] == payoffs[1]


def test_stakes_are_lost_if_outcomes_only_seemed_binary():
    evidence = observe(begin(pose(2)), [Sheet.from_runs([0, 0, 1, 1], [0, 1, 0, 1], 2)])
    round = one_bet([2, 2], 0.3, bounds=(0.0, 1.0), guess=0.5)
    assert growth(evidence, round, [Sheet.from_runs([0, 0, 1, 1], [0, 0, 1, 7], 2)]) == pytest.approx(0.1)
