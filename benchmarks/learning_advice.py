"""The power of `learn`'s verdict and its test that effects differ, and the regret of its advice."""

from functools import partial

import numpy as np
import pandas as pd

from armwise import Study
from armwise.simulation.parallel import repeat
from benchmarks.common import parser, print_table

POPULATION = np.random.default_rng(0).standard_normal((2000, 4))
POPULATION -= POPULATION.mean(axis=0)
COVARIATES, ARMS = ["x1", "x2", "x3", "x4"], pd.Index(["A", "B", "C"])
# The arms, the people, and the last arm's effect as a function of the first covariate.
CASES = {
    "Slope 0.25, 800 people": (2, 800, lambda x: 0.25 * x),
    "Slope 0.25, 1,600": (2, 1600, lambda x: 0.25 * x),
    "Slope 0.3, three arms, 900": (3, 900, lambda x: 0.3 * x),
    "No effect, 800": (2, 800, lambda x: 0 * x),
    "0.1 for everyone, 800": (2, 800, lambda x: 0.1 + 0 * x),
    "0.2 for everyone, 800": (2, 800, lambda x: 0.2 + 0 * x),
    # The hardest case for the verdict: effects differ, but one arm is at least as good for all.
    "0.6 for half and 0 for the rest, 800": (2, 800, lambda x: 0.6 * (x > 0)),
}


def table_of(x):
    return pd.DataFrame(x, columns=COVARIATES).assign(id=range(len(x)))


def one_trial(arms, people, effect, rng):
    x, given = rng.standard_normal((people, 4)), rng.integers(arms, size=people)
    outcomes = 0.5 * x[:, 1] + effect(x[:, 0]) * (given == arms - 1) + rng.standard_normal(people)
    trial = table_of(x).assign(arm=ARMS[given], y=outcomes)
    seed = int(rng.integers(2**31))
    study = Study.start(None, trial=trial, id="id", arm="arm", outcome="y", covariates=COVARIATES, seed=seed)
    found, chosen = study.learn(), ARMS.get_indexer(study.recommend(table_of(POPULATION))["arm"])
    means = np.outer(effect(POPULATION[:, 0]), np.arange(arms) == arms - 1)
    regrets = means.max(axis=1, keepdims=True) - means
    rule = regrets[np.arange(len(chosen)), chosen].mean()
    single, personal = regrets[:, ARMS.get_loc(found.best)].mean(), found.advice == "rule"
    rates = [found.verdict == "personalise", found.p_differ < 0.05, personal]
    return [*rates, rule if personal else single, rule, single]


def main():
    options = parser(__doc__, runs=300).parse_args()

    def row(name, case):
        means = np.mean(
            repeat(partial(one_trial, *case), options.runs, seed=options.seed, jobs=options.jobs), axis=0
        )
        return [name, *(f"{rate:.1%}" for rate in means[:3]), *(f"{regret:.4f}" for regret in means[3:])]

    header = ["Effect", "Verdict", "Differ", "Rule advised", "Advice's regret", "Rule's", "Single arm's"]
    print_table(header, (row(*case) for case in CASES.items()))


if __name__ == "__main__":
    main()
