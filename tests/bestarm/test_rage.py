import numpy as np
import pytest

from armwise.bestarm import Race
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from tests.bestarm.helpers import finished, run


def test_rounds_have_the_authors_sizes():
    race = Race(5, noise=1.0, method="rage", seed=0)
    for stage in (1, 2, 3):
        counts = race.ask()
        assert counts.sum() == np.ceil(2 * 4**stage * 10 * 1.1 * np.log(2 * stage**2 * 25 / 0.05))
        race.tell(counts, np.zeros(5))


@pytest.mark.parametrize(("factor", "standing"), [(0.99, [True, True]), (1.01, [True, False])])
def test_an_item_goes_when_it_trails_by_the_width(factor, standing):
    race = Race(2, noise=3.0, method="rage")
    width = 3 * np.sqrt(2 / 100) * np.sqrt(2 * np.log(2 * 4 / 0.05))
    race.tell([100, 100], [factor * width, 0])
    assert race.standings().standing.tolist() == standing


@pytest.mark.parametrize(
    ("instance", "published"),
    [
        (instances.benchmark(6, 0.1), 7752),
        (instances.transductive(20), 33_923),
        (instances.many_arms(100, np.random.default_rng(0)), 1188),
    ],
)
def test_counts_are_near_those_of_the_authors_code(instance, published):
    ends = [
        run_search(Race(instance.items, instance.probes, noise=1.0, method="rage", seed=seed), instance, rng)
        for seed, rng in enumerate(np.random.default_rng(0).spawn(20))
    ]
    assert not any(end.regret for end in ends)
    assert np.mean([end.measurements for end in ends]) == pytest.approx(published, rel=0.3)


def test_the_noise_only_sets_the_scale():
    means = np.array([0.3, 0, 0.1])
    unit = run(Race(3, noise=1.0, method="rage", seed=0), means)
    np.testing.assert_array_equal(run(Race(3, noise=8.0, method="rage", seed=0), 8 * means, sd=8.0), unit)
    assert Race(3, noise="binary", method="rage", seed=0).ask().sum() == unit[0].sum()


def test_unknown_noise_a_tolerance_and_minimizing_all_end():
    assert finished([0, 5, 1], method="rage", sd=4.0).best == 1
    assert finished([0, 5, 1], method="rage", noise=1.0, minimize=True).best == 0
    assert finished([1, 1, 1], method="rage", noise=1.0, tolerance=0.1).certified
