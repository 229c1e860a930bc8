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


def paired_race(table, rng, tolerance=0.0, first=16, growth=1.25):
    """Drops an item once it is two standard errors of the paired difference from mattering. No guarantee.

    Returns the pick and the runs."""
    table, cases = table[:, rng.permutation(table.shape[1])], table.shape[1]
    standing, done, runs = np.arange(len(table)), 0, 0
    while len(standing) > 1 and done < cases:
        more = min(max(int(done * growth), first), cases) - done
        done, runs = done + more, runs + more * len(standing)
        scores = table[standing, :done]
        leader = scores.sum(axis=1).argmax()
        gaps = scores[leader] - scores
        errors = gaps.std(axis=1, ddof=1) * np.sqrt(1 / done - 1 / cases)
        stays = gaps.mean(axis=1) + tolerance <= 2 * errors
        stays[leader] = True
        standing = standing[stays]
    return standing[table[standing, :done].sum(axis=1).argmax()], runs


def plain_betting(table, rng, risk=0.05, first=8, growth=1.25):
    """Every standing item gets the same fresh cases, and bets on its differences from the leader, against the
    mean that the remaining cases would need for it to catch up. Returns the pick and the runs."""
    table, cases = table[:, rng.permutation(table.shape[1])], table.shape[1]
    standing, done, runs, wealth = np.arange(len(table)), first, first * len(table), np.zeros(len(table))
    while len(standing) > 1 and done < cases:
        end = min(int(done * growth), cases)
        gaps = table[standing[table[standing, :done].sum(axis=1).argmax()], :end] - table[standing, :end]
        needed = -(gaps.cumsum(axis=1) - gaps)[:, done:] / (cases - np.arange(done, end))
        edge = np.maximum(gaps[:, :done].mean(axis=1, keepdims=True) - needed, 0)
        variance = gaps[:, :done].var(axis=1, keepdims=True) + 0.25 / done
        stakes = np.minimum(edge / (variance + edge**2), 0.9 / np.maximum(1 + needed, 1e-9))
        wealth[standing] += np.log1p(stakes * (gaps[:, done:] - needed)).sum(axis=1)
        done, runs, sums = end, runs + (end - done) * len(standing), table[standing, :end].sum(axis=1)
        stays = (wealth[standing] < -np.log(risk)) & (sums + cases - done >= sums.max())
        stays[sums.argmax()] |= not stays.any()
        standing = standing[stays]
    return standing[table[standing, :done].sum(axis=1).argmax()], runs
