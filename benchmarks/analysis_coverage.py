"""The coverage of `Study.compare`'s 95% intervals, and how often it detects a difference."""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from armwise import Study
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table
from benchmarks.enrolments import ENROLMENTS, Enrolment

NAMES = {"id": "id", "arm": "arm", "outcome": "y"}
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
# Trials that armwise randomises: whether people come one at a time, and the outcomes in hand at each look.
RUNNING = {
    "One at a time at four sites, with drift": (True, [128]),
    "Six even looks": (False, [50, 100, 150, 200, 250, 300]),
    "Looks at 10, 80, 85, 90 and 100%": (False, [30, 240, 255, 270, 300]),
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


def study_of(data):
    covariates = {} if data.x is None else {f"x{place}": column for place, column in enumerate(data.x.T)}
    table = pd.DataFrame(
        {"id": range(len(data.y)), "arm": data.arm, "y": data.y, **covariates, **data.columns}
    )
    roles = {name: name for name in data.columns} | ({"horizon": HORIZON} if "censored" in table else {})
    return Study.start(None, trial=table, covariates=list(covariates), seed=0, **NAMES, **roles)


def one_trial(draw, rng):
    """Whether the interval holds the truth, and whether p is under 5%."""
    data = draw(rng)
    result = study_of(data).compare(scale=data.scale.replace("hazard", "ratio"))
    effect = (result.hazards if data.scale == "hazard" else result.effects).iloc[0]
    return effect.low <= data.truth <= effect.high, effect.p < 0.05


def differ(draw, rng):
    found = (study_of(draw(rng)).learn().p_differ or 1.0) < 0.05
    return not found, found


@cache
def enrolled(singly, size, seed):
    rng = np.random.default_rng(seed)

    def people(count):
        return pd.DataFrame(
            {"id": range(count), "site": rng.integers(4, size=count), "x": rng.normal(size=count)}
        )

    start = NAMES | {"arms": ["A", "B"], "pool": people(100), "covariates": ["x"], "strata": "site"}
    return Enrolment.of(start, {"size": size, "method": "equal"}, people, seed=seed, singly=singly)


def running(singly, looks, rng):
    """Whether every look's interval holds the truth, and whether any look detects a difference."""
    enrolment = enrolled(singly, looks[-1], int(rng.integers(ENROLMENTS)))
    people, covered = enrolment.people, True
    drift = people.id / len(people)
    outcomes = people[["id"]].assign(y=people.site + people.x + drift + rng.standard_normal(len(people)))
    with enrolment.study() as study:
        for start, end in pairwise([0, *looks]):
            study.record(outcomes[start:end])
            effect = study.compare().effects.iloc[0]
            covered &= effect.low <= 0 <= effect.high
    return covered, not covered


def main():
    arguments = parser(__doc__, runs=2000)
    arguments.add_argument("--only", default="", help="run the trials whose names match this pattern")
    options = arguments.parse_args()
    tasks = {name: partial(one_trial, draw) for name, draw in TRIALS.items()}
    tasks |= {name: partial(running, *kind) for name, kind in RUNNING.items()}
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
        if re.search(options.only, name)
    )
    print_table(["Trial", "Coverage", "Detected"], rows)


if __name__ == "__main__":
    main()
