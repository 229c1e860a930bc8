"""Array types, and the checks that turn a caller's input into them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armwise.core.errors import ArmwiseError

Matrix = NDArray[np.float64]
Vector = NDArray[np.float64]
Counts = NDArray[np.int64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


def as_matrix(values: ArrayLike, name: str, columns: int | None = None, empty: bool = False) -> Matrix:
    """A finite two-dimensional array, with at least one row unless `empty`."""
    matrix = _finite(values, name, dimensions=2)
    if matrix.shape[1] == 0 or not (len(matrix) or empty):
        raise ArmwiseError(f"{name} is empty (shape {matrix.shape}). Give at least one row and one column.")
    if columns is not None and matrix.shape[1] != columns:
        raise ArmwiseError(f"{name} has shape {matrix.shape}, but needs {columns} columns, one per feature.")
    return matrix


def as_vector(values: ArrayLike, name: str, size: int | None = None) -> Vector:
    """A finite one-dimensional array."""
    vector = _finite(values, name, dimensions=1)
    if size is not None and len(vector) != size:
        raise ArmwiseError(f"{name} has shape {vector.shape}, but needs {size} entries.")
    return vector


def as_fraction(value: float, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not (isinstance(value, float | np.floating) and 0 < value < 1):
        raise ArmwiseError(f"{name} must be a number strictly between 0 and 1, not {value!r}.")
    return float(value)


def as_amount(value: float, name: str) -> float:
    """A finite number that is not negative."""
    if not (isinstance(value, int | float | np.number) and 0 <= value < np.inf):
        raise ArmwiseError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def as_positive(value: float, name: str) -> float:
    """A finite number above 0."""
    if not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
        raise ArmwiseError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def as_count(value: float, name: str, least: int = 0) -> int:
    """A whole number of at least `least`."""
    if not (isinstance(value, int | float | np.number) and value >= least and float(value).is_integer()):
        raise ArmwiseError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _finite(values: ArrayLike, name: str, dimensions: int) -> Matrix:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ArmwiseError(f"{name} must be a rectangular array of numbers: {error}.") from error
    if array.ndim != dimensions:
        raise ArmwiseError(f"{name} must be a {dimensions}-dimensional array, but has shape {array.shape}.")
    finite = np.isfinite(array)
    if not finite.all():
        place = np.argwhere(~finite)[0].tolist()
        found = "NaN" if np.isnan(array[tuple(place)]) else "infinite"
        raise ArmwiseError(f"{name}{place} is {found}. Every entry must be a finite number.")
    return array


def as_generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    if isinstance(seed, int | float | str | np.number):
        seed = as_count(seed, "seed")
    return np.random.default_rng(seed)
