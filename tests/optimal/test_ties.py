"""Rounding errors never choose: rows that differ in their last bits give the same design."""

import numpy as np
import pytest

from armwise.optimal import exact_design, solve
from tests.optimal.oracle import CRITERIA, factorial, quadratic

SYMMETRIC = {
    "arms": (np.eye(7), 10),
    "cube": (factorial(5), 10),
    "surface": (quadratic(2, 5), 8),
    "fine": (quadratic(3, 9), 13),
}


def rounded_otherwise(X):
    return X * (1 + 4e-16 * np.random.default_rng(0).normal(size=X.shape))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("name", SYMMETRIC)
def test_the_last_bits_change_no_design(name, criterion):
    X, runs = SYMMETRIC[name]
    one, other = (solve(rows, criterion, tol=0.01) for rows in (X, rounded_otherwise(X)))
    for n in (3, runs, 100):
        np.testing.assert_array_equal(one.counts(n, exchange=False), other.counts(n, exchange=False))
    one, other = (exact_design(rows, runs, criterion, effort=0.02) for rows in (X, rounded_otherwise(X)))
    np.testing.assert_array_equal(one.runs, other.runs)


def test_the_seed_chooses_among_equally_good_designs():
    designs = [exact_design(factorial(5), 8, seed=seed) for seed in range(4)]
    assert min(design.efficiency for design in designs) > 0.9999
    assert len({tuple(design.runs) for design in designs}) > 1
