"""The cases on which whole studies are compared: 18 simulated ones and three replays of real trials.

The suite was fixed before the learner was written. One constant of the prior was since tuned on its seed 1.
"""

import itertools
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

MULTIPLES = (1 / 8, 1 / 4, 1 / 2, 1, 2)
POOL = 4000
BASELINE_SD = 0.7
ARM_SD = 0.15
DIFFERENCES = {"none": 0.0, "weak": 0.1, "strong": 0.3}
DOSES = np.linspace(0, 1, 6)
ARMS = {
    "dose": np.column_stack([DOSES, DOSES**2]),
    "factorial": np.array(list(itertools.product([0.0, 1.0], repeat=3))),
    "unrelated": np.eye(4)[:, 1:],
}


def generator(name, *keys):
    return np.random.default_rng([zlib.crc32(name.encode()), *keys])


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@dataclass(frozen=True)
class Rows:
    """One study's data, and the score of each arm for each person that its rule is judged on."""

    people: np.ndarray
    arms: np.ndarray
    outcomes: np.ndarray
    judged: np.ndarray
    regrets: np.ndarray

    def regret(self, chosen):
        """The regret of giving the people in `judged` these arms."""
        return float(self.regrets[np.arange(len(self.judged)), chosen].mean())


@dataclass(frozen=True)
class Simulated:
    """Eight covariates and unit noise. Each repetition draws new effects, with 1, 3 or all 8 moderators."""

    name: str
    columns: np.ndarray
    covariate: np.ndarray
    arm_columns: np.ndarray
    difference: float
    linear: bool
    size: int = 800

    def shape(self, covariate, rng):
        """How one covariate acts, as a standardised function over the pool."""
        block = self.columns[:, self.covariate == covariate]
        if self.linear or len(np.unique(block[:, 0])) == 2:
            return standard(block @ rng.standard_normal(block.shape[1]))
        x = standard(block[:, 0])
        cut = np.quantile(x, rng.uniform(0.25, 0.75))
        other = standard(self.columns[:, (covariate + rng.integers(1, 7)) % 7])
        shapes = [1.0 * (x > cut), np.maximum(x - cut, 0), np.abs(x - cut), np.tanh(x) * (1 + other)]
        return standard(shapes[rng.integers(4)]) * rng.choice([-1, 1])

    def profile(self, rng):
        """How something varies over the arms; a non-linear truth also strays from the arms' model."""
        basis = np.linalg.qr(self.arm_columns - self.arm_columns.mean(axis=0))[0]
        profile = standard(basis @ rng.standard_normal(basis.shape[1]))
        return profile if self.linear else standard(profile + 0.5 * rng.standard_normal(len(profile)))

    def means(self, rng):
        baseline = standard(sum(self.shape(c, rng) * rng.standard_normal() for c in range(8)))
        moderators = rng.permutation(8)[: rng.choice([1, 3, 8])]
        varying = sum(
            np.outer(self.shape(c, rng), self.profile(rng)) * rng.standard_normal() for c in moderators
        )
        return (
            BASELINE_SD * baseline[:, None]
            + ARM_SD * self.profile(rng)
            + self.difference * varying / varying.std()
        )

    def studies(self, seed, run):
        """A function from (size, each person's arm probabilities, their selection chances) to `Rows`."""
        means = self.means(generator(self.name, seed, run))
        judged = np.arange(POOL // 2)
        regrets = means[judged].max(axis=1, keepdims=True) - means[judged]

        def study(size, probabilities, selection):
            draws = generator(self.name, seed, run, 1).random((size, 2))
            # People are enrolled from one half of the pool, and rules are judged on the other.
            chances = np.cumsum(selection[POOL // 2 :])
            people = POOL // 2 + np.searchsorted(chances, draws[:, 0] * chances[-1])
            arms = (np.cumsum(probabilities[people], axis=1)[:, :-1] < draws[:, 1:]).sum(axis=1)
            noise = generator(self.name, seed, run, 2).standard_normal(size)
            return Rows(people, arms, means[people, arms] + noise, judged, regrets)

        return study


@dataclass(frozen=True)
class Replay:
    """A real trial. Rows are drawn so that their real arms follow the policy, and the rest judge the rule.

    The best rule is unknown, so regret is counted from the arm that did best in the whole table.
    """

    name: str
    columns: np.ndarray
    covariate: np.ndarray
    arm_columns: np.ndarray
    arms: np.ndarray
    outcomes: np.ndarray
    size: int

    def studies(self, seed, run):
        rows = np.arange(len(self.arms))
        counts = np.bincount(self.arms)
        means = np.bincount(self.arms, self.outcomes) / counts
        design = np.column_stack([np.eye(len(counts))[self.arms], self.columns])
        residuals = self.outcomes - design @ np.linalg.lstsq(design, self.outcomes)[0]
        scores = np.tile(means, (len(rows), 1))
        scores[rows, self.arms] += residuals * len(rows) / counts[self.arms]
        regrets = scores[:, [means.argmax()]] - scores
        waits = generator(self.name, seed, run).exponential(size=len(rows))

        def study(size, probabilities, selection):
            rates = selection * probabilities[rows, self.arms] / counts[self.arms]
            order = np.argsort(waits / np.maximum(rates, 1e-300))
            people, judged = order[:size], order[size:]
            return Rows(people, self.arms[people], self.outcomes[people], judged, regrets[judged])

        return study


def simulated_people(rng):
    """Five correlated numbers (one skewed), two yes/no covariates and a category of three levels."""
    latent = np.sqrt(0.7) * rng.standard_normal((POOL, 8)) + np.sqrt(0.3) * rng.standard_normal((POOL, 1))
    level = np.digitize(latent[:, 7], [-0.5, 0.8])
    numbers = [*latent[:, :4].T, np.exp(latent[:, 4] / 2)]
    columns = np.column_stack([*numbers, latent[:, 5] > 0, latent[:, 6] > 0.7, level == 1, level == 2])
    return columns, np.array([0, 1, 2, 3, 4, 5, 6, 7, 7])


def replay(name, table, arm, outcome, covariates, size):
    blocks = [pd.get_dummies(table[[c]], drop_first=True).to_numpy(float) for c in covariates]
    covariate = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    arms = np.unique(np.asarray(arm), return_inverse=True)[1]
    arm_columns = np.eye(arms.max() + 1)[:, 1:]
    return Replay(name, np.hstack(blocks), covariate, arm_columns, arms, np.asarray(outcome, float), size)


def replays(data):
    sharing = pd.read_csv(Path(data) / "data_sharing/data_sharing.csv")
    yield replay("data_sharing", sharing, sharing.arm, sharing.shared, sharing.columns[5:], 800)
    ist = pd.read_csv(Path(data) / "ist/ist.csv").query("1 <= OCCODE <= 4")
    arm = 2 * (ist.RXASP == "Y") + (ist.RXHEP != "N")
    covariates = ["AGE", "SEX", "RDELAY", "RCONSC", "RSBP", "RVISINF", "STYPE"]
    yield replay("ist", ist, arm, ist.OCCODE >= 3, covariates, 2000)
    thornton = pd.read_csv(Path(data) / "thornton/thornton.csv").dropna(subset=["tinc", "got", "age"])
    arm = np.digitize(thornton.tinc, [0.01, 0.75, 1.5])
    yield replay("thornton", thornton, arm, thornton.got, ["age", "distvct"], 400)


def suite(data=None):
    """Every case; the replays need the folder of public data sets."""
    columns, covariate = simulated_people(generator("people"))
    cases = [
        Simulated(f"{arms}, {differ}, {truth}", columns, covariate, ARMS[arms], sd, truth == "linear")
        for arms in ARMS
        for differ, sd in DIFFERENCES.items()
        for truth in ("linear", "non-linear")
    ]
    return cases + (list(replays(data)) if data else [])


def equal_study(case, study, size):
    """The rows that equal randomisation collects."""
    people, arms = len(case.columns), len(case.arm_columns)
    return study(size, np.full((people, arms), 1 / arms), np.ones(people))
