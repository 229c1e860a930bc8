import numpy as np
import pytest

from armwise.contextual import Index, equivalent_index, mean_uncertainty
from armwise.contextual.planning.certificate import at_least_as_certain
from tests.contextual.populations import unit_norm
from tests.contextual.references import algorithm_1, uncertainty

RNG = np.random.default_rng(0)
OFFLINE, EVALUATION = RNG.standard_normal((120, 4, 6)) / 3, RNG.standard_normal((300, 4, 6)) / 3


@pytest.mark.parametrize("pilot", [None, [], np.empty((0, 6)), np.zeros((5, 6))])
def test_an_empty_pilot_is_worth_nothing(pilot):
    assert equivalent_index(pilot, OFFLINE, EVALUATION, size=120) == Index(0, 0, 0, capped=False)


@pytest.mark.parametrize("size", [120, 30])
@pytest.mark.parametrize("steps", [1, 7, 64, 119, 120])
def test_the_planners_own_steps_are_worth_themselves(size, steps):
    alpha = size / len(OFFLINE)
    index = equivalent_index(
        np.sqrt(alpha) * algorithm_1(OFFLINE, size)[1][:steps], OFFLINE, EVALUATION, size
    )
    assert (index.estimate, index.capped) == (alpha * steps, steps == 120)


def test_never_falls_as_rows_are_added():
    found = [equivalent_index(EVALUATION[:n, 0], OFFLINE, EVALUATION, size=120) for n in range(0, 200, 9)]
    figures = np.array([(index.estimate, index.lower, index.paper) for index in found])
    assert (np.diff(figures, axis=0) >= 0).all()
    assert (figures[:, 1:] <= figures[:, :1]).all()
    assert figures[-1, 1] > 50


@pytest.mark.parametrize("ridge", [1.0, 4.0])
def test_the_papers_figure_solves_equation_2(ridge):
    rng = np.random.default_rng(1)
    offline, evaluation = 2 * rng.random((100, 5, 1)) * unit_norm(100, rng, d=5), unit_norm(3000, rng, d=5)
    pilot, chosen = unit_norm(90, rng, d=5)[:, 0], algorithm_1(offline, 100, ridge)[1]
    offset = 2 * np.linalg.norm(offline, axis=2).max() * np.sqrt(np.log(800 / 0.05) / (2 * ridge * 3000))
    own, *steps = (
        uncertainty(evaluation, ridge * np.eye(5) + rows.T @ rows)
        for rows in [pilot, *(chosen[:m] for m in range(101))]
    )
    expected = np.flatnonzero(own + offset <= np.array(steps))[-1]
    assert equivalent_index(pilot, offline, evaluation, 100, ridge).paper == expected > 0
    assert mean_uncertainty(evaluation, ridge * np.eye(5) + pilot.T @ pilot) == pytest.approx(own)


def test_the_lower_bound_keeps_most_of_the_estimate():
    rng = np.random.default_rng(2)
    index = equivalent_index(unit_norm(100, rng)[:, 0], unit_norm(200, rng), unit_norm(1000, rng), size=200)
    assert index.paper < 0.7 * index.estimate < index.lower <= index.estimate


def test_the_lower_bound_allows_for_rare_people_whom_the_pilot_missed():
    """Most small samples hold none of them, so the estimate is too high and a normal bound would be too."""
    rng, kinds, runs = np.random.default_rng(3), np.eye(2)[:, None], 150
    offline, pilot = kinds[np.tile([0] * 9 + [1], 20)], kinds[np.zeros(100, dtype=int), 0]
    true = equivalent_index(pilot, offline, kinds[[0] * 49 + [1]], size=200).estimate
    found = [equivalent_index(pilot, offline, kinds[1 * (rng.random(50) < 0.02)], 200) for _ in range(runs)]
    assert np.mean([index.estimate > true for index in found]) > 0.25
    assert np.mean([index.lower > true for index in found]) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)


def test_the_bet_keeps_its_level_when_the_means_are_equal():
    rng, runs = np.random.default_rng(4), 2000
    wins = [
        at_least_as_certain(1.0 * (rng.random(80) < 0.2), np.full(80, 0.2), 1.0, 0.2) for _ in range(runs)
    ]
    assert 0 < np.mean(wins) <= 0.2
