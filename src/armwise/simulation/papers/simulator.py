"""Our reconstruction of the simulator in Jörke et al., who describe it only in outline.

People come in three types. Each type has three arms that bear on its outcome, two whose features are large
but worth nothing, and five with no features at all.
"""

import numpy as np

from armwise.core.arrays import Matrix, Vector

ARMS = 10
DIMENSION = 20


def contexts(n: int, rng: np.random.Generator) -> Matrix:
    """The features of `n` new people, shaped (n, arms, d)."""
    features = np.zeros((n, ARMS, DIMENSION))
    people, types = np.arange(n), rng.integers(3, size=n)
    features[people, types, types] = rng.standard_normal(n)
    features[:, 3:5, -1] = rng.normal(0, np.sqrt(5), (n, 2))
    for slot in (2 * types, 2 * types + 1):
        features[people, 5 + slot % 5, 3 + slot] = rng.standard_normal(n)
    return features


def parameters(rng: np.random.Generator) -> Vector:
    """A true θ: random signs, and 0 where the large features are. Outcomes add N(0, 1) noise."""
    return np.append(rng.choice([-1.0, 1.0], DIMENSION - 1), 0.0)


def rule_value(features: Matrix, estimate: Vector, theta: Vector) -> float:
    """The true mean outcome of giving each person the arm that `estimate` favours, ties shared evenly."""
    scores = features @ estimate
    favoured = scores == scores.max(axis=1, keepdims=True)
    return float(((features @ theta) * favoured / favoured.sum(axis=1, keepdims=True)).sum(axis=1).mean())
