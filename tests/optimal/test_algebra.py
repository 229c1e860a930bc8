import numpy as np
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

from armwise.core.threads import one_thread
from armwise.optimal import information, span, variances, whitener
from armwise.optimal.targets import Pairs


def test_variances_keep_the_leading_shape_across_blocks():
    rng = np.random.default_rng(0)
    rows, matrix = rng.normal(size=(3000, 4, 5)), information(rng.normal(size=(9, 5)), rng.random(9))
    np.testing.assert_allclose(variances(rows, matrix), ((rows @ np.linalg.inv(matrix)) * rows).sum(axis=-1))


def test_one_thread_is_lifted_afterwards():
    def threads():
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    with threadpool_limits(2):
        before = threads()
        assert one_thread()(threads)() == 1
        assert threads() == before


def test_a_singular_matrix_has_no_whitener():
    with pytest.raises(np.linalg.LinAlgError):
        whitener(np.diag([1.0, 0.0]))


def test_a_span_ignores_units_and_names_its_dependent_columns():
    a, b, c = np.random.default_rng(0).normal(size=(3, 20_000))
    rows = np.c_[a, b, 2 * a - b, 0 * a, c, b] * [1e-6, 1, 1e6, 1, 1e-3, 7]
    space = span(rows)
    np.testing.assert_allclose(information(rows @ space.basis), np.eye(3), atol=1e-9)
    assert space.dependencies() == {2: [0, 1], 3: [], 5: [1]}
    assert space.contains(np.array([rows[0] - rows[1], rows[0] * [1.001, 1, 1, 1, 1, 1]])).tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize("seed", range(12))
def test_pruning_never_loses_the_farthest_pair(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(900, 3)) ** rng.choice([1, 2])
    if seed % 3 == 0:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    farthest = np.square(points[:, None] - points).sum(axis=2).max()
    for level in (0, 0.999 * farthest):
        assert Pairs(points).above(np.eye(3), level)[1].max() == pytest.approx(farthest, rel=1e-12)


@pytest.mark.parametrize("wobble", [0, 1e-10, 1e-6])
def test_the_farthest_pair_is_found_among_thousands_that_nearly_tie(wobble):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 3000)
    points = np.c_[np.cos(angles), np.sin(angles)] * (1 + wobble * rng.normal(size=(3000, 1)))
    points = np.vstack([points, -points[:, ::-1]])
    farthest = max(cdist(part, points, "sqeuclidean").max() for part in np.split(points, 60))
    assert Pairs(points).above(np.eye(2), 0)[1].max() == pytest.approx(farthest, rel=1e-12)
