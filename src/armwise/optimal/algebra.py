"""Information matrices and the quadratic forms in their inverses.

LAPACK is called directly: at the sizes of a search round, the checks in the usual wrappers cost more than the
work.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.optimal.ties import tilt

BLOCK = 1 << 15  # Numbers in a block of rows, so that a block and its product stay in the processor's cache.


def information(rows: Matrix, weights: Vector | None = None) -> Matrix:
    """Σ wᵢxᵢxᵢᵀ."""
    return rows.T @ rows if weights is None else (rows.T * weights) @ rows


def whitener(matrix: Matrix) -> Matrix:
    """The inverse Cholesky factor: an upper triangle W with W Wᵀ = A⁻¹, so that xᵀA⁻¹x = ‖xW‖²."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("The information matrix is not positive definite.")
    inverse: Matrix = lapack.dtrtri(factor, overwrite_c=True)[0]
    return inverse


def dots(first: Matrix, second: Matrix) -> Vector:
    """The inner product of each row with its counterpart."""
    products: Vector = np.einsum("ij,ij->i", first, second)
    return products


def squared_norms(rows: Matrix, transform: Matrix) -> Vector:
    """‖x @ transform‖² for each x along the last axis, without ever holding the whole product."""
    flat = rows.reshape(-1, rows.shape[-1])
    norms = np.empty(len(flat))
    step = max(256, BLOCK // flat.shape[1])
    for first in range(0, len(flat), step):
        block = flat[first : first + step] @ transform
        np.einsum("ij,ij->i", block, block, out=norms[first : first + step])
    return norms.reshape(rows.shape[:-1])


def variances(rows: Matrix, matrix: Matrix) -> Vector:
    """xᵀA⁻¹x for each x along the last axis."""
    return squared_norms(rows, whitener(matrix))


@dataclass(frozen=True)
class Span:
    """The space that some rows span.

    `rows @ basis` has orthonormal columns, and `rows @ null` vanishes. `scale` holds the columns' norms.
    """

    basis: Matrix
    null: Matrix
    scale: Vector

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    def dependencies(self) -> dict[int, list[int]]:
        """Each column that is a combination of earlier ones, with the independent columns that make it up."""
        relations = (self.null * self.scale[:, None]).T
        found: dict[int, int] = {}
        free = list(range(len(relations)))
        for column in reversed(range(len(self.scale))):
            row = max(free, key=lambda row: abs(relations[row, column]), default=None)
            if row is not None and abs(relations[row, column]) > 1e-7:
                pivot = relations[row] / relations[row, column]
                relations -= np.outer(relations[:, column], pivot)
                relations[row], found[column] = pivot, row
                free.remove(row)
        return {
            column: np.flatnonzero(np.abs(relations[found[column], :column]) > 1e-7).tolist()
            for column in sorted(found)
        }

    def contains(self, targets: Matrix) -> Mask:
        """Which targets are combinations of the rows."""
        if not self.null.size:
            return np.ones(len(targets), dtype=bool)
        return squared_norms(targets, self.null) <= 1e-14 * (np.square(targets) @ self.scale**-2)


def span(rows: Matrix) -> Span:
    """Find the rows' span. The columns' units play no part."""
    gram = information(rows)
    scale = np.sqrt(gram.diagonal())
    scale[scale == 0] = scale.max() or 1.0
    factor, failed = lapack.dpotrf(gram / scale / scale[:, None])
    if not failed:
        inverse = lapack.dtrtri(factor)[0]
        if np.abs(inverse).max() < 1e3:
            return Span(inverse / scale[:, None], np.empty((len(scale), 0)), scale)
    # The Gram matrix squares the condition number, so doubtful cases go back to the rows.
    _, singular, directions, _ = lapack.dgesdd(triangle(rows) / scale if len(rows) else gram)
    rank = np.count_nonzero(singular > 1e-11 * singular[0])
    directions = directions.T / scale[:, None]
    return Span(directions[:, :rank] / singular[:rank], directions[:, rank:], scale)


def triangle(rows: Matrix, transform: Matrix | None = None) -> Matrix:
    """Rows with the same information as `rows @ transform`, but no more of them than columns."""
    step = max(8 * rows.shape[1], BLOCK // rows.shape[1])
    if len(rows) > step:
        return triangle(
            np.vstack([triangle(rows[i : i + step], transform) for i in range(0, len(rows), step)])
        )
    if transform is not None:
        rows = rows @ transform
    return np.triu(lapack.dgeqrf(rows)[0][: rows.shape[1]]) if len(rows) > rows.shape[1] else rows


def pivots(rows: Matrix) -> Indices:
    """Linearly independent rows that span the same space, picked greedily by what each adds."""
    factor, order = lapack.dgeqp3(rows.T * tilt(len(rows)))[:2]
    sizes = np.abs(factor.diagonal())
    chosen: Indices = order[: np.count_nonzero(sizes > 1e-11 * sizes[0])].astype(np.int64) - 1
    return chosen


@dataclass(frozen=True)
class Inverse:
    """A possibly singular information matrix, inverted: an estimable y has the variance ‖y @ factor‖²."""

    factor: Matrix
    unseen: Matrix
    singular: Vector

    def estimable(self, targets: Matrix) -> Mask:
        if not self.unseen.size:
            return np.ones(len(targets), dtype=bool)
        return squared_norms(targets, self.unseen) <= 1e-14 * dots(targets, targets)


def invert(rows: Matrix, width: int) -> Inverse:
    """Invert the information of well-scaled rows on their first `width` columns. The rest are nuisances."""
    rows, nuisances = rows[:, :width], rows[:, width:]
    if nuisances.size:
        rows = rows - nuisances @ np.linalg.lstsq(nuisances, rows)[0]
    _, singular, directions = np.linalg.svd(triangle(rows))
    singular = singular[singular > 1e-10 * max(singular[0], 1e-3)]
    return Inverse(directions[: len(singular)].T / singular, directions[len(singular) :].T, singular)
