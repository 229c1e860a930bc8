"""Observations as they are stored, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from armwise.core.observations import FAILED, Observations
from armwise.journal.searches import Rows


def stored(rows: Observations) -> Rows:
    """Without the columns that hold only their defaults."""
    totals, covariates = bool((rows.counts != 1).any()), rows.covariates.shape[1] > 0
    return Rows(
        rows.points.astype(np.int32),
        rows.means,
        rows.failed,
        rows.counts if totals else None,
        rows.squares if totals else None,
        rows.cubes if totals else None,
        rows.cases.astype(np.int32) if (rows.cases >= 0).any() else None,
        rows.covariates if covariates else None,
        rows.products if covariates and totals else None,
    )


def loaded(rows: Rows, covariates: int, **columns: Any) -> Observations:
    given = {name: column for name, column in vars(rows).items() if column is not None}
    given.setdefault("covariates", np.full((len(rows.points), covariates), np.nan))
    return Observations.of(states=given.pop("failed") * FAILED, **given | columns)


def with_covariates_filled(rows: Observations) -> Observations:
    """A blank covariate is taken as the mean of those that came with it, which says nothing of the item."""
    blank = np.isnan(rows.covariates)
    if not blank.any():
        return rows
    means = np.nansum(rows.covariates, axis=0) / np.maximum((~blank).sum(axis=0), 1)
    return replace(rows, covariates=np.where(blank, means, rows.covariates))
