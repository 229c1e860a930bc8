"""A test, valid at any sample size, that one body of data leaves less uncertainty on average than another."""

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.planning.uncertainty import Information
from armwise.core.arrays import Matrix

# Shares of the wealth that may be lost on one person. Averaging over them spares us choosing one from the
# data.
BET_SIZES = 0.95 / 2.5 ** np.arange(6)


def largest_uncertainty(information: Information, *groups: Features) -> float:
    """The most uncertain anyone can be whose features are no longer than the longest in `groups`."""
    longest = max(Information.ridge(group).uncertainties(group).max() for group in groups)
    return float(longest / np.sqrt(np.linalg.eigvalsh(information.matrix).min()))


def at_least_as_certain(own: Matrix, other: Matrix, spread: float, delta: float) -> bool:
    """Whether paired differences show E[own] < E[other] at level δ, given 0 ≤ other and own ≤ spread.

    Otherwise each factor 1 + bet·(other − own)/spread is positive with mean at most 1, so the product
    reaches 1/δ with probability at most δ.
    """
    log_wealth = np.log1p(np.outer(BET_SIZES / (spread or 1.0), other - own)).sum(axis=1)
    return bool(np.logaddexp.reduce(log_wealth) >= np.log(len(BET_SIZES) / delta))
