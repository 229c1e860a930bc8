import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise import ArmwiseError
from armwise.optimal import solve
from tests.optimal.oracle import CRITERIA, all_targets, certificate, cvxpy_optimum, factorial, value_of


def gaussian(size, width, seed=0):
    return np.random.default_rng(seed).standard_normal((size, width))


def checked(X, criterion, targets=None, tol=1e-4, start=None, **options):
    design = solve(X, criterion, targets, tol, start=start, **options)
    assert 1 - tol <= design.efficiency <= 1
    assert certificate(design, X, criterion, targets, **options) >= 1 - tol - 1e-7
    return design


def assert_same_value(first, second, criterion, width, tol=1e-4):
    assert first == (
        pytest.approx(second, abs=tol * width) if criterion == "D" else pytest.approx(second, rel=tol)
    )


OPTIONS = {
    "plain": {},
    "information": {"information": gaussian(2, 4, seed=1).T @ gaussian(2, 4, seed=1)},
    "costs": {"costs": np.linspace(1, 9, 30)},
    "upper": {"upper": 0.06},
}
OPTIONS["all"] = OPTIONS["information"] | OPTIONS["costs"] | OPTIONS["upper"]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_agrees_with_cvxpy(criterion, options):
    X, targets = gaussian(30, 4), None if criterion in "DA" else gaussian(6, 4, seed=2)
    design = checked(X, criterion, targets, **OPTIONS[options])
    assert_same_value(design.value, cvxpy_optimum(X, criterion, targets, **OPTIONS[options]), criterion, 4)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_loose_efficiency_is_still_a_lower_bound(criterion):
    X = gaussian(300, 5)
    targets = None if criterion in "DA" else X[:20]
    rough, best = checked(X, criterion, targets, tol=0.3), checked(X, criterion, targets, tol=1e-7)
    truth = np.exp((rough.value - best.value) / 5) if criterion == "D" else best.value / rough.value
    assert rough.efficiency <= truth < 0.999
    matrix = (X.T * rough.weights) @ X
    assert rough.value == pytest.approx(value_of(matrix, criterion, all_targets(X, criterion, targets)))


def test_closed_forms():
    assert checked(gaussian(2000, 7), "G").value == pytest.approx(7, rel=1e-4)
    for arms in (2, 5, 60):
        assert checked(np.eye(arms), "XY").value == pytest.approx(2 * arms, rel=1e-4)
    target = np.array([[3.0, -1.0, 0.0]])
    np.testing.assert_allclose(checked(np.eye(3), "G", target).weights, [0.75, 0.25, 0], atol=1e-3)
    quadratic = np.vander(np.linspace(-1, 1, 5), 3)
    np.testing.assert_allclose(checked(quadratic, "A").weights, [0.25, 0, 0.5, 0, 0.25], atol=2e-3)


def test_costs_buy_fewer_of_the_dear_runs():
    design = checked(np.eye(2), "XY", costs=np.array([1.0, 9.0]))
    assert design.value == pytest.approx(16, rel=1e-4)
    assert design.counts(40).tolist() == [30, 10]


AWKWARD = {
    "large": gaussian(4000, 8),
    "ties": factorial(6, (-1.0, 0.0, 1.0)),
    "polynomial": np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, 2001), 6),
    "duplicates": np.repeat(gaussian(12, 5), 60, axis=0),
    "rare direction": np.vstack([np.c_[gaussian(3000, 2), np.zeros(3000)], [0, 0, 1e-2]]),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_working_sets_prove_their_efficiency_on_every_candidate(criterion, name):
    X = AWKWARD[name]
    checked(X, criterion, None if criterion in "DA" else X[:: len(X) // 200])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_working_sets_respect_every_option(criterion):
    X = gaussian(1500, 4)
    options = OPTIONS["information"] | {"costs": np.linspace(1, 9, 1500), "upper": 1 / 200}
    checked(X, criterion, None if criterion in "DA" else X[:300], **options)


@pytest.mark.parametrize("seed", range(40))
def test_search_rounds_with_singular_optima_and_targets_of_any_scale(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(2, 15))
    X = np.vstack([np.eye(width), gaussian(rng.choice([0, 1, 60]), width, seed)])
    count = rng.choice([1, 3, 40])
    first = rng.integers(1, min(len(X), rng.choice([3, 99])), size=count)
    checked(X, "G", (X[first] - X[0]) * 10 ** rng.uniform(-3, 3, (count, 1)), tol=rng.choice([0.03, 1e-3]))


problems = st.tuples(
    st.sampled_from(CRITERIA), st.integers(1, 6), st.sampled_from([0, 5, 300]), st.integers(0, 999)
)


def drawn(problem):
    criterion, width, extra, seed = problem
    targets = None if criterion in "DA" else gaussian(5, width, seed + 1)
    return gaussian(width + extra, width, seed), criterion, targets


@settings(max_examples=40)
@given(problems)
def test_order_and_duplicates_change_nothing(problem):
    X, criterion, targets = drawn(problem)
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(np.vstack([X, X[rng.integers(len(X), size=len(X))]]))
    values = checked(X, criterion, targets).value, checked(shuffled, criterion, targets).value
    assert_same_value(*values, criterion, X.shape[1], tol=1.1e-4)


@settings(max_examples=40)
@given(problems)
def test_a_change_of_basis_changes_nothing(problem):
    X, criterion, targets = drawn(problem)
    width = X.shape[1]
    basis = np.linalg.qr(gaussian(width, width))[0]
    if criterion != "A":
        basis = basis * np.logspace(-6, 6, width)
    moved = solve(X @ basis, criterion, None if targets is None else targets @ basis)
    shift = 2 * np.linalg.slogdet(basis)[1] if criterion == "D" else 0
    assert_same_value(moved.value - shift, checked(X, criterion, targets).value, criterion, width, tol=1.1e-4)
    assert certificate(moved, X, criterion, targets) >= 1 - 1.01e-4


def test_an_ill_conditioned_basis_gives_the_same_weights():
    grid = np.linspace(0, 1, 501)
    design = solve(np.vander(grid, 11))
    assert certificate(design, np.polynomial.chebyshev.chebvander(2 * grid - 1, 10), "D") >= 1 - 1.01e-4


@pytest.mark.parametrize("criterion", ["I", "G", "XY"])
def test_rank_deficient_candidates_work_within_their_span(criterion):
    X, embedding = gaussian(40, 3), gaussian(3, 6, seed=1)
    assert solve(X @ embedding, criterion).value == pytest.approx(checked(X, criterion).value, rel=1e-4)


def test_only_differences_need_to_be_estimable_for_xy():
    assert solve([[1.0, -1.0]], "XY", np.eye(2)).value == pytest.approx(1)


def test_items_that_differ_by_rounding_errors_are_one_item():
    items = np.array([[0.3, 0.3], [0.1 + 0.2, 0.3], [1.3, 1.3]])
    assert solve([[1.0, 1.0]], "XY", items).value == pytest.approx(1)


def test_information_in_hand_can_supply_a_direction():
    design = checked(np.array([[1.0, 0.0]]), "A", information=np.diag([0.0, 4.0]))
    assert design.value == pytest.approx(1.25)


@pytest.mark.parametrize("criterion", ["D", "I"])
def test_a_warm_start_is_used_and_a_bad_one_does_no_harm(criterion):
    X = gaussian(3000, 6)
    best = checked(X, criterion)
    warm, cold = checked(X, criterion, tol=0.1, start=best.weights), checked(X, criterion, tol=0.1)
    assert warm.efficiency > 0.995 > cold.efficiency
    checked(X, criterion, start=np.eye(1, 3000)[0])


def test_bounds_can_forbid_candidates_or_leave_no_choice():
    X = gaussian(400, 3)
    upper = np.where(solve(X).weights > 1e-3, 0.0, 1.0)
    design = solve(X, upper=upper)
    assert not design.weights[upper == 0].any()
    assert design.value == pytest.approx(solve(X[upper > 0]).value, abs=3e-4)
    np.testing.assert_allclose(solve(X, "G", upper=1 / 400).weights, 1 / 400)


def test_nothing_to_estimate_is_no_error():
    for design in solve(np.eye(3), "G", np.zeros((2, 3))), solve(np.eye(3), "XY", np.ones((1, 3))):
        assert (design.value, design.efficiency, design.counts(7).sum()) == (0, 1, 7)


@pytest.mark.parametrize(("criterion", "size", "width"), [("D", 100_000, 20), ("XY", 8000, 40)])
def test_memory_grows_with_neither_copies_nor_pairs(criterion, size, width):
    X = gaussian(size, width)
    tracemalloc.start()
    solve(X, criterion, tol=0.01 if criterion == "D" else 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (X.nbytes / 2 if criterion == "D" else size**2)


def test_a_tolerance_that_cannot_be_proven_raises():
    with pytest.raises(ArmwiseError, match="could prove an efficiency of only"):
        solve(gaussian(50, 6), "XY", tol=1e-17)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, np.nan]]}, r"X\[0, 1\] is NaN"),
        ({"X": [1, 2]}, "2-dimensional"),
        ({"X": [["a"]]}, "array of numbers"),
        ({"X": np.empty((0, 2))}, "empty"),
        ({"X": np.zeros((3, 2))}, "all zeros"),
        ({"X": [[1, 0, 2], [2, 0, 4], [0, 1, 0]]}, 'rank 2 but 3 columns.*"0", "2"'),
        ({"X": [[1, 0]], "criterion": "G", "targets": [[2, 0], [1, 1e-3]]}, "Target 1 .* outside the span"),
        ({"criterion": "E"}, "criterion must be"),
        ({"targets": np.eye(2)}, "takes no targets"),
        ({"criterion": "I", "targets": np.eye(3)}, "needs 2 columns"),
        ({"tol": 0.0}, "tol must be"),
        ({"costs": [1, 0]}, r"costs\[1\] is 0"),
        ({"upper": 0.4}, "sum is 0.8"),
        ({"start": [0, 0]}, "start must"),
        ({"information": [[1, 2], [2, 1]]}, "semidefinite"),
        ({"information": np.ones((3, 2))}, "square"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ArmwiseError, match=message):
        solve(**{"X": np.eye(2)} | arguments)
