"""Wells of standard plates, numbered from 0 row by row."""

import re
from collections.abc import Iterable
from string import ascii_uppercase

import numpy as np

from armwise.core.arrays import Indices

SHAPES = {6: (2, 3), 12: (3, 4), 24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_WELL = re.compile(r"([A-Z]{1,2})[\s:_-]?(\d{1,3})")


def choose_wells(plate: int, runs: int, rng: np.random.Generator) -> Indices:
    """Random wells, in the order of pipetting. The runs that fill them are shuffled already."""
    return np.sort(rng.choice(plate, runs, replace=False))


def positions(plate: int, wells: Indices) -> tuple[Indices, Indices]:
    """Each well's row and column."""
    return np.divmod(wells, SHAPES[plate][1])


def well_names(plate: int, wells: Indices) -> list[str]:
    return [f"{ROW_NAMES[row]}{column + 1}" for row, column in zip(*positions(plate, wells), strict=True)]


def find_wells(plate: int, names: Iterable[str]) -> Indices:
    """The well that each name, such as A1, a01 or A:1, stands for; -1 if the plate has none."""
    wells = {name: well for well, name in enumerate(well_names(plate, np.arange(plate)))}
    parts = (_WELL.fullmatch(name.upper()) for name in names)
    return np.array([wells.get(f"{part[1]}{int(part[2])}", -1) if part else -1 for part in parts], np.int64)
