"""The coverage of `learn`'s 95% intervals, and how often it says that personalising helps.

The truths are those of the final rule, and the gain is over the arm that is truly best.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from armwise.contextual import Held, Product, learn
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table

POPULATION = np.random.default_rng(0).standard_normal((4000, 4))


def linear(x, arms):
    return (0.6 * x[:, 0] - 0.4 * x[:, 1])[:, None] + np.array(arms)


def tied(x):
    return linear(x, [0, 0, 0])


def crossing(slope):
    return lambda x: linear(x, [0, 0.1, 0]) + slope * np.outer(x[:, 2], [1, 0, -1])


def curved_and_tied(x):
    return tied(x) + (x[:, 0] ** 2 + x[:, 1] * x[:, 2])[:, None]


def curved(x):
    return curved_and_tied(x) + np.column_stack([0.6 * x[:, 0] * x[:, 3], 0.8 * (x[:, 1] > 0.5), 0 * x[:, 0]])


def by_covariate(x):
    odds = np.exp(np.outer(x[:, 0] + np.abs(x[:, 1]) - 0.8, [1.5, 0, -1.5]))
    return 0.2 / 3 + 0.8 * odds / odds.sum(axis=1, keepdims=True)


def fixed(*shares):
    return lambda x: np.tile(shares, (len(x), 1))


@dataclass(frozen=True)
class Trial:
    """A trial of people from POPULATION. The first `pilot` share of it is lopsided and scores lower."""

    means: Callable
    chances: Callable | None = None
    people: int = 400
    cluster_size: int = 1
    noise: str = "normal"
    pilot: float = 0.0
    recruited: bool = False
    missing: float = 0.0

    def draw(self, rng):
        """The study, and what `learn` is told about it."""
        selection = 0.2 + POPULATION[:, 2] ** 2 if self.recruited else np.ones(len(POPULATION))
        who = rng.choice(len(POPULATION), self.people, p=selection / selection.sum())
        x, means = POPULATION[who], self.means(POPULATION[who])
        count = means.shape[1]
        chances = self.chances(x) if self.chances else np.full(means.shape, 1 / count)
        waves = (np.arange(self.people) >= self.pilot * self.people).astype(int)
        chances[waves == 0] = np.append(0.9, np.full(count - 1, 0.1 / (count - 1)))
        clusters = np.arange(self.people) // self.cluster_size
        arms = (chances.cumsum(axis=1)[:, :-1] < rng.random(self.people)[clusters, None]).sum(axis=1)
        outcomes = self.outcomes(means[np.arange(self.people), arms], clusters, rng) - 2.0 * (waves == 0)
        outcomes[rng.random(self.people) < self.missing] = np.nan
        held = Held(
            Product.per_arm(x, count), arms, waves, outcomes, clusters if self.cluster_size > 1 else None
        )
        return held, {"probabilities": chances, "weights": 1 / selection[who]}

    def outcomes(self, means, clusters, rng):
        if self.noise == "binary":
            return (rng.random(len(means)) < means).astype(float)
        if self.noise == "log-normal":
            return means + rng.lognormal(size=len(means)) - np.exp(0.5)
        shared = rng.standard_normal(len(means))[clusters]
        return means + np.sqrt(0.2) * shared + np.sqrt(0.8) * rng.standard_normal(len(means))

    def __call__(self, rng):
        held, told = self.draw(rng)
        learned = learn(held, rng, control=0, **told)
        truth, everyone = self.means(POPULATION), np.arange(len(POPULATION))
        features, arms = Product.per_arm(POPULATION, held.features.arms), truth.mean(axis=0)
        value = truth[everyone, learned.rule.recommend(features)].mean()
        # With a shifted pilot the level depends on how waves are mixed, so only contrasts have a truth.
        level = np.nan if self.pilot else 0.0
        pairs = [
            (learned.value, level + value),
            (learned.gain, value - arms.max()),
            (learned.tree_value, level + truth[everyone, learned.tree.assign(features.values)].mean()),
            (learned.means[-1], level + arms[-1]),
            (learned.differences[-1], arms[-1] - arms[0]),
        ]
        widths = [figure.high - figure.low for figure in (learned.value, learned.gain)]
        verdicts = [learned.verdict == "personalise", learned.verdict == "withheld"]
        return [*(covers(*pair) for pair in pairs), *verdicts, *widths]


def covers(figure, truth):
    return np.nan if figure is None or np.isnan(truth) else figure.low - 1e-12 <= truth <= figure.high + 1e-12


NOBODY_DIFFERS = {
    "Tied arms": Trial(tied),
    "Two tied arms, 60 people": Trial(lambda x: linear(x, [0, 0]), people=60),
    "Eight close arms": Trial(lambda x: linear(x, np.linspace(0, 0.3, 8)), people=800),
    "Shares of 80, 15 and 5%": Trial(tied, fixed(0.8, 0.15, 0.05)),
    "Wrong model, shares by covariate": Trial(curved_and_tied, by_covariate),
    "40 clusters of 10": Trial(tied, cluster_size=10),
    "Binary, about 5%": Trial(lambda x: expit(tied(x) - 3.2), noise="binary"),
    "Log-normal noise": Trial(tied, noise="log-normal"),
    "Lopsided, shifted pilot": Trial(tied, pilot=0.4),
}
PEOPLE_DIFFER = {
    "Weakly": Trial(crossing(0.15)),
    "Strongly": Trial(crossing(0.5)),
    "Wrong model, shares by covariate": Trial(curved, by_covariate, people=800),
    "Recruited, 10% missing": Trial(crossing(0.5), recruited=True, missing=0.1),
}


def row(name, trial, options):
    results = np.ma.masked_invalid(repeat(trial, options.runs, seed=options.seed, jobs=options.jobs)).mean(
        axis=0
    )
    rates = [None if rate is np.ma.masked else f"{rate:.1%}" for rate in results[:-2]]
    return [name, *rates, *(f"{width:.2f}" for width in results[-2:])]


def main():
    options = parser(__doc__, runs=1000).parse_args()
    header = [
        "Value",
        "Gain",
        "Tree",
        "Mean",
        "Difference",
        "Helps",
        "Withheld",
        "Value's width",
        "Gain's width",
    ]
    for title, trials in ("Nobody differs", NOBODY_DIFFERS), ("People differ", PEOPLE_DIFFER):
        print_table([title, *header], (row(name, trial, options) for name, trial in trials.items()))


if __name__ == "__main__":
    main()
