"""Tipping points: how unlike the others those with no outcome would have to be to change an answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.study.analysis.terms import Contrast
from armwise.study.analysis.trial import Trial


def tipping_points(trial: Trial, contrasts: Sequence[Contrast], null: float = 0.0) -> pd.DataFrame:
    """For each contrast, the `shift` in the mean of the `missing` people on some `arms` that would move the
    nearer end of its interval to `null`. It is infinite if no outcomes of theirs could do that.

    A shift of δ in a share f of an arm moves its mean by f·δ. The side with more missing is the one shifted.
    """
    people, analysis, names = trial.people, trial.primary, np.array(trial.ledger.arms, dtype=object)
    sample, rows = analysis.sample, []
    missing = np.bincount(people.arms[~people.observed], minlength=len(names))
    seen = np.bincount(sample.rows.arms, minlength=len(names))
    means = np.bincount(sample.rows.arms, sample.rows.outcomes, len(names)) / np.maximum(seen, 1)
    spread = float(np.std(sample.rows.outcomes - means[sample.rows.arms]))
    lowest, highest = sample.outcome.bounds or (-np.inf, np.inf)
    if trial.horizon is not None:
        lowest, highest = 0.0, trial.horizon
    for contrast in contrasts:
        pulls = contrast.weights * missing / np.maximum(missing + seen, 1)
        effect = analysis.effect(contrast.weights)
        if effect is None or not pulls.any():
            continue
        low, high = effect.limits(trial.level)
        needed = null - (low if effect.estimate > null else high)
        room = np.where(pulls * needed > 0, highest - means, means - lowest)
        side = max((pulls > 0, pulls < 0), key=lambda arms: abs(pulls[arms].sum()))
        possible = np.abs(pulls[pulls != 0]) @ room[pulls != 0] > abs(needed)
        shift = needed / pulls[side].sum() * (1 if possible else np.inf)
        alone = bool(np.abs(pulls[side]) @ room[side] > abs(needed))
        sds = abs(shift) / spread if spread else np.nan
        rows.append((contrast.name, names[side].tolist(), int(missing[side].sum()), shift, sds, alone))
    return pd.DataFrame(rows, columns=["comparison", "arms", "missing", "shift", "sds", "alone"])
