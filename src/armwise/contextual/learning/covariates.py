"""Each covariate on a common scale, on which unit coefficients give it an effect of about unit variance."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.optimal import span


@dataclass(frozen=True, eq=False)
class Covariate:
    """`coding` rescales the centred `columns`. In a `number` it comes first, and the rest flag blanks."""

    code: int
    columns: Indices
    coding: Matrix
    number: bool


def covariates_of(values: Matrix, codes: Indices) -> list[Covariate]:
    """The covariates that vary, less any that repeats an earlier one. `codes` names each column's."""
    centred = values - values.mean(axis=0)
    varying = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
    found, bases = [], []
    for code in np.unique(codes[varying]).tolist():
        columns = np.flatnonzero(varying & (codes == code))
        block = centred[:, columns]
        bases.append(block @ span(block).basis)
        found.append(_coded(code, columns, block, bases[-1].shape[1]))
    if len(found) < 2:
        return found
    widths = np.array([basis.shape[1] for basis in bases])
    starts, stacked = np.cumsum(widths) - widths, np.hstack(bases)
    overlap = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, starts), starts, axis=1)
    repeats = np.tril(overlap > np.maximum.outer(widths, widths) - 1e-9, -1).any(axis=1)
    return [covariate for covariate, repeat in zip(found, repeats, strict=True) if not repeat]


def _coded(code: int, columns: Indices, block: Matrix, rank: int) -> Covariate:
    """Levels and flags are not scaled by their frequency, or rare ones would be expected to matter most."""
    _, first = np.unique((block * np.cos(np.arange(len(columns)))).sum(axis=1), return_index=True)
    # A category has one level more than its rank, and perhaps a row for levels that it has not seen.
    if len(first) <= rank + 2:
        return Covariate(code, columns, _whitening(block[first] - block[first].mean(axis=0)), False)
    flags = ((block == block.min(axis=0)) | (block == block.max(axis=0))).all(axis=0)
    if flags.all() or not flags.any():
        return Covariate(code, columns, _whitening(block), rank == 1)
    numbers = _whitening(block[:, ~flags])
    coding = np.zeros((len(columns), numbers.shape[1] + flags.sum()))
    coding[: len(numbers), : numbers.shape[1]] = numbers
    coding[len(numbers) :, numbers.shape[1] :] = np.diag(1 / np.ptp(block[:, flags], axis=0))
    return Covariate(code, np.concatenate([columns[~flags], columns[flags]]), coding, numbers.shape[1] == 1)


def _whitening(rows: Matrix) -> Matrix:
    basis = span(rows).basis
    scaled: Matrix = basis * np.sqrt(len(rows) / basis.shape[1])
    return scaled
