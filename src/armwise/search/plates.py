"""Wells of standard plates, numbered from 0 row by row."""

import numpy as np

from armwise.core.arrays import Indices

SHAPES = {24: (4, 6), 96: (8, 12), 384: (16, 24)}


def choose_wells(plate: int, runs: int, rng: np.random.Generator) -> Indices:
    """Random wells, in the order of pipetting. The runs that fill them are shuffled already."""
    return np.sort(rng.choice(plate, runs, replace=False))


def positions(plate: int, wells: Indices) -> tuple[Indices, Indices]:
    """Each well's row and column."""
    return np.divmod(wells, SHAPES[plate][1])


def well_names(plate: int, wells: Indices) -> list[str]:
    return [
        f"{chr(ord('A') + row)}{column + 1}" for row, column in zip(*positions(plate, wells), strict=True)
    ]
