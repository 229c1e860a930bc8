"""The criteria and their certificates, from their definitions and with none of armwise's code."""

import itertools

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog

CRITERIA = ["D", "A", "I", "G", "XY"]


def factorial(factors, levels=(-1.0, 1.0)):
    grid = np.array(list(itertools.product(levels, repeat=factors)))
    return np.c_[np.ones(len(grid)), grid]


def all_targets(X, criterion, targets=None):
    targets = X if targets is None else targets
    if criterion == "XY":
        first, second = np.triu_indices(len(targets), 1)
        return targets[first] - targets[second]
    return np.eye(X.shape[1]) if criterion in "DA" else targets


def value_of(matrix, criterion, Y):
    if criterion == "D":
        return np.linalg.slogdet(matrix)[1]
    variances = np.einsum("ij,ij->i", Y @ np.linalg.pinv(matrix, rcond=1e-15, hermitian=True), Y)
    return {"A": np.sum, "I": np.mean}.get(criterion, np.max)(variances)


def certificate(design, X, criterion, targets=None, information=0.0, costs=1.0, upper=None):
    """The efficiency that the design's weights, and for G and XY its focus, prove."""
    weights, Y = design.weights, all_targets(X, criterion, targets)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(), 1, rtol=1e-9)
    assert upper is None or (weights <= upper * (1 + 1e-9)).all()
    rows = X / np.sqrt(np.reshape(costs, (-1, 1)))
    matrix = information + (rows.T * weights) @ rows
    inverse = np.linalg.pinv(matrix, rcond=1e-14, hermitian=True)
    if criterion == "D":
        moment, worst = matrix, len(matrix)
    elif criterion in "AI":
        moment = Y.T @ Y
        worst = np.trace(moment @ inverse)
    else:
        keys, masses = design.focus
        assert masses.min() >= 0
        listed = X if targets is None else targets
        hard = listed[keys] if criterion == "G" else listed[keys[:, 0]] - listed[keys[:, 1]]
        moment, worst = (hard.T * masses) @ hard / masses.sum(), value_of(matrix, criterion, Y)
    price = inverse @ moment @ inverse
    gains = np.einsum("ij,ij->i", rows @ price, rows)
    best = gains.max()
    if upper is not None:
        best *= -linprog(-gains / best, A_eq=np.ones((1, len(X))), b_eq=[1], bounds=(0, upper)).fun
    return np.trace(moment @ inverse) ** 2 / (best + np.sum(price * information)) / worst


def cvxpy_optimum(X, criterion, targets=None, information=0.0, costs=1.0, upper=1.0):
    size, width = X.shape
    rows = X / np.sqrt(np.reshape(costs, (-1, 1)))
    weights = cp.Variable(size, nonneg=True)
    products = np.einsum("ij,ik->jki", rows, rows).reshape(width * width, size)
    matrix = cp.reshape(products @ weights, (width, width), order="C") + information
    constraints = [cp.sum(weights) == 1] + ([weights <= upper] if upper < 1 else [])
    if criterion == "D":
        return cp.Problem(cp.Maximize(cp.log_det(matrix)), constraints).solve(cp.CLARABEL)
    bound, Y = cp.Variable((width, width), symmetric=True), all_targets(X, criterion, targets)
    constraints.append(cp.bmat([[matrix, np.eye(width)], [np.eye(width), bound]]) >> 0)
    variances = np.einsum("ij,ik->ijk", Y, Y).reshape(len(Y), -1) @ cp.vec(bound, order="C")
    loss = {"A": cp.sum, "I": cp.mean}.get(criterion, cp.max)(variances)
    return cp.Problem(cp.Minimize(loss), constraints).solve(cp.CLARABEL)


def quadratic(factors, levels):
    """The full quadratic model on a grid."""
    grid = factorial(factors, np.linspace(-1, 1, levels))
    first, second = np.triu_indices(factors + 1)
    return grid[:, first] * grid[:, second]
