"""The coverage of `compare`'s 95% intervals, and how often it detects a difference.

Trials go through `contextual.analyse`, which is quick, or with --study through `Study.compare`.
"""

from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from armwise import Study, contextual
from armwise.contextual.inference.cox import hazard_ratios
from armwise.contextual.inference.heterogeneity import p_differ
from armwise.contextual.inference.survival import pseudo_values
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table

HORIZON = 1.5
NORMAL = np.random.default_rng(0).standard_normal(200_000)


@dataclass
class Data:
    """One trial of two arms, and its true effect on the `scale`."""

    arm: np.ndarray
    y: np.ndarray
    truth: float
    x: np.ndarray | None = None
    scale: str = "difference"
    columns: dict = field(default_factory=dict)


def halves(rng, people, share=0.5):
    return rng.permutation(np.arange(people) < share * people).astype(int)


def small(rng, people=16, covariates=1, share=0.5, sds=(1, 1), slope=0.0, noise="standard_normal"):
    arm, x = halves(rng, people, share), rng.standard_normal((people, covariates))
    return Data(
        arm, x[:, 0] * (1 + slope * arm) + np.array(sds)[arm] * getattr(rng, noise)(size=people), 0, x
    )


def pairs(rng, count=12, binary=False, lost=0.0):
    pair, arm = np.repeat(np.arange(count), 2), np.arange(2 * count) % 2
    y = 2 * rng.standard_normal(count)[pair] + rng.standard_normal(2 * count)
    y = np.where(rng.random(2 * count) < lost, np.nan, y > 0 if binary else y)
    return Data(arm, y, 0, columns={"strata": pair})


def stratified(rng):
    site = np.repeat(np.arange(8), [6, 6, 6, 6, 12, 12, 24, 24])
    arm = (np.arange(96) % 3 == 0).astype(int)
    return Data(arm, site + rng.standard_normal(96) * (1 + site / 4), 0, columns={"strata": site})


@cache
def arrivals(number):
    """128 people at four sites, given their arms one at a time."""
    rng, tally, arms = np.random.default_rng(number), None, []
    sites, person = rng.integers(4, size=128), contextual.Product.per_arm(np.zeros((1, 0)), 2)
    for site in sites:
        given = contextual.assign(contextual.equal_policy(2), person, rng, strata=site[None], tally=tally)
        tally = given.tally
        arms.append(given.arms[0])
    return sites, np.array(arms)


def one_at_a_time(rng):
    site, arm = arrivals(rng.integers(50))
    return Data(arm, site + np.arange(128) / 128 + rng.standard_normal(128), 0, columns={"strata": site})


def clustered(rng, count=12, binary=False):
    cluster = np.repeat(np.arange(count), rng.integers(5, 40, count))
    x = rng.standard_normal((len(cluster), 1))
    y = 0.5 * x[:, 0] + 0.35 * rng.standard_normal(count)[cluster] + rng.standard_normal(len(cluster))
    return Data(
        halves(rng, count)[cluster], 1.0 * (y > 1) if binary else y, 0, x, columns={"cluster": cluster}
    )


def events(rng, people, rate, odds=1.0, slope=0.5, scale="difference", share=0.5):
    arm, x, base = halves(rng, people, share), rng.standard_normal((people, 1)), np.log(rate / (1 - rate))
    low, high = _rates(base, slope, odds)
    truth = {"difference": high - low, "ratio": high / low, "odds": high / (1 - high) * (1 - low) / low}[
        scale
    ]
    return Data(
        arm, 1.0 * (rng.random(people) < expit(base + slope * x[:, 0] + np.log(odds) * arm)), truth, x, scale
    )


@cache
def _rates(base, slope, odds):
    return [expit(base + slope * NORMAL + shift).mean() for shift in (0, np.log(odds))]


def censored(rng, people=120, ratio=1.0, scale="difference"):
    """Follow-up is shorter on the treated arm."""
    arm, hazards = halves(rng, people), np.array([1, ratio])
    times, ends = rng.exponential(1 / hazards[arm]), rng.uniform(0, 5 - 1.5 * arm)
    truth = ratio if scale == "hazard" else np.diff((1 - np.exp(-hazards * HORIZON)) / hazards)[0]
    return Data(arm, np.minimum(times, ends), truth, scale=scale, columns={"censored": ends < times})


def by_covariate(rng, people=400):
    """A wrong model, and chances from 15% to 85%."""
    x = rng.standard_normal((people, 1))
    chance = 0.15 + 0.7 * expit(2 * (x[:, 0] ** 2 - 1))
    arm = (rng.random(people) < chance).astype(int)
    columns = {"probability": np.where(arm, chance, 1 - chance)}
    return Data(arm, np.abs(x[:, 0]) + rng.standard_normal(people), 0, x, columns=columns)


TRIALS = {
    "16 people, one covariate": small,
    "40 people, five covariates": partial(small, people=40, covariates=5),
    "10 against 30, the 10 twice as noisy": partial(small, people=40, share=0.25, sds=(1, 2)),
    "200 people, a strong moderator": partial(small, people=200, slope=2.0),
    "100 people, log-normal noise": partial(small, people=100, noise="lognormal"),
    "Chances by covariate, a wrong model": by_covariate,
    "12 pairs": pairs,
    "40 pairs, a tenth of people lost": partial(pairs, count=40, lost=0.1),
    "50 pairs, 0/1": partial(pairs, count=50, binary=True),
    "Eight strata, 1:2": stratified,
    "One at a time at four sites, with drift": one_at_a_time,
    "12 clusters of 5 to 40": clustered,
    "20 such clusters, 0/1": partial(clustered, count=20, binary=True),
    "60 people, 30% events": partial(events, people=60, rate=0.3),
    "600 people, 2% events": partial(events, people=600, rate=0.02),
    "The same, doubled": partial(events, people=600, rate=0.02, odds=2),
    "The same, as a ratio": partial(events, people=600, rate=0.02, odds=2, scale="ratio"),
    "300 people, a strong covariate, odds": partial(
        events, people=300, rate=0.3, odds=2, slope=1.5, scale="odds"
    ),
    "120 people, censored": censored,
    "The same, hazard 0.6": partial(censored, ratio=0.6),
    "The same, its hazard ratio": partial(censored, ratio=0.6, scale="hazard"),
}
# The shares of the planned outcomes at which there is a look.
LOOKS = {
    "Six even looks": np.arange(1, 7) / 6,
    "Looks at 10, 80, 85, 90 and 100%": np.array([0.1, 0.8, 0.85, 0.9, 1]),
}


# Trials in which no covariate changes the effect, for `learn`'s test that one does.
ALIKE = {
    "p_differ: 800 people, four covariates": partial(small, people=800, covariates=4),
    "p_differ: 40 against 160, the 40 three times as noisy": partial(
        small, people=200, covariates=4, share=0.2, sds=(1, 3)
    ),
    "p_differ: chances by covariate, a wrong model": by_covariate,
    "p_differ: 20 clusters": partial(clustered, count=20),
    "p_differ: 600 people, 2% events": partial(events, people=600, rate=0.02),
}


def analysis_of(data, people=None):
    rows, columns = slice(people), data.columns
    x = np.zeros((len(data.y), 0)) if data.x is None else data.x
    y = pseudo_values(data.y, columns["censored"], HORIZON, data.arm) if "censored" in columns else data.y
    held = contextual.Held(
        contextual.Product.per_arm(x[rows], 2), data.arm[rows], None, y[rows], columns.get("cluster")
    )
    own = columns.get("probability")
    chances = None if own is None else np.where(np.eye(2)[data.arm], own[:, None], np.nan)
    return contextual.analyse(held, strata=columns.get("strata"), probabilities=chances)


def on_arrays(data, people=None):
    analysis = analysis_of(data, people)
    if data.scale == "hazard":
        return hazard_ratios(analysis, data.y, data.columns["censored"], 0)[1]
    return analysis.versus(1, 0, data.scale)


def differ(draw, rng):
    found = (p_differ(analysis_of(draw(rng)).sample) or 1.0) < 0.05
    return not found, found


def table_of(data):
    covariates = {} if data.x is None else {f"x{place}": column for place, column in enumerate(data.x.T)}
    table = pd.DataFrame(
        {"id": range(len(data.y)), "arm": data.arm, "y": data.y, **covariates, **data.columns}
    )
    return table, {"id": "id", "arm": "arm", "outcome": "y", "covariates": list(covariates)}


def figures(data, study):
    """The interval's limits and the p-value."""
    if not study:
        effect = on_arrays(data)
        return *effect.limits(), effect.p()
    table, names = table_of(data)
    names |= {name: name for name in data.columns} | ({"horizon": HORIZON} if "censored" in table else {})
    result = Study.start(None, trial=table, **names).compare(scale=data.scale.replace("hazard", "ratio"))
    return tuple((result.hazards if data.scale == "hazard" else result.effects).loc[0, ["low", "high", "p"]])


def one_trial(draw, study, rng):
    """Whether the interval holds the truth, and whether p is under 5%."""
    data = draw(rng)
    low, high, p = figures(data, study)
    return low <= data.truth <= high, p < 0.05


@cache
def _level(counts, planned):
    return contextual.Looks.of(counts, [planned] * len(counts)).level(0.05)


def with_looks(shares, study, rng, people=300):
    """Whether every look's interval holds the truth, and whether any look detects a difference."""
    data, counts = small(rng, people), tuple(np.rint(shares * people).astype(int).tolist())
    if study:
        table, names = table_of(data)
        running = Study.start(None, arms=[0, 1], pool=table[:50], **names)
        running.plan(people, method="equal")
        running.assign(table.drop(columns="arm"))
        looks = []
        for count in counts:
            running.record(table.drop(columns="arm")[:count])
            looks.append(running.compare().effects.loc[0, ["low", "high"]])
    else:
        looks = [
            on_arrays(data, count).limits(_level(counts[: k + 1], people)) for k, count in enumerate(counts)
        ]
    covered = all(low <= 0 <= high for low, high in looks)
    return covered, not covered


def main():
    arguments = parser(__doc__, runs=2000)
    arguments.add_argument("--study", action="store_true")
    arguments.add_argument("--only", default="", help="part of a trial's name")
    options = arguments.parse_args()
    tasks = {name: partial(one_trial, draw, options.study) for name, draw in TRIALS.items()}
    tasks |= {name: partial(with_looks, shares, options.study) for name, shares in LOOKS.items()}
    tasks |= {name: partial(differ, draw) for name, draw in ALIKE.items()}
    rows = (
        [
            name,
            *(
                f"{rate:.1%}"
                for rate in np.mean(repeat(task, options.runs, seed=options.seed, jobs=options.jobs), axis=0)
            ),
        ]
        for name, task in tasks.items()
        if options.only in name
    )
    print_table(["Trial", "Coverage", "Detected"], rows)


if __name__ == "__main__":
    main()
