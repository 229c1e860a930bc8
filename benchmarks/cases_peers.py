"""Other ways to find the best item on shared cases. Each follows one random order of the cases."""

import numpy as np


def successive_halving(table, budget, rng):
    """Karnin, Koren and Somekh's method. Runs that a stage cannot use pass to the next."""
    sums = table[:, rng.permutation(table.shape[1])].cumsum(axis=1)
    standing, done = rng.permutation(len(table)), 0
    for stages in range(int(np.ceil(np.log2(len(table)))), 0, -1):
        more = min(max(budget // (stages * len(standing)), 1), table.shape[1] - done)
        budget, done = budget - more * len(standing), done + more
        ranked = standing[np.argsort(-sums[standing, done - 1], kind="stable")]
        standing = ranked[: (len(standing) + 1) // 2]
    return standing[0]


def ucb_e(table, budget, rng, exploration=1.0, batch=8):
    """As in Zhou et al., "On Speeding Up Language Model Evaluation"."""
    items, cases = rng.permutation(len(table)), table.shape[1]
    sums = table[items][:, rng.permutation(cases)].cumsum(axis=1)
    done, means, bounds = np.zeros(len(table), int), np.full(len(table), -np.inf), np.full(len(table), np.inf)
    while budget > 0:
        item = bounds.argmax()
        more = min(batch, cases - done[item], budget)
        budget, done[item] = budget - more, done[item] + more
        means[item] = sums[item, done[item] - 1] / done[item]
        bounds[item] = means[item] + np.sqrt(exploration / done[item]) if done[item] < cases else -np.inf
    return items[means.argmax()]
