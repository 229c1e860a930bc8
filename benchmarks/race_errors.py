"""How often the race rules out the true best or certifies a wrong item, where that is hardest to avoid.

Every scenario runs under the default options: the noise is not declared. The best item is always the first,
and leads by so little that nearly all of δ is in play.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armwise.bestarm import Race
from armwise.simulation.papers import instances
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table


@dataclass(frozen=True)
class Scenario:
    """`measure(counts, rng)` gives a sheet's means, sds and skews. A run stops at `limit` measurements."""

    values: np.ndarray
    measure: Callable
    limit: float = 1e12
    tolerance: float = 0.0
    size: int | None = None
    failures: float = 0.0
    features: np.ndarray | None = None


def gaussian(values, sds=1.0, plate_sd=0.0, **options):
    values = np.array(values, dtype=float)

    def measure(counts, rng):
        return instances.gaussian_moments(
            values + plate_sd * rng.standard_normal(), np.array(sds), counts, rng
        )

    return Scenario(values, measure, **options)


def drawn(values, shapes, **options):
    """Outcomes drawn one by one: item i's are values[i] times draws of mean 1 from shapes[i]."""

    def measure(counts, rng):
        means, sds, skews = np.full((3, len(values)), np.nan)
        for item in np.flatnonzero(counts):
            outcomes = values[item] * shapes[item](rng, counts[item])
            means[item] = outcomes.mean()
            deviations = outcomes - means[item]
            squares = deviations**2
            if squares.any():
                skews[item] = (squares @ deviations) / len(outcomes) / squares.mean() ** 1.5
            sds[item] = np.sqrt(squares.sum() / max(len(outcomes) - 1, 1))
        return means, sds, skews

    return Scenario(np.array(values), measure, **options)


def lognormal(sigma):
    return lambda rng, n: rng.lognormal(-(sigma**2) / 2, sigma, n)


def revenue(buyers):
    def draw(rng, n):
        outcomes = np.zeros(n)
        sales = rng.binomial(n, buyers)
        outcomes[:sales] = lognormal(0.5)(rng, sales) / buyers
        return outcomes

    return draw


def clicks(rates):
    rates = np.array(rates)
    return Scenario(rates, lambda counts, rng: instances.binary_moments(rates, counts, rng))


def linear(instance, sds=1.0, **options):
    return gaussian(instance.values, sds, features=instance.items, **options)


def line(slope):
    """Doses from −1 to 1 under a model with a constant; the highest is best."""
    items = np.column_stack([np.ones(7), np.linspace(1, -1, 7)])
    return instances.Instance(items, items, np.array([0, slope]))


CLOSE = [1.001, 1.0, 1.0]
SCENARIOS = {
    "Near tie, 2 items": gaussian([1e-3, 0]),
    "Near tie, 5 items": gaussian([1e-3, 0, 0, 0, 0]),
    "Gap 1.01 × tolerance, 2 items": gaussian([0.101, 0], tolerance=0.1),
    "Gap 1.01 × tolerance, 10 items": gaussian([0.101] + [0] * 9, tolerance=0.1),
    "Gaussian; the best has 5 × the sd": gaussian([1e-2, 0, 0], [5, 1, 1]),
    "Log-normal, σ = 1": drawn(CLOSE, [lognormal(1)] * 3, limit=3e4),
    "Log-normal, σ = 1 against 0.25": drawn(
        CLOSE, [lognormal(1), lognormal(0.25), lognormal(0.25)], limit=3e4
    ),
    "Revenue; 2% against 20% buy": drawn(CLOSE, [revenue(0.02), revenue(0.2), revenue(0.2)], limit=1e5),
    "3% clicks, not declared binary": clicks([0.0301, 0.03, 0.03]),
    "Sheets of 96 that shift by 10 sd": gaussian([1e-2, 0, 0], plate_sd=10, size=96, limit=3e3),
    "10% failed runs": gaussian([1e-2, 0, 0], failures=0.1),
    "A line; the best dose has 5 × the sd": linear(line(0.005), [5, 1, 1, 1, 1, 1, 1], limit=1e5),
}


def trial(scenario, delta, rng):
    """Whether the best was ruled out, whether a wrong item was certified, and whether the search ended."""
    items = len(scenario.values) if scenario.features is None else scenario.features
    race = Race(items, delta=delta, tolerance=scenario.tolerance, seed=rng)
    while not race.done and race.measurements < scenario.limit:
        asked = race.ask(scenario.size)
        failed = rng.binomial(asked, scenario.failures)
        race.tell(asked - failed, *scenario.measure(asked - failed, rng), failed=failed)
    wrong = race.certified and scenario.values[0] - scenario.values[race.best] > scenario.tolerance
    return race.evidence.wealth[0] >= 1, wrong, race.done


def rows(args):
    for name, scenario in SCENARIOS.items():
        if args.only not in name:
            continue
        cells = []
        for delta in (0.2, 0.05):
            task = lambda rng, scenario=scenario, delta=delta: trial(scenario, delta, rng)  # noqa: E731
            ruled_out, wrong, done = np.mean(repeat(task, args.runs, seed=args.seed, jobs=args.jobs), axis=0)
            cells += [f"{ruled_out:.1%}", f"{wrong:.1%}"]
        yield [name, *cells, f"{done:.0%}"]


if __name__ == "__main__":
    options = parser(__doc__, runs=2000)
    options.add_argument("--only", default="", help="run the scenarios whose names hold this text")
    header = ["Best ruled out, δ = 0.2", "Wrong certificate", "Best ruled out, δ = 0.05", "Wrong certificate"]
    print_table(["Scenario", *header, "Ended"], rows(options.parse_args()))
