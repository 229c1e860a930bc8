"""Simulated tables, on which the defaults of the budgeted search were fixed. None is drawn from its model."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.screen_tables import Table

KINDS = ("plain", "yields", "skewed", "losses", "noisy")


def landscape(kind: str, rng: np.random.Generator) -> Table:
    """A full grid with random main effects and interactions, seen through the kind's own curve and noise."""
    sizes = rng.integers(5, 40, 2) if kind == "noisy" else _sizes(rng)
    grid = np.indices(sizes).reshape(len(sizes), -1)
    numeric = (sizes <= 6) & (rng.random(len(sizes)) < 0.4)
    latent = _latent(grid, numeric, rng)
    match kind:
        case "plain":
            truth, noise = latent, rng.uniform(0.1, 0.5)
        case "noisy":
            truth, noise = latent, rng.uniform(0.3, 1.0)
        case "yields":
            curve = 110 * expit(rng.uniform(1.2, 2.2) * latent - rng.uniform(0.3, 2)) - 5
            truth, noise = np.clip(curve + rng.normal(0, 3, len(curve)) * (curve > 5), 0, 100), 5.0
        case "skewed":
            truth = np.logaddexp(0, 2 * latent - 3) ** 1.3
            noise = truth.max() * rng.uniform(0.01, 0.05)
        case "losses":
            truth, noise = -np.exp(0.6 * latent), 0.05
    columns = {f"x{f}": row.astype(float if numeric[f] else str) for f, row in enumerate(grid)}
    return Table(pd.DataFrame(columns), truth, noise)


def _sizes(rng: np.random.Generator) -> np.ndarray:
    while True:
        sizes = rng.choice([2, 3, 3, 4, 4, 5, 6, 8, 12, 16, 24], rng.integers(3, 7))
        if 800 <= sizes.prod() <= 5000:
            return sizes


def _latent(grid: np.ndarray, numeric: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mean 0 and sd 1. Pairs and triples of factors interact through products of random profiles."""

    def profile(f: int) -> np.ndarray:
        steps = np.linspace(0, 1, grid[f].max() + 1)
        smooth = np.cos(rng.uniform(1, 5) * steps + rng.uniform(0, 7))
        values = smooth if numeric[f] else rng.standard_normal(len(steps))
        return ((values - values.mean()) / values.std())[grid[f]]

    strengths = np.exp(0.6 * rng.standard_normal(len(grid)))
    latent = rng.uniform(0.03, 0.25) * rng.standard_normal(grid.shape[1])
    for order, scale in enumerate((1, rng.uniform(0.2, 0.8), rng.uniform(0.1, 0.4))[: len(grid)], start=1):
        part = sum(
            np.prod([strengths[f] * profile(f) for f in group], axis=0)
            for group in combinations(range(len(grid)), order)
            for _ in range(2 * order - 1)
        )
        latent += scale * part / part.std()
    return (latent - latent.mean()) / latent.std()
