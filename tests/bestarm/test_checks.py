import numpy as np
import pytest

from armwise.bestarm import Race
from armwise.simulation.papers.instances import gaussian_moments
from tests.bestarm.helpers import at_most, drawn, factorial, finished, run

LEVELS, FEATURES = factorial()
ADDITIVE = FEATURES @ np.array([0, 1, 2, 3, 0.5, 1, 2, -1, 0.4, 1.5])


@pytest.mark.parametrize("size", [None, 24])
def test_a_true_model_is_seldom_rejected(size):
    races = [finished(ADDITIVE, seed, FEATURES, check=True, size=size) for seed in range(30)]
    assert sum(race.reason == "misfit" for race in races) <= at_most(0.02, 30)
    assert all(race.standings().measured[race.best] >= 4 for race in races if race.certified)


def test_an_interaction_ends_the_search_uncertified():
    means = ADDITIVE + 6.0 * ((LEVELS[:, 0] == 0) & (LEVELS[:, 1] < 2))
    assert {finished(means, seed, FEATURES, check=True).reason for seed in range(10)} == {"misfit"}


def test_a_winner_that_only_the_model_likes_is_caught_by_measuring_it():
    means = ADDITIVE - 8.0 * (ADDITIVE.max() == ADDITIVE)
    for seed in range(10):
        race = finished(means, seed, FEATURES, check=True)
        assert race.reason == "misfit"


@pytest.mark.parametrize("sds", [2.0, np.array([1, 1, 3])])
def test_a_declared_sd_that_is_too_small_ends_the_search_until_it_is_amended(sds):
    race = finished([0.1, 0, 0], noise=1.0, sd=sds)
    assert (race.reason, race.certified) == ("noise", False)
    race.amend(noise=3.0)
    run(race, [0.1, 0, 0], sd=sds)
    assert (race.certified, race.best) == (True, 0)


def test_long_tails_are_seldom_taken_for_a_wrong_sd():
    def draw(rng, probes):
        return 0.3 * probes + rng.lognormal(size=len(probes)) / np.sqrt(np.e * (np.e - 1))

    races = [drawn(Race(5, noise=1.0, seed=seed), draw, seed) for seed in range(40)]
    assert sum(race.reason == "noise" for race in races) <= at_most(0.05, 40)


@pytest.mark.parametrize("level", [5.0, 0.1])
def test_equal_outcomes_do_not_contradict_a_model(level):
    race = finished(np.full(9, level), 1, factorial(3, 2)[1], check=True, sd=0.0, size=24, limit=200)
    assert not race.done


def with_failures(rates, seed=0):
    race, rng = Race(3, seed=seed), np.random.default_rng(seed)
    while not race.done:
        asked = race.ask()
        failed = rng.binomial(asked, rates)
        race.tell(
            asked - failed, *gaussian_moments(np.array([0.2, 0, 0]), 1, asked - failed, rng), failed=failed
        )
    return race


def test_even_failures_do_not_stand_in_the_way():
    assert all(with_failures(0.2, seed).certified for seed in range(15))


@pytest.mark.parametrize("rates", [[0.4, 0.05, 0.05], [0, 0, 1]])
def test_uneven_failures_withhold_the_certificate(rates):
    race = with_failures(rates)
    assert (race.reason, race.certified) == ("failures", False)


def test_a_lost_plate_is_not_blamed_on_its_items():
    race = Race(3, noise=1.0, seed=0)
    race.tell([0, 0, 0], [0, 0, 0], failed=[18, 1, 0])
    race.tell([200, 200, 200], [1, 0, 0])
    assert (race.certified, race.best) == (True, 0)


def test_a_hopeless_items_failures_block_nothing():
    assert all(with_failures([0.02, 0.02, 0.5], seed).certified for seed in range(5))


def test_later_results_can_overturn_a_certificate():
    race = Race(2, noise=1.0, budget=10**9, seed=0)
    while not race.certified:
        race.tell([200, 200], [0.15, 0])
    assert race.standings().standing.tolist() == [True, False]
    race.tell([1000, 1000], [0, 1])
    assert (race.certified, race.best) == (True, 1)
