"""Slow and plain versions to compare with: Algorithm 1 line by line, ū, and the optimum by a conic solver."""

import numpy as np


def uncertainty(features, information):
    """ū, straight from Eq. 2."""
    rows = np.ma.filled(features, 0.0)
    return np.sqrt(((rows @ np.linalg.inv(information)) * rows).sum(axis=2).max(axis=1)).mean()


def expected_information(features, probabilities, size, pilot=None, ridge=1.0):
    rows = np.ma.filled(features, 0.0).reshape(-1, features.shape[2])
    information = size / len(features) * (rows.T * probabilities.ravel()) @ rows
    return information + ridge * np.eye(rows.shape[1]) + (0 if pilot is None else pilot.T @ pilot)


def most_uncertain(context, inverse):
    """Line 12: the chance of each arm, which is 1 unless several tie."""
    rows = np.ma.filled(context, 0.0)
    norms = np.sqrt(((rows @ inverse) * rows).sum(axis=1))
    if np.ma.is_masked(context):
        norms[context.mask.any(axis=1)] = -1
    tied = norms >= norms.max() * (1 - 5e-10)
    return tied / tied.sum()


def algorithm_1(offline, size, ridge=1.0, pilot=None, skipped=0):
    """The inverse behind each step's policy, and the features that it chose."""
    alpha = size / len(offline)
    sigma = ridge * np.eye(offline.shape[2]) + (0 if pilot is None else pilot.T @ pilot)
    policies, chosen, saved = [], [], None
    for m in range(skipped, len(offline)):
        determinant = np.linalg.slogdet(sigma)[1]
        if m == skipped or determinant > np.log(2) + saved + 1e-11:
            saved, inverse = determinant, np.linalg.inv(sigma)
        policies.append(inverse)
        chances = most_uncertain(offline[m], inverse)
        rows = np.ma.filled(offline[m], 0.0)
        chosen.append(rows[chances.argmax()])
        sigma = sigma + alpha * (rows.T * chances) @ rows
    return policies, np.array(chosen)


def mixture(policies, features):
    """Line 17."""
    return np.mean(
        [[most_uncertain(context, inverse) for context in features] for inverse in policies], axis=0
    )


def conic_optimum(kinds, size, pilot, floor=0.0, capacity=None):
    """The least ū over all policies, when the `kinds` of people (kinds, arms, d) are equally common."""
    import cvxpy as cp

    count, arms, d = kinds.shape
    chances, certainty = cp.Variable((count, arms)), cp.Variable(count)
    information = cp.Variable((d, d), symmetric=True)
    outers = np.einsum("sai,saj->saij", kinds, kinds)
    added = cp.reshape(cp.vec(chances, order="C") @ outers.reshape(-1, d * d), (d, d), order="C") / count
    constraints = [information == (np.eye(d) + pilot.T @ pilot) / size + added]
    constraints += [chances >= floor, cp.sum(chances, axis=1) == 1]
    # φᵀΣ⁻¹φ ≤ 1/t exactly when Σ − t·φφᵀ is positive semidefinite.
    constraints += [information - certainty[s] * outers[s, a] >> 0 for s, a in np.ndindex(count, arms)]
    if capacity is not None:
        constraints.append(cp.sum(chances, axis=0) / count <= np.minimum(capacity / size, 1))
    problem = cp.Problem(cp.Minimize(cp.sum(cp.power(certainty, -0.5)) / count), constraints)
    return problem.solve(solver="CLARABEL") / np.sqrt(size)
