import numpy as np
import pytest

from armwise.bestarm import Race, forecast, pose
from armwise.simulation.papers.instances import gaussian_moments
from tests.bestarm.helpers import at_most, drawn, factorial, finished

GRID = factorial(2, 2)[1]


@pytest.mark.parametrize(
    ("items", "means"), [(2, [0.05, 0]), (GRID, GRID @ [1, 0.1, 0.05])], ids=["arms", "model"]
)
def test_intervals_hold_at_every_look(items, means):
    means, lead_missed, item_missed = np.array(means), 0, 0
    for seed in range(40):
        race, rng, looks = Race(items, delta=0.1, seed=seed), np.random.default_rng(seed), []
        while not race.done and race.measurements < 5000:
            counts = race.ask()
            race.tell(counts, *gaussian_moments(means, 1.0, counts, rng))
            looks.append(race.standings())
        leads = [(means[look.best] - means[look.runner_up], *look.lead_interval) for look in looks]
        lead_missed += any(not low <= lead <= high for lead, low, high in leads)
        item_missed += any(not look.lower[0] <= means[0] <= look.upper[0] for look in looks)
        assert np.diff(looks[-1].lead_interval) < 14 * 2 / np.sqrt(race.measurements)
    assert max(lead_missed, item_missed) <= at_most(0.1, 40)


@pytest.mark.parametrize("noise", [None, (0, 100)])
def test_the_lead_interval_allows_for_outcomes_not_yet_seen(noise):
    def draw(rng, probes):
        return np.where(
            probes == 0, 100.0 * (rng.random(len(probes)) < 0.02), rng.uniform(1, 1.2, len(probes))
        )

    missed = set()

    def look(race):
        status = race.standings()
        if not status.lead_interval[0] <= (0.9, -0.9)[status.best] <= status.lead_interval[1]:
            missed.add(race)

    for seed in range(40):
        drawn(Race(2, noise=noise, seed=seed), draw, seed, limit=500, look=look)
    assert len(missed) <= at_most(0.05, 40)


def test_before_any_result_nothing_is_claimed():
    for items in (3, GRID):
        status = Race(items).standings()
        assert np.isnan([status.lead, *status.estimates]).all()
        assert status.lead_interval == (-np.inf, np.inf)
        assert np.isinf([status.lower, status.upper]).all()
        assert (status.remaining, status.tied) == (None, False)


def test_a_lead_cannot_exceed_the_range():
    race = Race(2, noise=(-10, 20))
    race.tell([1, 1], [3, 2])
    assert race.standings().lead_interval == (-30, 30)


def test_a_lead_is_positive_when_lower_is_better():
    status = finished([3, 2, 4], minimize=True).standings()
    assert (status.best, status.runner_up, status.remaining) == (1, 0, 0)
    assert 0 <= status.lead_interval[0] < 1 < status.lead_interval[1]
    assert status.estimates == pytest.approx([3, 2, 4], abs=0.8)


def test_rates_are_stated_at_the_level_of_most_of_the_traffic():
    race = Race(2, noise="binary")
    race.tell([10, 10], [0.3, 0.3])
    race.tell([10**5, 10**5], [0.05, 0.04])
    assert race.standings().estimates == pytest.approx([0.05, 0.04], abs=1e-3)


def test_the_remaining_cost_is_about_right():
    ratios = []
    for seed in range(30):
        midway = finished([0.2, 0, 0, 0], seed, noise=1.0, limit=600)
        if not midway.done:
            total = finished([0.2, 0, 0, 0], seed, noise=1.0).measurements
            ratios.append((total - midway.measurements) / midway.standings().remaining)
    assert 0.5 < np.median(ratios) < 2


@pytest.mark.parametrize("items", [2, 20, factorial()[1]], ids=["2 arms", "20 arms", "model"])
def test_the_forecast_is_about_the_cost_of_a_tie(items):
    options = {"noise": 2.0, "tolerance": 0.3}
    means = np.zeros(items if np.isscalar(items) else len(items))
    costs = [finished(means, seed, items, sd=2.0, **options).measurements for seed in range(25)]
    assert 0.5 < np.mean(costs) / forecast(pose(items, **options)) < 1.5
    assert forecast(pose(items, noise=2.0)) is forecast(pose(items, tolerance=0.3)) is None
