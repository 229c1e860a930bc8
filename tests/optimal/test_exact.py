import itertools
import pickle

import numpy as np
import pytest

from armwise import ArmwiseError
from armwise.optimal import exact_design, moves
from tests.optimal.oracle import CRITERIA, all_targets, factorial, quadratic, value_of


@pytest.mark.parametrize("criterion", ["D", "A", "I", "G"])
@pytest.mark.parametrize(("factors", "runs"), [(11, 12), (4, 8)])
def test_orthogonal_designs_are_found(factors, runs, criterion):
    X = factorial(factors)
    design = exact_design(X, runs, criterion)
    np.testing.assert_array_equal(X[design.runs].T @ X[design.runs], runs * np.eye(factors + 1))
    assert design.efficiency > 0.9999


def test_a_quadratic_takes_the_ends_and_the_middle_equally():
    grid = np.linspace(-1, 1, 201)
    assert grid[exact_design(np.vander(grid, 3), 9).runs].tolist() == [-1] * 3 + [0] * 3 + [1] * 3


@pytest.mark.parametrize("replicates", [True, False])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_matches_exhaustive_search_after_runs_already_made(criterion, replicates):
    rng = np.random.default_rng(3)
    X, made = rng.normal(size=(9, 3)) * rng.uniform(0.3, 2, (9, 1)), rng.normal(size=(1, 3))
    Y = all_targets(X, criterion)
    choose = itertools.combinations_with_replacement if replicates else itertools.combinations
    tables = [np.vstack([X[list(runs)], made]) for runs in choose(range(9), 5)]
    values = [value_of(rows.T @ rows, criterion, Y) for rows in tables if np.linalg.matrix_rank(rows) == 3]
    design = exact_design(X, 5, criterion, replicates=replicates, made=made)
    assert design.value == pytest.approx(max(values) if criterion == "D" else min(values))
    assert replicates or len(set(design.runs)) == 5


@pytest.mark.parametrize("criterion", ["D", "A", "G"])
def test_blocks_are_confounded_with_the_one_term_that_the_model_lacks(criterion):
    _, a, b, c = factorial(3).T
    X = np.c_[factorial(3), a * b, a * c, b * c]
    design = exact_design(X, 8, criterion, blocks=2, replicates=False)
    assert abs((a * b * c)[design.runs] @ (2 * design.blocks - 1)) == 8
    assert design.efficiency > 0.9999


def test_seven_treatments_in_blocks_of_three_form_a_balanced_incomplete_block_design():
    design = exact_design(np.eye(7), 21, "A", blocks=7)
    incidence = np.zeros((7, 7))
    np.add.at(incidence, (design.runs, design.blocks), 1)
    np.testing.assert_array_equal(incidence @ incidence.T, 2 * np.eye(7) + 1)


def test_variances_allow_for_the_blocks_and_the_earlier_runs_shift():
    X = np.vander(np.linspace(-1, 1, 7), 3)
    design = exact_design(X, 7, blocks=[3, 4], made=X[:2])
    assert np.bincount(design.blocks).tolist() == [3, 4]
    indicators = np.eye(3)[np.r_[design.blocks, 2, 2]]
    rows = np.c_[np.vstack([X[design.runs], X[:2]]), (indicators - indicators.mean(axis=0))[:, :2]]
    covariance = np.linalg.inv(rows.T @ rows)[:3, :3]
    np.testing.assert_allclose(design.variances(X), ((X @ covariance) * X).sum(axis=1))


def test_many_targets_are_tracked_until_the_worst_is_found():
    X = np.random.default_rng(0).normal(size=(120, 4))
    design, average = exact_design(X, 8, "XY"), exact_design(X, 8, "D")
    values = [value_of(X[d.runs].T @ X[d.runs], "XY", all_targets(X, "XY")) for d in (design, average)]
    assert design.value == pytest.approx(values[0])
    assert values[0] < values[1]


def test_g_is_no_worse_than_d_on_a_fine_grid():
    X = quadratic(3, 11)
    assert exact_design(X, 14, "G", effort=0.3).value <= exact_design(X, 14).variances(X).max() * (1 + 1e-9)


@pytest.mark.parametrize("options", [{}, {"blocks": 2}, {"replicates": False}, {"made": quadratic(3, 2)[:3]}])
def test_g_is_never_worse_than_the_d_design_of_the_same_seed_and_effort(options):
    X = quadratic(3, 5)
    for seed in range(2):
        g, d = (exact_design(X, 14, name, effort=0.02, seed=seed, **options) for name in "GD")
        assert g.value <= d.variances(X).max() * (1 + 1e-9)


def test_runs_to_match_a_straight_line():
    grid = np.linspace(-1, 1, 101)
    design = exact_design(np.c_[np.ones(101), grid], 20)
    even, random = design.runs_to_match(np.random.default_rng(0))
    assert even == np.ceil(20 / grid.std())
    assert even - 1 <= random <= even + 2


@pytest.mark.parametrize("aimed", [False, True])
def test_update_formulas_agree_with_starting_afresh(aimed):
    rng = np.random.default_rng(0)
    settings, blocks, others = rng.normal(size=(9, 4)), rng.normal(size=(9, 4)), rng.normal(size=(3, 4))
    factor = np.linalg.inv(np.linalg.qr(settings + blocks, mode="r"))
    settings, blocks, targets = settings @ factor, blocks @ factor, rng.normal(size=(2, 4)) if aimed else None

    def merit(rows):
        matrix = rows.T @ rows
        return np.sum(targets**2) - value_of(matrix, "A", targets) if aimed else np.linalg.det(matrix) - 1

    runs = settings + blocks
    assert moves.replacements(runs, others, targets)[0, 2] == pytest.approx(
        merit(np.vstack([runs[1:], others[2]]))
    )
    assert moves.trades(settings, blocks, targets)[0, 1] == pytest.approx(
        merit(settings[np.r_[1, 0, 2:9]] + blocks)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 3}, "Allow 4 runs"),
        ({"runs": 4, "blocks": 2}, "Allow 5 runs"),
        ({"runs": 9, "replicates": False}, "there are 8"),
        ({"runs": 8, "blocks": [3, 3]}, "hold 6 runs"),
        ({"runs": 8, "blocks": 9}, "cannot fill"),
        ({"runs": 8, "effort": -1}, "effort must"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(ArmwiseError, match=message):
        exact_design(factorial(3), **options)


def test_a_refusal_of_too_few_runs_can_leave_a_worker_process():
    with pytest.raises(ArmwiseError, match=r"1 run is too few.* Allow 3 runs") as refusal:
        exact_design(np.eye(3), 1)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)
