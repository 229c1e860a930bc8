from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armwise import ArmwiseError
from armwise.contextual import Product, assign, equal_policy
from armwise.contextual.assignment.rounding import draw_arms


def people(count, arms, available=None):
    return Product.per_arm(np.zeros((count, 0)), arms, available)


def shares_of(shares, floor=0.0):
    policy = equal_policy(len(shares))
    return replace(policy, offsets=np.log([np.array(shares) - floor + 1e-300]), floors=policy.floors + floor)


def one_by_one(policy, count, rng, strata=None, room=None):
    arms, tally, draws = len(policy.floors), None, []
    room = np.full(arms, np.inf) if room is None else np.array(room, dtype=float)
    for stratum in np.zeros(count, dtype=int) if strata is None else strata:
        drawn = assign(policy, people(1, arms), rng, strata=np.array([stratum]), tally=tally, room=room)
        tally = drawn.tally
        room[drawn.arms] -= 1
        draws.append(drawn)
    return np.concatenate([d.arms for d in draws]), np.vstack([d.probabilities for d in draws])


@given(st.integers(0, 2**32), st.integers(0, 150), st.integers(1, 7), st.integers(1, 12))
def test_totals_are_rounded_expectations_in_each_stratum_and_overall(seed, count, arms, strata):
    rng = np.random.default_rng(seed)
    chances = rng.random((count, arms)) * (rng.random((count, arms)) < np.r_[1, np.full(arms - 1, 0.7)])
    chances /= chances.sum(axis=1, keepdims=True)
    groups = rng.integers(strata, size=count)
    excess = np.eye(arms)[draw_arms(chances, groups, rng)] - chances
    assert (excess < 1).all()
    assert np.abs(np.eye(strata)[groups].T @ excess).max() < 1
    assert np.abs(excess.sum(axis=0)).max() < 1


def test_rounding_keeps_each_persons_chances():
    rng, runs = np.random.default_rng(0), 1500
    chances, strata = rng.dirichlet(np.ones(3), size=7), np.array([0, 0, 0, 0, 1, 1, 2])
    seen = np.mean([np.eye(3)[draw_arms(chances, strata, rng)] for _ in range(runs)], axis=0)
    assert np.abs((seen - chances) / np.sqrt(chances * (1 - chances) / runs)).max() < 3.5


def test_a_batch_larger_than_a_block_is_split_exactly():
    drawn = assign(equal_policy(3), people(150_000, 3), np.random.default_rng(0))
    assert np.bincount(drawn.arms).tolist() == [50_000] * 3
    assert abs(np.mean(drawn.arms[1:] == drawn.arms[:-1]) - 1 / 3) < 0.005


def test_singles_stay_level_within_strata_and_cannot_be_foreseen():
    rng, strata = np.random.default_rng(1), np.arange(80) % 2
    runs = [one_by_one(equal_policy(2), 80, rng, strata) for _ in range(25)]
    leads = np.array([[2 * arms[strata == stratum].sum() - 40 for stratum in (0, 1)] for arms, _ in runs])
    # A fair coin's lead has a standard deviation of 6.3.
    assert np.sqrt(np.mean(leads**2)) < 2.2
    assert len({tuple(arms) for arms, _ in runs}) == 25
    assert min(chances.min() for _, chances in runs) >= 0.125


def test_five_equal_arms_stay_within_two_and_are_hard_to_guess():
    rng = np.random.default_rng(7)
    runs = [one_by_one(equal_policy(5), 27, rng) for _ in range(40)]
    given = np.array([np.eye(5)[arms] for arms, _ in runs])
    totals = given.cumsum(axis=1)
    assert np.ptp(totals, axis=2).max() == 2
    assert all(np.allclose(chances, 0.2) for _, chances in runs)
    # The best guess is an arm that has fewest. Under permuted blocks of five it is right 46% of the time.
    guessed = np.take_along_axis(given, (totals - given).argmin(axis=2)[:, :, None], axis=2)
    assert guessed.mean() < 0.35


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_batches_of_any_size_stay_within_two(seed, arms):
    rng, tally = np.random.default_rng(seed), None
    for count in rng.integers(1, 14, size=4):
        strata = rng.integers(2, size=count)
        tally = assign(equal_policy(arms), people(count, arms), rng, strata=strata, tally=tally).tally
        assert np.ptp(tally.given, axis=1).max() <= 2


def test_logged_chances_are_the_ones_used():
    arms, chances = one_by_one(
        shares_of([0.1, 0.3, 0.6], floor=0.1), 2500, np.random.default_rng(2), np.arange(2500) % 100
    )
    assert chances.min() >= 0.1 - 1e-12
    for rows in chances[:, 1] < 0.25, chances[:, 1] > 0.35:
        expected = chances[rows, 1]
        assert rows.sum() > 300
        assert abs((arms[rows] == 1).sum() - expected.sum()) < 3 * np.sqrt(expected @ (1 - expected))


def test_a_batch_makes_up_for_earlier_calls():
    rng = np.random.default_rng(3)
    tally = assign(equal_policy(2), people(20, 2), rng).tally
    drawn = assign(equal_policy(2), people(200, 2), rng, tally=replace(tally, given=np.array([[14.0, 6.0]])))
    assert np.abs(drawn.tally.given - 110).max() <= 1


def test_a_full_arm_is_closed():
    arms, chances = one_by_one(
        shares_of([0.4, 0.3, 0.3], floor=0.1), 40, np.random.default_rng(4), room=[5, 99, 99]
    )
    assert (arms == 0).sum() == 5
    assert chances[-1, 0] == 0


def test_the_other_arms_keep_their_proportions_once_one_is_full():
    arms, _ = one_by_one(shares_of([0.5, 0.1, 0.4]), 305, np.random.default_rng(6), room=[5, 999, 999])
    np.testing.assert_allclose(np.bincount(arms), [5, 60, 240], atol=4)


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(2, 5), st.integers(0, 2))
def test_everyone_is_placed_whenever_they_can_be(seed, count, arms, spare):
    rng = np.random.default_rng(seed)
    solution = rng.integers(arms, size=count)
    available = np.eye(arms, dtype=bool)[solution] | (rng.random((count, arms)) < 0.3)
    room = np.bincount(solution, minlength=arms) + rng.integers(spare + 1, size=arms)
    policy = shares_of(0.05 + (1 - 0.05 * arms) * rng.dirichlet(np.ones(arms)), floor=0.05)
    drawn = assign(policy, people(count, arms, available), rng, room=room, strata=rng.integers(3, size=count))
    assert available[np.arange(count), drawn.arms].all()
    assert (np.bincount(drawn.arms, minlength=arms) <= room).all()
    assert (drawn.probabilities.sum(axis=0) <= room + 1e-6).all()
    np.testing.assert_allclose(drawn.probabilities.sum(axis=1), 1)


def test_too_few_places_are_refused():
    only_first = people(3, 2, np.array([[True, False]] * 2 + [[True, True]]))
    with pytest.raises(ArmwiseError, match=r'"A".* too few places'):
        assign(equal_policy(2), only_first, np.random.default_rng(0), room=[1, 9], names=["A", "B"])


@pytest.mark.parametrize("places", [np.inf, 30])
def test_a_cluster_gets_one_arm_that_is_open_to_all_of_it(places):
    rng, clusters = np.random.default_rng(5), np.repeat(np.arange(18), np.arange(2, 20))
    available = np.ones((len(clusters), 3), dtype=bool)
    available[-1, 1] = False
    features = people(len(clusters), 3, available)
    drawn = assign(equal_policy(3), features, rng, clusters=clusters, room=[places, np.inf, np.inf])
    assert len(set(zip(clusters, drawn.arms, strict=True))) == drawn.tally.given.sum() == 18
    assert not drawn.probabilities[clusters == 17, 1].any()
    assert (drawn.arms == 0).sum() <= places


def test_a_cluster_with_no_common_arm_is_refused():
    with pytest.raises(ArmwiseError, match="no arm is open to everyone"):
        assign(
            equal_policy(2), people(2, 2, np.eye(2) > 0), np.random.default_rng(0), clusters=np.array([4, 4])
        )
