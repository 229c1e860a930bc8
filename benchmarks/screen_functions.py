"""Functions of ranges with a known best value. Optuna's environment imports this too, so: no armwise."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree


@dataclass(frozen=True)
class Function:
    """Higher is better. A factor is a range (low, high), or a count of categories, coded from 0."""

    factors: list
    value: Callable  # of (points, factors) settings
    best: float
    noise: float
    runs: int
    limited: Callable | None = None  # a second outcome, which must be at most `limit`
    limit: float = 0.0
    limited_noise: float = 0.0
    mixture: bool = False  # the factors sum to 1

    def measure(self, settings, rng):
        """A column for the objective, and one for the limited outcome if there is one."""
        pairs = [(self.value, self.noise)] + [(self.limited, self.limited_noise)] * bool(self.limited)
        return np.column_stack([f(settings) + sd * rng.standard_normal(len(settings)) for f, sd in pairs])

    def judge(self, pick):
        """The pick's regret, and whether it meets the limit. One that breaks it gains nothing by that."""
        pick = np.atleast_2d(pick)
        meets = not self.limited or self.limited(pick)[0] <= self.limit
        return abs(float(self.best - self.value(pick)[0])), bool(meets)


def branin(x):
    a, b = x.T[:2]
    bowl = (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
    return -(bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def _bumps(x, widths, centres):
    distances = (np.array(widths) * (x[:, None] - np.array(centres) / 1e4) ** 2).sum(axis=2)
    return np.exp(-distances) @ [1, 1.2, 3, 3.2]


def hartmann6(x):
    widths = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8]]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    centres += [[2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
    return _bumps(x, [*widths, [17, 8, 0.05, 10, 0.1, 14]], centres)


def hartmann3(x):
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return _bumps(x, [[3, 10, 30], [0.1, 10, 35]] * 2, centres)


def ackley(x):
    ripples = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) + ripples - 20 - np.e


def log_rosenbrock(x):
    return -np.log1p((100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1))


def levy(x):
    w = 1 + (x - 1) / 4
    inner = ((w[:, :-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:, :-1] + 1) ** 2)).sum(axis=1)
    last = (w[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[:, -1]) ** 2)
    return -(np.sin(np.pi * w[:, 0]) ** 2 + inner + last)


def styblinski_tang(x):
    return -(x**4 - 16 * x**2 + 5 * x).sum(axis=1) / 2


def reaction(x):
    """A yield. Each catalyst has its own best temperature, and each solvent its own best concentration."""
    catalyst, solvent = x[:, :2].astype(int).T
    temperature, concentration, time = x[:, 2:].T
    top = np.array([70, 92, 55, 85, 78])[catalyst] * np.array([0.9, 0.7, 1, 0.8])[solvent]
    heat = (temperature - np.array([0.3, 0.7, 0.5, 0.4, 0.8])[catalyst]) / 0.35
    dilution = (concentration - np.array([0.6, 0.3, 0.35, 0.7])[solvent]) / 0.5
    return top * np.exp(-(heat**2) - dilution**2 - (heat / 2 + (time - 0.6) / 0.6) ** 2)


def tilted_bowl(x):
    """A quadratic whose axes lie along none of the factors."""
    turn = np.eye(5) - 2 * np.outer([1, -2, 3, 1, 2], [1, -2, 3, 1, 2]) / 19
    return -(((x - [0.3, 0.65, 0.4, 0.8, 0.25]) @ turn) ** 2) @ [2, 4, 8, 16, 32]


def _total(x):
    return x.sum(axis=1)


def _outside_disc(x):
    return np.hypot(x[:, 0] - 2.5, x[:, 1] - 7.5)


UNIT = [(0, 1)]
TUNED = {
    "Branin": Function([(-5, 10), (0, 15)], branin, -0.397887, 2, 30),
    "Hartmann 6": Function(6 * UNIT, hartmann6, 3.32237, 0.1, 80),
    "Ackley 5": Function(5 * [(-5, 10)], ackley, 0, 0.3, 80),
    "log Rosenbrock 3": Function(3 * [(-2, 2)], log_rosenbrock, 0, 0.15, 48),
}
UNTUNED = {
    "reaction, 2 categories and 3 ranges": Function([5, 4, *3 * UNIT], reaction, 92, 3, 60),
    "Hartmann 3 among 20": Function(20 * UNIT, lambda x: hartmann3(x[:, [3, 11, 17]]), 3.86278, 0.1, 60),
    "Levy 4, noiseless": Function(4 * [(-10, 10)], levy, 0, 0, 60),
    "Styblinski-Tang 4": Function(4 * [(-5, 5)], styblinski_tang, 156.66466, 3, 60),
    "tilted bowl 5": Function(5 * UNIT, tilted_bowl, 0, 0.3, 50),
}
LIMITED = {
    "Hartmann 6, sum at most 1.8": Function(6 * UNIT, hartmann6, 3.123, 0.1, 60, _total, 1.8),
    "Branin in a noisy disc": Function([(-5, 10), (0, 15)], branin, -0.58435, 1, 40, _outside_disc, 4.8, 0.1),
}
FUNCTIONS = TUNED | UNTUNED | LIMITED
BLENDS = ("oer_catalysts", "solar_blends")


def blends(name: str, data: Path) -> Function:
    """A measured table of mixtures. A run gives the outcome of the nearest blend, negated."""
    frame = pd.read_csv(data / "mixtures" / f"{name}.csv")
    table = frame.groupby(list(frame.columns[:-1]), as_index=False).mean().to_numpy()
    tree, values = KDTree(table[:, :-1]), -table[:, -1]
    return Function(tree.m * UNIT, lambda x: values[tree.query(x)[1]], values.max(), 0, 48, mixture=True)
