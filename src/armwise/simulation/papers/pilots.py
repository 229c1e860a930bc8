"""The six ways of collecting a pilot that Jörke et al. compare, on their simulator."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from armwise.contextual import Policy, sampler_planner
from armwise.contextual.planning.policy import highest
from armwise.core.arrays import Matrix, Vector
from armwise.simulation.papers import simulator

PILOTS = ("Sampler", "LinUCB", "Fixed", "Opt", "Random", "MaxNorm")
# The width that Li et al. give LinUCB, at δ = 0.05.
_WIDTH = 1 + np.sqrt(np.log(2 / 0.05) / 2)


@dataclass(frozen=True)
class Arrivals:
    """People in order of arrival: their features (n, arms, d), and the outcome that each arm would give."""

    features: Matrix
    outcomes: Matrix

    @classmethod
    def draw(cls, n: int, theta: Vector, rng: np.random.Generator) -> Self:
        features = simulator.contexts(n, rng)
        return cls(features, features @ theta + rng.standard_normal((n, 1)))

    def given(self, arms: NDArray[np.int64]) -> tuple[Matrix, Vector]:
        """The features and outcomes that are observed when these arms are given."""
        people = np.arange(len(arms))
        return self.features[people, arms], self.outcomes[people, arms]

    def randomised(self, policy: Policy, rng: np.random.Generator) -> NDArray[np.int64]:
        """An independent draw from the policy for each person, as the paper's sampler makes."""
        return _draw(policy.probabilities(self.features), rng)


def pilot_arms(name: str, people: Arrivals, theta: Vector, rng: np.random.Generator) -> NDArray[np.int64]:
    """The arm that the named pilot policy gives each person."""
    n = len(people.features)
    match name:
        case "Sampler":
            return people.randomised(sampler_planner(simulator.contexts(2 * n, rng), 2 * n), rng)
        case "LinUCB":
            return _lin_ucb(people)
        case "Fixed":
            return np.ones(n, dtype=np.int64)
        case "Opt":
            return _draw(highest(people.features @ theta), rng)
        case "MaxNorm":
            return _draw(highest(np.square(people.features).sum(axis=2)), rng)
    return rng.integers(simulator.ARMS, size=n)


def _draw(probabilities: Matrix, rng: np.random.Generator) -> NDArray[np.int64]:
    return np.asarray(np.argmax(probabilities / rng.exponential(size=probabilities.shape), axis=1))


def _lin_ucb(people: Arrivals) -> NDArray[np.int64]:
    inverse, score, arms = np.eye(simulator.DIMENSION), np.zeros(simulator.DIMENSION), []
    for features, outcomes in zip(people.features, people.outcomes, strict=True):
        solved = features @ inverse
        variances = (solved * features).sum(axis=1)
        arm = np.argmax(solved @ score + _WIDTH * np.sqrt(variances))
        inverse -= np.outer(solved[arm], solved[arm]) / (1 + variances[arm])
        score += outcomes[arm] * features[arm]
        arms.append(arm)
    return np.array(arms)
