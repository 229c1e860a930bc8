import numpy as np
import pandas as pd
import pytest

from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome, zero_or_one


@pytest.fixture
def runs():
    rng = np.random.default_rng(0)
    values = 1e6 + rng.exponential(size=(90, 4))
    return Observations.of(
        rng.integers(3, size=90), values[:, :2], covariates=values[:, 2:], sheets=np.arange(90) % 4
    )


def test_pooling_in_two_steps_gives_the_moments_of_the_single_runs(runs):
    parts = runs.pooled(runs.sheets, runs.points)
    pooled = parts.pooled(parts.points)
    for point, values in pd.DataFrame(np.hstack([runs.covariates, runs.means])).groupby(runs.points):
        deviations = (values - values.mean()).to_numpy()
        np.testing.assert_allclose(pooled.sds[point], values.std()[2:])
        np.testing.assert_allclose(pooled.cubes[point], (deviations[:, 2:] ** 3).sum(axis=0), rtol=1e-6)
        np.testing.assert_allclose(pooled.products[point], deviations[:, :2].T @ deviations, rtol=1e-6)


def test_taking_a_part_away_undoes_pooling(runs):
    whole, early, late = (rows.pooled(rows.points) for rows in (runs, runs[:40], runs[40:]))
    rest = whole.less(early)
    for name in ("counts", "means", "squares", "covariates", "products"):
        np.testing.assert_allclose(getattr(rest, name), getattr(late, name), rtol=1e-6)


def test_runs_that_failed_or_lack_an_outcome_keep_rows_of_their_own():
    rows = Observations.of([0, 0, 0, 0], [[1, 2], [3, np.nan], [5, 4], [np.nan, np.nan]])
    pooled = rows.pooled(rows.points)
    assert (pooled.counts.tolist(), pooled.failed.tolist()) == ([2, 1, 1], [False, False, True])
    first = pooled.outcome(0)
    assert first.pooled(first.points).means.tolist() == [[3]]


@pytest.mark.parametrize(
    ("values", "binary"),
    [
        ([0, 1, np.nan], True),
        ([1, 1], True),
        ([-0.0], True),
        ([0, -1], False),
        ([0, 2], False),
        ([0.5], False),
    ],
)
def test_values_and_their_moments_agree_on_being_binary(values, binary):
    rows = Observations.of(np.zeros(len(values)), values)
    moments = rows.pooled(rows.points).outcome(0)
    assert (
        zero_or_one(values)
        == zero_or_one(moments.means[:, 0], moments.counts, moments.squares[:, 0])
        == binary
    )
    assert Outcome("y").seeing(values).binary == binary
