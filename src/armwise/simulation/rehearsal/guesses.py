"""What a search's settings and results say about its outcome, and what is guessed where they are silent."""

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import zero_or_one
from armwise.simulation.rehearsal.search_copy import SearchCopy

# Where nothing is known: a rate of 10% that items move by a fifth, and a tolerance of a fifth of the noise.
_RATE, _FIFTH = 0.1, 0.2


def is_binary(view: SearchCopy) -> bool:
    """Declared so, or every result so far is 0 or 1."""
    rows, outcome = view.results, view.outcome
    if outcome.declared or outcome.sd:
        return outcome.binary
    return rows.counts.sum() >= 10 and zero_or_one(rows.means[:, 0], rows.counts, rows.squares[:, 0])


def bounds(view: SearchCopy, binary: bool) -> tuple[float, float]:
    return (0.0, 1.0) if binary else view.outcome.bounds or (-np.inf, np.inf)


def level(view: SearchCopy, binary: bool) -> float:
    """The mean result, with one more at the guess if that keeps it off the edge of its range."""
    low, high = bounds(view, binary)
    guess = _RATE if binary else (low + high) / 2 if np.isfinite(low) else 0.0
    if not view.counts.any():
        return guess
    mean = float(view.means[view.counts > 0].mean())
    return mean if low < mean < high else mean + (guess - mean) / (view.counts.sum() + 1)


def noise(
    view: SearchCopy, binary: bool, baseline: float, sd: float | None, must_know: bool
) -> tuple[float, str]:
    """The sd of one measurement, and a sentence that says where it comes from."""
    if binary:
        if sd is not None:
            raise ArmwiseError("A 0/1 outcome's rate fixes its noise. Leave out --sd, and give --baseline.")
        return float(np.sqrt(abs(baseline * (1 - baseline)))), "Measurements are independent 0s and 1s."
    repeated = (view.counts > 1) & (view.sds > 0)
    if sd is None and view.outcome.sd:
        sd = view.outcome.sd
    if sd is not None:
        origin = "as you gave it"
    elif repeated.any():
        sd = float(np.sqrt(np.average(view.sds[repeated] ** 2, weights=view.counts[repeated] - 1)))
        origin = "as in your repeated runs"
    elif must_know and view.outcome.bounds is None:
        raise ArmwiseError(
            "The simulation needs the noise of one measurement, in the outcome's units. Give --sd."
        )
    else:
        sd, origin = _guess_sd(view), "which is a guess: give --sd"
    return sd, f"Measurements are independent, with noise of sd {sd:.3g}, {origin}."


def _guess_sd(view: SearchCopy) -> float:
    means = view.means[view.counts > 0]
    if len(means) > 1 and np.ptp(means):
        return float(means.std(ddof=1)) / 2
    ends = view.outcome.bounds
    return (ends[1] - ends[0]) / 6 if ends else view.settings.tolerance / _FIFTH or 1.0


def spread(view: SearchCopy, binary: bool, baseline: float, sd: float) -> float:
    """What noise leaves unexplained of the differences seen, but no less than it could be hiding."""
    seen = view.counts > 0
    if seen.sum() < 2:
        return _FIFTH * min(baseline, 1 - baseline) if binary else sd
    error = float(np.mean(sd**2 / view.counts[seen]))
    return float(
        np.sqrt(max(view.means[seen].var(ddof=1) - error, error * np.sqrt(2 / (seen.sum() - 1)) / 2))
    )
