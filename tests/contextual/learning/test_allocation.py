import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from armwise.contextual import allocate
from armwise.core.errors import ArmwiseError

KINDS = {
    "distinct": lambda rng, shape: rng.standard_normal(shape) + rng.standard_normal(shape[1]),
    "few kinds of people": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "all alike": lambda rng, shape: np.tile(rng.standard_normal(shape[1]), (shape[0], 1)),
    "nearly alike": lambda rng, shape: 1e-5 * rng.standard_normal(shape) + rng.standard_normal(shape[1]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_total_is_that_of_an_exact_assignment(kind):
    rng, binding = np.random.default_rng(0), 0
    for _ in range(25):
        people, arms = rng.integers(5, 320), rng.integers(2, 7)
        scores = KINDS[kind](rng, (people, arms))
        witness = rng.integers(arms, size=people)
        available = (rng.random(scores.shape) < 0.7) | np.eye(arms, dtype=bool)[witness]
        room = np.bincount(witness, minlength=arms) + rng.choice([0, 0, 3, np.inf], arms)

        chosen = allocate(scores, available, room)

        places = np.where(available, scores, -np.inf).repeat(np.minimum(room, people).astype(int), axis=1)
        best = places[linear_sum_assignment(places, maximize=True)].sum()
        assert scores[np.arange(people), chosen].sum() == pytest.approx(best, abs=1e-6)
        assert available[np.arange(people), chosen].all()
        assert (np.bincount(chosen, minlength=arms) <= room).all()
        binding += (chosen != allocate(scores, available)).any()
    assert binding > 10


def test_scarce_places_among_equals_do_not_go_to_the_first_rows():
    chosen = allocate(np.tile([1.0, 0.0], (1000, 1)), np.ones((1000, 2), bool), np.array([500, np.inf]))
    assert abs(chosen[:500].mean() - 0.5) < 4 * 0.016


def test_an_unknown_arm_is_a_last_resort():
    scores, available = np.tile([0.0, 9.0], (4, 1)), np.ones((4, 2), bool)
    known = np.array([True, False])
    assert allocate(scores, available, known=known).sum() == 0
    assert allocate(scores, available, np.array([3, np.inf]), known).sum() == 1


@pytest.mark.parametrize(
    ("available", "room"), [([True, True], [2, 1]), ([True, False], [3, np.inf])], ids=["room", "eligibility"]
)
def test_people_who_cannot_be_placed_are_counted(available, room):
    with pytest.raises(ArmwiseError, match="no place for 2 of these 5"):
        allocate(np.zeros((5, 2)), np.tile(available, (5, 1)), np.array(room))


@pytest.mark.parametrize(
    ("scores", "room", "named"),
    [
        ([[np.nan, 0]], None, "scores"),
        ([[1, 0]], [1], "room"),
        ([[1, 0]], [np.nan, 1], "room"),
        ([[1]], None, "available"),
    ],
)
def test_bad_arrays_are_named(scores, room, named):
    with pytest.raises(ArmwiseError, match=named):
        allocate(scores, np.ones((1, 2), bool), room)
