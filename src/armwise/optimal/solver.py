"""Optimal designs with a certificate."""

from dataclasses import dataclass

import numpy as np

from armwise.errors import ArmwiseError
from armwise.optimal.algebra import span, whitener
from armwise.optimal.arrays import as_matrix


@dataclass(frozen=True)
class Design:
    weights: np.ndarray
    value: float
    efficiency: float
    shares: np.ndarray

    def counts(self, n, exchange=True):
        keep = np.argsort(-self.shares)[: min(n, np.count_nonzero(self.shares > 1e-5))]
        quota = (n - len(keep)) * self.shares[keep] / self.shares[keep].sum()
        counts = np.zeros(len(self.shares), dtype=np.int64)
        counts[keep] = 1 + np.diff(np.rint(np.cumsum(quota)), prepend=0)
        return counts


def solve(X, criterion="D", targets=None, tol=1e-4, *, start=None, information=None, costs=None, upper=None):
    X = as_matrix(X, "X")
    Y = X if targets is None else as_matrix(targets, "targets", X.shape[1])
    if criterion == "XY":
        i, j = np.triu_indices(len(Y), 1)
        Y = Y[i] - Y[j]
    if criterion not in ("G", "XY") or upper is not None or information is not None:
        raise ArmwiseError("Only G and XY are built so far.")
    costs = np.ones(len(X)) if costs is None else costs
    X = X / np.sqrt(costs)[:, None]
    basis = span(X).basis
    X, Y = X @ basis, Y @ basis
    w, mu = np.full(len(X), 1 / len(X)), np.full(len(Y), 1 / len(Y))
    for _ in range(100_000):
        W = whitener((X.T * w) @ X)
        U = Y @ W @ W.T
        v = (U * Y).sum(1)
        mu = mu * v / (mu @ v) + 1e-12
        mu /= mu.sum()
        g = ((X @ ((U.T * mu) @ U)) * X).sum(1)
        efficiency = (mu @ v) ** 2 / g.max() / v.max()
        if efficiency >= 1 - tol:
            return Design(w, v.max(), efficiency, w / costs / (w / costs).sum())
        w = w * np.sqrt(np.abs(g) / (mu @ v)) + 1e-10
        w /= w.sum()
    raise ArmwiseError("The solver missed its tolerance.")
