import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise import ArmwiseError
from armwise.optimal import solve
from tests.optimal.oracle import CRITERIA, factorial, value_of


@settings(max_examples=60)
@given(st.sampled_from(CRITERIA), st.integers(1, 8), st.sampled_from([0, 2, 50]), st.integers(0, 999))
def test_counts_sum_to_n_and_estimate_everything_from_the_rank_up(criterion, width, extra, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(width + extra, width))
    targets = None if criterion in "DA" else rng.normal(size=(9, width)) * 10 ** rng.uniform(-4, 4, (9, 1))
    design = solve(X, criterion, targets, tol=0.02)
    for n in (0, 1, width, width + 1, 5 * width, 10**4, 10**12):
        counts = design.counts(n, exchange=False)
        assert counts.sum() == n
        assert counts.min() >= 0
        assert n < width or np.linalg.matrix_rank(X[counts > 0]) == width
    assert design.efficiency_of(design.counts(10**4, exchange=False)) > 0.96


def test_a_tiny_target_gets_its_run_and_an_unneeded_probe_gets_none():
    targets = np.array([[1.0, -1, 0, 0, 0], [0, 0, 1e-6, 0, 0]])
    for X in np.eye(5), np.vstack([np.eye(5), np.full(5, 0.1)]):
        design = solve(X, "G", targets, tol=0.03)
        assert design.counts(3, exchange=False)[:5].tolist() == [1, 1, 1, 0, 0]
        assert design.counts(21, exchange=False)[:5].tolist() == [10, 10, 1, 0, 0]


def test_weight_split_over_many_twins_is_not_rounded_away():
    X = np.vstack([np.tile([1.0, 0.0], (99, 1)), [0.0, 1.0]])
    assert solve(X, "A", tol=0.03).counts(20, exchange=False)[-1] == 10


def test_exchange_finds_a_single_run_that_estimates_the_target():
    X = np.array([[1.0, 0], [0, 1], [0.1, 0.1]])
    assert solve(X, "G", [[1.0, 1.0]]).counts(1).tolist() == [0, 0, 1]


def test_exchange_turns_tied_weights_into_an_orthogonal_design():
    X = factorial(7)
    counts = solve(X).counts(8)
    np.testing.assert_array_equal((X.T * counts) @ X, 8 * np.eye(8))


def test_counts_respect_bounds_and_information_in_hand():
    assert solve(np.random.default_rng(0).normal(size=(60, 3)), upper=0.05).counts(20).max() == 1
    assert solve(np.eye(3), "A", information=np.diag([1.0, 0, 0])).counts(2).tolist() == [0, 1, 1]


def test_the_efficiency_of_counts_is_their_own():
    X = np.random.default_rng(0).normal(size=(30, 4))
    design = solve(X, "I", tol=1e-7)
    counts = design.counts(5)
    own = design.value / value_of((X.T * counts) @ X / 5, "I", X)
    assert design.efficiency_of(counts) == pytest.approx(own, rel=1e-6)
    assert own < 0.99
    assert design.efficiency_of(np.eye(1, 30)[0]) == 0


@pytest.mark.parametrize("n", [-1, 2.5, "3"])
def test_n_must_be_a_count(n):
    with pytest.raises(ArmwiseError, match="whole number"):
        solve(np.eye(2)).counts(n)
